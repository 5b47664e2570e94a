//! The few steps of a transcript that tell what happened, for every format to show.

mod choice;
mod exchanges;
mod spans;

use serde::Serialize;

pub(crate) use self::exchanges::{Exchanges, HttpRequest};
use self::spans::Highlighter;
pub(crate) use self::spans::{Span, SpanKind};
use crate::text::{counted, shorten};
use crate::{CaseResult, Mark, Step, Verdict};

/// What a case that passed keeps of its transcript.
const ABRIDGED_STEPS: usize = 8;
const ABRIDGED_CHARACTERS: usize = 160;

#[derive(Serialize)]
pub(crate) struct Story<'a> {
    pub lines: Vec<Line<'a>>,
    /// How many steps the transcript has.
    pub total: usize,
}

#[derive(Serialize)]
pub(crate) struct Line<'a> {
    /// The step's place in the transcript, counting from 1.
    pub number: usize,
    pub from: &'a str,
    pub to: &'a str,
    pub mark: Option<Mark>,
    /// The mark in words.
    pub remark: Option<&'static str>,
    pub label: Vec<Span>,
    pub detail: Vec<Span>,
    /// Whether the story cannot be followed without the detail.
    pub key: bool,
}

impl<'a> Story<'a> {
    /// At most `limit` steps of `case`, chosen by their part in it.
    pub fn of(case: &'a CaseResult, limit: usize) -> Self {
        let highlighter = Highlighter::of(case);
        let line = |chosen: choice::Chosen| {
            let step = &case.transcript[chosen.index];
            let (mut label, detail) = highlighter.spans(step, chosen.is_crux);
            if chosen.run > 1 {
                label.push(Span::plain(format!(" (the last of {} like it)", chosen.run)));
            }
            let remark = step.mark.map(|mark| match mark {
                Mark::Attack => "attack",
                Mark::Wrong if case.verdict == Verdict::Weakness => "the attack has worked",
                Mark::Wrong => "wrong",
            });
            let (from, to) = (step.from.as_str(), step.to.as_str());
            Line {
                number: chosen.index + 1,
                from,
                to,
                mark: step.mark,
                remark,
                label,
                detail,
                key: chosen.is_key,
            }
        };
        let lines = choice::choose(&case.transcript, &highlighter, limit).into_iter().map(line).collect();
        Self { lines, total: case.transcript.len() }
    }

    /// Everyone who takes part, in order of appearance.
    pub fn actors(&self) -> Vec<&'a str> {
        let mut actors = Vec::new();
        for actor in self.lines.iter().flat_map(|line| [line.from, line.to]) {
            if !actors.contains(&actor) {
                actors.push(actor);
            }
        }
        actors
    }

    /// `12 of 86 steps`, unless all are shown.
    pub fn share(&self) -> Option<String> {
        (self.lines.len() < self.total)
            .then(|| format!("{} of {}", self.lines.len(), counted(self.total, "step")))
    }

    pub fn has(&self, kind: SpanKind) -> bool {
        self.lines.iter().flat_map(|line| line.label.iter().chain(&line.detail)).any(|span| span.kind == kind)
    }
}

impl Line<'_> {
    /// The step as one line of plain text, without its detail.
    pub fn heading(&self) -> String {
        let to = if self.from == self.to { String::new() } else { format!(" -> {}", self.to) };
        let remark = self.remark.map(|remark| format!("  <-- {remark}")).unwrap_or_default();
        format!("{:<3} {}{to}: {}{remark}", self.number, self.from, Span::join(&self.label))
    }

    /// The detail, as indented lines of plain text.
    pub fn detail_lines(&self) -> Vec<String> {
        Span::join(&self.detail).lines().map(|line| format!("    {line}")).collect()
    }
}

/// The short story that a report keeps of a case that passed.
pub fn abridge(transcript: &[Step]) -> Vec<Step> {
    // Cutting between words leaves no part of a secret that is too short for masking to know.
    let cut = |text: &str| match shorten(text, ABRIDGED_CHARACTERS) {
        short if short == text => short,
        short => {
            short.trim_end_matches(|character| character == '…' || spans::is_opaque(character)).to_owned()
                + "…"
        }
    };
    let abridged = |chosen: choice::Chosen| {
        let Step { from, to, summary, detail, mark } = &transcript[chosen.index];
        let body = HttpRequest::of(&transcript[chosen.index]).map(|request| request.body);
        let detail = body.filter(|body| !body.is_empty()).or(detail.as_deref()).map(cut);
        Step { from: from.clone(), to: to.clone(), summary: cut(summary), detail, mark: *mark }
    };
    choice::choose(transcript, &Highlighter::default(), ABRIDGED_STEPS).into_iter().map(abridged).collect()
}
