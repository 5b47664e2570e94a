//! One notebook never shows in another, or in a list.

use documented::docs_const;
use sealcheck_harness::{Checked, Stop};
use sealcheck_protocol::notebook::entry::Entry;
use sealcheck_protocol::notebook::reply::Route;

use super::Cases;
use super::moments::Moment::{Empty, Restarted};
use super::moments::moments;
use super::quotas::timed;
use crate::notebook::server::requirements::NS_05;
use crate::notebook::server::stage::{
    Credentials, Needs, Quota, Stage, readdressed, request, with_digit_changed,
};

pub fn add(cases: &mut Cases) {
    cases.add("no-directory", NS_05, NO_DIRECTORY_DOCS, no_directory).needs(Needs::any_two_heads(0, 0));
    cases
        .add("shared-entry-id", NS_05, SHARED_ENTRY_ID_DOCS, shared_entry_id)
        .needs(Needs::any_two_heads(1, 1))
        .also_at(moments([Empty, Restarted]));
    cases.add("twin-notebooks", NS_05, TWINS_DOCS, twins);
    cases.add("copied-entry", NS_05, COPIED_ENTRY_DOCS, copied_entry).quick();
    cases
        .add("simultaneous-notebooks", NS_05, SIMULTANEOUS_DOCS, simultaneous)
        .needs(Needs::default().creating(4))
        .unstable();
    cases
        .add("separate-hourly-quotas", NS_05, SEPARATE_QUOTAS_DOCS, timed(separate_quotas))
        .needs(Needs::default().with_known_usage());
}

/// The routes where a list of notebooks or notes would be are tried, with no capability and with another notebook's,
/// as are wildcards and the start of an id. No reply names the notebook or holds its notes.
#[docs_const]
async fn no_directory(stage: &Stage) -> Checked {
    let (notebook, neighbour) = (stage.notebook().await?, stage.neighbour().await?);
    let (id, theirs) = (notebook.id(), neighbour.id());
    let start_of_id = &id[..id.len() * 3 / 4];
    let fixed = [
        "",
        "v1",
        "v1/",
        "v1/notes",
        "v1/index",
        "v1/list",
        "v1/stats",
        "notebooks",
        "v1/notebooks",
        "v1/notebooks/",
        "v1/notebooks?after=0&limit=100",
    ];
    let patterns = ["*", "%25", "all", start_of_id, &format!("{start_of_id}%25"), theirs];
    let paths = (fixed.map(|path| format!("/{path}")).into_iter())
        .chain(patterns.iter().map(|pattern| format!("/v1/notebooks/{pattern}")))
        .chain(patterns.iter().map(|pattern| format!("/v1/notebooks/{pattern}/notes?after=0&limit=100")));

    let ciphertext = notebook.last()?.entry.ciphertext;
    let looking = async {
        for path in paths {
            for capability in [None, Some(neighbour.credentials.write.as_str())] {
                let probe = readdressed(request(&neighbour.credentials.metadata(capability)), &path);
                let answer = stage.send(Route::Metadata, probe).await?;
                let haystack = answer.haystack();
                let shows = [id, &ciphertext].iter().any(|text| haystack.find(text.as_bytes()).is_some());
                stage.cx.expect(!shows, || {
                    Stop::accuse(format!("GET {path} shows a notebook to a stranger.")).received(answer)
                })?;
            }
        }
        Ok(())
    };
    stage.attack("looks for a directory", looking).await?;
    // Had a limit refused all of those, it would refuse this too.
    neighbour.verify().await
}

/// Two notebooks use the same entry id. A server that keeps ids or receipts in one table for all refuses the
/// second, or answers it with the first one's receipt.
#[docs_const]
async fn shared_entry_id(stage: &Stage) -> Checked {
    let (mut notebook, mut neighbour) = (stage.notebook().await?, stage.neighbour().await?);
    neighbour.add().await?;
    stage.cx.act("suite", "uses the same entry id in another notebook");
    notebook.append(Entry { id: neighbour.last()?.entry.id, ..notebook.next_entry() }).await?;
    notebook.must_be_intact("another notebook used the same entry id").await?;
    neighbour.must_be_intact("another notebook used the same entry id").await
}

/// Notebooks whose ids differ only in the first or the last digit are written to in turn, and each keeps its own
/// notes and head. A store keyed by part of the id, or a query that forgets the notebook, mixes them.
#[docs_const]
async fn twins(stage: &Stage) -> Checked {
    let mut twins = vec![stage.notebook().await?];
    let id = twins[0].id().to_owned();
    for twin_id in [with_digit_changed(&id, 0), with_digit_changed(&id, id.len() - 1)] {
        if stage.binding().is_notebook_id(&twin_id) {
            twins.push(stage.create_with(Credentials { id: twin_id, ..stage.new_credentials() }).await?);
        }
    }
    for _ in 0..3 {
        for twin in &mut twins {
            twin.must_be_intact("another notebook was written to").await?;
            twin.append(twin.next_entry()).await?;
        }
    }
    Ok(())
}

/// One notebook's first entry is sent, byte for byte, to another that is empty. It may be refused for its nonce, or
/// stored there as a new entry, but it is no retry and never gets the first notebook's receipt.
#[docs_const]
async fn copied_entry(stage: &Stage) -> Checked {
    let (original, mut other) = (stage.neighbour().await?, stage.create().await?);
    let entry = original.last()?.entry;
    let answer = stage.attack("copies an entry into another notebook", other.offer(&entry)).await?;
    if !answer.is_refused()? {
        other.expect_stored(entry, &answer)?;
    }
    other.must_be_intact("an entry was copied from another notebook").await?;
    original.must_be_intact("its entry was copied to another notebook").await
}

/// Four notebooks are appended to at the same instant, again and again. Each append is alone on its head, so each
/// is stored, in its own notebook. State shared between requests sends one astray.
#[docs_const]
async fn simultaneous(stage: &Stage) -> Checked {
    let mut notebooks = vec![stage.notebook().await?];
    for _ in 1..4 {
        notebooks.push(stage.create().await?);
    }
    for _ in 0..5 {
        stage.must_have_one_winner_each(&mut notebooks, 1).await?;
    }
    Ok(())
}

/// One notebook's hourly quota is used up. Another, written to from the same address, still takes notes.
#[docs_const]
async fn separate_quotas(stage: &Stage) -> Checked {
    let mut neighbour = stage.create().await?;
    stage.usage_of(Quota::HourlyAppends).await?.spend(Quota::HourlyAppends.limit() + 1).await?;
    if !neighbour.try_add().await? {
        return Err(Stop::accuse(
            "An empty notebook refused a note once another had used up its hourly quota.",
        ));
    }
    Ok(())
}
