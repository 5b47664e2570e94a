//! What a case declares that it needs and spends.

use std::cell::Cell;

/// The most notes that a case may find in its notebook without the clock, leaving room in the hourly quota.
const NOTES_WITHOUT_CLOCK: usize = 20;

/// The appends that a case sends, refused ones included.
#[derive(Clone, Copy, Debug)]
pub struct Cost {
    pub appends: usize,
    /// Present when the case uses a second notebook.
    pub neighbour_appends: Option<usize>,
}

/// How much of the server a case has to control.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Control {
    Requests,
    Process,
    ProcessAndClock,
}

#[derive(Clone, Debug)]
pub struct Needs {
    /// Present for a case that works from any head, and so can take a turn on a running server's shelf.
    pub cost: Option<Cost>,
    /// The shelf's slots for the case's notebook and its neighbour, once the plan has found room for it.
    pub turn: Cell<Option<[usize; 2]>>,
    /// How many notes a new notebook is given before the case gets it.
    pub notes: usize,
    /// Whether the server is killed and started again before the case gets its notebook.
    pub restarted: bool,
    /// The most creates that the case sends, refused ones included.
    pub creates: usize,
    pub control: Control,
    /// Whether the case needs a server that no other case has spent a quota on.
    pub unused_server: bool,
}

impl Default for Needs {
    fn default() -> Self {
        Self {
            cost: None,
            turn: Cell::default(),
            notes: 3,
            restarted: false,
            creates: 3,
            control: Control::Requests,
            unused_server: false,
        }
    }
}

impl Needs {
    /// A notebook with at least two notes, to which the case sends this many appends and nothing malformed.
    pub fn any_head(appends: usize) -> Self {
        Self { cost: Some(Cost { appends, neighbour_appends: None }), ..Self::default() }
    }

    /// As [`Self::any_head`], with a second notebook.
    pub fn any_two_heads(appends: usize, neighbour_appends: usize) -> Self {
        Self { cost: Some(Cost { appends, neighbour_appends: Some(neighbour_appends) }), ..Self::default() }
    }

    /// A notebook of the case's own, with exactly this many notes.
    pub fn notes(notes: usize) -> Self {
        let control = if notes > NOTES_WITHOUT_CLOCK { Control::ProcessAndClock } else { Control::Requests };
        Self { notes, control, ..Self::default() }
    }

    pub fn unused_server() -> Self {
        Self { unused_server: true, ..Self::notes(0).with_kill() }
    }

    pub fn creating(self, creates: usize) -> Self {
        Self { creates, ..self }
    }

    pub fn with_kill(self) -> Self {
        Self { control: self.control.max(Control::Process), ..self }
    }

    pub fn with_clock(self) -> Self {
        Self { control: Control::ProcessAndClock, ..self }
    }

    pub fn after_restart(self) -> Self {
        Self { restarted: true, ..self.with_kill() }
    }
}
