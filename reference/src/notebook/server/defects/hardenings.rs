//! Missing hardenings. None of them breaks a rule.

use http::header::{AUTHORIZATION, CACHE_CONTROL};
use http::{HeaderValue, StatusCode};
use sealcheck_protocol::encoding::{from_base64, to_base64};
use sealcheck_protocol::notebook::host::{Call, Event, Notebook, Rule, Usage};
use sealcheck_protocol::notebook::limits::PAGE;
use sealcheck_protocol::notebook::reply::{Refusal, Reply, Route};

use crate::Mode;
use crate::notebook::server::Settings;
use crate::notebook::server::edits::{edit_json, is_retry, race_window, refuse_if};

pub fn all() -> Vec<Mode<Settings>> {
    vec![
        Mode::defect("any-version", "NS-20", "An entry may have any version.", |it| {
            it.on_host.push(|host| host.rules.remove(Rule::Version));
        }),
        Mode::defect("any-nonce", "NS-20", "A nonce may be any text.", |it| {
            it.on_host.push(|host| host.rules.remove(Rule::NonceForm));
        }),
        Mode::defect("any-registration", "NS-20", "A create's id and hashes may be any text.", |it| {
            it.on_host.push(|host| host.rules.remove(Rule::RegistrationForm));
        }),
        Mode::defect("true-is-one", "NS-20", "`true` passes for the integer 1.", |it| {
            it.on_request.push(|request, _| {
                *request.body_mut() = String::from_utf8_lossy(request.body()).replace(":true", ":1").into();
            });
        }),
        Mode::defect("last-key-wins", "NS-20", "Of a key that comes twice, the last is taken.", |it| {
            it.on_request.push(|request, _| edit_json(request.body_mut(), |_| {}));
        }),
        Mode::defect("optional-padding", "NS-20", "A ciphertext's base64 needs no padding.", |it| {
            it.on_call.push(|turn| {
                let Call::Append { entry, .. } = &mut turn.call else { return None };
                let padding = "=".repeat(entry.ciphertext.len().wrapping_neg() % 4);
                entry.ciphertext = to_base64(from_base64(&format!("{}{padding}", entry.ciphertext))?);
                None
            });
        }),
        Mode::defect("non-ascii-token", "NS-21", "A token that is not ASCII gets a 500.", |it| {
            it.on_response.push(|_, request, response| {
                if request.headers().get(AUTHORIZATION).is_some_and(|value| !value.as_bytes().is_ascii()) {
                    *response.status_mut() = StatusCode::INTERNAL_SERVER_ERROR;
                }
            });
        }),
        Mode::defect("nesting-crash", "NS-21", "A body that nests a thousand deep ends the process.", |it| {
            it.on_request.push(|request, _| {
                if request.body().starts_with(&[b'['; 1000]) {
                    eprintln!("stack overflow");
                    std::process::exit(1);
                }
            });
        }),
        Mode::defect("token-in-query", "NS-22", "`access_token` in the query stands for the header.", |it| {
            it.on_request.push(|request, _| {
                let token =
                    request.uri().query().and_then(|query| Some(query.split_once("access_token=")?.1));
                if let Some(header) =
                    token.and_then(|token| HeaderValue::try_from(format!("Bearer {token}")).ok())
                {
                    request.headers_mut().insert(AUTHORIZATION, header);
                }
            });
        }),
        Mode::defect(
            "reused-entry-id",
            "NS-23",
            "A used entry id is stored again at a new sequence.",
            |it| {
                it.on_host.push(|host| host.rules.remove(Rule::UnusedEntryId));
            },
        ),
        Mode::defect("equal-capabilities", "NS-23", "A notebook's two hashes may be equal.", |it| {
            it.on_host.push(|host| host.rules.remove(Rule::DistinctCapabilities));
        }),
        Mode::defect("shows-write-hash", "NS-24", "Metadata includes the write hash.", |it| {
            it.on_response.push(|host, request, response| {
                let notebook = request.uri().path().rsplit('/').next().and_then(|id| host.notebooks.get(id));
                if let Some(notebook) = notebook.filter(|_| response.status().is_success()) {
                    let hash = notebook.write_hash.as_str().into();
                    edit_json(response.body_mut(), |members| drop(members.insert("write_hash".into(), hash)));
                }
            });
        }),
        Mode::defect("quota-before-retry", "NS-25", "The hourly quota refuses retries too.", |it| {
            it.on_decision.push(|turn, decision| {
                refuse_if(is_retry(decision) && turn.hour_is_spent(), decision, Refusal::QuotaExceeded);
            });
        }),
        Mode::defect("quotas-in-memory", "NS-26", "A restart frees every timed quota.", |it| {
            it.on_host.push(|host| host.usage = Usage::default());
        }),
        Mode::defect("trusts-forwarded-for", "NS-26", "`X-Forwarded-For` names the caller.", |it| {
            it.on_request.push(|request, caller| {
                let claimed = request
                    .headers()
                    .get("x-forwarded-for")
                    .and_then(|value| value.to_str().ok()?.parse().ok());
                caller.address = claimed.unwrap_or(caller.address);
            });
        }),
        Mode::defect("cached-full-pages", "NS-27", "A page of 100 notes is marked `s-maxage`.", |it| {
            it.on_response.push(|host, _, response| {
    if matches!(host.binding.read(Route::Read, response), Ok(Reply::Page(page)) if page.notes.len() == PAGE) {
        response.headers_mut().insert(CACHE_CONTROL, HeaderValue::from_static("s-maxage=86400"));
    }
});
        }),
        Mode::defect(
            "quota-race",
            "NS-26",
            "A new notebook takes its id at once, and is counted later.",
            |it| {
                it.commit_delay = Some(|event| race_window(matches!(event, Event::Created { .. })));
                it.on_decision.push(|turn, decision| {
                    if let Some(Event::Created { registration, .. }) = &decision.event {
                        turn.host.notebooks.insert(registration.id.clone(), Notebook::new(registration));
                    }
                });
            },
        ),
    ]
}
