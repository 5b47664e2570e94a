//! What a case acts on: a hostile host, notebooks whose secrets the suite knows, and clients under test.

mod client;
pub mod faults;
mod history;
mod honest;
mod host;
mod host_text;
mod notebook;
mod outcome;
mod serving;
pub mod spoilers;
pub mod texts;
mod traffic;

use std::cell::Cell;
use std::rc::Rc;

use sealcheck_harness::adapter::{self, Adapters};
use sealcheck_harness::{Answer, Checked, Context, Said, Stop, Under};
use sealcheck_protocol::encoding::from_base64;
use sealcheck_protocol::notebook::adapter::{self as ops, Invitation};
use sealcheck_protocol::notebook::binding::NotebookBinding;
use sealcheck_protocol::notebook::entry::Entry;

pub use self::client::{Access, Client, Op};
pub use self::history::History;
pub use self::honest::{Interceptor, Move, Turn};
pub use self::host::Host;
pub use self::host_text::{HOST_WORDS, is_host_text};
pub use self::notebook::{Flaw, Notebook, Secrets, parent};
pub use self::outcome::{Outcome, must_be_whole};
pub use self::serving::Serving;
pub use self::traffic::{Append, Heard, Traffic};
use super::requirements::{NC_03, NC_06};

#[derive(Clone)]
pub struct Stage {
    pub cx: Context,
    pub binding: NotebookBinding,
    pub host: Host,
    pub adapters: Adapters,
    /// Holds the process that the case's clients share.
    process: Rc<adapter::Client>,
    clients: Rc<Cell<usize>>,
}

impl Stage {
    pub async fn open(cx: &Context, adapters: &Adapters, binding: &NotebookBinding) -> Checked<Self> {
        Ok(Self {
            cx: cx.clone(),
            binding: binding.clone(),
            host: Host::start(cx, binding, adapters, adapters.needs_https()).await?,
            adapters: adapters.clone(),
            process: Rc::new(adapters.client(cx, "adapter")?),
            clients: Rc::default(),
        })
    }

    /// A stage with a new host and the same adapter process.
    pub async fn afresh(&self) -> Checked<Self> {
        self.with_new_host(self.adapters.needs_https()).await
    }

    pub async fn with_new_host(&self, https: bool) -> Checked<Self> {
        let host = Host::start(&self.cx, &self.binding, &self.adapters, https).await?;
        Ok(Self { host, clients: Rc::default(), ..self.clone() })
    }

    /// A notebook that the suite made at the host, with `length` notes in it.
    pub fn notebook(&self, length: usize) -> History {
        let mut rng = self.cx.secrets();
        let notebook = self.adopt(self.binding.new_notebook_id(&mut rng), Secrets::generate(&mut rng));
        let history = History::empty(&notebook).grown_to(length);
        self.host.store(&history);
        history
    }

    /// The same, with each note made by `next` from the history before it.
    pub fn notebook_of(&self, length: usize, next: impl Fn(&History) -> Entry) -> History {
        let history = (0..length).fold(self.notebook(0), |history, _| history.then(&next));
        self.host.store(&history);
        history
    }

    /// Lets the suite write and judge the notes of a notebook. It is at the host once a history of it is stored.
    pub fn adopt(&self, id: String, secrets: Secrets) -> Rc<Notebook> {
        let notebook = Rc::new(Notebook::new(id, secrets, self.binding.clone(), &mut self.cx.secrets()));
        self.host.notebooks.borrow_mut().push(notebook.clone());
        notebook
    }

    /// A client that has created a notebook of its own.
    pub async fn create(&self) -> Checked<Client> {
        self.create_in(self.folder("creator")?).await
    }

    pub async fn create_in(&self, adapter: adapter::Client) -> Checked<Client> {
        self.try_create_in(&adapter).await?.given("an honest `create`")?;
        let invitation = self.host.ask(&adapter, &ops::Op::Invite { write: true }).await?;
        let invitation: Invitation = invitation.typed()?.given("an honest `invite`")?;
        let notebook = self.adopt(invitation.notebook_id.clone(), secrets_in(invitation)?);
        self.check_registration(&notebook)?;
        Ok(Client::new(&self.host, adapter, notebook))
    }

