//! Making clients.

use std::collections::BTreeMap;
use std::rc::Rc;

use sealcheck_harness::{Answer, Checked, Stop, adapter};
use sealcheck_protocol::encoding::to_base64;
use sealcheck_protocol::handshake::adapter::{Enroll, IMPORT_KEY, Request};
use sealcheck_protocol::handshake::call::{Credentials, Route};
use sealcheck_protocol::handshake::sealed::{KeyPair, SecretKey};

use super::Stage;
use super::client::Client;
use super::enrolled::Enrolled;
use crate::handshake::client::requirements::HC_01;

impl Stage {
    /// A client with a key of its own making.
    pub async fn enroll(&self) -> Checked<Client> {
        self.enroll_named("client").await
    }

    pub async fn enroll_named(&self, name: &'static str) -> Checked<Client> {
        self.enroll_in(self.adapters.client(&self.cx, name)?, name, None).await
    }

    /// A client that takes `secret`. The case is skipped if it cannot.
    pub async fn enroll_with_secret(&self, secret: SecretKey) -> Checked<Client> {
        self.adapters.needs(&[IMPORT_KEY])?;
        let client =
            self.enroll_in(self.adapters.client(&self.cx, "client")?, "client", Some(secret)).await?;
        let due = KeyPair::from_secret(secret).public;
        if client.key != due {
            let stop = Stop::accuse("The client published another key than that of the secret it was given.");
            let advice =
                "The secret is a raw X25519 scalar. Multiply the base point by it, and do not hash it first.";
            return Err(stop
                .under(HC_01)
                .expected(to_base64(due))
                .received(to_base64(client.key))
                .diagnosis(advice));
        }
        Ok(client)
    }

    pub async fn enroll_in(
        &self,
        process: adapter::Client,
        name: &'static str,
        secret: Option<SecretKey>,
    ) -> Checked<Client> {
        let (credentials, answer) = self.try_to_enroll(&process, name, secret).await?;
        let mut traffic = self.host.traffic_mut();
        answer.given("`enroll`").map_err(|stop| traffic.explain(stop))?;
        let enrolled = traffic.clients.get_mut(&credentials.agent_id).expect("the client was just added");
        let Some(key) = enrolled.published_key(&self.cx)? else {
            return Err(traffic
                .explain(Stop::inconclusive("The client reported an enrolment, and published no key.")));
        };
        enrolled.key = Some(key);
        let (cx, host, pace) = (self.cx.clone(), self.host.clone(), Rc::clone(&self.pace));
        Ok(Client { process, credentials, key, cx, host, dialect: self.dialect, pace })
    }

    /// An enrolment that may end in any way.
    pub async fn try_to_enroll(
        &self,
        process: &adapter::Client,
        name: &'static str,
        secret: Option<SecretKey>,
    ) -> Checked<(Credentials, Answer)> {
        if !self.binding().has(Route::Inbox) {
            return Err(Stop::skip(
                "The binding has no call that reads an inbox. Add one to `handshake.inbox`.",
            ));
        }
        let credentials = self.host.state().add_agent();
        let Credentials { agent_id, api_key } = credentials.clone();
        let enrolled = Enrolled { name, key: None, published: BTreeMap::new() };
        self.host.traffic_mut().clients.insert(agent_id.clone(), enrolled);
        let url = self.host.origin() + self.binding().base_path();
        let request = Request::Enroll(Enroll { url, agent_id, api_key, secret_key: secret.map(to_base64) });
        Ok((credentials, process.ask(&request).await?.map(drop)))
    }
}
