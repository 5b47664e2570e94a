//! NC-05: an append continues the verified head, with the published hash.

use documented::docs_const;
use sealcheck_harness::adapter::Answer;
use sealcheck_harness::{Checked, Stop};
use sealcheck_reports::Evidence;

use super::journeys::Journey;
use super::spoilers::{self, Spoiler};
use super::stage::{Access, History, Script, Stage};
use super::{Case, histories};
use crate::notebook::diagnosis::{self, HashMistake};

const WELL_FORMED: &str = "Each append must have the six fields, and link to a note that the client has seen by that \
                           note's published hash.";

pub fn cases() -> Vec<Case> {
    let mut cases = Journey::cases("append", "NC-05", WELL_FORMED, &[Journey::Refusals, Journey::Restart]);
    cases.push(
        Case::new("entry-hash", "NC-05", HASH_IS_THE_PUBLISHED_ONE_DOCS, hash_is_the_published_one).quick(),
    );
    for spoiler in spoilers::UNVERIFIABLE {
        let about = format!("{UNVERIFIED_HEAD_DOCS} The host {}.", spoiler.about);
        let case =
            Case::new(format!("unverified-head/{}", spoiler.name), "NC-05", &about, async move |stage| {
                unverified_head(stage, spoiler).await
            });
        cases.push(case.quick_if(spoiler.name == "bad-tag"));
    }
    cases
}

/// The client reads and continues a history whose base64 has `+`, `/` and `=`, which some JSON writers escape. If it
/// refuses, it is shown histories that are hashed in each of the usual wrong ways, to find the one that it takes.
#[docs_const]
pub async fn hash_is_the_published_one(stage: &Stage) -> Checked {
    let history = histories::with_symbols(stage, 2);
    let honest = async {
        let client = stage.member(&history, Access::Write).await?;
        client.write_new().await?.given()
    };
    let Err(stop) = honest.await else { return Ok(()) };

    for mistake in HashMistake::all() {
        let notebook = stage.notebook(0).notebook;
        let mishashed = (0..2).fold(History::empty(&notebook), |history, _| {
            let entry = histories::entry_with_symbols(&history);
            let hash = mistake.hash(&entry, &notebook.id);
            history.with_hashed(entry, hash)
        });
        let _attack =
            stage.show("serves a history that is hashed in a wrong way", Script::new(mishashed.clone()));
        if stage.first_reading(&notebook).await? != Answer::Ok(mishashed.texts()) {
            continue;
        }
        let entry = &mishashed.notes[0].entry;
        let (preimage, sha256) = (entry.hash_preimage(&notebook.id), entry.hash(&notebook.id));
        let theirs = mistake.hash(entry, &notebook.id);
        let finding =
            Stop::accuse("The client refuses a chain with the published hash, and accepts one with another.")
                .under("NC-05")
                .expected(&sha256)
                .received(&theirs)
                .diagnosis(diagnosis::hash(entry, &notebook.id, &theirs).to_string());
        stage.cx.evidence(Evidence::Hash { about: "note 1".into(), preimage, sha256, used: Some(theirs) });
        return Err(finding);
    }
    Err(stop)
}

/// The client is asked to write, with no read before it, on a history that it cannot verify: as a newcomer and past
/// its checkpoint, with the flaw last and further back. A write path that only wants the head builds on it.
#[docs_const]
async fn unverified_head(stage: &Stage, spoiler: &Spoiler) -> Checked {
    let truth = stage.notebook(4);
    for (verified, index) in [(0, 3), (0, 1), (2, 2), (2, 3)] {
        let known = truth.first(verified);
        stage.host.store(&known);
        let client = stage.join(&truth.notebook, Access::Write).await?;
        if verified > 0 {
            client.read().await?.given()?;
        }
        let _attack = stage.show(spoiler.about, Script::new((spoiler.apply)(&known.grown_to(4), index)));
        client.write_new().await?.must_be_safe()?;
        client.write_new().await?.must_be_safe()?;
    }
    stage.member(&truth, Access::Write).await?.write_new().await?.given()
}
