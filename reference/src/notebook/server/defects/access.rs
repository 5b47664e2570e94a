//! Defects in who may create, read and append.

use http::{Method, StatusCode};
use sealcheck_protocol::notebook::entry::Head;
use sealcheck_protocol::notebook::host::{Call, Event, Rule};
use sealcheck_protocol::notebook::reply::{Refusal, Reply, Route};
use serde_json::json;

use crate::Mode;
use crate::notebook::server::Settings;
use crate::notebook::server::edits::{is_refused, race_window, refuse_if};

pub fn all() -> Vec<Mode<Settings>> {
    vec![
        Mode::defect("empty-initial-hash", "NS-01", "A create announces a head whose hash is empty.", |it| {
            it.on_decision.push(|_, decision| {
                if let Reply::Created { summary, repeat: false } = &mut decision.reply {
                    summary.head = Some(Head { sequence: 0, hash: String::new() });
                }
            });
        }),
        Mode::defect("create-overwrites", "NS-02", "A second create replaces the notebook.", |it| {
            it.on_host.push(|host| host.rules.remove(Rule::UnusedNotebookId));
        }),
        Mode::defect(
            "create-claims-empty",
            "NS-02",
            "A second create replaces a notebook with no notes.",
            |it| {
                it.on_call.push(|turn| {
                    if matches!(turn.call, Call::Create(_)) && turn.notebook()?.entries.is_empty() {
                        turn.host.notebooks.remove(turn.call.notebook_id());
                    }
                    None
                });
            },
        ),
        Mode::defect(
            "create-race",
            "NS-02",
            "Other calls run between the look for an id and its insert.",
            |it| {
                it.commit_delay = Some(|event| race_window(matches!(event, Event::Created { .. })));
            },
        ),
        Mode::defect("open-metadata", "NS-03", "Metadata needs no capability.", |it| {
            it.on_host.push(|host| host.rules.remove(Rule::CapabilityForMetadata));
        }),
        Mode::defect("writer-cannot-read", "NS-03", "The write capability reads nothing.", |it| {
            it.on_decision.push(|turn, decision| {
                let write_hash = turn.notebook().map(|notebook| notebook.write_hash.clone());
                let is_writer = write_hash.is_some() && write_hash == turn.presented_hash();
                refuse_if(is_writer && turn.entry().is_none(), decision, Refusal::Forbidden);
            });
        }),
        Mode::defect("open-later-pages", "NS-03", "Only a page from the start needs a capability.", |it| {
            it.on_call.push(|turn| {
                let Call::Read { after: 1.., .. } = turn.call else { return None };
                let mut careless = turn.host.clone();
                careless.rules.remove(Rule::CapabilityForNotes);
                Some(careless.handle(&turn.call, turn.caller))
            });
        }),
        Mode::defect("hash-reads", "NS-03", "The stored read hash works as a capability.", |it| {
            it.on_call.push(|turn| {
                let is_the_hash =
                    turn.call.capability()? == turn.notebook()?.read_hash && turn.entry().is_none();
                Some(turn.decide_with_write_hash(turn.presented_hash().filter(|_| is_the_hash)?)?.reply)
            });
        }),
        Mode::defect("short-hash-compare", "NS-03", "A read compares half of the capability's hash.", |it| {
            it.on_call.push(|turn| {
                let presented = turn.presented_hash().filter(|_| turn.entry().is_none())?;
                let alike = turn.notebook()?.read_hash.get(..32) == presented.get(..32);
                Some(turn.decide_with_write_hash(alike.then_some(presented)?)?.reply)
            });
        }),
        Mode::defect("head-before-auth", "NS-03", "A refused read still shows the head.", |it| {
            it.on_response.push(|host, request, response| {
                let Ok(call) = Call::parse(request, host.binding.base_path()) else { return };
                let decision = host.decide(&call, Default::default());
                if call.route() == Route::Metadata && is_refused(&decision, Refusal::Unauthorized) {
                    *response.body_mut() = json!({"head": host.head(call.notebook_id())}).to_string().into();
                }
            });
        }),
        Mode::defect("reader-appends", "NS-04", "The read capability appends.", |it| {
            it.on_host.push(|host| host.rules.remove(Rule::ReadOnlyCapability));
        }),
        Mode::defect(
            "retry-before-auth",
            "NS-04",
            "A retry gets its receipt before any capability is checked.",
            |it| {
                it.on_call.push(|turn| {
                    let stored = turn.namesake().filter(|stored| Some(*stored) == turn.entry())?;
                    Some(turn.host.acknowledge(turn.call.notebook_id(), stored, true))
                });
            },
        ),
        Mode::defect("lists-notebooks", "NS-05", "GET on the create route lists every notebook.", |it| {
            it.on_response.push(|host, request, response| {
                if request.method() == Method::GET && request.uri().path().ends_with("/v1/notebooks") {
                    *response.status_mut() = StatusCode::OK;
                    *response.body_mut() = json!(Vec::from_iter(host.notebooks.keys())).to_string().into();
                }
            });
        }),
        Mode::defect(
            "global-entry-ids",
            "NS-05",
            "An entry id that any notebook has used is refused.",
            |it| {
                it.on_decision.push(|turn, decision| {
                    let Some(entry) = turn.entry().filter(|_| decision.event.is_some()) else { return };
                    let mut entries = turn.host.notebooks.values().flat_map(|notebook| &notebook.entries);
                    refuse_if(entries.any(|stored| stored.id == entry.id), decision, Refusal::IdConflict);
                });
            },
        ),
    ]
}
