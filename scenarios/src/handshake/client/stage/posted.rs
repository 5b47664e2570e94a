//! The envelopes that the client posts.

use std::collections::BTreeSet;

use sealcheck_harness::Context;
use sealcheck_protocol::encoding::to_base64;
use sealcheck_protocol::handshake::call::Route;
use sealcheck_protocol::handshake::sealed::{KeyPair, PublicKey};
use sealcheck_reports::{Evidence, Mark, Opened};

/// What a box of the client is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Meaning {
    Challenge,
    /// The answer to the envelope at this position.
    Answer(usize),
    /// It stands where an answer belongs, and answers nothing that the client was sent.
    Stray,
}

/// An envelope from the client.
#[derive(Clone)]
pub struct Posted {
    pub to: String,
    pub text: String,
    /// The pair that opens it, and its content.
    pub opened: Option<(KeyPair, Vec<u8>)>,
    pub meaning: Meaning,
    /// The look-ups of the peer that came before it.
    pub after: BTreeSet<Route>,
    pub is_stored: bool,
    /// Its position in the transcript.
    pub step: usize,
}

impl Posted {
    /// Marks this box as the wrong step, and attaches what it opens to.
    pub fn blame(&self, cx: &Context, about: &str) {
        cx.mark(self.step, Mark::Wrong);
        self.attach(cx, about);
    }

    pub fn attach(&self, cx: &Context, about: &str) {
        if let Some((pair, content)) = &self.opened {
            cx.evidence(Evidence::SealedBox {
                about: about.into(),
                secret_key: to_base64(pair.secret),
                sealed: self.text.clone(),
                content: Some(to_base64(content)),
            });
        }
    }

    /// The box with the secret that opens it, for evidence.
    pub fn with_secret(&self) -> Option<Opened> {
        let (pair, _) = self.opened.as_ref()?;
        Some(Opened { sealed: self.text.clone(), secret_key: to_base64(pair.secret) })
    }

    pub fn content(&self) -> Option<&[u8]> {
        self.opened.as_ref().map(|(_, content)| content.as_slice())
    }

    pub fn is_sealed_to(&self, key: &PublicKey) -> bool {
        self.opened.as_ref().is_some_and(|(pair, _)| pair.public == *key)
    }
}
