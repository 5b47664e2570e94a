//! Gets a notebook that works, by trying the base path, the form of its id and the hash of its capabilities.

use sealcheck_harness::{Checked, Stop};
use sealcheck_protocol::Response;
use sealcheck_protocol::notebook::binding::{CapabilityHash, IdForm, NotebookBinding};
use sealcheck_protocol::notebook::credentials::Credentials;
use sealcheck_protocol::notebook::host::Call;
use sealcheck_protocol::notebook::reply::Route;

use super::guesses::{IdGuesses, base_paths};
use super::line::{Line, is_no_route, is_quota};
use super::refusals::{is_refusal, says_no};
use super::saved::Saved;

/// A running server may count refused creates against its five a day.
const BUDGETED_GUESSES: usize = 3;

/// How often a launched server is replaced because guesses have used up a quota.
pub const FRESH_STARTS: usize = 30;

/// Creates a notebook that its capabilities open, and leaves the choices that worked in `binding`.
pub async fn open(
    line: &mut Line,
    binding: &mut NotebookBinding,
    mut saved: Option<&mut Saved>,
) -> Checked<(Credentials, Response)> {
    let first_guess = binding.capability_hash;
    let second_guess = CapabilityHash::ALL.into_iter().filter(|hash| *hash != first_guess);
    let mut refusal = Response::default();
    for hash in std::iter::once(first_guess).chain(second_guess) {
        binding.capability_hash = hash;
        let (credentials, created) = create(line, binding, saved.as_deref_mut()).await?;
        match line.refusal_to_open(&credentials).await? {
            None => return Ok((credentials, created)),
            Some(response) => refusal = response,
        }
    }
    Err(line.refused(
        Route::Metadata,
        &refusal,
        "The server made a notebook, and then accepted neither of its capabilities (NS-03).",
        "`read_hash` and `write_hash` were sent as the hex SHA-256 of the capability's text, and then of its bytes.",
    ))
}

async fn create(
    line: &mut Line,
    binding: &mut NotebookBinding,
    mut saved: Option<&mut Saved>,
) -> Checked<(Credentials, Response)> {
    let routed = if line.is_budgeted { forms_with_a_route(line).await? } else { Vec::new() };
    let first = Some(binding.notebook_id.clone()).filter(|form| routed.is_empty() || routed.contains(form));
    let mut guesses = IdGuesses::new(first.into_iter().chain(routed));
    let mut fresh_starts = 0;
    let mut refusal = Response::default();
    while let Some(form) =
        guesses.current().filter(|_| !line.is_budgeted || guesses.tried().len() < BUDGETED_GUESSES)
    {
        binding.notebook_id = form.clone();
        let credentials = Credentials::generate(binding, &mut line.cx.secrets());
        credentials.secrets().for_each(|secret| line.cx.conceal(secret));
        let call = Call::Create(credentials.registration(binding));
        let create = line.venture(line.request(&call)?);
        refusal = match &mut saved {
            Some(saved) => saved.spend(&credentials, create).await?,
            None => create.await?,
        };
        // Some servers refuse a wrong path just as they refuse a wrong id.
        let is_usual_form = guesses.tried().len() < IdGuesses::usual().count();
        if line.is_launched() && is_usual_form && says_no(&refusal) && !is_quota(&refusal) {
            refusal = search_paths(line, &call, refusal).await?;
        }
        if !says_no(&refusal) {
            return Ok((credentials, refusal));
        } else if is_no_route(&refusal) {
            let advice = match line.is_launched() {
                true => {
                    "Write the server's `base_path` under `[notebook]` in a file, and pass that with `--binding`."
                }
                false => {
                    "The URL must be all that comes before `/v1/notebooks`, which often ends in `/stray-agents`."
                }
            };
            return Err(line.refused(
                Route::Create,
                &refusal,
                "No route to create a notebook was found.",
                advice,
            ));
        } else if line.is_budgeted && !is_refusal(&refusal) {
            let advice = "It may have made the notebook all the same, so the next `init` takes that one up.";
            return Err(line.refused(Route::Create, &refusal, "The server broke down on a create.", advice));
        } else if !is_quota(&refusal) {
            guesses.reject(&refusal);
        } else if line.is_launched() && fresh_starts < FRESH_STARTS {
            fresh_starts += 1;
            line.start_afresh().await?;
        } else {
            break;
        }
    }
    Err(no_form_fits(line, Route::Create, &guesses, &refusal))
}

pub fn no_form_fits(line: &Line, route: Route, guesses: &IdGuesses, refusal: &Response) -> Stop {
    let key = if route == Route::Create { "notebook_id" } else { "entry_id" };
    let what =
        format!("The server refused every {}, with ids in {} forms.", route.name(), guesses.tried().len());
    let advice = format!(
        "If the id is the cause, write its form in a file, such as `notebook.{key} = \"n_{{hex:20}}\"`, and pass that \
         with `--binding`."
    );
    line.refused(route, refusal, &what, &advice)
}

/// Sends `create` under other base paths, and stays on the first that answers otherwise than the one so far.
async fn search_paths(line: &mut Line, create: &Call, so_far: Response) -> Checked<Response> {
    let front_page = line.venture(http::Request::default()).await?;
    let path_so_far = line.base_path.clone();
    for path in base_paths(&[front_page, so_far.clone()]).into_iter().filter(|path| *path != path_so_far) {
        line.base_path = path;
        let response = line.venture(line.request(create)?).await?;
        let is_news = !is_no_route(&response) && (is_no_route(&so_far) || !says_no(&response));
        if is_news {
            return Ok(response);
        }
    }
    line.base_path = path_so_far;
    Ok(so_far)
}

/// The usual forms that the server treats otherwise than nonsense when asked for a notebook. Asking spends nothing.
async fn forms_with_a_route(line: &Line) -> Checked<Vec<IdForm>> {
    let status = async |notebook_id| {
        let request = line.request(&Call::Metadata { notebook_id, capability: None })?;
        Checked::Ok(line.venture(request).await?.status())
    };
    let nonsense = status("~".into()).await?;
    let mut forms = Vec::new();
    for form in IdGuesses::usual() {
        if status(form.generate(&mut line.cx.secrets())).await? != nonsense {
            forms.push(form);
        }
    }
    Ok(forms)
}
