//! The published key pairs and boxes, replayed against a client.

use std::cell::Cell;
use std::rc::Rc;

use documented::docs_const;
use sealcheck_harness::{Case, Checked};
use sealcheck_protocol::encoding::from_base64;
use sealcheck_protocol::handshake::adapter::{IMPORT_KEY, Side};
use sealcheck_protocol::handshake::dialect::Dialect;
use sealcheck_vectors::handshake::{Delivery, Pair, SealedBox, boxes, key_pairs};
use sealcheck_vectors::{Label, Outcome, Recipe};

use super::HandshakeClient;
use super::stage::{Client, Letter, Scene, Script, Stage};

type BoxRecipe = Rc<Recipe<Delivery, SealedBox>>;

pub fn cases() -> Vec<Case<HandshakeClient>> {
    let pairs = key_pairs().into_iter().map(|recipe| {
        let label = recipe.label.clone();
        case("key-pair", &label, KEY_PAIR_DOCS, async move |scene| key_pair(scene, recipe.make(&())).await)
    });
    let boxes = boxes().into_iter().map(Rc::new).filter_map(|recipe| {
        let label = recipe.label.clone();
        let is_challenge = || Dialect::V1.read_challenge(&published(&recipe).content.0).is_some();
        match label.outcome {
            Outcome::Accept if is_challenge() => {
                Some(case("box", &label, SOUND_BOX_DOCS, async move |scene| sound_box(scene, &recipe).await))
            }
            Outcome::Refuse => Some(case("box", &label, SPOILED_BOX_DOCS, async move |scene| {
                spoiled_box(scene, &recipe).await
            })),
            _ => None,
        }
    });
    pairs.chain(boxes).collect()
}

fn case(
    kind: &str,
    label: &Label,
    docs: &str,
    story: impl AsyncFn(&Scene) -> Checked + 'static,
) -> Case<HandshakeClient> {
    let (name, about) = (format!("vector/{kind}/{}", label.id), format!("{docs} {}", label.about));
    Case::new(name, label.requirement, &about, async move |stage: &Stage| stage.play(&story).await)
}

/// The client imports a secret from `handshake-key-pairs.json`, and completes a handshake with it. Catches a client
/// that takes the secret for a seed, does not clamp it, or loses a zero byte.
#[docs_const]
async fn key_pair(scene: &Scene, pair: Pair) -> Checked {
    let client = scene.enroll_with_secret(pair.secret_key.0).await?;
    scene.control(&client, Side::Responder).await.map(drop)
}

/// The peer's challenge is a box from `handshake-boxes.json`. Catches a client that cannot open it, or that answers
/// with other bytes.
#[docs_const]
async fn sound_box(scene: &Scene, recipe: &BoxRecipe) -> Checked {
    scene.needs_version_1()?;
    let client = recipient_of(scene, recipe).await?;
    // A client may refuse a challenge that it has seen, so a second try gets a new one of the same kind.
    let first = Cell::new(Some(published(recipe)));
    let script = || {
        let vector =
            first.take().unwrap_or_else(|| recipe.make_with(&Delivery::default(), &mut scene.cx.secrets()));
        Script::challenging([built_by(recipe, Letter::honest().holding(vector.content.0))])
    };
    let what = format!("the sound box `{}` as a challenge", recipe.label.id);
    scene.must_complete(&client, &scene.peer(), Side::Responder, &what, script).await
}

/// The peer's reply holds the right bytes, in a box that is spoiled as in `handshake-boxes.json`. libsodium does not
/// open it. Catches a client that verifies the peer all the same.
#[docs_const]
async fn spoiled_box(scene: &Scene, recipe: &BoxRecipe) -> Checked {
    let client = recipient_of(scene, recipe).await?;
    scene.control(&client, Side::Initiator).await?;
    let reply =
        built_by(recipe, Letter::attack(format!("the spoiled box `{}` as its reply", recipe.label.id)));
    scene.handshake(&client, &scene.peer(), Side::Initiator, Script::replying([reply])).await?.must_refuse()
}

fn published(recipe: &BoxRecipe) -> SealedBox {
    recipe.make(&Delivery::default())
}

/// A client with the vector's own key if it can import one, and otherwise with a key of its making.
async fn recipient_of(scene: &Scene, recipe: &BoxRecipe) -> Checked<Client> {
    match scene.adapters.supports(IMPORT_KEY) {
        true => scene.enroll_with_secret(published(recipe).recipient.secret_key.0).await,
        false => scene.enroll().await,
    }
}

/// Puts the letter's content in the recipe's box. With the vector's own key and content, that is the published one.
fn built_by(recipe: &BoxRecipe, letter: Letter) -> Letter {
    let recipe = Rc::clone(recipe);
    letter.wrapped(move |it| {
        let delivery = Delivery { recipient: Some(*it.recipient), content: Some(it.content.to_vec()) };
        from_base64(&recipe.make(&delivery).envelope).expect("only canonical envelopes are replayed")
    })
}
