//! A notebook's id and its two capabilities.

use rand::Rng;
use sealcheck_harness::Context;
use sealcheck_protocol::encoding::random_bytes;
use sealcheck_protocol::notebook::binding::NotebookBinding;
use sealcheck_protocol::notebook::entry::Entry;
use sealcheck_protocol::notebook::host::{Call, Registration};
use serde::{Deserialize, Serialize};

/// There is no key: a server cannot tell ciphertext from random bytes, so it is sent random bytes.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Credentials {
    pub id: String,
    pub read: String,
    pub write: String,
}

impl Credentials {
    pub fn generate(binding: &NotebookBinding, rng: &mut impl Rng) -> Self {
        let [read, write] = [(); 2].map(|()| hex::encode(random_bytes::<32>(rng)));
        Self { id: binding.new_notebook_id(rng), read, write }
    }

    pub fn registration(&self, binding: &NotebookBinding) -> Registration {
        Registration {
            id: self.id.clone(),
            read_hash: binding.capability_hash(&self.read),
            write_hash: binding.capability_hash(&self.write),
        }
    }

    /// Masks both capabilities and their hashes in every output of the run.
    pub fn conceal(&self, cx: &Context, binding: &NotebookBinding) {
        for capability in [&self.read, &self.write] {
            cx.conceal(capability);
            cx.conceal(capability.to_uppercase());
            cx.conceal(binding.capability_hash(capability));
        }
    }

    pub fn metadata(&self, capability: Option<&str>) -> Call {
        Call::Metadata { notebook_id: self.id.clone(), capability: capability.map(Into::into) }
    }

    pub fn page(&self, capability: Option<&str>, after: u64, limit: u64) -> Call {
        Call::Read { notebook_id: self.id.clone(), capability: capability.map(Into::into), after, limit }
    }

    pub fn append(&self, capability: Option<&str>, entry: &Entry) -> Call {
        Call::Append {
            notebook_id: self.id.clone(),
            capability: capability.map(Into::into),
            entry: entry.clone(),
        }
    }
}
