//! The start of the honest path.
//!
//! Whatever another dialect could explain ends here as one inconclusive message. Past this point, the refusal of an
//! honest call is the server's fault.

use sealcheck_harness::{Checked, Kind, Stop, Under};
use sealcheck_protocol::notebook::reply::Refusal;

use crate::notebook::server::requirements::NS_06;
use crate::notebook::server::stage::{Credentials, Exchange, Notebook, Stage};

const TRY_INIT: &str =
    "Run `sealcheck init` with the same target to write a binding, and pass that with `--binding`.";

/// The notebook that `created` should have made.
pub async fn take_up(stage: &Stage, credentials: Credentials, created: Exchange) -> Checked<Notebook> {
    if created.unless_quota()?.refusal().is_some() {
        let cause = "It may have another base path, or want notebook ids in another form.";
        return Err(misfit(&created, "The server refused to create a notebook.", cause));
    }
    created.reply()?;
    stage.cx.reached("created a notebook");
    must_open(stage, &credentials).await?;
    stage.cx.reached("read its metadata");
    Ok(Notebook { created: Some(created), ..Notebook::empty(stage, credentials) })
}

/// Appends one note, and reads it back.
pub async fn try_out(notebook: &mut Notebook) -> Checked {
    match append_and_read_back(notebook).await {
        Err(stop) if stop.kind == Kind::Accusation => {
            return Err(unless_it_agrees_to_anything(&notebook.stage, stop).await?);
        }
        outcome => outcome?,
    }
    let anonymous = notebook.stage.call(&notebook.credentials.metadata(None)).await?;
    if anonymous.response.status().is_success() {
        anonymous.reply()?;
    }
    Ok(())
}

async fn append_and_read_back(notebook: &mut Notebook) -> Checked {
    let entry = notebook.plain_entry();
    let answer = notebook.offer(&entry).await?;
    if matches!(answer.refusal(), Some(Refusal::InvalidRequest | Refusal::Other)) {
        return Err(misfit(
            &answer,
            "The server refused a first note.",
            "It may want entry ids in another form.",
        ));
    }
    notebook.expect_stored(entry, &answer).under(NS_06)?;
    notebook.stage.cx.reached("appended a note and read its receipt");
    notebook.verify().await?;
    notebook.stage.cx.reached("read the note back");
    Ok(())
}

/// A stub that answers every call alike would fail every case, and is better told so once.
async fn unless_it_agrees_to_anything(stage: &Stage, accusation: Stop) -> Checked<Stop> {
    let never_created = stage.new_credentials();
    let answer = stage.call(&never_created.metadata(Some(&never_created.read))).await?;
    if answer.is_turned_away() {
        return Ok(accusation);
    }
    let message = "The server says yes to everything: it did not keep a note, and it serves a notebook that was \
                   never created.";
    Err(Stop::inconclusive(message)
        .received(answer)
        .diagnosis("Check that the target is the real server, and not a stub."))
}

pub async fn must_open(stage: &Stage, credentials: &Credentials) -> Checked {
    let Some(answer) = refusal_to_open(stage, credentials).await? else { return Ok(()) };
    let cause = "It may hash capabilities in another way.";
    Err(misfit(&answer, "Neither capability opens the notebook that was just created.", cause))
}

/// The server's refusal, if neither capability reads the notebook's metadata.
pub async fn refusal_to_open(stage: &Stage, credentials: &Credentials) -> Checked<Option<Exchange>> {
    let mut refused = None;
    for capability in [&credentials.read, &credentials.write] {
        let answer = stage.call(&credentials.metadata(Some(capability))).await?;
        if answer.answer()?.is_accepted()? {
            return Ok(None);
        }
        refused = Some(answer);
    }
    Ok(refused)
}

fn misfit(answer: &Exchange, message: &str, cause: &str) -> Stop {
    Stop::inconclusive(message).received(answer).diagnosis(format!("{cause} {TRY_INIT}"))
}
