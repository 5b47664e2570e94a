//! The published chains, replayed against a client.

use documented::docs_const;
use sealcheck_harness::{Checked, Stop};
use sealcheck_vectors::notebook::{Chain, chains};
use sealcheck_vectors::{Label, Outcome};

use super::super::requirements::ALL;
use super::super::stage::{Access, History, Secrets, Stage, must_be_whole};
use super::Cases;

pub fn add(cases: &mut Cases) {
    for recipe in chains() {
        let Label { id, about, requirement, outcome } = recipe.label.clone();
        let requirement =
            *ALL.iter().find(|known| known.as_str() == requirement).expect("chains are for clients");
        let name = format!("vector/chain/{id}");
        match outcome {
            Outcome::Accept => {
                cases.add(name, requirement, &format!("{VALID_DOCS} {about}"), async move |stage| {
                    valid(stage, &recipe.make(&stage.binding)).await
                })
            }
            _ => cases.add(name, requirement, &format!("{SPOILED_DOCS} {about}"), async move |stage| {
                spoiled(stage, &recipe.label, &recipe.make(&stage.binding)).await
            }),
        };
    }
}

/// The host serves a valid history from `notebook-chains.json`. Catches a client that refuses it, or changes a text.
#[docs_const]
async fn valid(stage: &Stage, chain: &Chain) -> Checked {
    let [verified, served] = histories_of(stage, chain);
    if chain.verified.is_empty() {
        return stage.newcomer_must_return(&served).await;
    }
    let member = stage.member(&verified, Access::Read).await?;
    stage.host.store(&served);
    let notes = member.read().await?.answer.demanded("a valid history that holds its checkpoint")?;
    must_be_whole(&notes, &chain.texts)
}

/// The host serves a spoiled history from `notebook-chains.json`. Catches a client that returns more than its sound
/// part, or less than it had verified.
#[docs_const]
async fn spoiled(stage: &Stage, label: &Label, chain: &Chain) -> Checked {
    let [verified, served] = histories_of(stage, chain);
    let attack = || stage.host.serve(&format!("serves the spoiled history `{}`", label.id), served.clone());
    let answer = if chain.verified.is_empty() {
        stage.newcomer_must_return(&stage.notebook_of(1, History::next_entry_with_symbols)).await?;
        stage.host.store(&verified);
        let _attack = attack();
        stage.first_reading(&served.notebook).await?
    } else {
        let member = stage.member(&verified, Access::Read).await?;
        let _attack = attack();
        member.read().await?.answer
    };
    match stage.cx.checked(answer.either_way())? {
        Some(notes) if notes.len() < chain.verified.len() || !chain.texts.starts_with(&notes) => {
            Err(Stop::accuse(format!("The client returned a spoiled history. {}", label.about))
                .expected(format!("a refusal, or {:?}", chain.texts))
                .received(format!("{notes:?}")))
        }
        _ => Ok(()),
    }
}

/// What the client has verified before, and what it is served now.
fn histories_of(stage: &Stage, chain: &Chain) -> [History; 2] {
    let secrets = Secrets { key: chain.key.0, ..Secrets::generate(&mut stage.cx.secrets()) };
    let notebook = stage.adopt(chain.notebook_id.clone(), secrets);
    [&chain.verified, &chain.served].map(|entries| History::of(&notebook, entries.iter().cloned()))
}
