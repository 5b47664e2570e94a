//! The checks that a host makes, each with a name.

/// One reason for which a host refuses a call or trims a reply.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Rule {
    /// A new notebook's id and both its hashes are well formed.
    RegistrationForm,
    /// The two capability hashes differ.
    DistinctCapabilities,
    /// A notebook's id is registered once.
    UnusedNotebookId,
    /// Metadata needs one of the notebook's capabilities.
    CapabilityForMetadata,
    /// Notes need one of the notebook's capabilities.
    CapabilityForNotes,
    /// An append needs one of the notebook's capabilities.
    CapabilityForAppend,
    /// The read capability does not append.
    ReadOnlyCapability,
    /// A page is no longer than the published maximum.
    PageLimit,
    /// An entry is of the published version.
    Version,
    /// An entry's id is well formed.
    EntryIdForm,
    /// A nonce is 12 bytes in canonical base64.
    NonceForm,
    /// A ciphertext is canonical base64 and long enough for a tag.
    CiphertextForm,
    /// A ciphertext is no longer than the published maximum.
    CiphertextLimit,
    /// Only the very same entry counts as a retry.
    ExactRetry,
    /// A new entry has a new id.
    UnusedEntryId,
    /// An entry's sequence is one more than the head's.
    NextSequence,
    /// An entry's `previous_hash` is the head's hash.
    HeadLink,
}

/// The rules in force: by default, all of them.
#[derive(Clone, Debug, Default)]
pub struct Rules {
    removed: Vec<Rule>,
}

impl Rules {
    pub fn remove(&mut self, rule: Rule) {
        self.removed.push(rule);
    }

    pub fn has(&self, rule: Rule) -> bool {
        !self.removed.contains(&rule)
    }
}
