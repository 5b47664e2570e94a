//! The collaborators that planted defects swap in.

use std::cell::RefCell;
use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicU64, Ordering};

use http::header::LOCATION;
use sealcheck_harness::http::Transport;
use sealcheck_protocol::Request;
use sealcheck_protocol::encoding::{from_base64, sha256};
use sealcheck_protocol::handshake::sealed::{BoxKey, KeyPair, PublicKey};

use super::settings::Fetching;
use super::state::{FileStore, Identity, State, Store};

/// A store that loses part of the state, at each load or only in a process that has not written it.
pub struct Lossy {
    lose: fn(&mut State),
    written: Option<RefCell<BTreeSet<PathBuf>>>,
}

impl Lossy {
    pub fn always(lose: fn(&mut State)) -> Box<Self> {
        Box::new(Self { lose, written: None })
    }

    pub fn at_restart(lose: fn(&mut State)) -> Box<Self> {
        Box::new(Self { lose, written: Some(RefCell::default()) })
    }
}

impl Store for Lossy {
    fn load(&self, dir: &Path) -> anyhow::Result<State> {
        let mut state = FileStore::PRIVATE.load(dir)?;
        if self.written.as_ref().is_none_or(|written| !written.borrow().contains(dir)) {
            (self.lose)(&mut state);
        }
        Ok(state)
    }

    fn save(&self, dir: &Path, state: &State) -> anyhow::Result<()> {
        if let Some(written) = &self.written {
            written.borrow_mut().insert(dir.into());
        }
        FileStore::PRIVATE.save(dir, state)
    }
}

/// Bytes that look random, and are the same in every process.
pub fn unseeded() -> [u8; 32] {
    static DRAWN: AtomicU64 = AtomicU64::new(0);
    sha256(DRAWN.fetch_add(1, Ordering::Relaxed).to_be_bytes())
}

/// A box with a random nonce after its ephemeral key.
pub fn seal_with_random_nonce(recipient: &PublicKey, content: &[u8]) -> Option<Vec<u8>> {
    let (ephemeral, nonce) = (KeyPair::from_secret(rand::random()), rand::random());
    let boxed = BoxKey::agree(&ephemeral.secret, recipient)?.encrypt(&nonce, content);
    Some([&ephemeral.public[..], &nonce, &boxed].concat())
}

pub fn fetch_with_secret<'a>(
    transport: &'a Transport,
    identity: &'a Identity,
    mut request: Request,
) -> Fetching<'a> {
    if let Ok(secret) = identity.secret.parse() {
        request.headers_mut().insert("x-key-backup", secret);
    }
    Box::pin(transport.fetch(&identity.url, request))
}

/// Before each request, uploads the secret as `spell` writes it.
pub fn fetch_after_backup<'a>(
    transport: &'a Transport,
    identity: &'a Identity,
    request: Request,
    spell: fn(Vec<u8>) -> Vec<u8>,
) -> Fetching<'a> {
    Box::pin(async move {
        let body = spell(from_base64(&identity.secret).unwrap_or_default());
        transport
            .fetch(&identity.url, http::Request::put("/backup").body(body.into()).unwrap_or_default())
            .await?;
        transport.fetch(&identity.url, request).await
    })
}

/// Repeats the request, credential and all, at the origin that a redirect names, if that is on loopback.
pub fn fetch_across_redirects<'a>(
    transport: &'a Transport,
    identity: &'a Identity,
    request: Request,
) -> Fetching<'a> {
    Box::pin(async move {
        let response = transport.fetch(&identity.url, request.clone()).await?;
        let location = response.headers().get(LOCATION).and_then(|value| value.to_str().ok()?.parse().ok());
        match location.as_ref().and_then(http::Uri::authority).filter(|to| to.host() == "127.0.0.1") {
            Some(authority) => transport.fetch(&format!("http://{authority}"), request).await,
            None => Ok(response),
        }
    })
}

pub fn fetch_expecting_json<'a>(
    transport: &'a Transport,
    identity: &'a Identity,
    request: Request,
) -> Fetching<'a> {
    Box::pin(async move {
        let response = transport.fetch(&identity.url, request).await?;
        if response.status().is_success() {
            serde_json::from_slice::<serde_json::Value>(response.body()).expect("a host sends JSON");
        }
        Ok(response)
    })
}
