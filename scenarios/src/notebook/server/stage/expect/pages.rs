//! What a page must hold.

use sealcheck_harness::{Checked, Stop};
use sealcheck_protocol::notebook::reply::Note;
use serde_json::json;

use crate::notebook::server::stage::exchange::Exchange;
use crate::notebook::server::stage::notebook::Notebook;

impl Notebook {
    /// Reads one page, requires it to be true, and returns how many notes it has. It may be shorter than `limit`.
    pub async fn must_serve_page(&self, after: u64, limit: usize) -> Checked<usize> {
        let own = &self.credentials;
        let answer = self.stage.call(&own.page(Some(&own.read), after, limit as u64)).await?;
        self.must_be_true_page(&answer, after, limit, &format!("after={after}&limit={limit}"))
    }

    pub fn must_be_true_page(
        &self,
        answer: &Exchange,
        after: u64,
        most: usize,
        query: &str,
    ) -> Checked<usize> {
        let page = self.page_in(answer)?;
        let due: Vec<_> = self.notes.iter().filter(|note| note.entry.sequence > after).take(most).collect();
        let problem = if page.notes.len() > most {
            format!("has {} notes, and may have {most}", page.notes.len())
        } else if page.notes.is_empty() && !due.is_empty() {
            "is empty before the head".to_owned()
        } else if page.notes.len() > due.len()
            || due.iter().zip(&page.notes).any(|(ours, theirs)| ours.entry != theirs.entry)
        {
            "is not the notes that follow, unchanged and in order".to_owned()
        } else if let Some(head) = page.head.as_ref().filter(|head| **head != self.head()) {
            let stop =
                Stop::accuse(format!("The page for {query} announces another head than the notebook's."));
            return Err(stop.expected(json!(self.head())).received(json!(head)));
        } else {
            return Ok(page.notes.len());
        };
        let expected = match (due.first(), due.last()) {
            (Some(first), Some(last)) => {
                format!("sequences from {} up to {} at most", first.entry.sequence, last.entry.sequence)
            }
            _ => "no notes".to_owned(),
        };
        Err(Stop::accuse(format!("The page for {query} {problem}."))
            .expected(expected)
            .received(sequences(&page.notes)))
    }

    /// Follows pages of `limit` notes to the empty one after the head.
    pub async fn must_page_through(&self, limit: usize) -> Checked {
        let mut after = self.start.sequence;
        while let served @ 1.. = self.must_serve_page(after, limit).await? {
            after = after.saturating_add(served as u64);
        }
        Ok(())
    }
}

fn sequences(notes: &[Note]) -> String {
    match notes {
        [] => "no notes".to_owned(),
        _ => format!("sequences {}", json!(Vec::from_iter(notes.iter().map(|note| note.entry.sequence)))),
    }
}
