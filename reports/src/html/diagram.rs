//! Lays out a transcript as a sequence diagram. Positions are percentages of its width.

use serde::Serialize;

use crate::Step;
use crate::transcript::{Excerpted, excerpt};

/// The room on each side of the outer lifelines.
const MARGIN: usize = 12;
/// A note is as wide as the room between two lifelines, so that it covers only its own, within these bounds.
const NOTE_WIDTHS: (usize, usize) = (30, 56);

#[derive(Serialize)]
pub struct Diagram<'a> {
    lanes: Vec<Lane<'a>>,
    rows: Vec<Row<'a>>,
}

#[derive(Serialize)]
struct Lane<'a> {
    actor: &'a str,
    x: usize,
}

#[derive(Serialize)]
#[serde(tag = "kind", rename_all = "lowercase")]
enum Row<'a> {
    /// An arrow from `from_x` to `to_x`, or a note where they are equal. Its label spans `width` from `left`.
    Step {
        number: usize,
        step: &'a Step,
        label: String,
        from_x: usize,
        to_x: usize,
        left: usize,
        width: usize,
    },
    Gap {
        steps: usize,
    },
}

impl<'a> Diagram<'a> {
    pub fn of(transcript: &'a [Step], limit: usize) -> Option<Self> {
        let lines = excerpt(transcript, limit);
        let mut actors: Vec<&str> = Vec::new();
        for line in &lines {
            if let Excerpted::Step { step, .. } = line {
                for actor in [&step.from, &step.to] {
                    if !actors.contains(&actor.as_str()) {
                        actors.push(actor);
                    }
                }
            }
        }
        let gaps = actors.len().checked_sub(1)?;
        let x = |index: usize| {
            ((100 - 2 * MARGIN) * index).checked_div(gaps).map_or(50, |offset| MARGIN + offset)
        };
        let lanes: Vec<_> =
            actors.into_iter().enumerate().map(|(index, actor)| Lane { actor, x: x(index) }).collect();

        let note_width = ((100 - 2 * MARGIN) / gaps.max(1)).clamp(NOTE_WIDTHS.0, NOTE_WIDTHS.1);
        let x_of = |actor: &str| lanes.iter().find(|lane| lane.actor == actor).map_or(50, |lane| lane.x);
        let row = |line| match line {
            Excerpted::Gap(steps) => Row::Gap { steps },
            Excerpted::Step { number, step, .. } => {
                let (from_x, to_x) = (x_of(&step.from), x_of(&step.to));
                let (left, width) = match from_x.abs_diff(to_x) {
                    0 => (from_x.saturating_sub(note_width / 2).min(100 - note_width), note_width),
                    length => (from_x.min(to_x), length),
                };
                Row::Step { number, step, label: step.label(), from_x, to_x, left, width }
            }
        };
        let rows = lines.into_iter().map(row).collect();
        Some(Self { lanes, rows })
    }
}
