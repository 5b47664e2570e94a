//! One client: a folder of state, and the process that serves it at present.

use std::cell::{Cell, RefCell};
use std::rc::Rc;
use std::time::{Duration, Instant};

use serde::Serialize;
use serde_json::{Value, json};
use tokio::sync::Mutex;

use super::{Adapters, ClientFile, Damage, Hello, Reply, SecretFile, Session, damage};
use crate::folder::Folder;
use crate::{Checked, Context, Said};

/// It shares its process only with its siblings, so other clients can be in an op at the same time.
pub struct Client {
    seat: Rc<Seat>,
    folder: Folder,
    cx: Context,
    name: String,
}

/// The process of a client and its siblings, which goes back to the pool when they are done.
struct Seat {
    session: RefCell<Option<Session>>,
    turn: Mutex<()>,
    needs_new_process: Cell<bool>,
    adapters: Adapters,
}

/// A copy of a client's folder.
pub struct Snapshot(Folder);

impl Snapshot {
    /// The files to damage in turn. The client knew what the attack is about at `earlier`, and has done more since.
    pub fn files_to_damage(&self, earlier: &Self) -> Checked<Vec<ClientFile>> {
        Ok(damage::files(&earlier.0.path(), &self.0.path())?)
    }
}

impl crate::Answer<Value> {
    /// Reads the fields of an adapter's successful reply.
    pub fn typed<T: serde::de::DeserializeOwned>(self) -> Checked<crate::Answer<T>> {
        self.try_map(|reply| Reply::Ok(reply).typed()?.given(""))
    }
}

impl Client {
    pub(super) fn new(
        adapters: &Adapters,
        cx: &Context,
        name: &str,
        needs_new_process: bool,
    ) -> Checked<Self> {
        let seat = Seat {
            session: RefCell::default(),
            turn: Mutex::new(()),
            needs_new_process: needs_new_process.into(),
            adapters: adapters.clone(),
        };
        Ok(Self { seat: Rc::new(seat), folder: Folder::new()?, cx: cx.clone(), name: name.to_owned() })
    }

    /// Another client with an empty folder, in the same process. Siblings take turns, and restart together.
    pub fn sibling(&self, name: &str) -> Checked<Self> {
        Ok(Self {
            seat: Rc::clone(&self.seat),
            folder: Folder::new()?,
            cx: self.cx.clone(),
            name: name.to_owned(),
        })
    }

    /// The client's name in transcripts.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// Sends an object with an `op`, adding `dir`. Its `timeout_ms`, if any, is added to the deadline.
    ///
    /// A crash or a hang is an error, and never a refusal. That, or dropping the future, kills the process; the next
    /// call then starts another on the same folder.
    pub async fn call(&self, request: &impl Serialize) -> Checked<Reply> {
        let _turn = self.seat.turn.lock().await;
        let mut session = self.take_session().await?;
        let mut request = json!(request);
        self.cx.say("suite", &self.name, request["op"].as_str().unwrap_or_default(), &request.to_string());
        request["dir"] = self.folder.path().to_string_lossy().into();
        let given = Duration::from_millis(request["timeout_ms"].as_u64().unwrap_or(0));
        let announced = self.seat.adapters.hello().and_then(Hello::request_timeout).unwrap_or_default();
        let silence = self.cx.options().deadlines.op.max(announced.mul_f32(1.5));

        let (started, timing) = (Instant::now(), self.cx.timing());
        let answer = session.ask(&request, timing.hang(given, silence), "--op-deadline").await;
        let step = match &answer {
            Ok(Reply::Ok(reply)) => self.cx.say(&self.name, "suite", "ok", &reply.to_string()),
            Ok(Reply::Refused(error)) => self.cx.say(&self.name, "suite", "refused", error),
            Err(stop) => self.cx.act(&self.name, &stop.message),
        };
        if let Ok(Reply::Refused(error)) = &answer {
            self.cx.remarks().keep(step, "an error", error.as_bytes());
        } else if given.is_zero() && !self.cx.is_hostile() {
            timing.took(started.elapsed(), silence);
        }
        self.cx.remarks().keep(step, "its log", &session.logs.take_unread());
        if answer.is_ok() {
            self.seat.session.replace(Some(session));
        }
        answer
    }

