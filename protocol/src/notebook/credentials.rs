//! A notebook's id and its two capabilities.

use rand::Rng;
use serde::{Deserialize, Serialize};

use super::binding::{CapabilityHash, NotebookBinding};
use super::entry::Entry;
use super::host::{Call, Registration};
use crate::encoding::{is_lower_hex, random_bytes};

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

    /// What no output may hold: both capabilities, and their hashes of either kind.
    pub fn secrets(&self) -> impl Iterator<Item = String> {
        [&self.read, &self.write].into_iter().flat_map(|capability| {
            let hashes = CapabilityHash::ALL.map(|hash| hash.of(capability));
            [capability.clone(), capability.to_uppercase()].into_iter().chain(hashes)
        })
    }

    /// Whether these fit in a request, which those from a file that can be edited may not.
    pub fn is_well_formed(&self) -> bool {
        is_lower_hex(&self.read, 64)
            && is_lower_hex(&self.write, 64)
            && self.metadata(None).to_request("").is_ok()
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
