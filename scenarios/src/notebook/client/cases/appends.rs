//! NC-05: an append continues the verified head, with the published hash.

use documented::docs_const;
use sealcheck_harness::{Checked, Stop};
use sealcheck_reports::Evidence;

use super::super::requirements::NC_05;
use super::super::stage::spoilers::{Spoiler, UNVERIFIABLE};
use super::super::stage::{Access, History, Stage};
use super::{Cases, journeys};
use crate::notebook::diagnosis::{self, HashMistake};

const WELL_FORMED: &str = "Each append must have the six fields, and link to a note that the client has seen by that \
                           note's published hash.";

pub fn add(cases: &mut Cases) {
    journeys::add(cases, "append", NC_05, WELL_FORMED, &["refusals", "restart"]);
    cases.add("entry-hash", NC_05, HASH_IS_THE_PUBLISHED_ONE_DOCS, hash_is_the_published_one).quick();
    let flaws = UNVERIFIABLE.iter().map(|it| it.edge().closing(format!("The host {}.", it.about)));
    cases
        .across("unverified-head", NC_05, UNVERIFIED_HEAD_DOCS, flaws, unverified_head)
        .quick_at(|spoiler| spoiler.name == "bad-tag");
}

/// The client reads and continues a history whose base64 has `+`, `/` and `=`, which some JSON writers escape. If it
/// refuses, it is shown histories that are hashed in each of the usual wrong ways, to find the one that it takes.
#[docs_const]
pub async fn hash_is_the_published_one(stage: &Stage) -> Checked {
    let history = stage.notebook_of(2, History::next_entry_with_symbols);
    let honest = async {
        let client = stage.member(&history, Access::Write).await?;
        client.write_new().await?.given()
    };
    let Err(stop) = honest.await else { return Ok(()) };

    for mistake in HashMistake::all() {
        let notebook = stage.notebook(0).notebook;
        let mishashed = (0..2).fold(History::empty(&notebook), |history, _| {
            let entry = history.next_entry_with_symbols();
            let hash = mistake.hash(&entry, &notebook.id);
            history.with_hashed(entry, hash)
        });
        let _attack = stage.host.serve("serves a history that is hashed in a wrong way", mishashed.clone());
        if stage.first_reading(&notebook).await?.either_way()? != Some(mishashed.texts()) {
            continue;
        }
        let entry = &mishashed.notes[0].entry;
        let (preimage, sha256) = (entry.hash_preimage(&notebook.id), entry.hash(&notebook.id));
        let theirs = mistake.hash(entry, &notebook.id);
        let finding =
            Stop::accuse("The client refuses a chain with the published hash, and accepts one with another.")
                .under(NC_05)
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
async fn unverified_head(stage: &Stage, spoiler: Spoiler) -> Checked {
    let truth = stage.notebook(4);
    for (verified, index) in [(0, 3), (0, 1), (2, 2), (2, 3)] {
        let known = truth.first(verified);
        stage.host.store(&known);
        let client = stage.join(&truth.notebook, Access::Write).await?;
        if verified > 0 {
            client.read().await?.given()?;
        }
        let attack = stage.host.serve(spoiler.about, (spoiler.apply)(&known.grown_to(4), index));
        client.write_new().await?.must_be_safe()?;
        client.write_new().await?.must_be_safe()?;
        attack.finish()?;
    }
    stage.member(&truth, Access::Write).await?.write_new().await?.given()
}
