//! The reference handshake client.

mod directory;
mod faulty;
mod handshake;
mod link;
mod modes;
mod settings;
mod state;
mod surroundings;

use std::path::Path;

use anyhow::{Context, ensure};
use sealcheck_protocol::encoding::{from_base64, to_base64};
use sealcheck_protocol::handshake::adapter::{
    ACCEPT_KEY, Enroll, IMPORT_KEY, PRIMITIVES, Primitive, REQUIRED_OPS, Request,
};
use sealcheck_protocol::handshake::binding::HandshakeBinding;
use sealcheck_protocol::handshake::call::Credentials;
use sealcheck_protocol::handshake::dialect::Dialect;
use sealcheck_protocol::handshake::sealed::{is_low_order, key_from_base64};
use serde_json::{Value, json};

use self::link::Link;
use self::state::{Identity, State};
use crate::handshake::client::settings::Rule;
use crate::{Launch, adapter};

pub use self::modes::modes;
pub use self::settings::Settings;

struct Client {
    binding: HandshakeBinding,
    dialect: Dialect,
    settings: Settings,
}

pub async fn run(launch: Launch, settings: Settings) -> anyhow::Result<()> {
    let optional = [IMPORT_KEY, ACCEPT_KEY].into_iter().filter(|_| settings.habits.has_optional_ops);
    let of_client = REQUIRED_OPS.into_iter().chain(optional).filter(|_| settings.habits.is_a_client);
    let ops: Vec<_> = of_client.chain(PRIMITIVES).collect();
    let mut hello = json!({"name": "sealcheck reference", "ops": ops});
    settings.connection.introduce(&mut hello);
    if launch.dialect != Dialect::V1 {
        hello["dialect"] = json!(launch.dialect);
    }
    let client = Client { binding: launch.binding.handshake, dialect: launch.dialect, settings };
    let handle = async |dir: &Path, asked| match asked {
        adapter::Asked::Op(request) => client.handle(dir, request).await.map(|()| Value::Null),
        adapter::Asked::Primitive(primitive) => {
            Ok(json!({"result": client.compute(primitive).context("refused")?}))
        }
    };
    adapter::serve(hello, handle).await
}

impl Client {
    async fn handle(&self, dir: &Path, request: Request) -> anyhow::Result<()> {
        match request {
            Request::Enroll(enroll) => self.enroll(dir, enroll).await,
            Request::Handshake(asked) => handshake::perform(self, dir, &asked).await,
            Request::AcceptKey { peer_id } => self.accept_key(dir, peer_id).await,
        }
    }

    fn compute(&self, primitive: Primitive) -> Option<String> {
        let (settings, rules) = (&self.settings, self.settings.rules(&Default::default()));
        match primitive {
            Primitive::Seal { public_key, content } => {
                let key = key_from_base64(&public_key)?;
                rules.require(Rule::KeyHasHighOrder, !is_low_order(&key), "").ok()?;
                Some((settings.encode)(&(settings.seal)(&key, &from_base64(&content)?)?))
            }
            Primitive::Open { secret_key, sealed } => {
                settings.unseal(&rules, &key_from_base64(&secret_key)?.into(), &sealed).map(to_base64)
            }
        }
    }

    async fn enroll(&self, dir: &Path, enroll: Enroll) -> anyhow::Result<()> {
        let secret = match &enroll.secret_key {
            Some(text) => {
                (self.settings.import)(key_from_base64(text).context("the secret is not 32 bytes")?)
            }
            None => (self.settings.draw_secret)(&enroll),
        };
        let credentials = Credentials { agent_id: enroll.agent_id, api_key: enroll.api_key };
        let state = State::new(Identity { url: enroll.url, credentials, secret: to_base64(secret) });
        self.settings.store.save(dir, &state)?;
        Link::new(self, &state.identity)?.publish().await
    }

    async fn accept_key(&self, dir: &Path, peer_id: String) -> anyhow::Result<()> {
        ensure!(self.settings.habits.has_optional_ops, "this client cannot approve a key");
        let mut state = self.settings.store.load(dir)?;
        let rules = self.settings.rules(&Default::default());
        let listing = Link::new(self, &state.identity)?.look_up(&peer_id, &rules).await?;
        state.pins.insert(peer_id, listing);
        self.settings.store.save(dir, &state)
    }
}
