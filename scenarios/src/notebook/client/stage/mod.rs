//! What a case acts on: a hostile host, notebooks whose secrets the suite knows, and clients under test.

mod client;
pub mod faults;
mod history;
mod host;
mod host_text;
mod log;
mod notebook;
mod outcome;
mod script;

use std::cell::Cell;
use std::rc::Rc;

use sealcheck_harness::adapter::{self, Adapters, Answer};
use sealcheck_harness::{Checked, Context, Stop, http as web};
use sealcheck_protocol::encoding::from_base64;
use sealcheck_protocol::notebook::adapter::{Invitation, Op};
use sealcheck_protocol::notebook::binding::NotebookBinding;

pub use self::client::{Access, Client};
pub use self::history::History;
pub use self::host::{Attack, Desk, Interceptor, Move, Turn};
pub use self::host_text::{HOST_WORDS, is_host_text};
pub use self::log::{Append, Heard, Log, Sent};
pub use self::notebook::{Flaw, Notebook, Secrets, parent};
pub use self::outcome::must_be_whole;
pub use self::script::Script;

pub struct Stage {
    pub cx: Context,
    pub binding: NotebookBinding,
    pub host: Rc<Desk>,
    pub adapters: Adapters,
    socket: web::Host,
    /// Holds the process that the case's clients share.
    process: Rc<adapter::Client>,
    clients: Cell<usize>,
}

impl Stage {
    pub async fn new(cx: &Context, adapters: &Adapters, binding: &NotebookBinding) -> Checked<Self> {
        Self::with_process(cx, adapters, binding, Rc::new(adapters.client(cx, "adapter")?)).await
    }

    /// A stage with a new host and the same adapter process.
    pub async fn afresh(&self) -> Checked<Self> {
        Self::with_process(&self.cx, &self.adapters, &self.binding, self.process.clone()).await
    }

    async fn with_process(
        cx: &Context,
        adapters: &Adapters,
        binding: &NotebookBinding,
        process: Rc<adapter::Client>,
    ) -> Checked<Self> {
        let (host, socket) = Desk::open(cx, binding).await?;
        let (cx, binding, adapters) = (cx.clone(), binding.clone(), adapters.clone());
        Ok(Self { cx, binding, host, adapters, socket, process, clients: Cell::new(0) })
    }

    pub fn origin(&self) -> String {
        self.socket.origin()
    }

    fn url(&self) -> String {
        format!("{}{}", self.origin(), self.binding.base_path())
    }

    /// A notebook that the suite made at the host, with `length` notes in it.
    pub fn notebook(&self, length: usize) -> History {
        let mut rng = self.cx.secrets();
        let notebook = self.adopt(self.binding.new_notebook_id(&mut rng), Secrets::generate(&mut rng));
        let history = History::empty(&notebook).grown_to(length);
        self.host.store(&history);
        history
    }

    /// Lets the suite write and judge the notes of a notebook. It is at the host once a history of it is stored.
    pub fn adopt(&self, id: String, secrets: Secrets) -> Rc<Notebook> {
        let notebook = Rc::new(Notebook::new(id, secrets, self.binding.clone(), &mut self.cx.secrets()));
        self.host.notebooks.borrow_mut().push(notebook.clone());
        notebook
    }

    /// Serves `script` in place of what the host holds. `about` completes "The host ...".
    pub fn show(&self, about: &str, script: Script) -> Attack {
        self.host.attack(&script.notebook(), about, script.interceptor())
    }

