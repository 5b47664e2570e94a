//! Studies a client by what it sends. What it expects back cannot be seen, only whether it is content.

use std::cell::RefCell;
use std::rc::Rc;

use sealcheck_harness::adapter::{Adapters, Client, Reply as Answer};
use sealcheck_harness::http::{self, Action};
use sealcheck_harness::{Checked, Context, Stop};
use sealcheck_protocol::Request;
use sealcheck_protocol::encoding::from_base64;
use sealcheck_protocol::notebook::adapter::{Invitation, Op, REQUIRED_OPS};
use sealcheck_protocol::notebook::binding::{CapabilityHash, IdForm, NotebookBinding};
use sealcheck_protocol::notebook::entry::Entry;
use sealcheck_protocol::notebook::host::{Call, Caller, Host, Quotas, Registration, Rule};
use sealcheck_protocol::notebook::reply::{Reply, Route};

use crate::Setup;
use crate::draft::{Draft, OPTIONS};
use crate::json;

/// Two notebooks and two notes in each, so that no form is concluded from one example.
const TEXTS: [&str; 2] = ["Lanterns", "Tide tables"];
const CALLS_KEPT: usize = 200;

/// A host that takes any ids and any capability, and keeps the calls.
struct Listener {
    host: Host,
    calls: Vec<Call>,
}

impl Listener {
    fn new(binding: NotebookBinding) -> Self {
        let mut host = Host::new(binding, Quotas::OFF);
        let capabilities = [Rule::CapabilityForMetadata, Rule::CapabilityForNotes, Rule::CapabilityForAppend];
        for rule in capabilities.into_iter().chain([Rule::RegistrationForm, Rule::EntryIdForm]) {
            host.rules.remove(rule);
        }
        Self { host, calls: Vec::new() }
    }

    fn answer(&mut self, request: &Request) -> Action {
        if self.calls.len() >= CALLS_KEPT {
            return Action::HangUp;
        }
        let call = Call::parse(request, self.host.binding.base_path());
        self.calls.extend(call.clone());
        let reply = call.map_or_else(Reply::Refused, |call| self.host.handle(&call, Caller::default()));
        Action::Reply(self.host.binding.render(request, &reply))
    }

    fn registrations(&self) -> impl Iterator<Item = &Registration> {
        self.calls
            .iter()
            .filter_map(|call| if let Call::Create(registration) = call { Some(registration) } else { None })
    }

    fn entries(&self) -> impl Iterator<Item = (&String, &Entry)> {
        self.calls.iter().filter_map(|call| match call {
            Call::Append { notebook_id, entry, .. } => Some((notebook_id, entry)),
            _ => None,
        })
    }
}

/// What the client's adapter said.
#[derive(Default)]
struct Heard {
    invitations: Vec<Invitation>,
    /// The first op that failed: the route that it called last, and its error.
    complaint: Option<(Option<Route>, String)>,
}

/// With `has_server`, the draft describes a server already, and the client adds its plaintext and its ids.
pub async fn study(setup: &Setup, draft: &mut Draft, has_server: bool) -> Checked {
    let cx = Context::new(&setup.options, "notebook/init", false);
    let adapters = Adapters::new(setup.adapter_command()?);
    adapters.greet(&cx, &REQUIRED_OPS, &[]).await?;
    let binding = draft.binding()?.notebook;
    let listener = Rc::new(RefCell::new(Listener::new(binding.clone())));
    let shared = Rc::clone(&listener);
    let host = http::Listener::start(async move |request, _| shared.borrow_mut().answer(&request)).await?;

    let mut heard = Heard::default();
    for _ in TEXTS {
        let url = host.origin() + binding.base_path();
        exercise(&adapters.client(&cx, "client")?, url, &listener, &mut heard).await?;
    }
    let listener = listener.borrow();
    if listener.registrations().next().is_none() {
        return Err(Stop::inconclusive(
            "The client's `create` sent no `id`, `read_hash` and `write_hash` to /v1/notebooks.",
        )
        .received(heard.complaint.map(|(_, error)| error).unwrap_or_default())
        .diagnosis("The client must put `/v1/notebooks` after the `url` of the op, as it is given."));
    }
    describe_plaintext(draft, &listener, &heard.invitations);
    describe_ids(draft, &listener, has_server);
    if !has_server {
        describe_capability_hash(draft, &listener, &heard.invitations);
    }
    match heard.complaint {
        Some((route, error)) => ask_for_replies(draft, route, &error, has_server),
        None => draft.guessed(
            OPTIONS,
            "the client understands these replies, since it created, wrote and read a notebook",
        ),
    }
    Ok(())
}

