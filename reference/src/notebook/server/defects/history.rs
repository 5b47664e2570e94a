//! Defects in how entries are chained, retried, kept and served.

use sealcheck_protocol::encoding::sha256_hex;
use sealcheck_protocol::notebook::host::{Call, Event, Meter, Rule};
use sealcheck_protocol::notebook::limits::{DAY_SECONDS, NOTES_PER_NOTEBOOK};
use sealcheck_protocol::notebook::reply::{Refusal, Reply};

use crate::Mode;
use crate::notebook::server::Settings;
use crate::notebook::server::edits::{blessing_of, is_refused, is_retry, race_window, refuse_if};

pub fn all() -> Vec<Mode<Settings>> {
    vec![
        Mode::defect(
            "any-sequence",
            "NS-06",
            "An append's sequence is not compared with the head's.",
            |it| {
                it.on_host.push(|host| host.rules.remove(Rule::NextSequence));
            },
        ),
        Mode::defect(
            "any-link",
            "NS-06",
            "An append's previous hash is not compared with the head's.",
            |it| {
                it.on_host.push(|host| host.rules.remove(Rule::HeadLink));
            },
        ),
        Mode::defect(
            "conflict-burns-id",
            "NS-06",
            "An id that met a head conflict is refused from then on.",
            |it| {
                it.on_decision.push(|turn, decision| {
                    let Some(burnt) =
                        turn.entry().map(|entry| Meter::AppendsTo(format!("burnt {}", entry.id)))
                    else {
                        return;
                    };
                    let was_burnt = turn.host.usage.times.contains_key(&burnt);
                    if is_refused(decision, Refusal::HeadConflict) {
                        turn.host.usage.spend([burnt], turn.caller.now);
                    }
                    refuse_if(was_burnt && decision.event.is_some(), decision, Refusal::IdConflict);
                });
            },
        ),
        Mode::defect(
            "vague-conflict",
            "NS-07",
            "An append more than one behind gets `invalid_request`.",
            |it| {
                it.on_decision.push(|turn, decision| {
                    let head = turn.host.head(turn.call.notebook_id());
                    let far_behind = turn.entry().is_some_and(|entry| entry.sequence < head.sequence);
                    refuse_if(
                        far_behind && is_refused(decision, Refusal::HeadConflict),
                        decision,
                        Refusal::InvalidRequest,
                    );
                });
            },
        ),
        Mode::defect(
            "append-race",
            "NS-08",
            "Other calls run between the check of the head and the write.",
            |it| {
                it.commit_delay = Some(|event| race_window(matches!(event, Event::Appended { .. })));
            },
        ),
        Mode::defect("escaped-slash", "NS-09", "The hashed JSON writes `/` as `\\/`.", |it| {
            it.on_host.push(|host| {
                host.entry_hash =
                    |entry, notebook_id| sha256_hex(entry.hash_preimage(notebook_id).replace('/', "\\/"));
            });
        }),
        Mode::defect("hash-as-number", "NS-09", "A hash loses its leading zero bytes.", |it| {
            it.on_host.push(|host| {
                host.entry_hash =
                    |entry, notebook_id| entry.hash(notebook_id).trim_start_matches("00").to_owned();
            });
        }),
        Mode::defect("short-retry-memory", "NS-10", "Only the last 100 entries can be retried.", |it| {
            it.on_decision.push(|turn, decision| {
                let head = turn.host.head(turn.call.notebook_id());
                let is_old = turn.namesake().is_some_and(|stored| stored.sequence + 100 <= head.sequence);
                refuse_if(is_old && is_retry(decision), decision, Refusal::HeadConflict);
            });
        }),
        Mode::defect("full-before-retry", "NS-10", "A full notebook refuses retries too.", |it| {
            it.on_decision.push(|turn, decision| {
                let is_full =
                    turn.notebook().is_some_and(|notebook| notebook.entries.len() >= NOTES_PER_NOTEBOOK);
                refuse_if(is_full && is_retry(decision), decision, Refusal::QuotaExceeded);
            });
        }),
        Mode::defect(
            "retry-by-id",
            "NS-11",
            "Any entry with a stored id and sequence counts as a retry.",
            |it| {
                it.on_host.push(|host| host.rules.remove(Rule::ExactRetry));
            },
        ),
        Mode::defect(
            "retry-by-ciphertext",
            "NS-11",
            "A retry is recognised by its id and ciphertext.",
            |it| {
                it.on_decision.push(|turn, decision| {
                    if let (Some(stored), Some(entry)) = (turn.namesake(), turn.entry())
                        && is_refused(decision, Refusal::IdConflict)
                        && stored.ciphertext == entry.ciphertext
                    {
                        decision.reply = turn.host.acknowledge(turn.call.notebook_id(), stored, true);
                    }
                });
            },
        ),
        Mode::defect("late-write", "NS-12", "The last event before a kill is lost.", |it| {
            it.on_events.push(|events| drop(events.pop()));
        }),
        Mode::defect("idle-expiry", "NS-12", "A notebook with no append for 90 days is removed.", |it| {
            it.on_call.push(|turn| {
                let id = turn.call.notebook_id();
                let last_append = turn.host.usage.times.get(&Meter::AppendsTo(id.to_owned()))?.last()?;
                if last_append + 90 * DAY_SECONDS < turn.caller.now {
                    turn.host.notebooks.remove(id);
                }
                None
            });
        }),
        Mode::defect("unbounded-page", "NS-13", "A limit above 100 is honoured.", |it| {
            it.on_host.push(|host| host.rules.remove(Rule::PageLimit));
        }),
        Mode::defect("inclusive-after", "NS-13", "A page starts at `after`, and not past it.", |it| {
            it.on_call.push(|turn| {
                if let Call::Read { after, .. } = &mut turn.call {
                    *after = after.saturating_sub(1);
                }
                None
            });
        }),
        Mode::defect("text-order", "NS-13", "A page is sorted by its sequences as text.", |it| {
            it.on_decision.push(|_, decision| {
                if let Reply::Page(page) = &mut decision.reply {
                    page.notes.sort_by_key(|note| note.entry.sequence.to_string());
                }
            });
        }),
        Mode::defect("blesses-first-only", "NS-16", "Only a notebook's first append is blessed.", |it| {
            it.on_decision.push(|turn, decision| {
                if let Some(blessing) = blessing_of(decision) {
                    blessing.take_if(|_| turn.entry().is_some_and(|entry| entry.sequence > 1));
                }
            });
        }),
        Mode::defect(
            "blessing-quotes-note",
            "NS-16",
            "The blessing quotes the start of the ciphertext.",
            |it| {
                it.on_decision.push(|turn, decision| {
                    if let (Some(Some(blessing)), Some(entry)) = (blessing_of(decision), turn.entry()) {
                        blessing.message = Some(format!("Blessed be your note {:.12}.", entry.ciphertext));
                    }
                });
            },
        ),
    ]
}
