//! What appends that arrive together must get, judged from what each was told and what is stored afterwards.

use sealcheck_harness::{Checked, Stop};
use sealcheck_protocol::notebook::entry::Entry;
use sealcheck_protocol::notebook::reply::Route;
use serde_json::json;

use crate::notebook::server::stage::calls::Stage;
use crate::notebook::server::stage::exchange::Exchange;
use crate::notebook::server::stage::notebook::Notebook;

/// A racing entry, and its answer if it got one.
type Racer = (Entry, Option<Exchange>);

impl Stage {
    /// Releases `racers` new entries for the head of every notebook at once. Requires each notebook to have one
    /// winner, and returns the refusals.
    pub async fn must_have_one_winner_each(
        &self,
        notebooks: &mut [Notebook],
        racers: usize,
    ) -> Checked<Vec<Exchange>> {
        let entries = |notebook: &Notebook| Vec::from_iter((0..racers).map(|_| notebook.next_entry()));
        let fields = Vec::from_iter(notebooks.iter().map(entries));
        let requests =
            notebooks.iter().zip(&fields).flat_map(|(it, field)| field.iter().map(|entry| it.request(entry)));
        let mut answers =
            self.race(&self.caller(), Route::Append, requests.collect::<Checked<_>>()?).await?.into_iter();

        let mut refusals = Vec::new();
        for (notebook, field) in notebooks.iter_mut().zip(fields) {
            let field = Vec::from_iter(field.into_iter().zip(answers.by_ref()));
            notebook.must_hold_the_winner(&field).await?;
            refusals
                .extend(field.into_iter().filter_map(|(_, answer)| answer).filter(Exchange::is_turned_away));
        }
        Ok(refusals)
    }
}

impl Notebook {
    /// As [`Stage::must_have_one_winner_each`], for this notebook alone.
    pub async fn must_have_one_winner(&mut self, racers: usize) -> Checked<Vec<Exchange>> {
        self.stage.clone().must_have_one_winner_each(std::slice::from_mut(self), racers).await
    }

    /// Releases these entries together, and returns each with its answer.
    pub async fn race(&self, entries: Vec<Entry>) -> Checked<Vec<Racer>> {
        let requests = entries.iter().map(|entry| self.request(entry)).collect::<Checked<_>>()?;
        let answers = self.stage.race(&self.stage.caller(), Route::Append, requests).await?;
        Ok(entries.into_iter().zip(answers).collect())
    }

    /// Requires one entry of a race for the head to be stored, and no other to have a receipt. Records the winner.
    ///
    /// An entry with no answer may or may not be the one that is stored.
    pub async fn must_hold_the_winner(&mut self, racers: &[Racer]) -> Checked {
        let mut acknowledged = Vec::new();
        for (entry, answer) in racers {
            if let Some(answer) = answer
                && answer.receipt()?.is_some()
            {
                acknowledged.push((entry, answer));
            }
        }
        match acknowledged[..] {
            [] => {
                let was_unanswered =
                    |entry: &Entry| racers.iter().any(|(sent, answer)| sent == entry && answer.is_none());
                let stored = self.read_all().await?.into_iter().nth(self.notes.len());
                match stored.filter(|note| was_unanswered(&note.entry)) {
                    Some(note) => self.adopt(note),
                    None => return self.no_winner(racers).await,
                }
            }
            [(entry, answer), ..] if acknowledged.iter().all(|(other, _)| *other == entry) => {
                self.expect_stored(entry.clone(), answer)?;
            }
            _ => {
                let ids: Vec<_> = acknowledged.iter().map(|(entry, _)| &entry.id).collect();
                let stop =
                    Stop::accuse(format!("The server acknowledged {} appends for one head.", ids.len()));
                return Err(stop.expected("one receipt").received(format!("receipts for {}", json!(ids))));
            }
        }
        self.must_be_intact("a race").await
    }

    async fn no_winner(&self, racers: &[Racer]) -> Checked {
        self.must_be_intact("a race in which no append was acknowledged").await?;
        for (_, answer) in racers {
            let unknown = || {
                Stop::inconclusive(
                    "No racing append was stored: the server answered with errors, or not at all.",
                )
            };
            answer.as_ref().ok_or_else(unknown)?.unless_quota()?;
        }
        Err(Stop::accuse("The server refused every append in a race, though each continued the head."))
    }
}
