//! One notebook never shows in another, or in a list.

use documented::docs_const;
use sealcheck_harness::{Checked, Stop};
use sealcheck_protocol::notebook::entry::Entry;
use sealcheck_protocol::notebook::reply::Route;

use super::Moment::{Empty, Restarted};
use super::quotas::timed;
use super::{Case, case, family, races, with_digit_changed};
use crate::notebook::server::stage::{Credentials, Needs, Quota, Spender, Stage, readdressed, request};

pub fn cases() -> Vec<Case> {
    let two = Needs::any_two_heads;
    let mut cases = vec![case("no-directory", "NS-05", NO_DIRECTORY_DOCS, two(0, 0), no_directory)];
    cases.extend(family(
        "shared-entry-id",
        "NS-05",
        SHARED_ENTRY_ID_DOCS,
        two(1, 1),
        &[Empty, Restarted],
        shared_entry_id,
    ));
    cases.extend([
        case("twin-notebooks", "NS-05", TWINS_DOCS, Needs::default(), twins),
        case("copied-entry", "NS-05", COPIED_ENTRY_DOCS, Needs::default(), copied_entry),
        case(
            "simultaneous-notebooks",
            "NS-05",
            SIMULTANEOUS_DOCS,
            Needs::default().creating(4),
            simultaneous,
        )
        .unstable(),
        timed(
            "separate-hourly-quotas",
            "NS-05",
            SEPARATE_QUOTAS_DOCS,
            Needs::default().with_kill(),
            separate_quotas,
        ),
    ]);
    cases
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

    stage.cx.attack("suite", "looks for a directory");
    let ciphertext = notebook.last()?.entry.ciphertext;
    for path in paths {
        for capability in [None, Some(neighbour.credentials.write.as_str())] {
            let probe = readdressed(request(&neighbour.credentials.metadata(capability)), &path);
            let answer = stage.send(Route::Metadata, probe).await?;
            if answer.holds(id) || answer.holds(&ciphertext) {
                return Err(
                    Stop::accuse(format!("GET {path} shows a notebook to a stranger.")).received(answer)
                );
            }
        }
    }
    Ok(())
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
    stage.cx.attack("suite", "copies an entry into another notebook");
    let answer = stage.unless_quota(other.offer(&entry).await?)?;
    if !answer.turns_away() {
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
    races::run_races(&mut notebooks, 1, 5).await.map(drop)
}

/// One notebook's hourly quota is used up. Another, written to from the same address, still takes notes.
#[docs_const]
async fn separate_quotas(stage: &Stage) -> Checked {
    let mut neighbour = stage.create().await?;
    Spender::new(stage, Quota::HourlyAppends).await?.up_to(Quota::HourlyAppends.limit() + 1).await?;
    if !neighbour.try_add().await? {
        return Err(Stop::accuse(
            "An empty notebook refused a note once another had used up its hourly quota.",
        ));
    }
    Ok(())
}
