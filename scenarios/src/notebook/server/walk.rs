//! First contact with a server: can the suite talk to it under this binding?
//!
//! Whatever another dialect could explain ends here as one inconclusive message. Past this point, the refusal of an
//! honest call is the server's fault.

use sealcheck_harness::{Checked, Kind, Stop};
use sealcheck_protocol::notebook::entry::Head;
use sealcheck_protocol::notebook::host::Call;
use sealcheck_protocol::notebook::limits::NOTES_PER_NOTEBOOK;
use sealcheck_protocol::notebook::reply::Refusal;

use super::SHELF_APPENDS;
use super::stage::{Answer, Attribution, Credentials, Notebook, Stage};

const TRY_INIT: &str =
    "Run `sealcheck init` with the same target to write a binding, and pass that with `--binding`.";

/// Takes up the `saved` notebook if it is still of use, or else creates one and tells `keep`. Then appends one note.
pub async fn first_steps<'s>(
    stage: &'s Stage,
    saved: Option<Credentials>,
    keep: impl Fn(&Credentials) -> Checked,
) -> Checked<Notebook<'s>> {
    let resumed = match saved {
        Some(credentials) => resume(stage, credentials).await?,
        None => None,
    };
    let mut notebook = match resumed {
        Some(notebook) => notebook,
        None => create(stage, keep).await?,
    };

    match append_and_read_back(&mut notebook).await {
        Err(stop) if stop.kind == Kind::Accusation => {
            return Err(unless_it_agrees_to_anything(stage, stop).await?);
        }
        outcome => outcome?,
    }

    let anonymous = stage.call(&notebook.credentials.metadata(None)).await?;
    if anonymous.response.status().is_success() {
        anonymous.reply()?;
    }
    Ok(notebook)
}

async fn append_and_read_back(notebook: &mut Notebook<'_>) -> Checked {
    let entry = notebook.plain_entry();
    let answer = notebook.offer(&entry).await?;
    if matches!(answer.refusal(), Some(Refusal::InvalidRequest | Refusal::Other)) {
        return Err(misfit(
            &answer,
            "The server refused a first note.",
            "It may want entry ids in another form.",
        ));
    }
    notebook.expect_stored(entry, &answer).under("NS-06")?;
    notebook.stage.cx.reached("appended a note and read its receipt");
    notebook.verify().await?;
    notebook.stage.cx.reached("read the note back");
    Ok(())
}

/// A stub that answers every call alike would fail every case, and is better told so once.
async fn unless_it_agrees_to_anything(stage: &Stage, accusation: Stop) -> Checked<Stop> {
    let never_created = stage.new_credentials();
    let answer = stage.call(&never_created.metadata(Some(&never_created.read))).await?;
    if answer.turns_away() {
        return Ok(accusation);
    }
    let message = "The server says yes to everything: it did not keep a note, and it serves a notebook that was \
                   never created.";
    Err(Stop::inconclusive(message)
        .received(answer)
        .diagnosis("Check that the target is the real server, and not a stub."))
}

/// `None` when the notebook is lost for good, has no room for a run, or no longer holds a chain.
async fn resume(stage: &Stage, credentials: Credentials) -> Checked<Option<Notebook<'_>>> {
    if refusal_to_open(stage, &credentials).await?.is_some() {
        // Asking for the same notebook again spends nothing if the server has it and only the binding is wrong.
        if register(stage, &credentials).await?.refusal().is_some() {
            return Ok(None);
        }
        must_open(stage, &credentials).await?;
    }
    let notebook = Notebook::resume(stage, credentials, Head::initial()).await?;
    let notebook = notebook.filter(|notebook| notebook.notes.len() + SHELF_APPENDS <= NOTES_PER_NOTEBOOK);
    Ok(notebook.inspect(|_| stage.cx.reached("took up a notebook saved by an earlier run")))
}

async fn create(stage: &Stage, keep: impl Fn(&Credentials) -> Checked) -> Checked<Notebook<'_>> {
    let credentials = stage.new_credentials();
    let answer = register(stage, &credentials).await?;
    if answer.refusal().is_some() {
        let cause = "It may have another base path, or want notebook ids in another form.";
        return Err(misfit(&answer, "The server refused to create a notebook.", cause));
    }
    keep(&credentials)?;
    answer.reply()?;
    stage.cx.reached("created a notebook");
    must_open(stage, &credentials).await?;
    stage.cx.reached("read its metadata");
    Ok(Notebook::empty(stage, credentials))
}

async fn register(stage: &Stage, credentials: &Credentials) -> Checked<Answer> {
    stage.unless_quota(stage.call(&Call::Create(credentials.registration(stage.binding()))).await?)
}

async fn must_open(stage: &Stage, credentials: &Credentials) -> Checked {
    let Some(answer) = refusal_to_open(stage, credentials).await? else { return Ok(()) };
    let cause = "It may hash capabilities in another way.";
    Err(misfit(&answer, "Neither capability opens the notebook that was just created.", cause))
}

/// The server's refusal, if neither capability reads the notebook's metadata.
async fn refusal_to_open(stage: &Stage, credentials: &Credentials) -> Checked<Option<Answer>> {
    let mut refused = None;
    for capability in [&credentials.read, &credentials.write] {
        let answer = stage.unless_quota(stage.call(&credentials.metadata(Some(capability))).await?)?;
        if answer.refusal().is_none() {
            return answer.reply().map(|_| None);
        }
        refused = Some(answer);
    }
    Ok(refused)
}

fn misfit(answer: &Answer, message: &str, cause: &str) -> Stop {
    Stop::inconclusive(message).received(answer).diagnosis(format!("{cause} {TRY_INIT}"))
}
