//! First contact with a server: can the suite talk to it under this binding?
//!
//! Whatever another dialect could explain ends here as one inconclusive message. Past this point, the refusal of an
//! honest call is the server's fault.

use sealcheck_harness::{Budget, Checked, Kind, Stop};
use sealcheck_protocol::notebook::budget;
use sealcheck_protocol::notebook::entry::Head;
use sealcheck_protocol::notebook::host::Call;
use sealcheck_protocol::notebook::reply::Refusal;

use super::stage::{Answer, Attribution, Credentials, Notebook, Stage};

const TRY_INIT: &str =
    "Run `sealcheck init` with the same target to write a binding, and pass that with `--binding`.";

/// Creates a notebook, and tries it out.
pub async fn first_steps(stage: &Stage) -> Checked<Notebook<'_>> {
    let credentials = stage.new_credentials();
    let answer = register(stage, &credentials).await?;
    try_out(created(stage, credentials, answer).await?).await
}

/// Takes up the notebook in the budget's `slot`, and tries it out. An empty slot, and a notebook that is full or
/// spoiled, get a new one. `None` means that the server has the slot's notebook and our capabilities do not open it.
pub async fn first_steps_in<'s>(
    stage: &'s Stage,
    budget: &Budget<Credentials>,
    slot: usize,
) -> Checked<Option<Notebook<'s>>> {
    if let Some(saved) = budget.get(slot).filter(Credentials::is_well_formed) {
        saved.secrets().for_each(|secret| stage.cx.conceal(secret));
        if opens_again(stage, &saved).await? {
            let notebook = Notebook::resume(stage, saved, Head::initial()).await?;
            if let Some(notebook) = notebook.filter(|notebook| budget::has_room(&notebook.head())) {
                stage.cx.reached("took up a notebook saved by an earlier run");
                return try_out(notebook).await.map(Some);
            }
        } else if stage.binding().notebook_id.accepts(&saved.id) {
            return Ok(None);
        }
    }
    let credentials = stage.new_credentials();
    let is_refusal = |answer: &Answer| answer.refusal().is_some();
    let answer = budget.spend(slot, &credentials, register(stage, &credentials), is_refusal).await?;
    try_out(created(stage, credentials, answer).await?).await.map(Some)
}

/// Appends one note, and reads it back.
async fn try_out(mut notebook: Notebook<'_>) -> Checked<Notebook<'_>> {
    let stage = notebook.stage;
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

/// Asking for the same notebook again brings back one that the server lost, and spends nothing if it has it.
async fn opens_again(stage: &Stage, credentials: &Credentials) -> Checked<bool> {
    if refusal_to_open(stage, credentials).await?.is_none() {
        return Ok(true);
    }
    if stage.unless_quota(register(stage, credentials).await?)?.refusal().is_some() {
        return Ok(false);
    }
    must_open(stage, credentials).await.map(|()| true)
}

async fn created(stage: &Stage, credentials: Credentials, answer: Answer) -> Checked<Notebook<'_>> {
    let answer = stage.unless_quota(answer)?;
    if answer.refusal().is_some() {
        let cause = "It may have another base path, or want notebook ids in another form.";
        return Err(misfit(&answer, "The server refused to create a notebook.", cause));
    }
    answer.reply()?;
    stage.cx.reached("created a notebook");
    must_open(stage, &credentials).await?;
    stage.cx.reached("read its metadata");
    Ok(Notebook::empty(stage, credentials))
}

async fn register(stage: &Stage, credentials: &Credentials) -> Checked<Answer> {
    stage.call(&Call::Create(credentials.registration(stage.binding()))).await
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
