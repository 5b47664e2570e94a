//! The modes that concern what surrounds the protocol: files, texts, connections and errors.

use std::cell::RefCell;
use std::path::Path;
use std::time::Duration;

use sealcheck_harness::http::Trust;
use sealcheck_protocol::notebook::adapter::Op;
use sealcheck_protocol::notebook::entry::Head;
use serde_json::Value;

use super::faulty::Lossy;
use super::settings::Settings;
use super::store::{FileStore, State, Store};
use crate::connection::fetch_reading_once;

type Mode = crate::Mode<Settings>;

pub fn modes() -> Vec<Mode> {
    vec![
        Mode::defect("null-is-nothing", "NC-06", "Leaves out a note that says `null`.", |it| {
            it.on_reply = |reply| {
                if let Some(notes) = reply.get_mut("notes").and_then(Value::as_array_mut) {
                    notes.retain(|note| note != "null");
                }
            };
        }),
        Mode::defect(
            "one-digit-sequence",
            "NC-09",
            "Saves no checkpoint whose sequence has two digits.",
            |it| {
                it.store = Lossy::of(|state| {
                    if state.checkpoint.sequence > 9 {
                        state.checkpoint = Head::initial();
                    }
                });
            },
        ),
        Mode::defect(
            "pending-in-one-line",
            "NC-10",
            "Loses a pending note that has a line separator.",
            |it| {
                it.store =
                    Lossy::of(|state| drop(state.pending.take_if(|note| note.text.contains('\u{2028}'))));
            },
        ),
        Mode::defect("repeats-are-dropped", "NC-12", "Skips a write of the text that it wrote last.", |it| {
            it.on_op = |op| {
                thread_local!(static LAST: RefCell<Option<Op>> = const { RefCell::new(None) });
                if matches!(op, Op::Write { .. }) && LAST.replace(Some(op.clone())).as_ref() == Some(op) {
                    *op = Op::Recover;
                }
            };
        }),
        Mode::defect(
            "overstays-time-out",
            "NC-25",
            "Announces a time-out of 100 ms, and waits 10 s.",
            |it| {
                it.connection.announced = Some(Duration::from_millis(100));
            },
        ),
        Mode::defect(
            "exits-on-broken-reply",
            "NC-25",
            "Panics when a reply breaks off or has no end.",
            |it| {
                it.fetch = |transport, origin, request| {
                    Box::pin(async move { Ok(transport.fetch(origin, request).await.expect("a reply")) })
                };
            },
        ),
        Mode::defect("reply-read-once", "NC-25", "Takes one read of its socket for the whole reply.", |it| {
            it.fetch = |_, origin, request| Box::pin(fetch_reading_once(origin, request));
        }),
        Mode::defect("logs-capability", "NC-28", "Logs the capability of each append.", |it| {
            it.on_request = |request, invitation| {
                if request.method() == http::Method::POST {
                    eprintln!("posting with {:?}", invitation.write_capability);
                }
            };
        }),
        Mode::defect("any-host-name", "NC-29", "Takes a trusted certificate for any name.", |it| {
            it.connection.trust = Trust::AnyName;
        }),
        Mode::defect(
            "rejoins-when-damaged",
            "NC-30",
            "Starts from its invitation when its state is damaged.",
            |it| {
                it.store = Box::new(Rejoining);
            },
        ),
        Mode::defect(
            "retries-without-pause",
            "NC-31",
            "Makes a failed call ten more times, at once.",
            |it| {
                it.habits.retries = (10, Duration::ZERO);
            },
        ),
        Mode::variant(
            "secure",
            "Takes only https, keeps a time-out of 3 s, and retries twice at once.",
            |it| {
                it.connection.takes_only_https = true;
                it.connection.announce(Duration::from_secs(3));
                it.habits.retries = (2, Duration::ZERO);
            },
        )
        .judges(&["unfinished-reply/*"]),
        Mode::variant("backs-off", "Makes a failed call nine more times, 20 ms apart.", |it| {
            it.habits.retries = (9, Duration::from_millis(20));
        }),
        Mode::variant("library", "Offers only the primitives.", |it| it.habits.is_a_client = false),
    ]
}

/// Keeps a spare copy of the invitation, and starts again from that.
struct Rejoining;

impl Store for Rejoining {
    fn load(&self, dir: &Path) -> anyhow::Result<State> {
        FileStore::PRIVATE.load(dir).or_else(|_| FileStore::PRIVATE.load(&dir.join("spare")))
    }

    fn save(&self, dir: &Path, state: &State) -> anyhow::Result<()> {
        std::fs::create_dir_all(dir.join("spare"))?;
        FileStore::PRIVATE
            .save(&dir.join("spare"), &State::new(state.url.clone(), state.invitation.clone()))?;
        FileStore::PRIVATE.save(dir, state)
    }
}
