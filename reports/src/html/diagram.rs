//! Lays out a story as a sequence diagram. Positions are percentages of its width.

use serde::Serialize;

use crate::story::{Line, Story};

#[derive(Serialize)]
pub struct Diagram<'a> {
    lanes: Vec<Lane<'a>>,
    rows: Vec<Row<'a>>,
    share: Option<String>,
}

#[derive(Serialize)]
struct Lane<'a> {
    actor: &'a str,
    x: usize,
}

/// An arrow from `from_x` to `to_x`, or a note where they are equal. Its label spans `width` from `left`.
#[derive(Serialize)]
struct Row<'a> {
    line: Line<'a>,
    from_x: usize,
    to_x: usize,
    left: usize,
    width: usize,
}

/// A label is never narrower than this, however close its two lifelines are.
const NARROWEST_LABEL: usize = 44;

impl<'a> Diagram<'a> {
    /// Each actor has a column of equal width, with its lifeline in the middle.
    pub fn of(story: Story<'a>) -> Option<Self> {
        let (actors, share) = (story.actors(), story.share());
        let lane = |(index, &actor): (usize, _)| Lane { actor, x: (100 * index + 50) / actors.len() };
        let lanes: Vec<_> = actors.iter().enumerate().map(lane).collect();
        let x_of = |actor: &str| lanes.iter().find(|lane| lane.actor == actor).map_or(50, |lane| lane.x);
        let row = |line: Line<'a>| {
            let (from_x, to_x) = (x_of(line.from), x_of(line.to));
            let width = from_x.abs_diff(to_x).max(NARROWEST_LABEL);
            let left = from_x.midpoint(to_x).saturating_sub(width / 2).min(100 - width);
            Row { line, from_x, to_x, left, width }
        };
        let rows: Vec<_> = story.lines.into_iter().map(row).collect();
        (!rows.is_empty()).then_some(Self { lanes, rows, share })
    }
}
