//! How a dialect says no.

use http::header::RETRY_AFTER;
use http::{HeaderMap, StatusCode};
use serde_json::Value;

use super::{holes, status};
use crate::Response;
use crate::binding::{BindingError, Section, Template, Values};
use crate::notebook::reply::Refusal;

/// The one error code that the protocol publishes.
pub const HEAD_CONFLICT: &str = "head_conflict";

/// Words that mark a refusal as a quota when its status does not.
const QUOTA_WORDS: [&str; 5] = ["quota", "rate limit", "rate_limit", "ratelimit", "too many requests"];

#[derive(Clone, Debug)]
pub(super) struct Refusals {
    body: Template,
    named: Vec<Spelling>,
}

#[derive(Clone, Debug)]
struct Spelling {
    refusal: Refusal,
    status: StatusCode,
    code: String,
    body: Template,
}

/// Any 4xx is a refusal, and so is 507, which is a quota.
pub(super) fn is_refusal(status: StatusCode) -> bool {
    status.is_client_error() || status == StatusCode::INSUFFICIENT_STORAGE
}

impl Spelling {
    fn from_section(refusals: &Section, refusal: Refusal, shared: &Template) -> Result<Self, BindingError> {
        let section = refusals.table(refusal.name())?;
        let rule = "a refusal has a status from 400 to 499, 507, or 2xx where only the body says no";
        let spelling = Self {
            refusal,
            status: status(&section, "status", rule, |status| is_refusal(*status) || status.is_success())?,
            code: section.optional("code")?.unwrap_or_else(|| refusal.name().into()),
            body: section.optional_template("body", holes::REFUSAL)?.unwrap_or_else(|| shared.clone()),
        };
        if spelling.status.is_success() && !spelling.body.has("code") {
            return Err(section.error("status", "a refusal with a 2xx status needs `$code` in its body"));
        }
        if says_head_conflict(&spelling.render()) != (refusal == Refusal::HeadConflict) {
            let message =
                format!("the protocol publishes the code `{HEAD_CONFLICT}`, for that refusal alone");
            return Err(refusals.error(
                if refusals.is_overridden(refusal.name()) { refusal.name() } else { "body" },
                message,
            ));
        }
        Ok(spelling)
    }

    fn render(&self) -> Response {
        render(&self.body, self.status, &self.code)
    }

    /// Whether `response`, which has this refusal's status, also has its code.
    fn is_coded_in(&self, response: &Response) -> bool {
        code_in(&self.body, response).is_some_and(|code| code == self.code)
    }
}

fn code_in(body: &Template, response: &Response) -> Option<String> {
    body.read(response.body()).ok()?.get("code").and_then(Value::as_str).map(Into::into)
}

fn render(body: &Template, status: StatusCode, code: &str) -> Response {
    let values = [("code".into(), code.into()), ("status".into(), status.as_u16().into())];
    body.response(status, &Values::from_iter(values))
}

/// The code counts wherever it stands, since the protocol gives it no place.
fn says_head_conflict(response: &Response) -> bool {
    String::from_utf8_lossy(response.body()).contains(HEAD_CONFLICT)
        || mentions(response.headers(), HEAD_CONFLICT)
}

pub(super) fn mentions(headers: &HeaderMap, word: &str) -> bool {
    headers.values().any(|value| String::from_utf8_lossy(value.as_bytes()).contains(word))
}

/// A reply may report on quotas in passing, so where it has a `code`, no other word of it counts.
fn says_quota(response: &Response, code: Option<String>) -> bool {
    let text = code.unwrap_or_else(|| String::from_utf8_lossy(response.body()).into()).to_lowercase();
    matches!(response.status(), StatusCode::TOO_MANY_REQUESTS | StatusCode::INSUFFICIENT_STORAGE)
        || response.headers().contains_key(RETRY_AFTER)
        || QUOTA_WORDS.iter().any(|word| text.contains(word))
}

impl Refusals {
    pub(super) fn from_section(section: &Section) -> Result<Self, BindingError> {
        let body = section.template("body", holes::REFUSAL)?;
        let named = Refusal::NAMED.iter().map(|refusal| Spelling::from_section(section, *refusal, &body));
        Ok(Self { named: named.collect::<Result<_, _>>()?, body })
    }

    pub(super) fn render(&self, refusal: Refusal) -> Response {
        match self.named.iter().find(|spelling| spelling.refusal == refusal) {
            Some(spelling) => spelling.render(),
            None => render(&self.body, StatusCode::BAD_REQUEST, refusal.name()),
        }
    }

    /// Whether `response` is a refusal of a dialect that says no with a 2xx status. Its successes may have a code
    /// too, so an unknown one counts only in a response that `is_no_success`.
    pub(super) fn hides_in(&self, response: &Response, is_no_success: bool) -> bool {
        self.with_status(response).any(|spelling| {
            spelling.is_coded_in(response) || (is_no_success && code_in(&spelling.body, response).is_some())
        })
    }

    /// Names a response that is known to be a refusal.
    pub(super) fn classify(&self, response: &Response) -> Refusal {
        let by_code = self.with_status(response).filter(|spelling| spelling.is_coded_in(response));
        if says_head_conflict(response) {
            Refusal::HeadConflict
        } else if let Some(refusal) = the_only(by_code) {
            refusal
        } else if says_quota(response, code_in(&self.body, response)) {
            Refusal::QuotaExceeded
        } else {
            the_only(self.with_status(response))
                .filter(|refusal| *refusal != Refusal::HeadConflict)
                .unwrap_or(Refusal::Other)
        }
    }

    fn with_status(&self, response: &Response) -> impl Iterator<Item = &Spelling> {
        self.named.iter().filter(|spelling| spelling.status == response.status())
    }
}

fn the_only<'a>(mut spellings: impl Iterator<Item = &'a Spelling>) -> Option<Refusal> {
    spellings.next().filter(|_| spellings.next().is_none()).map(|spelling| spelling.refusal)
}
