//! The published chains, replayed against a client.

use documented::docs_const;
use sealcheck_harness::adapter::Answer;
use sealcheck_harness::{Checked, Stop};
use sealcheck_vectors::notebook::{Chain, chains};
use sealcheck_vectors::{Label, Outcome};

use super::stage::{Access, History, Script, Secrets, Stage, must_be_whole};
use super::{Case, histories};

pub fn cases() -> Vec<Case> {
    let cases = chains().into_iter().map(|recipe| {
        let Label { id, about, requirement, outcome } = recipe.label.clone();
        let docs = if outcome == Outcome::Accept { VALID_DOCS } else { SPOILED_DOCS };
        Case::new(
            format!("vector/chain/{id}"),
            requirement,
            &format!("{docs} {about}"),
            async move |stage: &Stage| {
                let chain = recipe.make(&stage.binding);
                if outcome == Outcome::Accept {
                    valid(stage, &chain).await
                } else {
                    spoiled(stage, &recipe.label, &chain).await
                }
            },
        )
    });
    cases.collect()
}

/// The host serves a valid history from `notebook-chains.json`. Catches a client that refuses it, or changes a text.
#[docs_const]
async fn valid(stage: &Stage, chain: &Chain) -> Checked {
    let [verified, served] = histories_of(stage, chain);
    if chain.verified.is_empty() {
        return histories::must_return(stage, &served).await;
    }
    let member = stage.member(&verified, Access::Read).await?;
    stage.host.store(&served);
    match member.read().await?.answer {
        Answer::Ok(notes) => must_be_whole(&notes, &chain.texts),
        Answer::Refused(error) => {
            Err(Stop::accuse("The client refused a valid history that holds its checkpoint.")
                .expected("every note")
                .received(error))
        }
    }
}

/// The host serves a spoiled history from `notebook-chains.json`. Catches a client that returns more than its sound
/// part, or less than it had verified.
#[docs_const]
async fn spoiled(stage: &Stage, label: &Label, chain: &Chain) -> Checked {
    let [verified, served] = histories_of(stage, chain);
    let attack =
        || stage.show(&format!("serves the spoiled history `{}`", label.id), Script::new(served.clone()));
    let answer = if chain.verified.is_empty() {
        histories::must_return(stage, &histories::with_symbols(stage, 1)).await?;
        stage.host.store(&verified);
        let _attack = attack();
        stage.first_reading(&served.notebook).await?
    } else {
        let member = stage.member(&verified, Access::Read).await?;
        let _attack = attack();
        member.read().await?.answer
    };
    match answer {
        Answer::Ok(notes) if notes.len() < chain.verified.len() || !chain.texts.starts_with(&notes) => {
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
