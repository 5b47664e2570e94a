//! Studies a server from start to end, and writes down what it found.

use sealcheck_harness::{Checked, Stop};
use sealcheck_protocol::notebook::binding::NotebookBinding;
use sealcheck_protocol::notebook::entry::Head;
use sealcheck_protocol::notebook::host::Call;
use sealcheck_protocol::notebook::reply::{Reply, Route};

use super::guesses::IdGuesses;
use super::line::Line;
use super::opening::{self, FRESH_STARTS};
use super::saved::Saved;
use super::survey::{Findings, Survey};
use super::{refusals, replies};
use crate::Setup;
use crate::draft::{Draft, OPTIONS};

pub async fn study(setup: &Setup, draft: &mut Draft) -> Checked {
    let mut line = Line::open(setup).await?;
    let url = setup.target.url();
    let mut saved = setup.budgeted_url().map(|url| Saved::open(setup, &line.cx, url)).transpose()?;
    let mut binding = setup.binding.notebook.clone();
    let mut findings = survey(&mut line, &mut binding, saved.as_mut()).await?;

    draft.set(
        OPTIONS,
        "base_path",
        url.map_or(line.base_path.as_str(), |url| url.path().trim_end_matches('/')),
    );
    draft.set(OPTIONS, "notebook_id", binding.notebook_id.to_string());
    draft.set(OPTIONS, "entry_id", binding.entry_id.to_string());
    draft.set(OPTIONS, "capability_hash", binding.capability_hash.name());
    let forms = format!("{} for notebooks and {} for entries", binding.notebook_id, binding.entry_id);
    draft.guessed(OPTIONS, format!("the id forms are the first that the server accepted: {forms}"));
    for oddity in &findings.oddities {
        draft.seen(OPTIONS, format!("{oddity}; that is no dialect, and a run judges it"));
    }
    for route in [Route::Create, Route::Metadata, Route::Read, Route::Append] {
        replies::describe(draft, route, findings.successes.entry(route).or_default())?;
    }
    refusals::describe(draft, &findings.refusals);

    if let Some(saved) = &mut saved {
        saved.memory.binding = draft.text();
        saved.memory.creates = findings.successes.remove(&Route::Create).unwrap_or_default();
        saved.keep_memory()?;
    }
    Ok(())
}

async fn survey(
    line: &mut Line,
    binding: &mut NotebookBinding,
    mut saved: Option<&mut Saved>,
) -> Checked<Findings> {
    let mut entry_ids = None;
    for _ in 0..FRESH_STARTS {
        let reusable = match &mut saved {
            Some(saved) => saved.reusable(line, binding).await?,
            None => None,
        };
        let (credentials, head, created) = match reusable {
            Some((credentials, head)) => (credentials, head, None),
            None => {
                let (credentials, created) = opening::open(line, binding, saved.as_deref_mut()).await?;
                (credentials, Head::initial(), Some(created))
            }
        };
        let entry_ids = entry_ids.get_or_insert_with(|| {
            let given =
                Some(binding.entry_id.clone()).filter(|form| *form != NotebookBinding::default().entry_id);
            IdGuesses::new(given.into_iter().chain([binding.notebook_id.clone()]))
        });
        let create = Call::Create(credentials.registration(binding));
        let findings = Findings::default();
        let mut survey = Survey {
            line,
            binding,
            credentials: &credentials,
            findings,
            head,
            notes: Vec::new(),
            appends: 0,
        };

        let meaning = Reply::Created { summary: survey.summary(), repeat: created.is_none() };
        match (
            created,
            saved.as_ref().map(|saved| &saved.memory.creates).filter(|creates| !creates.is_empty()),
        ) {
            (Some(created), _) => survey.record(&create, &created, &meaning)?,
            (None, Some(remembered)) => {
                drop(survey.findings.successes.insert(Route::Create, remembered.clone()))
            }
            (None, None) => survey.record(&create, &line.send(&create).await?, &meaning)?,
        }
        let walked = survey.walk(entry_ids).await;
        if let Some(saved) = &mut saved {
            saved.memory.heads.insert(credentials.id.clone(), survey.head.clone());
            saved.keep_memory()?;
        }
        if walked? {
            survey.provoke_refusals().await;
            if line.is_launched() {
                survey.provoke_with_creates().await?;
            }
            return Ok(survey.findings);
        }
        line.start_afresh().await?;
    }
    Err(Stop::inconclusive("The server met its quota of appends on every new notebook."))
}