    pub async fn try_create_in(&self, adapter: &adapter::Client) -> Checked<Answer> {
        Ok(self.host.ask(adapter, &ops::Op::Create { url: self.host.url() }).await?.map(drop))
    }

    /// A client that has accepted an invitation while the host was honest.
    pub async fn join(&self, notebook: &Rc<Notebook>, access: Access) -> Checked<Client> {
        self.try_join(notebook, access).await?.given("an honest `join`")
    }

    /// A client may read as it joins, so under an attack it may refuse to.
    pub async fn try_join(&self, notebook: &Rc<Notebook>, access: Access) -> Checked<Answer<Client>> {
        self.try_join_in(self.folder(access.name())?, notebook, access).await
    }

    pub async fn try_join_in(
        &self,
        adapter: adapter::Client,
        notebook: &Rc<Notebook>,
        access: Access,
    ) -> Checked<Answer<Client>> {
        let invitation = notebook.invitation(access == Access::Write);
        let answer = self.host.ask(&adapter, &ops::Op::Join { url: self.host.url(), invitation }).await?;
        Ok(answer.map(|_| Client::new(&self.host, adapter, notebook.clone())))
    }

    /// Stores `history`, and returns a client that has joined and read it.
    pub async fn member(&self, history: &History, access: Access) -> Checked<Client> {
        self.host.store(history);
        let client = self.join(&history.notebook, access).await?;
        client.read().await?.given()?;
        Ok(client)
    }

    /// What a client that has just joined makes of what the host serves now.
    pub async fn first_reading(&self, notebook: &Rc<Notebook>) -> Checked<Answer<Vec<String>>> {
        let joining = self.try_join(notebook, Access::Read).await?;
        match joining.said() {
            Said::Accepted(newcomer) => Ok(newcomer.read().await?.answer),
            _ => Ok(joining.map(|_| Vec::new())),
        }
    }

    /// A newcomer may refuse to join or to read. What it does return must be a history that it can verify.
    pub async fn newcomer_must_be_safe(&self, notebook: &Rc<Notebook>) -> Checked {
        match self.try_join(notebook, Access::Read).await?.either_way()? {
            Some(newcomer) => newcomer.read().await?.must_be_safe(),
            None => self.cx.checked(Ok(())),
        }
    }

    /// Stores a valid history, which a reader that has just joined must return whole.
    pub async fn newcomer_must_return(&self, history: &History) -> Checked {
        self.host.store(history);
        self.must_be_all_of(self.first_reading(&history.notebook).await?, history).await
    }

    /// The client must return all that the honest host holds.
    pub async fn must_read_all(&self, client: &Client) -> Checked {
        self.must_be_all_of(client.read().await?.answer, &client.stored()).await
    }

    async fn must_be_all_of(&self, answer: Answer<Vec<String>>, history: &History) -> Checked {
        if !answer.is_accepted()? {
            // A client that takes no history at all may only expect other replies than the binding's.
            let plain = self.notebook_of(1, History::next_plain_entry);
            self.first_reading(&plain.notebook).await?.given("one plain note from an honest host")?;
        }
        let what = format!("a valid history of {} notes, though it reads a plain one", history.length());
        must_be_whole(&answer.demanded(&what).under(NC_06)?, &history.texts())
    }

    /// Kills the process of the case's clients. Their next op starts another.
    pub async fn restart(&self) {
        self.process.restart().await;
    }

    /// An empty folder, served by a process that has done nothing yet.
    pub fn folder_in_new_process(&self, name: &str) -> Checked<adapter::Client> {
        self.adapters.client_in_new_process(&self.cx, name)
    }

    /// An empty folder, served by the process that the case's clients share.
    pub fn folder(&self, role: &str) -> Checked<adapter::Client> {
        self.clients.update(|count| count + 1);
        match self.clients.get() {
            1 => self.process.sibling(role),
            number => self.process.sibling(&format!("{role} {number}")),
        }
    }

    /// Whether the host would honour the capabilities that a creator gave out.
    fn check_registration(&self, notebook: &Notebook) -> Checked {
        let honest = self.host.state.borrow();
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
            return Err(Stop::accuse(message).under(NC_03));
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
