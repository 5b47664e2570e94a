//! What a case declares that it needs and spends.

use std::cell::Cell;

/// The most notes that a case may find in its notebook without the clock, leaving room in the hourly quota.
const NOTES_WITHOUT_CLOCK: usize = 20;

/// What a case sends to the notebooks that it shares with others, refused requests included.
#[derive(Clone, Copy, Debug, Default)]
pub struct Cost {
    pub appends: usize,
    /// Present when the case uses a second notebook.
    pub neighbour_appends: Option<usize>,
    /// Creates that name its notebook again.
    pub creates: usize,
    /// Whether it is best told before the notebook's first note.
    pub unwritten: bool,
}

/// A check of every reply that a case has drawn.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Monitor {
    Secrets,
    Caching,
}

#[derive(Clone, Debug)]
pub struct Needs {
    /// Present for a case that works from any head, and so can take a turn on a shared notebook.
    pub cost: Option<Cost>,
    /// Which shared notebooks are the case's own and its neighbour, once the plan has found room for it.
    pub turn: Cell<Option<[usize; 2]>>,
    /// How many notes a new notebook is given before the case gets it.
    pub notes: usize,
    /// Whether the server is killed and started again before the case gets its notebook.
    pub restarted: bool,
    /// The most creates that the case sends, refused ones included.
    pub creates: usize,
    pub restarts: bool,
    pub clock: bool,
    /// Whether the case counts a quota that an earlier run may have spent.
    pub known_usage: bool,
    /// Whether the case needs callers whose addresses the server tells apart.
    pub addresses: bool,
    /// Whether the case gets a copy of the server that no other case has used, where there can be one.
    pub unused_server: bool,
    /// Whether the case reads the server's own copy of the document.
    pub document: bool,
    pub monitor: Option<Monitor>,
}

impl Default for Needs {
    fn default() -> Self {
        Self {
            cost: None,
            turn: Cell::default(),
            notes: 3,
            restarted: false,
            creates: 3,
            restarts: false,
            clock: false,
            known_usage: false,
            addresses: false,
            unused_server: false,
            document: false,
            monitor: None,
        }
    }
}

impl Needs {
    /// A notebook with at least two notes, to which the case sends this many appends and nothing malformed.
    pub fn any_head(appends: usize) -> Self {
        Self { cost: Some(Cost { appends, ..Cost::default() }), ..Self::default() }
    }

    /// As [`Self::any_head`], with a second notebook.
    pub fn any_two_heads(appends: usize, neighbour_appends: usize) -> Self {
        let cost = Cost { appends, neighbour_appends: Some(neighbour_appends), ..Cost::default() };
        Self { cost: Some(cost), ..Self::default() }
    }

    /// A notebook with no note if one can be had, to which the case sends no append and this many creates.
    pub fn unwritten(creates: usize) -> Self {
        Self { cost: Some(Cost { creates, unwritten: true, ..Cost::default() }), ..Self::notes(0) }
    }

    /// A notebook of the case's own, with exactly this many notes.
    pub fn notes(notes: usize) -> Self {
        Self { notes, clock: notes > NOTES_WITHOUT_CLOCK, ..Self::default() }
    }

    pub fn unused_server() -> Self {
        Self { unused_server: true, ..Self::notes(0) }
    }

    /// A server that holds nothing, so that every quota starts from zero.
    pub fn empty_server() -> Self {
        Self::unused_server().with_known_usage()
    }

    pub fn creating(self, creates: usize) -> Self {
        Self { creates, ..self }
    }

    pub fn with_restarts(self) -> Self {
        Self { restarts: true, ..self }
    }

    pub fn with_clock(self) -> Self {
        Self { clock: true, ..self }
    }

    pub fn with_known_usage(self) -> Self {
        Self { known_usage: true, ..self }
    }

    pub fn with_addresses(self) -> Self {
        Self { addresses: true, ..self }
    }

    pub fn after_restart(self) -> Self {
        Self { restarted: true, ..self.with_restarts() }
    }

    pub fn watched_for(self, monitor: Monitor) -> Self {
        Self { monitor: Some(monitor), ..self }
    }

    /// Roughly how many milliseconds it takes to meet these needs.
    pub fn weight(&self) -> u32 {
        let is_controlled = self.restarts || self.clock || self.known_usage;
        let starts = usize::from(is_controlled) + usize::from(self.unused_server);
        u32::try_from(self.notes + 100 * starts).unwrap_or(u32::MAX)
    }
}
