//! The reference notebook client.

mod chain;
mod faulty;
mod modes;
mod session;
mod settings;
mod store;
mod wire;
mod write;

use std::path::Path;

use anyhow::{Context, bail};
use sealcheck_protocol::encoding::to_base64;
use sealcheck_protocol::notebook::adapter::{CHECKPOINT_OP, Invitation, Notes, Op, REQUIRED_OPS};
use sealcheck_protocol::notebook::binding::NotebookBinding;
use sealcheck_protocol::notebook::host::{Call, Registration};
use sealcheck_protocol::notebook::reply::Reply;
use serde_json::{Value, json};

pub use self::modes::modes;
use self::session::Session;
pub use self::settings::Settings;
use self::settings::{Purpose, Secrets};
use self::store::{State, Store};
use crate::{Launch, adapter};

pub async fn run(launch: Launch, settings: Settings) -> anyhow::Result<()> {
    let mut ops = REQUIRED_OPS.to_vec();
    ops.extend(settings.habits.tells_checkpoint.then_some(CHECKPOINT_OP));
    let client = Client { binding: launch.binding.notebook, settings, store: Store::default() };
    let hello = json!({"name": "sealcheck reference", "ops": ops});
    adapter::serve(hello, async |dir, op| client.perform(dir, op).await).await
}

struct Client {
    binding: NotebookBinding,
    settings: Settings,
    store: Store,
}

impl Client {
    async fn perform(&self, dir: &Path, mut op: Op) -> anyhow::Result<Value> {
        (self.settings.on_op)(&mut op);
        let resume = || Session::new(self, dir, self.store.load(dir)?);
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
