//! Makes the calls that a server should refuse, to hear how it says so.

use http::StatusCode;
use sealcheck_harness::Checked;
use sealcheck_protocol::Response;
use sealcheck_protocol::notebook::credentials::Credentials;
use sealcheck_protocol::notebook::entry::{Entry, Head};
use sealcheck_protocol::notebook::host::{Call, Registration};
use sealcheck_protocol::notebook::limits;
use sealcheck_protocol::notebook::reply::{Refusal, Reply, Route, Summary};

use super::line::is_quota;
use super::refusals::says_no;
use super::survey::Survey;

impl Survey<'_> {
    /// A server that accepts one of these is no longer where we think it is, so the rest are left out.
    pub async fn provoke_refusals(&mut self) {
        let Credentials { id, read, write } = self.credentials;
        let Some(Entry { id: used_id, sequence, previous_hash, .. }) =
            self.notes.last().map(|note| note.entry.clone())
        else {
            return;
        };
        let stale = Entry { sequence, previous_hash, ..self.entry() };
        let unknown_id = self.binding.new_notebook_id(&mut self.line.cx.secrets());
        let calls = [
            (Refusal::HeadConflict, self.append_call(&stale, write), "an append on a stale head"),
            (
                Refusal::NotFound,
                Call::Metadata { notebook_id: unknown_id, capability: Some(read.clone()) },
                "an unknown notebook's id",
            ),
            (
                Refusal::Unauthorized,
                Call::Metadata { notebook_id: id.clone(), capability: None },
                "a read with no capability",
            ),
            (Refusal::Forbidden, self.append_call(&self.entry(), read), "an append with the read capability"),
            (
                Refusal::IdConflict,
                self.append_call(&Entry { id: used_id, ..stale }, write),
                "a changed entry under a used id",
            ),
            (
                Refusal::TooLarge,
                self.append_call(&self.entry_of(&[b'.'; limits::CIPHERTEXT_BYTES]), write),
                "a ciphertext over the limit",
            ),
            (
                Refusal::InvalidRequest,
                self.append_call(&Entry { nonce: String::new(), ..self.entry() }, write),
                "an empty nonce",
            ),
        ];
        for (refusal, call, what) in calls {
            let is_append = call.route() == Route::Append;
            if is_append && !self.may_append(1) {
                continue;
            }
            self.appends += usize::from(is_append);
            if !self.provoke(refusal, &call, what).await {
                break;
            }
        }
    }

    /// Repeats the create, changes it, and then creates until the quota is met. Only for a server that we launched.
    pub async fn provoke_with_creates(&mut self) -> Checked {
        let generate = |survey: &Self| {
            Credentials::generate(survey.binding, &mut survey.line.cx.secrets()).registration(survey.binding)
        };
        let repeat = Call::Create(self.credentials.registration(self.binding));
        let changed = Call::Create(Registration { id: self.credentials.id.clone(), ..generate(self) });
        let Some(response) = self.answer_to(&repeat).await else { return Ok(()) };
        self.record(
            &repeat,
            &response,
            &Reply::Created { summary: Summary { head: None, ..self.summary() }, repeat: true },
        )?;
        self.provoke(Refusal::NotebookExists, &changed, "a second create with other hashes").await;

        for made in 1..=limits::NOTEBOOKS_PER_ADDRESS_PER_DAY {
            let call = Call::Create(generate(self));
            match self.answer_to(&call).await {
                Some(response) if !says_no(&response) => {
                    let summary =
                        Summary { id: Some(call.notebook_id().into()), head: Some(Head::initial()) };
                    self.record(&call, &response, &Reply::Created { summary, repeat: false })?;
                }
                refusal => {
                    // An early refusal that does not speak of a quota is a fault, and no spelling of one.
                    let is_due = made == limits::NOTEBOOKS_PER_ADDRESS_PER_DAY;
                    let refusal = refusal.filter(|response| is_due || is_quota(response));
                    self.findings.refusals.extend(refusal.map(|response| (Refusal::QuotaExceeded, response)));
                    break;
                }
            }
        }
        Ok(())
    }

    /// Whether the server refused `call`.
    async fn provoke(&mut self, refusal: Refusal, call: &Call, what: &str) -> bool {
        match self.answer_to(call).await {
            Some(response) if says_no(&response) => {
                if response.status() != StatusCode::TOO_MANY_REQUESTS {
                    let body = self.masked(&response);
                    self.findings.refusals.push((refusal, response.map(|_| body.into())));
                }
                return true;
            }
            Some(_) => self.findings.oddities.push(format!("the server accepted {what}")),
            None => self.findings.oddities.push(format!("the server neither accepted nor refused {what}")),
        }
        false
    }

    /// `None` for anything but a success or a refusal. What a run will report must not keep a binding from being written.
    async fn answer_to(&self, call: &Call) -> Option<Response> {
        self.line.send(call).await.ok().filter(|response| !response.status().is_redirection())
    }
}
