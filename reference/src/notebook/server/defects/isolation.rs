//! Defects that let one notebook, or one entry, have a bearing on another.

use std::cell::RefCell;

use sealcheck_protocol::notebook::host::{Decision, Meter};
use sealcheck_protocol::notebook::reply::{Refusal, Reply};

use crate::Mode;
use crate::notebook::server::edits::{race_window, refuse_if};
use crate::notebook::server::{Settings, Turn};

pub fn all() -> Vec<Mode<Settings>> {
    vec![
        Mode::defect(
            "retry-across-notebooks",
            "NS-05",
            "Another notebook's entry counts as a retry.",
            |it| {
                it.on_decision.push(|turn, decision| {
                    let mut stored = turn.host.notebooks.values().flat_map(|notebook| &notebook.entries);
                    if stored.any(|entry| Some(entry) == turn.entry()) {
                        decision.event = None;
                    }
                });
            },
        ),
        Mode::defect("shared-hourly-quota", "NS-05", "One notebook's spent hour stops them all.", |it| {
            it.on_decision.push(|turn, decision| {
                let (host, now) = (&turn.host, turn.caller.now);
                let is_spent =
                    |id: &String| !host.quotas.allow(&host.usage, &Meter::AppendsTo(id.clone()), now);
                let is_stopped = turn.entry().is_some() && host.notebooks.keys().any(is_spent);
                refuse_if(is_stopped, decision, Refusal::QuotaExceeded);
            });
        }),
        Mode::defect(
            "one-version-for-all",
            "NS-05",
            "An append conflicts with one under way elsewhere.",
            |it| {
                it.commit_delay = Some(|_| race_window(true));
                it.on_decision.push(conflict_with_any_append);
            },
        ),
        Mode::defect("id-cut-short", "NS-05", "Notes are looked up without the id's last digit.", |it| {
            it.on_decision.push(serve_a_twins_notes);
        }),
        Mode::defect(
            "unique-ciphertexts",
            "NS-06",
            "A ciphertext that the notebook holds is refused.",
            |it| {
                it.on_decision.push(|turn, decision| {
                    let (Some(entry), Some(notebook)) = (turn.entry(), turn.notebook()) else { return };
                    let is_held = notebook.entries.iter().any(|stored| stored.ciphertext == entry.ciphertext);
                    refuse_if(is_held && decision.event.is_some(), decision, Refusal::IdConflict);
                });
            },
        ),
        Mode::defect("one-table-of-ids", "NS-06", "An entry cannot have its notebook's id.", |it| {
            it.on_decision.push(|turn, decision| {
                let is_taken = turn.entry().is_some_and(|entry| entry.id == turn.call.notebook_id());
                refuse_if(is_taken, decision, Refusal::IdConflict);
            });
        }),
    ]
}

fn conflict_with_any_append(turn: &mut Turn, decision: &mut Decision) {
    thread_local!(static LATEST: RefCell<(String, u64)> = RefCell::default());
    let Some(entry) = turn.entry().filter(|_| decision.event.is_some()) else { return };
    if LATEST.with_borrow(|(notebook, sequence)| turn.host.head(notebook).sequence < *sequence) {
        *decision = Reply::Refused(Refusal::HeadConflict).into();
    } else {
        LATEST.set((turn.call.notebook_id().to_owned(), entry.sequence));
    }
}

fn serve_a_twins_notes(turn: &mut Turn, decision: &mut Decision) {
    let mut stem = turn.call.notebook_id().to_owned();
    stem.pop();
    let twin = turn.host.notebooks.iter().find(|(id, _)| id.starts_with(&stem));
    if let (Reply::Page(page), Some((_, twin))) = (&mut decision.reply, twin) {
        page.notes.retain(|note| twin.entries.contains(&note.entry));
    }
}
