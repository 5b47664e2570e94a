//! The record of who said what to whom during a case.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::text::shorten;

const SUMMARY_CHARACTERS: usize = 300;
const DETAIL_CHARACTERS: usize = 300;
const DETAIL_LINES: usize = 4;

/// One message between two actors or, when `from` equals `to`, something that one actor does alone.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Step {
    pub from: String,
    pub to: String,
    /// One line, such as a request line or a status.
    pub summary: String,
    /// The message's body, shortened when it is long.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub detail: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub mark: Option<Mark>,
}

/// Why a step deserves the reader's attention.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Mark {
    /// The attacker's move.
    Attack,
    /// The step that the verdict rests on.
    Wrong,
}

impl Mark {
    pub fn name(self) -> &'static str {
        match self {
            Self::Attack => "attack",
            Self::Wrong => "wrong",
        }
    }
}

/// One line of a shortened transcript.
#[derive(Debug, PartialEq, Eq)]
pub(crate) enum Excerpted<'a> {
    /// A step and its number, counting from 1. A key step is marked, or is the request that a wrong step answers.
    Step { number: usize, step: &'a Step, key: bool },
    /// This many steps are left out.
    Gap(usize),
}

/// The `limit` steps that explain the most: the marked ones, and those that lead up to them.
pub(crate) fn excerpt(steps: &[Step], limit: usize) -> Vec<Excerpted<'_>> {
    // Steps back from the next mark. The end of the transcript stands in unless the last mark is a wrong step.
    let mut distances = vec![usize::MAX; steps.len()];
    let ends_at_wrong = steps.iter().rev().find_map(|step| step.mark) == Some(Mark::Wrong);
    let mut distance = if ends_at_wrong { steps.len() } else { 0 };
    for (index, step) in steps.iter().enumerate().rev() {
        distance = match step.mark {
            Some(Mark::Wrong) => 0,
            Some(Mark::Attack) => 1,
            None => distance + 1,
        };
        distances[index] = distance;
    }
    let mut chosen: Vec<_> = (0..steps.len()).rev().collect();
    chosen.sort_by_key(|&index| distances[index]);
    chosen.truncate(limit);
    chosen.sort_unstable();

    let mut lines = Vec::new();
    let mut next = 0;
    for index in chosen {
        lines.extend((index > next).then_some(Excerpted::Gap(index - next)));
        lines.push(Excerpted::Step { number: index + 1, step: &steps[index], key: distances[index] <= 1 });
        next = index + 1;
    }
    lines.extend((steps.len() > next).then_some(Excerpted::Gap(steps.len() - next)));
    lines
}

impl Step {
    /// The summary, with the long ids in a path cut short unless the verdict rests on this step.
    pub(crate) fn label(&self) -> String {
        let is_id = |segment: &str| {
            segment.len() >= 24 && segment.bytes().all(|byte| byte.is_ascii_hexdigit() || byte == b'-')
        };
        let segments =
            self.summary.split('/').map(|segment| match is_id(segment) && self.mark != Some(Mark::Wrong) {
                true => shorten(segment, 7),
                false => segment.to_owned(),
            });
        shorten(&segments.collect::<Vec<_>>().join("/"), SUMMARY_CHARACTERS)
    }

    /// The start of the detail, as indented lines of plain text.
    pub(crate) fn detail_lines(&self) -> impl Iterator<Item = String> {
        let lines = self.detail.iter().flat_map(|detail| detail.lines()).take(DETAIL_LINES);
        lines.map(|line| format!("    {}", shorten(line, DETAIL_CHARACTERS)))
    }

    pub(crate) fn bytes(&self) -> usize {
        self.summary.len() + self.detail.as_ref().map_or(0, String::len)
    }

    /// The step as one line of plain text, without its detail.
    pub(crate) fn line(&self, number: usize) -> String {
        let to = if self.from == self.to { String::new() } else { format!(" -> {}", self.to) };
        let mark = self.mark.map(|mark| format!("  <-- {}", mark.name())).unwrap_or_default();
        format!("{number:<3} {}{to}: {}{mark}", self.from, self.label())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn outline(marks: &[(usize, Mark)], limit: usize) -> String {
        let step = |number| Step {
            from: "client".into(),
            to: "host".into(),
            summary: String::new(),
            detail: None,
            mark: marks.iter().find(|(marked, _)| *marked == number).map(|(_, mark)| *mark),
        };
        let steps: Vec<_> = (1..=20).map(step).collect();
        let words = excerpt(&steps, limit).into_iter().map(|line| match line {
            Excerpted::Step { number, .. } => number.to_string(),
            Excerpted::Gap(steps) => format!("({steps})"),
        });
        words.collect::<Vec<_>>().join(" ")
    }

    #[test]
    fn an_excerpt_keeps_the_marks_and_what_leads_to_them() {
        assert_eq!(outline(&[(4, Mark::Attack), (15, Mark::Wrong)], 5), "(2) 3 4 (8) 13 14 15 (5)");
    }

    #[test]
    fn an_excerpt_shows_what_came_of_a_last_attack() {
        assert_eq!(outline(&[(4, Mark::Wrong), (15, Mark::Attack)], 4), "(2) 3 4 (10) 15 (4) 20");
    }

    #[test]
    fn a_label_keeps_whole_ids_only_where_they_may_be_the_point() {
        let summary = "GET /v1/notebooks/7a71144f6c38cf18e9efdec973066f4a/notes";
        let step =
            |mark| Step { from: "a".into(), to: "b".into(), summary: summary.into(), detail: None, mark };
        assert_eq!(step(None).label(), "GET /v1/notebooks/7a7114…/notes");
        assert_eq!(step(Some(Mark::Wrong)).label(), summary);
    }

    #[test]
    fn an_excerpt_without_marks_is_the_end() {
        assert_eq!(outline(&[], 3), "(17) 18 19 20");
    }
}
