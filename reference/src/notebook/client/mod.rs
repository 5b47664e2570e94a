//! The reference notebook client.

mod chain;
mod faulty;
mod modes;
mod session;
mod settings;
mod store;
mod surroundings;
mod wire;
mod write;

use std::path::Path;

use anyhow::{Context, bail};
use sealcheck_protocol::encoding::{from_base64, to_base64};
use sealcheck_protocol::notebook::adapter::{
    CHECKPOINT_OP, Invitation, Notes, Op, PRIMITIVES, Primitive, REQUIRED_OPS,
};
use sealcheck_protocol::notebook::binding::NotebookBinding;
use sealcheck_protocol::notebook::entry::Head;
use sealcheck_protocol::notebook::host::{Call, Registration};
use sealcheck_protocol::notebook::reply::Reply;
use serde_json::{Value, json};

use self::session::Session;
use self::settings::{Purpose, Secrets};
use self::store::State;
use crate::notebook::client::settings::Draft;
use crate::{Launch, adapter};

pub use self::modes::modes;
pub use self::settings::Settings;

pub async fn run(launch: Launch, settings: Settings) -> anyhow::Result<()> {
    let mut ops = REQUIRED_OPS.to_vec();
    ops.extend(settings.habits.tells_checkpoint.then_some(CHECKPOINT_OP));
    ops.retain(|_| settings.habits.is_a_client);
    ops.extend(PRIMITIVES);
    let client = Client { binding: launch.binding.notebook, settings };
    let mut hello = json!({"name": "sealcheck reference", "ops": ops});
    client.settings.connection.introduce(&mut hello);
    let handle = async |dir: &Path, asked| match asked {
        adapter::Asked::Op(op) => client.perform(dir, op).await,
        adapter::Asked::Primitive(primitive) => {
            Ok(json!({"result": client.compute(primitive).context("refused")?}))
        }
    };
    adapter::serve(hello, handle).await
}

struct Client {
    binding: NotebookBinding,
    settings: Settings,
}

impl Client {
    async fn perform(&self, dir: &Path, mut op: Op) -> anyhow::Result<Value> {
        (self.settings.on_op)(&mut op);
        let resume = || Session::new(self, dir, self.settings.store.load(dir)?);
        let mut reply = Value::Null;
        match op {
            Op::Create { url } => self.create(dir, url).await?,
            Op::Join { url, invitation } => Session::new(self, dir, State::new(url, invitation))?.save()?,
            Op::Invite { write } => reply = json!(invite(resume()?.state.invitation, write)?),
            Op::Write { text } => resume()?.write(text).await?,
            Op::Read => reply = json!(Notes { notes: resume()?.read().await? }),
            Op::Recover => resume()?.settle(Purpose::Settle).await?,
            Op::Checkpoint => reply = json!(resume()?.state.checkpoint),
        }
        (self.settings.on_reply)(&mut reply);
        Ok(reply)
    }

    fn compute(&self, primitive: Primitive) -> Option<String> {
        match primitive {
            Primitive::Encrypt { notebook_id, key, entry, text } => {
                let (key, nonce) =
                    (from_base64(&key)?.try_into().ok()?, from_base64(&entry.nonce)?.try_into().ok()?);
                let head = Head { sequence: entry.sequence.checked_sub(1)?, hash: entry.previous_hash };
                let plaintext = self.binding.wrap_text(&text);
                let draft = Draft {
                    notebook_id: &notebook_id,
                    key: &key,
                    head: &head,
                    id: entry.id,
                    plaintext,
                    replaces: None,
                };
                Some((self.settings.seal)(draft, &nonce).ciphertext)
            }
            Primitive::Decrypt { notebook_id, key, entry } => {
                let key = from_base64(&key)?.try_into().ok()?;
                self.binding.unwrap_text(&(self.settings.open)(&entry, &notebook_id, &key)?)
            }
            Primitive::Hash { notebook_id, entry } => Some((self.settings.hash)(&entry, &notebook_id)),
        }
    }

    async fn create(&self, dir: &Path, url: String) -> anyhow::Result<()> {
        let mut secrets = Secrets::generate();
        (self.settings.on_secrets)(&mut secrets);
        let registration = Registration {
            id: self.binding.new_notebook_id(&mut rand::rng()),
            read_hash: self.binding.capability_hash(&secrets.read_capability),
            write_hash: self.binding.capability_hash(&secrets.write_capability),
        };
        let invitation = Invitation {
            notebook_id: registration.id.clone(),
            key: to_base64(secrets.key),
            read_capability: secrets.read_capability,
            write_capability: Some(secrets.write_capability),
        };
        let session = Session::new(self, dir, State::new(url, invitation))?;
        session.save()?;
        match session.ask(&Call::Create(registration)).await? {
            Reply::Created { .. } => Ok(()),
            other => bail!("the host made no notebook: {other:?}"),
        }
    }
}

fn invite(own: Invitation, write: bool) -> anyhow::Result<Invitation> {
    let shared = write.then(|| own.write_capability.clone().context("this client has no write access"));
    Ok(Invitation { write_capability: shared.transpose()?, ..own })
}