    /// Like [`Self::call`], but sends SIGKILL if `moment` comes before the reply, and then gives `None`.
    async fn call_until(&self, request: &impl Serialize, moment: impl Future) -> Checked<Option<Reply>> {
        tokio::select! {
            biased;
            answer = self.call(request) => answer.map(Some),
            _ = moment => {
                self.cx.act(&self.name, "is killed with SIGKILL in the middle of the op");
                Ok(None)
            }
        }
    }

    /// As [`Self::call`], with the kit's answer.
    pub async fn ask(&self, request: &impl Serialize) -> Checked<crate::Answer<Value>> {
        self.ask_until(request, std::future::pending::<()>()).await
    }

    /// As [`Self::ask`], but sends SIGKILL if `moment` comes before the reply. The answer is then unknown.
    pub async fn ask_until(
        &self,
        request: &impl Serialize,
        moment: impl Future,
    ) -> Checked<crate::Answer<Value>> {
        let said = match self.call_until(request, moment).await? {
            Some(Reply::Ok(reply)) => Said::Accepted(reply),
            Some(Reply::Refused(error)) => Said::Refused(error),
            None => Said::Unknown("it was killed in the middle of the op".into()),
        };
        Ok(crate::Answer::of_client(&self.cx, said))
    }

    /// Asks for a primitive, whose reply is one text.
    pub async fn compute(&self, request: &impl Serialize) -> Checked<crate::Answer<String>> {
        #[derive(serde::Deserialize)]
        struct Computed {
            result: String,
        }
        Ok(self.ask(request).await?.typed::<Computed>()?.map(|computed| computed.result))
    }

    /// Has a process ready, so that the next op starts at once.
    pub async fn warm_up(&self) -> Checked {
        let _turn = self.seat.turn.lock().await;
        let session = self.take_session().await?;
        self.seat.session.replace(Some(session));
        Ok(())
    }

    /// Sends SIGKILL. The next op goes to a new process, on the same folder.
    pub async fn restart(&self) {
        if let Some(session) = self.seat.session.take() {
            self.cx.act(&self.name, "is killed with SIGKILL, and restarted");
            session.process.kill().await;
        }
    }

    /// Copies the folder. That is allowed only between processes, so this restarts the client.
    pub async fn snapshot(&self) -> Checked<Snapshot> {
        self.restart().await;
        let copy = Folder::new()?;
        copy.copy_from(&self.folder)?;
        self.cx.act(&self.name, "its folder is backed up");
        Ok(Snapshot(copy))
    }

    /// Restarts the client on a copy of `snapshot`, which may be another client's.
    pub async fn restore(&self, snapshot: &Snapshot) -> Checked {
        self.restart().await;
        self.cx.act(&self.name, "its folder is replaced by the backup");
        Ok(self.folder.copy_from(&snapshot.0)?)
    }

    /// Restarts the client on a copy of `snapshot` in which one file is damaged.
    pub async fn restore_damaged(&self, snapshot: &Snapshot, file: &ClientFile, damage: Damage) -> Checked {
        self.restore(snapshot).await?;
        self.cx
            .begin_attack(&self.name, &format!("finds its file {:?} {}", file.path, damage.words()))
            .deliver();
        Ok(file.damage(&self.folder.path(), damage, &mut self.cx.choices())?)
    }

    /// The files in the folder in whose content `holds_secret` recognises a secret.
    pub fn files_where(&self, holds_secret: impl Fn(&[u8]) -> bool) -> Checked<Vec<SecretFile>> {
        Ok(self.folder.files_where(holds_secret)?)
    }

    async fn take_session(&self) -> Checked<Session> {
        let borrowed = || {
            let is_first = !self.seat.needs_new_process.replace(true);
            is_first.then(|| self.seat.adapters.0.idle.borrow_mut().pop()).flatten()
        };
        match self.seat.session.take().or_else(borrowed) {
            Some(session) => Ok(session),
            None => Ok(self.seat.adapters.start(&self.cx).await?.0),
        }
    }
}

impl Drop for Seat {
    fn drop(&mut self) {
        self.adapters.0.idle.borrow_mut().extend(self.session.take());
    }
}
