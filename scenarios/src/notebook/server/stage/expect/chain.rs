//! What an append in the wrong place must get, and what an entry's hash must be.

use sealcheck_harness::{Checked, Under};
use sealcheck_protocol::notebook::entry::{Entry, Head};
use sealcheck_protocol::notebook::reply::Route;

use crate::notebook::server::requirements::{NS_03, NS_06};
use crate::notebook::server::stage::notebook::Notebook;

impl Notebook {
    /// Requires a new entry with this sequence and link to be refused, and to change nothing.
    pub async fn must_refuse_at(&self, id: &str, what: &str, sequence: u64, link: &str) -> Checked {
        let entry =
            Entry { id: id.to_owned(), sequence, previous_hash: link.to_owned(), ..self.next_entry() };
        self.must_refuse(&format!("an append with {what}"), self.request(&entry)?).await.map(drop)
    }

    /// Requires an entry on a head that has been overtaken to get `head_conflict`.
    pub async fn must_conflict(&self, stale: &Head) -> Checked {
        let behind = self.head().sequence.saturating_sub(stale.sequence);
        let what = format!("an append on a head that is {behind} behind");
        // Two honest writers do this, so it is no attack.
        let answer = self.stage.send(Route::Append, self.request(&self.entry_after(stale))?).await?;
        answer.forbidden(&what).under(NS_06)?;
        self.must_be_intact(&format!("it refused {what}")).await.under(NS_06)?;
        answer.must_be_a_conflict(&what)
    }

    /// Requires the last note's hash to be the published one, in each place where the binding has it.
    pub async fn must_show_the_hash(&self) -> Checked {
        let (last, own) = (self.last()?, &self.credentials);
        let entry = &last.entry;
        self.must_have_hash(entry, &last.hash, "its receipt")?;

        let answer =
            self.stage.call(&own.page(Some(&own.read), entry.sequence.saturating_sub(1), 100)).await?;
        let page = self.page_in(&answer).under(NS_03)?;
        let of_entry = |head: Head| (head.sequence == entry.sequence).then_some(head.hash);
        for (place, hash) in [
            ("its page", page.notes.into_iter().find(|note| note.entry == *entry).and_then(|note| note.hash)),
            ("the page's head", page.head.and_then(of_entry)),
            ("the metadata", self.served_head().await.under(NS_03)?.and_then(of_entry)),
        ] {
            hash.map_or(Ok(()), |hash| self.must_have_hash(entry, &hash, place))?;
        }
        Ok(())
    }
}
