//! An agent that the suite plays.

use sealcheck_protocol::encoding::to_base64;
use sealcheck_protocol::handshake::sealed::KeyPair;
use sealcheck_reports::Agent;

#[derive(Clone)]
pub struct Peer {
    pub id: String,
    /// Its name in transcripts.
    pub name: &'static str,
    /// The pair that whoever plays it holds, which need not be the published one.
    pub pair: KeyPair,
}

impl Peer {
    pub fn agent(&self) -> Agent {
        Agent { id: self.id.clone(), key: to_base64(self.pair.public) }
    }
}
