//! Writing a note, and settling a write that was interrupted.

use anyhow::{bail, ensure};
use sealcheck_protocol::notebook::entry::{Entry, Head};
use sealcheck_protocol::notebook::host::Call;
use sealcheck_protocol::notebook::reply::{Receipt, Refusal, Reply};

use super::chain::Chain;
use super::session::Session;
use super::settings::{Draft, Purpose, Rule};
use super::store::Pending;

/// How often one op sends an append.
const ATTEMPTS: usize = 5;

impl Session<'_> {
    pub async fn write(&mut self, text: String) -> anyhow::Result<()> {
        ensure!(self.state.invitation.write_capability.is_some(), "this client has no write access");
        if self.settings().follows(Rule::SettlesBeforeWriting, Purpose::Write) {
            self.settle(Purpose::Settle).await?;
        }
        let head = if self.settings().habits.syncs_before_writing {
            self.sync(Purpose::Write).await?.head()
        } else {
            self.state.checkpoint.clone()
        };
        self.encrypt(Purpose::Write, &head, text, None)?;
        self.settle(Purpose::Write).await
    }

    /// Sends the pending append, if there is one, until it is stored or refused.
    pub async fn settle(&mut self, purpose: Purpose) -> anyhow::Result<()> {
        let habits = &self.settings().habits;
        let mut may_be_stored = purpose == Purpose::Settle;
        for _ in 0..ATTEMPTS {
            let Some(Pending { entry, text }) = self.state.pending.clone() else { return Ok(()) };
            if may_be_stored && habits.looks_before_retrying {
                let chain = self.sync(Purpose::Settle).await?;
                if self.finds(&chain, &entry) {
                    return self.finish(purpose, &entry);
                }
            }
            match self.append(&entry).await {
                Ok(Reply::Appended { receipt, .. }) => return self.confirm(purpose, &entry, &receipt).await,
                Ok(Reply::Refused(Refusal::HeadConflict)) if habits.retries_after_conflict => {
                    let chain = self.sync(Purpose::Conflict).await?;
                    if self.settings().follows(Rule::NoticesStoredEntry, purpose)
                        && self.finds(&chain, &entry)
                    {
                        return self.finish(purpose, &entry);
                    }

                    if !habits.resends_on_same_head || !entry.follows(&chain.head()) {
                        self.encrypt(Purpose::Conflict, &chain.head(), text, Some(&entry))?;
                    }
                }
                Ok(refusal) => {
                    if !habits.keeps_refused_notes {
                        self.forget()?;
                    }
                    bail!("the host did not take the note: {refusal:?}");
                }
                Err(_) if habits.retries_at_once => may_be_stored = true,
                Err(error) => return Err(error.context("the note is still pending")),
            }
        }
        bail!("the note is still pending after {ATTEMPTS} attempts")
    }

    /// Makes `text` the pending note, as the entry that follows `head`.
    fn encrypt(
        &mut self,
        purpose: Purpose,
        head: &Head,
        text: String,
        replaces: Option<&Entry>,
    ) -> anyhow::Result<()> {
        let (settings, binding) = (self.settings(), &self.client.binding);
        let draft = Draft {
            notebook_id: self.notebook_id(),
            key: &self.key,
            head,
            id: binding.new_entry_id(&mut rand::rng()),
            plaintext: binding.wrap_text(&text),
            replaces,
        };
        let nonce = (settings.nonce)(&draft);
        self.state.pending = Some(Pending { entry: (settings.seal)(draft, &nonce), text });
        if settings.follows(Rule::SavesBeforeSending, purpose) { self.save() } else { Ok(()) }
    }

    async fn append(&self, entry: &Entry) -> anyhow::Result<Reply> {
        let capability = self.state.invitation.write_capability.clone();
        self.ask(&Call::Append { notebook_id: self.notebook_id().into(), capability, entry: entry.clone() })
            .await
    }

    async fn confirm(&mut self, purpose: Purpose, entry: &Entry, receipt: &Receipt) -> anyhow::Result<()> {
        let (settings, head) = (self.settings(), self.head_of(entry));
        let is_own = receipt.hash.as_ref().is_none_or(|hash| *hash == head.hash)
            && receipt.id.as_ref().is_none_or(|id| *id == entry.id)
            && receipt.sequence.is_none_or(|sequence| sequence == entry.sequence);
        settings.check(Rule::OwnReceipt, purpose, is_own, "the receipt is for another entry")?;
        if settings.follows(Rule::ReadsBack, purpose) {
            let chain = self.sync(Purpose::Confirm).await?;
            ensure!(self.finds(&chain, entry), "the host acknowledged the note, but does not serve it");
        }
        self.finish(purpose, entry)
    }

    fn finds(&self, chain: &Chain, entry: &Entry) -> bool {
        chain.entries.iter().any(|stored| (self.settings().is_same_entry)(stored, entry))
    }

    fn finish(&mut self, purpose: Purpose, entry: &Entry) -> anyhow::Result<()> {
        self.advance(purpose, self.head_of(entry));
        self.forget()
    }

    fn forget(&mut self) -> anyhow::Result<()> {
        self.state.pending = None;
        self.save()
    }
}
