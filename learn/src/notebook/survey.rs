//! Writes three notes and reads them back in several ways, so that every field of every reply shows what it is.

use std::collections::HashMap;

use sealcheck_harness::Checked;
use sealcheck_protocol::Response;
use sealcheck_protocol::encoding::is_lower_hex;
use sealcheck_protocol::notebook::binding::{NotebookBinding, hole_values};
use sealcheck_protocol::notebook::budget;
use sealcheck_protocol::notebook::credentials::Credentials;
use sealcheck_protocol::notebook::entry::{Entry, Head};
use sealcheck_protocol::notebook::host::Call;
use sealcheck_protocol::notebook::limits;
use sealcheck_protocol::notebook::reply::{Note, Page, Receipt, Refusal, Reply, Route, Summary};

use super::guesses::IdGuesses;
use super::learn::words;
use super::line::{Line, is_quota};
use super::opening::no_form_fits;
use super::refusals::says_no;
use super::replies::Observation;
use crate::json;

pub const NOTES: u64 = 3;

/// The later notes, and two retries.
const HONEST_APPENDS_AFTER_THE_FIRST: usize = NOTES as usize + 1;

/// What a server answered.
#[derive(Default)]
pub struct Findings {
    pub successes: HashMap<Route, Vec<Observation>>,
    pub refusals: Vec<(Refusal, Response)>,
    /// What the server did that the protocol forbids, or that a careful one would not.
    pub oddities: Vec<String>,
}

pub struct Survey<'a> {
    pub line: &'a Line,
    pub binding: &'a mut NotebookBinding,
    pub credentials: &'a Credentials,
    pub findings: Findings,
    /// The head as the server has it, even where it hashes wrongly.
    pub head: Head,
    pub notes: Vec<Note>,
    pub appends: usize,
}