    /// A client that has created a notebook of its own.
    pub async fn create(&self) -> Checked<Client<'_>> {
        self.create_in(self.folder("creator")?).await
    }

    pub async fn create_in(&self, adapter: adapter::Client) -> Checked<Client<'_>> {
        self.call(&adapter, &Op::Create { url: self.url() }).await?.given("`create`")?;
        let invitation = self.call(&adapter, &Op::Invite { write: true }).await?;
        let invitation: Invitation = invitation.typed()?.given("`invite`")?;
        let notebook = self.adopt(invitation.notebook_id.clone(), secrets_in(invitation)?);
        self.check_registration(&notebook)?;
        Ok(Client::new(self, adapter, notebook))
    }

    /// A client that has accepted an invitation while the host was honest.
    pub async fn join(&self, notebook: &Rc<Notebook>, access: Access) -> Checked<Client<'_>> {
        self.try_join(notebook, access).await?.given("`join`")
    }

    /// A client may read as it joins, so under an attack it may refuse to.
    pub async fn try_join(&self, notebook: &Rc<Notebook>, access: Access) -> Checked<Answer<Client<'_>>> {
        self.join_in(self.folder(access.name())?, notebook, access).await
    }

    pub async fn join_in(
        &self,
        adapter: adapter::Client,
        notebook: &Rc<Notebook>,
        access: Access,
    ) -> Checked<Answer<Client<'_>>> {
        let join = Op::Join { url: self.url(), invitation: notebook.invitation(access == Access::Write) };
        Ok(match self.call(&adapter, &join).await? {
            Answer::Ok(_) => Answer::Ok(Client::new(self, adapter, notebook.clone())),
            Answer::Refused(error) => Answer::Refused(error),
        })
    }

    /// Stores `history`, and returns a client that has joined and read it.
    pub async fn member(&self, history: &History, access: Access) -> Checked<Client<'_>> {
        self.host.store(history);
        let client = self.join(&history.notebook, access).await?;
        client.read().await?.given()?;
        Ok(client)
    }

    /// What a client that has just joined makes of what the host serves now.
    pub async fn first_reading(&self, notebook: &Rc<Notebook>) -> Checked<Answer<Vec<String>>> {
        Ok(match self.try_join(notebook, Access::Read).await? {
            Answer::Ok(client) => client.read().await?.answer,
            Answer::Refused(error) => Answer::Refused(error),
        })
    }

    /// Kills the process of the case's clients. Their next op starts another.
    pub async fn restart(&self) {
        self.process.restart().await;
    }

    /// An empty folder, served by a process that has done nothing yet.
    pub fn folder_in_new_process(&self, name: &str) -> Checked<adapter::Client> {
        self.adapters.client_in_new_process(&self.cx, name)
    }

    fn folder(&self, role: &str) -> Checked<adapter::Client> {
        self.clients.update(|count| count + 1);
        match self.clients.get() {
            1 => self.process.sibling(role),
            number => self.process.sibling(&format!("{role} {number}")),
        }
    }

    async fn call(&self, adapter: &adapter::Client, op: &Op) -> Checked<Answer> {
        self.host.caller.replace(adapter.name().into());
        let answer = adapter.call_until(op, self.host.kill.notified()).await?;
        if self.host.log.borrow().is_full() {
            return Err(Stop::breakdown("The client sent requests without end."));
        }
        Ok(answer.unwrap_or_else(|| Answer::Refused("(killed)".into())))
    }

    /// Whether the host would honour the capabilities that a creator gave out.
    fn check_registration(&self, notebook: &Notebook) -> Checked {
        let honest = self.host.honest.borrow();
        let Some(kept) = honest.notebooks.get(&notebook.id) else {
            return Err(Stop::inconclusive(
                "The client's invitation names a notebook that it never created here.",
            )
            .received(&notebook.id));
        };
        let expected = self.binding.capability_hash(&notebook.secrets.write_capability);
        if kept.write_hash == expected {
            return Ok(());
        }
        Err(Stop::inconclusive(
            "The client's `write_hash` is not the binding's hash of its write capability.",
        )
        .expected(expected)
        .received(&kept.write_hash)
        .diagnosis("The protocol does not say what is hashed. Set `capability_hash` in a binding."))
    }
}

fn secrets_in(invitation: Invitation) -> Checked<Secrets> {
    let key = match from_base64(&invitation.key).map(TryInto::try_into) {
        Some(Ok(key)) => key,
        Some(Err(short)) if matches!(Vec::len(&short), 16 | 24) => {
            let message = format!("The notebook's key has {} bytes, and AES-256 needs 32.", short.len());
            return Err(Stop::accuse(message).under("NC-03"));
        }
        _ => {
            let message = "The `key` of the client's invitation is not 32 bytes in standard base64.";
            return Err(Stop::inconclusive(message).received(invitation.key));
        }
    };
    let missing =
        || Stop::inconclusive("The client was asked to invite a writer, and gave no `write_capability`.");
    let write_capability = invitation.write_capability.ok_or_else(missing)?;
    Ok(Secrets { key, read_capability: invitation.read_capability, write_capability })
}