/// Goes on after a refusal, since even an op that fails shows what the client sends.
async fn exercise(client: &Client, url: String, listener: &RefCell<Listener>, heard: &mut Heard) -> Checked {
    let writes = TEXTS.map(|text| Op::Write { text: text.into() });
    for op in [Op::Create { url }, Op::Invite { write: true }].into_iter().chain(writes).chain([Op::Read]) {
        match client.call(&op).await? {
            Answer::Ok(reply) => heard.invitations.extend(serde_json::from_value(reply).ok()),
            Answer::Refused(error) => {
                heard.complaint.get_or_insert((listener.borrow().calls.last().map(Call::route), error));
            }
        }
    }
    Ok(())
}

/// A server may take more forms than the one that was tried on it, and our host must take the client's.
fn describe_ids(draft: &mut Draft, listener: &Listener, has_server: bool) {
    let binding = &listener.host.binding;
    let notebook_ids: Vec<&str> =
        listener.registrations().map(|registration| registration.id.as_str()).collect();
    let entry_ids: Vec<&str> = listener.entries().map(|(_, entry)| entry.id.as_str()).collect();
    for (key, so_far, ids) in
        [("notebook_id", &binding.notebook_id, notebook_ids), ("entry_id", &binding.entry_id, entry_ids)]
    {
        if (has_server || !ids.is_empty()) && ids.iter().all(|id| so_far.accepts(id)) {
            continue;
        }
        match IdForm::fitting(&ids) {
            Some(form) => {
                draft.guessed(
                    OPTIONS,
                    format!("`{key}` is {form}, going by {} of the client's ids", ids.len()),
                );
                draft.set(OPTIONS, key, form.to_string());
            }
            None => draft.fill_in(
                OPTIONS,
                key,
                format!("`{key}`, since the client sent no id of a form that is known"),
            ),
        }
    }
}

fn describe_capability_hash(draft: &mut Draft, listener: &Listener, invitations: &[Invitation]) {
    let explains = |hash: &CapabilityHash| {
        let mut hashes = invitations.iter().map(|invitation| hash.of(&invitation.read_capability));
        hashes.any(|hash| listener.registrations().any(|registration| registration.read_hash == hash))
    };
    match CapabilityHash::ALL.into_iter().find(explains) {
        Some(hash) => draft.set(OPTIONS, "capability_hash", hash.name()),
        None => draft.fill_in(
            OPTIONS,
            "capability_hash",
            "`capability_hash`, since no invitation explained a `read_hash`",
        ),
    }
}

fn describe_plaintext(draft: &mut Draft, listener: &Listener, invitations: &[Invitation]) {
    let open = |(notebook_id, entry): (&String, &Entry)| {
        let invitation = invitations.iter().find(|invitation| invitation.notebook_id == *notebook_id)?;
        entry.open(notebook_id, &from_base64(&invitation.key)?.try_into().ok()?)
    };
    let templates: Vec<String> =
        listener.entries().filter_map(open).filter_map(|plaintext| wrapping(&plaintext)).collect();
    match templates.first() {
        Some(template) => draft.set(OPTIONS, "plaintext", template.as_str()),
        None => draft.fill_in(
            OPTIONS,
            "plaintext",
            "`plaintext`, since no note was sent that opens to its text (NC-03)",
        ),
    }
}

/// The template of a plaintext that holds one of our texts.
fn wrapping(plaintext: &[u8]) -> Option<String> {
    if let Some(mut body) = json::as_literal(plaintext) {
        let place = TEXTS.iter().find_map(|text| json::find(&body, text))?;
        *body.pointer_mut(&place)? = "$text".into();
        return Some(json::laid_out(&body));
    }
    let plaintext = str::from_utf8(plaintext).ok()?;
    TEXTS.contains(&plaintext).then(|| "$text".into())
}

fn ask_for_replies(draft: &mut Draft, last_route: Option<Route>, error: &str, has_server: bool) {
    let after = last_route.map(|route| format!(" after the {} reply", route.name())).unwrap_or_default();
    draft.unknown(OPTIONS, format!("why the client failed{after}: {error:.200}"));
    if !has_server {
        for route in [Route::Create, Route::Metadata, Route::Read, Route::Append] {
            let remark = format!(
                "the {} reply that the client expects, or add `--notebook-server` with its server",
                route.name()
            );
            draft.fill_in(route.name(), "body", remark);
        }
    }
}
