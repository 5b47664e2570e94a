//! The published key pairs and boxes, replayed against a client.

use std::cell::Cell;
use std::rc::Rc;

use documented::docs_const;
use sealcheck_harness::{Checked, RequirementId};
use sealcheck_protocol::encoding::from_base64;
use sealcheck_protocol::handshake::adapter::{IMPORT_KEY, Side};
use sealcheck_protocol::handshake::dialect::CHALLENGE_BYTES;
use sealcheck_vectors::Outcome::{Accept, Refuse};
use sealcheck_vectors::Recipe;
use sealcheck_vectors::handshake::{Delivery, Pair, SealedBox, boxes, key_pairs};

use super::Cases;
use crate::handshake::client::stage::{Client, Envelope, Moves, Stage};

type BoxRecipe = Rc<Recipe<Delivery, SealedBox>>;

pub fn add(cases: &mut Cases) {
    for recipe in key_pairs() {
        let (name, requirement, about) = heading("key-pair", KEY_PAIR_DOCS, &recipe);
        let is_quick = recipe.label.id == "clamped";
        cases
            .add(name, requirement, &about, async move |stage| key_pair(stage, recipe.make(&())).await)
            .quick_at(|()| is_quick);
    }
    for recipe in boxes().into_iter().map(Rc::new) {
        if recipe.label.outcome == Refuse {
            let (name, requirement, about) = heading("box", SPOILED_BOX_DOCS, &recipe);
            // One box whose ephemeral key has low order stands for them all.
            let is_quick = name.ends_with("/from-p") || name.ends_with("/unsealed");
            cases
                .add(name, requirement, &about, async move |stage| spoiled_box(stage, &recipe).await)
                .quick_at(|()| is_quick);
        } else if recipe.label.outcome == Accept && published(&recipe).content.0.len() == CHALLENGE_BYTES {
            let (name, requirement, about) = heading("box", SOUND_BOX_DOCS, &recipe);
            cases.add(name, requirement, &about, async move |stage| sound_box(stage, &recipe).await);
        }
    }
}

/// The name, the requirement and the description of a vector's case.
fn heading<S, D>(kind: &str, docs: &str, recipe: &Recipe<S, D>) -> (String, RequirementId, String) {
    let label = &recipe.label;
    let requirement = RequirementId::named(&label.requirement.replace('-', "_"));
    (format!("vector/{kind}/{}", label.id), requirement, format!("{docs} {}", label.about))
}

/// The client imports a secret from `handshake-key-pairs.json`, and completes a handshake with it. Catches a client
/// that takes the secret for a seed, does not clamp it, or loses a zero byte.
#[docs_const]
async fn key_pair(stage: &Stage, pair: Pair) -> Checked {
    let client = stage.enroll_with_secret(pair.secret_key.0).await?;
    stage.control(&client, Side::Responder).await.map(drop)
}

/// The peer's challenge is a box from `handshake-boxes.json`. Catches a client that cannot open it, or that answers
/// with other bytes.
#[docs_const]
async fn sound_box(stage: &Stage, recipe: &BoxRecipe) -> Checked {
    stage.needs_version_1()?;
    let client = recipient_of(stage, recipe).await?;
    // A client may refuse a challenge that it has seen, so a second try gets a new one of the same kind.
    let first = Cell::new(Some(published(recipe)));
    let moves = || {
        let vector =
            first.take().unwrap_or_else(|| recipe.make_with(&Delivery::default(), &mut stage.cx.secrets()));
        Moves::challenging([built_by(recipe, Envelope::honest().holding(vector.content.0))])
    };
    let what = format!("the sound box `{}` as a challenge", recipe.label.id);
    stage.must_complete(&client, &stage.peer(), Side::Responder, &what, moves).await
}

/// The peer's reply holds the right bytes, in a box that is spoiled as in `handshake-boxes.json`. libsodium does not
/// open it. Catches a client that verifies the peer all the same.
#[docs_const]
async fn spoiled_box(stage: &Stage, recipe: &BoxRecipe) -> Checked {
    let client = recipient_of(stage, recipe).await?;
    stage.control(&client, Side::Initiator).await?;
    let reply =
        built_by(recipe, Envelope::attack(format!("the spoiled box `{}` as its reply", recipe.label.id)));
    client.handshake_with(&stage.peer(), Side::Initiator, Moves::replying([reply])).await?.must_refuse()
}

fn published(recipe: &BoxRecipe) -> SealedBox {
    recipe.make(&Delivery::default())
}

/// A client with the vector's own key if it can import one, and otherwise with a key of its making.
async fn recipient_of(stage: &Stage, recipe: &BoxRecipe) -> Checked<Client> {
    match stage.adapters.supports(IMPORT_KEY) {
        true => stage.enroll_with_secret(published(recipe).recipient.secret_key.0).await,
        false => stage.enroll().await,
    }
}

/// Puts the envelope's content in the recipe's box. With the vector's own key and content, that is the published one.
fn built_by(recipe: &BoxRecipe, envelope: Envelope) -> Envelope {
    let recipe = Rc::clone(recipe);
    envelope.wrapped(move |it| {
        let delivery = Delivery { recipient: Some(*it.recipient), content: Some(it.content.to_vec()) };
        from_base64(&recipe.make(&delivery).envelope).expect("only canonical envelopes are replayed")
    })
}
