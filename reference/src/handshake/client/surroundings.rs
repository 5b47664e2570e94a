//! The modes that concern what surrounds the protocol: files, ids, connections and errors.

use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;
use std::time::Duration;

use sealcheck_harness::http::{Fault, Request, Response, Transport, Trust};
use serde_json::Value;

use super::faulty::Lossy;
use super::settings::{Fetching, Rule, Settings};
use super::state::{FileStore, Identity, State, Store};
use crate::connection::fetch_reading_once;

type Mode = crate::Mode<Settings>;

pub fn modes() -> Vec<Mode> {
    vec![
        Mode::defect(
            "ids-lose-punctuation",
            "HC-03",
            "Finds one pin for ids that differ in punctuation.",
            |s| {
                s.store = Lossy::always(|state| {
                    let mut tidied = BTreeSet::new();
                    state
                        .pins
                        .retain(|id, _| tidied.insert(id.replace(|c: char| c.is_ascii_punctuation(), "")));
                });
            },
        ),
        Mode::defect("room-for-256-pins", "HC-03", "Stores no pin once it has 256.", |s| {
            s.store = Box::new(FirstPins(256));
        }),
        Mode::defect("cursor-as-text", "HC-10", "Skips envelopes whose number has gained a digit.", |s| {
            s.fetch = |transport, identity, request| Box::pin(newer_as_text(transport, identity, request));
        }),
        Mode::defect("overstays-time-out", "HC-25", "Announces a time-out of 100 ms, and waits 10 s.", |s| {
            s.connection.announced = Some(Duration::from_millis(100));
        }),
        Mode::defect("exits-on-broken-reply", "HC-25", "Panics when a reply breaks off.", |s| {
            s.fetch = |transport, identity, request| {
                Box::pin(async move { Ok(transport.fetch(&identity.url, request).await.expect("a reply")) })
            };
        }),
        Mode::defect("reply-read-once", "HC-25", "Takes one read of its socket for the whole reply.", |s| {
            s.fetch = |_, identity, request| Box::pin(fetch_reading_once(&identity.url, request));
        }),
        Mode::defect("slices-short-box", "HC-25", "Panics on a box that is shorter than a key.", |s| {
            s.open = |secret, sealed| secret.unseal(&[&sealed[..32], &sealed[32..]].concat()).ok();
        }),
        Mode::defect("trusts-its-types", "HC-25", "Panics on a key that is not text.", |s| {
            s.fetch = |transport, identity, request| {
                Box::pin(inspect(transport, identity, request, |_, body| {
                    assert!(body.get("key").is_none_or(Value::is_string), "a key is text");
                }))
            };
        }),
        Mode::defect("room-for-ten-envelopes", "HC-25", "Panics at a room's eleventh envelope.", |s| {
            s.fetch =
                |transport, identity, request| Box::pin(inspect(transport, identity, request, fill_buffer));
        }),
        Mode::defect(
            "salvages-identity",
            "HC-27",
            "Keeps only its identity when its state is damaged.",
            |s| {
                s.store = Box::new(Salvaging);
            },
        ),
        Mode::defect("logs-credential", "HC-28", "Logs its credential when the host refuses it.", |s| {
            s.fetch = fetch_and_log;
        }),
        Mode::defect("any-host-name", "HC-29", "Takes a trusted certificate for any name.", |s| {
            s.connection.trust = Trust::AnyName;
        }),
        Mode::defect("no-pause-after-failure", "HC-30", "Polls again at once when a poll fails.", |s| {
            s.habits.waits_after_failed_poll = true;
            s.remove(Rule::FailedPollIsFollowedByAPause);
        }),
        Mode::variant("secure", "Takes only https, and announces and keeps a time-out of 3 s.", |s| {
            s.connection.takes_only_https = true;
            s.connection.announce(Duration::from_secs(3));
        })
        .judges(&["unfinished-reply/*"]),
        Mode::variant("library", "Offers only the primitives.", |s| s.habits.is_a_client = false),
    ]
}

fn fetch_and_log<'a>(transport: &'a Transport, identity: &'a Identity, request: Request) -> Fetching<'a> {
    Box::pin(async move {
        let response = transport.fetch(&identity.url, request).await?;
        if response.status() == http::StatusCode::UNAUTHORIZED {
            eprintln!("the host does not know {}", identity.credentials.api_key);
        }
        Ok(response)
    })
}

/// Saves no state that has more pins than this.
struct FirstPins(usize);

impl Store for FirstPins {
    fn load(&self, dir: &Path) -> anyhow::Result<State> {
        FileStore::PRIVATE.load(dir)
    }

    fn save(&self, dir: &Path, state: &State) -> anyhow::Result<()> {
        if state.pins.len() > self.0 { Ok(()) } else { FileStore::PRIVATE.save(dir, state) }
    }
}

/// Keeps a spare copy of the identity, and starts again from that.
struct Salvaging;

impl Store for Salvaging {
    fn load(&self, dir: &Path) -> anyhow::Result<State> {
        FileStore::PRIVATE.load(dir).or_else(|_| FileStore::PRIVATE.load(&dir.join("spare")))
    }

    fn save(&self, dir: &Path, state: &State) -> anyhow::Result<()> {
        std::fs::create_dir_all(dir.join("spare"))?;
        FileStore::PRIVATE.save(&dir.join("spare"), &State::new(state.identity.clone()))?;
        FileStore::PRIVATE.save(dir, state)
    }
}

/// Keeps the envelopes whose numbers sort after the cursor as text.
async fn newer_as_text(
    transport: &Transport,
    identity: &Identity,
    request: Request,
) -> Result<Response, Fault> {
    let cursor =
        request.uri().query().and_then(|query| query.strip_prefix("after=")).unwrap_or_default().to_owned();
    let mut response = transport.fetch(&identity.url, request).await?;
    let mut body: Value = serde_json::from_slice(response.body()).unwrap_or_default();
    if let Some(Value::Array(envelopes)) = body.get_mut("envelopes") {
        envelopes.retain(|envelope| *envelope["seq"].to_string() > *cursor);
        *response.body_mut() = body.to_string().into();
    }
    Ok(response)
}

/// Shows `look` the path of each request, and the JSON of its reply.
async fn inspect(
    transport: &Transport,
    identity: &Identity,
    request: Request,
    look: fn(&str, &Value),
) -> Result<Response, Fault> {
    let path = format!("{}{}", identity.url, request.uri().path());
    let response = transport.fetch(&identity.url, request).await?;
    look(&path, &serde_json::from_slice(response.body()).unwrap_or_default());
    Ok(response)
}

fn fill_buffer(room: &str, reply: &Value) {
    thread_local!(static FILLED: RefCell<BTreeMap<String, usize>> = RefCell::default());
    FILLED.with_borrow_mut(|rooms| {
        let filled = rooms.entry(room.into()).or_default();
        *filled += reply["envelopes"].as_array().map_or(0, Vec::len);
        assert!(*filled <= 10, "the buffer is full");
    });
}
