//! Reading a notebook back, and comparing it with what the server has acknowledged.

use sealcheck_harness::{Checked, Kind, RequirementId, Stop};
use sealcheck_protocol::notebook::entry::{Entry, Head};
use sealcheck_protocol::notebook::limits::{NOTES_PER_NOTEBOOK, PAGE};
use sealcheck_protocol::notebook::reply::{Note, Page, Reply};
use serde_json::json;

use crate::notebook::server::requirements::{NS_01, NS_03, NS_06, NS_09, NS_13};
use crate::notebook::server::stage::exchange::Exchange;
use crate::notebook::server::stage::notebook::Notebook;

/// A difference, and the requirement that explains it when nothing has been done to the notebook.
type Difference = (RequirementId, Stop);

impl Notebook {
    /// The page in `answer`, which must not be a refusal.
    pub fn page_in(&self, answer: &Exchange) -> Checked<Page> {
        answer.demanded("a read under one of the notebook's capabilities")?;
        match answer.reply()? {
            Reply::Page(page) => Ok(page.clone()),
            _ => Err(Stop::inconclusive("The reply to a read is not a page.").received(answer)),
        }
    }

    /// Every note that the server holds after [`Self::start`], as far as its pages lead.
    pub async fn read_all(&self) -> Checked<Vec<Note>> {
        let (mut notes, mut after) = (Vec::new(), self.start.sequence);
        while notes.len() <= NOTES_PER_NOTEBOOK {
            let call = self.credentials.page(Some(&self.credentials.read), after, PAGE as u64);
            let page = self.page_in(&self.stage.call(&call).await?)?;
            let reached = page.notes.last().map_or(after, |note| note.entry.sequence);
            notes.extend(page.notes);
            if reached <= after || page.head.is_some_and(|head| reached >= head.sequence) {
                break;
            }
            after = reached;
        }
        Ok(notes)
    }

    /// The head in the metadata, if the binding has a place for one.
    pub async fn served_head(&self) -> Checked<Option<Head>> {
        let answer = self.stage.call(&self.credentials.metadata(Some(&self.credentials.read))).await?;
        answer.demanded("a read of the metadata under the read capability")?;
        Ok(match answer.reply()? {
            Reply::Metadata(summary) => summary.head.clone(),
            _ => None,
        })
    }

    /// Checks the notebook before a case acts, so that a fault in plain reading is not laid at the case's door.
    pub async fn verify(&self) -> Checked {
        match self.stage.cx.checked(self.difference().await)? {
            Some((requirement, stop)) => Err(stop.under(requirement)),
            None => Ok(()),
        }
    }

    /// Requires the notebook to hold what was acknowledged and no more, `after` what the case has done.
    pub async fn must_be_intact(&self, after: &str) -> Checked {
        match self.stage.cx.checked(self.difference().await)? {
            Some((_, stop)) => Err(stop.reworded(|said| format!("After {after}: {said}"))),
            None => Ok(()),
        }
    }

    async fn difference(&self) -> Checked<Option<Difference>> {
        let served = async { Ok::<_, Stop>((self.served_head().await?, self.read_all().await?)) };
        match served.await {
            Ok((head, notes)) => {
                Ok(self.difference_in_notes(&notes).or_else(|| self.difference_in_head(head?)))
            }
            Err(stop) if stop.kind == Kind::Accusation => Ok(Some((NS_03, stop))),
            Err(stop) => Err(stop),
        }
    }

    fn difference_in_notes(&self, served: &[Note]) -> Option<Difference> {
        let show = |entry: &Entry| json!(entry).to_string();
        for (ours, theirs) in self.notes.iter().zip(served) {
            let sequence = ours.entry.sequence;
            if ours.entry != theirs.entry {
                let stop =
                    Stop::accuse(format!("Note {sequence} is not the entry that the server acknowledged."));
                return Some((NS_13, stop.expected(show(&ours.entry)).received(show(&theirs.entry))));
            }
            if let Some(hash) = theirs.hash.as_ref().filter(|hash| **hash != ours.hash) {
                let stop = Stop::accuse(format!("Note {sequence} is served with another hash than it had."));
                return Some((NS_09, stop.expected(&ours.hash).received(hash)));
            }
        }
        let stop = match (self.notes.get(served.len()), served.get(self.notes.len())) {
            (Some(lost), _) => {
                Stop::accuse(format!("Acknowledged note {} is not served.", lost.entry.sequence))
                    .expected(show(&lost.entry))
            }
            (_, Some(extra)) => Stop::accuse("The server serves a note beyond those that it acknowledged.")
                .received(show(&extra.entry)),
            (None, None) => return None,
        };
        Some((NS_13, stop))
    }

    fn difference_in_head(&self, served: Head) -> Option<Difference> {
        let (head, requirement) = (self.head(), if self.notes.is_empty() { NS_01 } else { NS_06 });
        let stop =
            || Stop::accuse("The metadata has a wrong head.").expected(json!(head)).received(json!(served));
        (served != head).then(|| (requirement, stop()))
    }
}
