//! Getting the notebooks that cases share ready, before any case can use up the server's quota.

use sealcheck_harness::{Budget, Checked, Kind, Stop};
use sealcheck_protocol::encoding::sha256_hex;
use sealcheck_protocol::notebook::budget;
use sealcheck_protocol::notebook::entry::Head;
use sealcheck_reports::Role;
use url::Url;

use super::first_steps::{must_open, refusal_to_open, take_up, try_out};
use crate::notebook::server::stage::{Credentials, Exchange, Notebook, Shared, Stage, Target};

/// How many of an earlier run's notes the cases work with.
const RECENT_NOTES: usize = 10;

pub async fn prepare(stage: &Stage, notebooks: usize) -> Checked {
    let target = &stage.target;
    let mut unread = 0..budget::NOTEBOOKS;
    let mut ready = Vec::new();
    for slot in 0..notebooks {
        let shared = prepare_one(stage, slot, &mut unread).await;
        ready.push(shared.clone());
        match shared {
            Err(stop) if stop.kind == Kind::Skip && slot > 0 => {}
            // The server is at fault, which each case that gets this notebook will report.
            Err(stop) if stop.kind == Kind::Accusation => {}
            shared => drop(shared?),
        }
    }
    target.shared.replace(ready);
    Ok(())
}

/// Only the first is tried out, so that a case may find another as it was made.
async fn prepare_one(
    stage: &Stage,
    slot: usize,
    unread: &mut impl Iterator<Item = usize>,
) -> Checked<Shared> {
    let mut notebook = if stage.target.keeps_notebooks() {
        let budget = open_budget(&stage.target)?;
        loop {
            if let Some(notebook) =
                kept_in(stage, budget, unread.next().ok_or_else(|| budget_spent(slot))?).await?
            {
                break notebook;
            }
        }
    } else {
        let credentials = stage.new_credentials();
        let created = stage.register(&credentials).await?;
        take_up(stage, credentials, created).await?
    };
    if slot == 0 {
        try_out(&mut notebook).await?;
    }
    let start = notebook.earlier_heads().into_iter().rev().take(RECENT_NOTES).next_back();
    Ok(Shared {
        credentials: notebook.credentials,
        start: start.unwrap_or_else(Head::initial),
        created: notebook.created,
    })
}

/// A launched server is known by its command and the folder that it runs in. The command may hold a secret.
fn open_budget(target: &Target) -> Checked<&Budget<Credentials>> {
    if let Some(budget) = target.budget.get() {
        return Ok(budget);
    }
    let url = match target.setup.target.url() {
        Some(url) => url.clone(),
        None => {
            let name = sha256_hex(format!("{} {}", std::env::current_dir()?.display(), target.setup.target));
            Url::parse(&format!("command:{name}")).map_err(std::io::Error::other)?
        }
    };
    let budget = Budget::open(&target.setup.options, Role::NotebookServer, &url, budget::NOTEBOOKS)?;
    Ok(target.budget.get_or_init(|| budget))
}

/// Takes up the notebook in the budget's `slot`. An empty slot, and a notebook that is full or spoiled, get a new
/// one. `None` means that the server has the slot's notebook and our capabilities do not open it.
async fn kept_in(stage: &Stage, budget: &Budget<Credentials>, slot: usize) -> Checked<Option<Notebook>> {
    if let Some(saved) = budget.get(slot).filter(Credentials::is_well_formed) {
        stage.guard(&saved);
        if opens_again(stage, &saved).await? {
            let notebook = Notebook::resume(stage, saved, Head::initial()).await?;
            if let Some(notebook) = notebook.filter(|notebook| budget::has_room(&notebook.head())) {
                stage.cx.reached("took up a notebook saved by an earlier run");
                return Ok(Some(notebook));
            }
        } else if stage.binding().notebook_id.accepts(&saved.id) {
            return Ok(None);
        }
    }
    let credentials = stage.new_credentials();
    let is_refusal = |created: &Exchange| created.refusal().is_some();
    let created = budget.spend(slot, &credentials, stage.register(&credentials), is_refusal).await?;
    take_up(stage, credentials, created).await.map(Some)
}

/// Asking for the same notebook again brings back one that the server lost, and spends nothing if it has it.
async fn opens_again(stage: &Stage, credentials: &Credentials) -> Checked<bool> {
    if refusal_to_open(stage, credentials).await?.is_none() {
        return Ok(true);
    }
    if stage.register(credentials).await?.is_refused()? {
        return Ok(false);
    }
    must_open(stage, credentials).await.map(|()| true)
}

/// A notebook that was made under the wrong `capability_hash` never opens, and counts all the same.
fn budget_spent(slot: usize) -> Stop {
    let remedy =
        "To spend more, give a new `--state-dir`, or pass `--disposable` if the server can be thrown away.";
    match slot {
        0 => Stop::wiring("The budget is spent on notebooks that do not open.").diagnosis(remedy),
        _ => Stop::skip(format!("This needs two notebooks, and one of the budget's does not open. {remedy}")),
    }
}