impl Survey<'_> {
    /// Walks the honest path. `false` means that refused guesses used up a launched server's quota.
    pub async fn walk(&mut self, guesses: &mut IdGuesses) -> Checked<bool> {
        let start = self.head.sequence;
        self.look(start, limits::PAGE as u64).await?;
        let Some(first) = self.first_append(guesses).await? else { return Ok(false) };
        let mut last = first.clone();
        for _ in 1..NOTES {
            last = self.entry();
            let response = self.append(&last).await?;
            if says_no(&response) {
                let what = "The server took one note, and refused the one that follows it (NS-06, NS-09).";
                return Err(self.line.refused(
                    Route::Append,
                    &response,
                    what,
                    "`sealcheck explain NS-09` shows the hash.",
                ));
            }
            self.acknowledged(&last, &response).await?;
        }
        for (entry, when) in [(last, "at once"), (first, "after later appends")] {
            let response = self.append(&entry).await?;
            match self.notes.iter().find(|note| note.entry == entry).filter(|_| !says_no(&response)).cloned()
            {
                Some(note) => self.record_receipt(&note, &response, true)?,
                None => self.findings.oddities.push(format!("an identical retry {when} was refused (NS-10)")),
            }
        }
        for (after, limit) in [(0, limits::PAGE as u64), (0, 1), (1, 1), (NOTES, 7)] {
            self.look(start.saturating_add(after), limit).await?;
        }
        Ok(true)
    }

    /// Appends with one form of id after another.
    async fn first_append(&mut self, guesses: &mut IdGuesses) -> Checked<Option<Entry>> {
        let mut response = Response::default();
        while let Some(form) =
            guesses.current().filter(|_| self.may_append(1 + HONEST_APPENDS_AFTER_THE_FIRST))
        {
            self.binding.entry_id = form.clone();
            let entry = self.entry();
            response = self.append(&entry).await?;
            if !says_no(&response) {
                self.acknowledged(&entry, &response).await?;
                return Ok(Some(entry));
            } else if !is_quota(&response) {
                guesses.reject(&response);
            } else if self.line.is_launched() && self.appends > 1 {
                return Ok(None);
            } else {
                break;
            }
        }
        Err(no_form_fits(self.line, Route::Append, guesses, &response))
    }

    pub fn may_append(&self, times: usize) -> bool {
        !self.line.is_budgeted || self.appends + times <= budget::APPENDS
    }

    /// An entry that follows the head.
    pub fn entry(&self) -> Entry {
        self.entry_of(b"sealcheck init")
    }

    pub fn entry_of(&self, plaintext: &[u8]) -> Entry {
        let cx = &self.line.cx;
        let id = self.binding.new_entry_id(&mut cx.secrets());
        Entry::seal(&self.credentials.id, &cx.bytes(), &self.head, id, &cx.bytes(), plaintext)
    }

    pub fn append_call(&self, entry: &Entry, capability: &str) -> Call {
        Call::Append {
            notebook_id: self.credentials.id.clone(),
            capability: Some(capability.into()),
            entry: entry.clone(),
        }
    }

    async fn append(&mut self, entry: &Entry) -> Checked<Response> {
        self.appends += 1;
        self.line.venture(self.line.request(&self.append_call(entry, &self.credentials.write))?).await
    }

    /// Moves the head to `entry`, and records its receipt.
    async fn acknowledged(&mut self, entry: &Entry, receipt: &Response) -> Checked {
        let (_, metadata) = self.fetch(None).await?;
        let (_, page) = self.fetch(Some((self.head.sequence, 1))).await?;
        self.head = entry.head(&self.credentials.id);
        if let Some(theirs) = self.other_hash(&[receipt, &metadata, &page]) {
            self.head.hash = theirs;
            self.findings.oddities.push("an entry's hash was not the published one (NS-09)".into());
        }
        let note = Note { entry: entry.clone(), hash: Some(self.head.hash.clone()) };
        self.record_receipt(&note, receipt, false)?;
        self.notes.push(note);
        Ok(())
    }

    /// What `replies` give as the head's hash, if none of them has the right one.
    fn other_hash(&self, replies: &[&Response]) -> Option<String> {
        let masked = |reply: &&Response| json::as_literal(self.masked(reply).as_bytes());
        let bodies: Vec<_> = replies.iter().filter_map(masked).collect();
        let hashes: Vec<_> =
            bodies.iter().flat_map(json::texts).filter(|(_, text)| is_lower_hex(text, 64)).collect();
        let is_known = |text: &str| {
            hashes.iter().any(|(at, other)| {
                *other == text && words(at).iter().any(|word| word.starts_with("prev") || word == "id")
            }) || text == self.credentials.id
                || text == Head::initial().hash
                || self.notes.iter().any(|note| note.hash.as_deref() == Some(text))
        };
        let is_meant_as_hash = |at: &str, text: &str| {
            words(at).last().is_some_and(|word| word == "hash")
                || hashes.iter().filter(|(_, other)| *other == text).count() > 1
        };
        let is_right = bodies.iter().any(|body| body.to_string().to_lowercase().contains(&self.head.hash));
        let found =
            hashes.iter().find(|(at, text)| !is_right && !is_known(text) && is_meant_as_hash(at, text));
        found.map(|(_, text)| (*text).to_owned())
    }

    /// Asks for a page or else the metadata, with the write capability and, if that is refused, the read one.
    async fn fetch(&self, page: Option<(u64, u64)>) -> Checked<(Call, Response)> {
        let with = async |capability: &String| {
            let (notebook_id, capability) = (self.credentials.id.clone(), Some(capability.clone()));
            let call = match page {
                Some((after, limit)) => Call::Read { notebook_id, capability, after, limit },
                None => Call::Metadata { notebook_id, capability },
            };
            self.line.send(&call).await.map(|response| (call, response))
        };
        match with(&self.credentials.write).await? {
            (_, response) if says_no(&response) => with(&self.credentials.read).await,
            answered => Ok(answered),
        }
    }

    /// Records the metadata and one page.
    async fn look(&mut self, after: u64, limit: u64) -> Checked {
        let (call, response) = self.fetch(None).await?;
        self.record(&call, &response, &Reply::Metadata(self.summary()))?;

        let (call, response) = self.fetch(Some((after, limit))).await?;
        let body = json::as_literal(response.body()).unwrap_or_default();
        let served = self.notes.iter().filter(|note| json::find(&body, &note.entry.ciphertext).is_some());
        let page = Page { notes: served.cloned().collect(), head: Some(self.head.clone()) };
        self.record(&call, &response, &Reply::Page(page))
    }

    pub fn summary(&self) -> Summary {
        Summary { id: Some(self.credentials.id.clone()), head: Some(self.head.clone()) }
    }

    fn record_receipt(&mut self, note: &Note, response: &Response, repeat: bool) -> Checked {
        let receipt = Receipt {
            notebook_id: Some(self.credentials.id.clone()),
            id: Some(note.entry.id.clone()),
            sequence: Some(note.entry.sequence),
            hash: note.hash.clone(),
        };
        let call = self.append_call(&note.entry, &self.credentials.write);
        self.record(&call, response, &Reply::Appended { receipt, blessing: None, repeat })
    }

    /// Keeps `response`, if it is a success, as the server's way to say `meaning`.
    pub fn record(&mut self, call: &Call, response: &Response, meaning: &Reply) -> Checked {
        if !says_no(response) {
            let observation = Observation {
                status: response.status().as_u16(),
                body: self.masked(response),
                truth: hole_values(&self.line.request(call)?, meaning),
                is_repeat: matches!(
                    meaning,
                    Reply::Created { repeat: true, .. } | Reply::Appended { repeat: true, .. }
                ),
            };
            self.findings.successes.entry(call.route()).or_default().push(observation);
        }
        Ok(())
    }

    /// The body of `response`, less the secrets that must not reach a binding file.
    pub fn masked(&self, response: &Response) -> String {
        let Credentials { read, write, .. } = self.credentials;
        let secrets = [
            read.clone(),
            write.clone(),
            self.binding.capability_hash(read),
            self.binding.capability_hash(write),
        ];
        let body = String::from_utf8_lossy(response.body()).into_owned();
        secrets.iter().fold(body, |body, secret| body.replace(secret, "[masked]"))
    }
}
