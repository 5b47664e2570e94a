//! Serves any history, however broken, as a host that had stored it would.

use sealcheck_harness::http::Action;
use sealcheck_protocol::notebook::binding::Spoil;
use sealcheck_protocol::notebook::host::Call;
use sealcheck_protocol::notebook::limits;
use sealcheck_protocol::notebook::reply::{Page, Refusal, Reply, Summary};
use serde_json::Value;

use super::history::History;
use super::honest::{Interceptor, Move, Turn};

pub struct Serving {
    pub history: History,
    /// The index of the first note that is false. Without one, every reply is part of the attack.
    flaw: Option<usize>,
    /// A field of the false note, and the JSON that stands in its place.
    retyped: Option<(&'static str, Value)>,
    /// The sequence on which the last page ended, and the index of the note after it.
    cursor: Option<(u64, usize)>,
}

impl From<History> for Serving {
    fn from(history: History) -> Self {
        Self { history, flaw: None, retyped: None, cursor: None }
    }
}

impl Serving {
    /// The attack is delivered only once a page has reached the note at `index`.
    pub fn flawed_at(index: usize, history: History) -> Self {
        Self { flaw: Some(index), ..history.into() }
    }

    pub fn retyping(self, field: &'static str, value: Value) -> Self {
        Self { retyped: Some((field, value)), ..self }
    }

    pub fn interceptor(mut self) -> impl Interceptor {
        move |turn: &Turn| self.answer(turn)
    }

    pub fn answer(&mut self, turn: &Turn) -> Option<Move> {
        let head = Some(self.history.head.clone());
        let reply = match turn.call {
            Call::Create(_) => return None,
            Call::Read { after, limit, .. } => return Some(self.page(turn, *after, *limit)),
            Call::Metadata { .. } => {
                Reply::Metadata(Summary { id: Some(self.history.notebook.id.clone()), head })
            }
            Call::Append { entry, .. } if self.history.entries().any(|held| held == entry) => {
                turn.receipt_for(entry)
            }
            Call::Append { entry, .. } if entry.follows(&self.history.head) => {
                self.history = self.history.clone().with_entry(entry.clone());
                turn.receipt_for(entry)
            }
            Call::Append { .. } => Reply::Refused(Refusal::HeadConflict),
        };
        Some(if self.flaw.is_some() { Move::Prepare(reply) } else { Move::Say(reply) })
    }

    /// Pages by position, not by sequence, so that a client meets every note whatever its page length.
    fn page(&mut self, turn: &Turn, after: u64, limit: u64) -> Move {
        let start = match self.cursor {
            Some((sequence, next)) if sequence == after && after > 0 => next,
            _ => usize::try_from(after).unwrap_or(usize::MAX),
        };
        let length = usize::try_from(limit).map_or(limits::PAGE, |limit| limit.min(limits::PAGE));
        let notes: Vec<_> = self.history.notes.iter().skip(start).take(length).cloned().collect();
        let end = notes.last().map(|last| (last.entry.sequence, start + notes.len()));
        self.cursor = end.or(self.cursor);

        let reply = Reply::Page(Page { notes, head: Some(self.history.head.clone()) });
        let Some(flaw) = self.flaw else { return Move::Say(reply) };
        if end.is_none_or(|(_, end)| end <= flaw) {
            return Move::Prepare(reply);
        }
        let spoiled = self.retyped.clone().and_then(|(field, value)| {
            let spoil = Spoil { field, note: Some(flaw.checked_sub(start)?), with: Some(value) };
            turn.notebook.binding.render_spoiled(turn.request, &reply, &spoil)
        });
        match spoiled {
            Some(response) => Move::Respell(reply, Action::Reply(response)),
            None => Move::Say(reply),
        }
    }
}
