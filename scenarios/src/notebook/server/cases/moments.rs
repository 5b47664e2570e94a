//! Points in a notebook's life at which mistakes hide, and at which a story is told again.

use sealcheck_harness::Edge;

use crate::notebook::server::stage::Needs;

#[derive(Clone, Copy)]
pub enum Moment {
    /// Before the first note.
    Empty,
    /// With 99 notes: the next has three digits and fills the first page.
    Hundredth,
    /// With more notes than a page, or a cache of recent ones, is likely to hold.
    Long,
    /// Right after a kill and a restart.
    Restarted,
}

pub fn moments<const N: usize>(moments: [Moment; N]) -> [Edge<impl Fn(&Needs) -> Needs>; N] {
    moments.map(|moment| {
        let (name, setting, needs) = match moment {
            Moment::Empty => ("empty", "Here the notebook has no note yet.", Needs::notes(0)),
            Moment::Hundredth => ("hundredth", "Here the next note is the hundredth.", Needs::notes(99)),
            Moment::Long => ("long", "Here the notebook has 130 notes.", Needs::notes(130)),
            Moment::Restarted => {
                ("after-restart", "Here the server has just been restarted.", Needs::notes(3).after_restart())
            }
        };
        let at_moment =
            move |first: &Needs| Needs { creates: first.creates, monitor: first.monitor, ..needs.clone() };
        Edge::new(name, at_moment).closing(setting)
    })
}
