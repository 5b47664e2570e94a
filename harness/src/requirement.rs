//! The id of a requirement, as a type, so that a wrong one does not compile.

use std::fmt;

/// Such as `NS-10`. Each role declares its own with [`requirement_ids`](crate::requirement_ids).
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct RequirementId([u8; 5]);

impl RequirementId {
    /// The id of the constant with this name: `NS_10` is `NS-10`.
    pub const fn named(name: &str) -> Self {
        let [protocol, role, b'_', tens, ones] = *name.as_bytes() else {
            panic!("a requirement's constant is named like NS_10")
        };
        Self([protocol, role, b'-', tens, ones])
    }

    pub fn as_str(&self) -> &str {
        str::from_utf8(&self.0).expect("an id is made from text")
    }
}

/// Declares a constant for each requirement of a role, and `ALL` of them.
#[macro_export]
macro_rules! requirement_ids {
    ($($name:ident),+ $(,)?) => {
        $(pub const $name: $crate::RequirementId = $crate::RequirementId::named(stringify!($name));)+
        pub const ALL: &[$crate::RequirementId] = &[$($name),+];
    };
}

impl fmt::Display for RequirementId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.as_str())
    }
}

impl fmt::Debug for RequirementId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.as_str())
    }
}

impl From<RequirementId> for String {
    fn from(id: RequirementId) -> Self {
        id.as_str().to_owned()
    }
}
