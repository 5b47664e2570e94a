//! A script for each weakness that needs no server. It stages the attack without sealcheck, for a reader who
//! would rather read one page of Python than trust a test suite.

use crate::files::SIGNATURE;
use crate::{Level, Requirement};

/// The requirement, the package that its script needs, and the script.
const SCRIPTS: [(&str, &str, &str); 7] = [
    ("NW-01", "cryptography", include_str!("truncation_and_forks.py")),
    ("NW-02", "cryptography", include_str!("junk_entry.py")),
    ("NW-03", "cryptography", include_str!("two_keys.py")),
    ("HW-01", "pynacl", include_str!("borrowed_key.py")),
    ("HW-02", "pynacl", include_str!("decryption_oracle.py")),
    ("HW-03", "pynacl", include_str!("relay.py")),
    ("HW-04", "pynacl", include_str!("lying_host.py")),
];

pub struct Script {
    /// The one package from PyPI that it needs.
    pub package: &'static str,
    pub source: &'static str,
}

impl Script {
    pub fn of(requirement: &Requirement) -> Option<Self> {
        let (_, package, source) = SCRIPTS.into_iter().find(|(id, ..)| *id == requirement.id)?;
        (requirement.level == Level::Weakness).then_some(Self { package, source })
    }

    /// The content of `findings/<requirement>.py`.
    pub fn file(&self) -> String {
        format!("# {SIGNATURE}\n{}", self.source)
    }
}
