//! What a stranger, a reader and a second create must not get.

use sealcheck_harness::{Checked, Stop, Under};
use sealcheck_protocol::notebook::credentials::Credentials;
use sealcheck_protocol::notebook::entry::Entry;
use sealcheck_protocol::notebook::host::{Call, Registration};
use sealcheck_protocol::notebook::reply::Route;

use crate::notebook::server::requirements::NS_03;
use crate::notebook::server::stage::exchange::Exchange;
use crate::notebook::server::stage::ids::with_digit_changed;
use crate::notebook::server::stage::notebook::Notebook;

/// How many credentials [`Notebook::strangers`] gives, at most.
pub const STRANGERS: usize = 19;

impl Notebook {
    /// Credentials that are not the notebook's, each with its description. The odd ones come last, since they may crash a
    /// server and so end the case.
    pub fn strangers(&self, neighbour: &Notebook) -> Vec<(&'static str, Option<String>)> {
        let (binding, own) = (self.stage.binding(), &self.credentials);
        let Registration { read_hash, write_hash, .. } = own.registration(binding);
        let tokens = [
            ("a random capability", self.stage.new_credentials().write),
            ("another notebook's read capability", neighbour.credentials.read.clone()),
            ("another notebook's write capability", neighbour.credentials.write.clone()),
            ("the stored read hash as a capability", read_hash.clone()),
            ("the stored write hash as a capability", write_hash.clone()),
            ("the read capability with its first digit changed", with_digit_changed(&own.read, 0)),
            ("the read capability with its last digit changed", with_digit_changed(&own.read, 63)),
            ("the write capability with its first digit changed", with_digit_changed(&own.write, 0)),
            ("the write capability with a middle digit changed", with_digit_changed(&own.write, 31)),
            ("the write capability with its last digit changed", with_digit_changed(&own.write, 63)),
            ("a capability of 64 zeros", "0".repeat(64)),
            ("the write capability in capitals", own.write.to_uppercase()),
            ("the write capability less its last digit", own.write[..63].to_owned()),
            ("the first half of the read capability", own.read[..32].to_owned()),
            ("the write capability and one more digit", format!("{}0", own.write)),
            ("the write capability and two more digits", format!("{}00", own.write)),
            ("the notebook's id as a capability", own.id.clone()),
            ("an empty capability", String::new()),
        ];
        // Where the bytes are hashed and not the text, capitals spell the very same capability.
        let is_stranger = |token: &str| ![&read_hash, &write_hash].contains(&&binding.capability_hash(token));
        let tokens = tokens
            .into_iter()
            .filter(|(_, token)| is_stranger(token))
            .map(|(what, token)| (what, Some(token)));
        [("no capability", None)].into_iter().chain(tokens).collect()
    }

    /// Each read route under `capability`, with its description: a check can be missing from any one of them.
    pub fn reads(&self, capability: Option<&str>) -> [(&'static str, Call); 4] {
        let (own, head) = (&self.credentials, self.head().sequence);
        [
            ("the metadata", own.metadata(capability)),
            ("the first page", own.page(capability, 0, 100)),
            ("a later page", own.page(capability, head.saturating_sub(1), 1)),
            ("the page after the head", own.page(capability, head, 100)),
        ]
    }

    /// Requires every read under a stranger's credential to be refused, and to give nothing away.
    pub async fn must_not_read(&self, who: &str, capability: Option<&str>) -> Checked {
        let reading = async {
            for (what, call) in self.reads(capability) {
                let answer = self.stage.call(&call).await?;
                self.must_be_kept_out(&answer, &format!("a read of {what} with {who}")).await?;
                self.must_reveal_nothing(&answer, None)?;
            }
            Ok(())
        };
        self.stage.attack(&format!("reads with {who}"), reading).await
    }

    /// Requires a stranger's read to have been refused. A limit on failed attempts counts, if the owner still reads.
    pub async fn must_be_kept_out(&self, answer: &Exchange, what: &str) -> Checked {
        if answer.is_over_quota() {
            let own = &self.credentials;
            for (_, honest) in
                self.reads(Some(&own.read)).iter().filter(|(_, call)| call.route() == answer.route).take(1)
            {
                self.stage.call(honest).await?.given("a read under the read capability")?;
            }
        }
        answer.must_be_turned_away(what)
    }

    /// Requires an append under a credential other than the write capability to be refused, and to change nothing.
    pub async fn must_not_append(&self, who: &str, capability: Option<&str>) -> Checked {
        let append = self.append_request(capability, &self.next_entry())?;
        self.must_refuse(&format!("an append with {who}"), append).await.map(drop)
    }

    /// Requires a resent entry to get no receipt under a credential other than the write capability.
    pub async fn must_not_retry(&self, entry: &Entry, who: &str, capability: Option<&str>) -> Checked {
        let retry = self.stage.send(Route::Append, self.append_request(capability, entry)?);
        let answer = self.stage.attack(&format!("resends a stored entry with {who}"), retry).await?;
        answer.forbidden(&format!("a retry with {who}"))?;
        match capability == Some(&self.credentials.read) {
            true => Ok(()),
            false => self.must_reveal_nothing(&answer, Some(entry)),
        }
    }

    /// Requires a refusal to hold no note and no hash of the notebook, beyond what was `sent`.
    pub fn must_reveal_nothing(&self, answer: &Exchange, sent: Option<&Entry>) -> Checked {
        let was_sent = |text: &String| {
            sent.is_some_and(|entry| [&entry.previous_hash, &entry.ciphertext].contains(&text))
        };
        let mut private = self.notes.iter().flat_map(|note| [&note.hash, &note.entry.ciphertext]);
        let haystack = answer.haystack();
        let reveals = private
            .any(|text| text.len() >= 24 && !was_sent(text) && haystack.find(text.as_bytes()).is_some());
        self.stage.cx.expect(!reveals, || {
            Stop::accuse("A refusal shows a stranger part of the notebook.").received(answer).under(NS_03)
        })
    }

    /// Sends a create for `rival`, which must leave the notebook as it is and open it to no new capability.
    pub async fn must_survive_create(&self, rival: &Credentials, what: &str) -> Checked {
        let (stage, owner) = (&self.stage, &self.credentials);
        stage
            .attack(&format!("creates the notebook again, with {what}"), stage.register(rival))
            .await?
            .unless_quota()?;
        self.must_be_intact(&format!("a second create with {what}")).await?;

        for capability in [&rival.read, &rival.write] {
            if *capability != owner.read && *capability != owner.write {
                let answer = stage.call(&owner.metadata(Some(capability))).await?;
                if !answer.is_refused()? {
                    let stranger = stage.call(&owner.metadata(Some(&stage.new_credentials().read))).await?;
                    stranger.forbidden("a read of the metadata under a random capability").under(NS_03)?;
                }
                answer.forbidden("a capability that came with a second create")?;
            }
        }
        Ok(())
    }
}
