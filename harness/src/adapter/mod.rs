//! Clients under test, reached through adapters that speak one JSON object per line.

mod client;
mod damage;
mod remarks;
mod session;

use std::cell::{OnceCell, RefCell};
use std::rc::Rc;
use std::time::Duration;

use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::Value;

pub use client::{Client, Snapshot};
pub use damage::{ClientFile, Damage};
pub(crate) use remarks::Remarks;
use session::Session;

use crate::folder::Folder;
pub use crate::folder::SecretFile;
use crate::http::authority_pem;
use crate::{Checked, CommandLine, Context, Stop};

/// No announced time-out is waited for longer than this.
const LONGEST_REQUEST_TIMEOUT: Duration = Duration::from_secs(120);

/// How an adapter introduces itself.
#[derive(Clone, Debug, Deserialize)]
pub struct Hello {
    protocol: u64,
    pub name: String,
    pub ops: Vec<String>,
    #[serde(default)]
    pub dialect: Option<String>,
    /// Whether the client takes only `https` URLs.
    #[serde(default)]
    pub https: bool,
    #[serde(default)]
    request_timeout_ms: Option<f64>,
}

impl Hello {
    /// After how long the client says that it gives up on one request.
    pub fn request_timeout(&self) -> Option<Duration> {
        let timeout = Duration::try_from_secs_f64(self.request_timeout_ms? / 1000.0).ok()?;
        (!timeout.is_zero()).then(|| timeout.min(LONGEST_REQUEST_TIMEOUT))
    }

    pub fn supports(&self, op: &str) -> bool {
        self.ops.iter().any(|supported| supported == op)
    }
}

/// A client's reply to one op.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Reply<T = Value> {
    Ok(T),
    /// The client refused or failed, with this text.
    Refused(String),
}

impl<T> Reply<T> {
    pub fn is_ok(&self) -> bool {
        matches!(self, Self::Ok(_))
    }

    /// The reply to a step that only sets a case up, where a refusal leaves nothing to judge.
    pub fn given(self, step: &str) -> Checked<T> {
        match self {
            Self::Ok(reply) => Ok(reply),
            Self::Refused(error) => {
                Err(Stop::inconclusive(format!("The client refused an honest step: {step}.")).received(error))
            }
        }
    }
}

impl Reply {
    /// Reads the fields of a successful reply.
    pub fn typed<T: DeserializeOwned>(self) -> Checked<Reply<T>> {
        match self {
            Self::Refused(error) => Ok(Reply::Refused(error)),
            Self::Ok(reply) => T::deserialize(&reply).map(Reply::Ok).map_err(|error| {
                Stop::inconclusive(format!("The adapter's reply has the wrong shape: {error}."))
                    .received(reply)
                    .diagnosis("docs/adapters.md gives the reply to each op.")
            }),
        }
    }
}

/// The processes of one adapter command. Cheap to clone.
#[derive(Clone)]
pub struct Adapters(Rc<Shared>);

struct Shared {
    command: CommandLine,
    idle: RefCell<Vec<Session>>,
    hello: OnceCell<Hello>,
    /// Holds the certificate of the run's authority.
    folder: OnceCell<Folder>,
}

impl Adapters {
    pub fn new(command: CommandLine) -> Self {
        Self(Rc::new(Shared {
            command,
            idle: RefCell::default(),
            hello: OnceCell::new(),
            folder: OnceCell::new(),
        }))
    }

    /// Starts the first process. It has every op in `required`, and then this is true, or else only `primitives`.
    pub async fn greet(&self, cx: &Context, required: &[&str], primitives: &[&str]) -> Checked<bool> {
        let (session, hello) = self.start(cx).await?;
        self.0.idle.borrow_mut().push(session);
        let hello = self.0.hello.get_or_init(|| hello);
        cx.reached(format!("The adapter starts, and answers `hello` as {:?}.", hello.name));
        let has_any = |ops: &[&str]| ops.iter().any(|op| hello.supports(op));
        if has_any(primitives) && !has_any(required) {
            cx.found("It offers only primitives, so the vectors are replayed against them and no client is judged.");
            return Ok(false);
        }
        if let Some(missing) = required.iter().find(|op| !hello.supports(op)) {
            return Err(Stop::wiring(format!("The adapter's `hello` does not list the op `{missing}`."))
                .expected(required.join(", "))
                .received(hello.ops.join(", "))
                .diagnosis(
                    "Check that the adapter was given for the right role, or add the op to it and to `ops`.",
                ));
        }
        cx.reached("It lists every op that the role needs.");
        Ok(true)
    }

    /// Skips the case unless the adapter has each of `ops`.
    pub fn needs(&self, ops: &[&str]) -> Checked {
        ops.iter().find(|op| !self.supports(op)).map_or(Ok(()), |op| {
            Err(Stop::skip(format!(
                "The adapter's `hello` does not list `{op}`. Add that op to have this judged."
            )))
        })
    }

    /// Skips a case that is for a whole client, or for the `primitive` op, unless the adapter offers that.
    pub fn must_offer(&self, primitive: Option<&str>, client: &[&str]) -> Checked {
        match primitive {
            Some(op) => self.needs(&[op]),
            None if client.iter().all(|op| self.supports(op)) => Ok(()),
            None => Err(Stop::skip(
                "The adapter offers only primitives. Wrap a whole client to have this judged.",
            )),
        }
    }

    /// After how long the client gives up on a request. The case is skipped unless it says so, since any wait is legal.
    pub fn announced_timeout(&self) -> Checked<Duration> {
        self.hello().and_then(Hello::request_timeout).ok_or_else(|| {
            Stop::skip("The adapter's `hello` has no `request_timeout_ms`. Add it to have this judged.")
        })
    }

    async fn start(&self, cx: &Context) -> Checked<(Session, Hello)> {
        const AUTHORITY: &str = "authority.pem";
        let folder = match self.0.folder.get() {
            Some(folder) => folder,
            None => {
                let folder = Folder::new()?;
                std::fs::write(folder.beside(AUTHORITY), authority_pem())?;
                self.0.folder.get_or_init(|| folder)
            }
        };
        Session::start(cx, &self.0.command, &folder.beside(AUTHORITY)).await
    }

    /// Whether the client has to be given `https` URLs.
    pub fn needs_https(&self) -> bool {
        self.hello().is_some_and(|hello| hello.https)
    }

    /// What [`Self::greet`] heard.
    pub fn hello(&self) -> Option<&Hello> {
        self.0.hello.get()
    }

    pub fn supports(&self, op: &str) -> bool {
        self.hello().is_some_and(|hello| hello.supports(op))
    }

    /// A client with an empty folder, in a process that may have served other folders before.
    pub fn client(&self, cx: &Context, name: &str) -> Checked<Client> {
        Client::new(self, cx, name, false)
    }

    /// A client with an empty folder, in a process that has done nothing yet.
    pub fn client_in_new_process(&self, cx: &Context, name: &str) -> Checked<Client> {
        Client::new(self, cx, name, true)
    }
}
