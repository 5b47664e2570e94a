//! What a notebook host answers, apart from how a binding spells it.
//!
//! An optional field is absent when the binding has no place for it.

use super::entry::{Entry, Head};

/// The published kind of the blessing that follows an append.
pub const BLESSING_KIND: &str = "christian_blessing";

/// The four published calls.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Route {
    Create,
    Metadata,
    Read,
    Append,
}

impl Route {
    /// The call's name in the protocol, under `/api`, and in a binding.
    pub fn name(self) -> &'static str {
        match self {
            Self::Create => "create",
            Self::Metadata => "metadata",
            Self::Read => "read",
            Self::Append => "append",
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Reply {
    /// `repeat` is set when an identical create had made the notebook already.
    Created {
        summary: Summary,
        repeat: bool,
    },
    Metadata(Summary),
    Page(Page),
    /// `repeat` is set for a retry, which need not carry a blessing.
    Appended {
        receipt: Receipt,
        blessing: Option<Blessing>,
        repeat: bool,
    },
    Refused(Refusal),
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Summary {
    pub id: Option<String>,
    pub head: Option<Head>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Page {
    pub notes: Vec<Note>,
    pub head: Option<Head>,
}

/// An entry as a host serves it, with the hash that the host claims for it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Note {
    pub entry: Entry,
    pub hash: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Receipt {
    pub notebook_id: Option<String>,
    pub id: Option<String>,
    pub sequence: Option<u64>,
    pub hash: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Blessing {
    pub kind: Option<String>,
    pub message: Option<String>,
    pub stored_in_note: Option<bool>,
}

/// Why a host said no. The protocol publishes only `head_conflict`, so no case may require any other.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Refusal {
    InvalidRequest,
    Unauthorized,
    Forbidden,
    NotFound,
    NotebookExists,
    HeadConflict,
    IdConflict,
    TooLarge,
    QuotaExceeded,
    /// A refusal that the binding has no name for.
    Other,
}

impl Refusal {
    /// The refusals that a binding spells.
    pub const NAMED: [Self; 9] = [
        Self::InvalidRequest,
        Self::Unauthorized,
        Self::Forbidden,
        Self::NotFound,
        Self::NotebookExists,
        Self::HeadConflict,
        Self::IdConflict,
        Self::TooLarge,
        Self::QuotaExceeded,
    ];

    /// The refusal's key in a binding, which is also its default error code.
    pub fn name(self) -> &'static str {
        match self {
            Self::InvalidRequest => "invalid_request",
            Self::Unauthorized => "unauthorized",
            Self::Forbidden => "forbidden",
            Self::NotFound => "not_found",
            Self::NotebookExists => "notebook_exists",
            Self::HeadConflict => "head_conflict",
            Self::IdConflict => "id_conflict",
            Self::TooLarge => "too_large",
            Self::QuotaExceeded => "quota_exceeded",
            Self::Other => "refused",
        }
    }
}
