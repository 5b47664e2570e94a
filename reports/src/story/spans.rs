//! Makes a step readable: the values of the evidence get their names, the wrong value is marked, and other long
//! random values are cut short.

use serde::Serialize;

use super::exchanges::HttpRequest;
use crate::text::shorten;
use crate::{CaseResult, Mark, Step};

/// A value of this length does not turn up in a step by chance.
const SHORTEST_LANDMARK: usize = 12;
const MOST_LANDMARKS: usize = u32::BITS as usize;
/// An opaque word of this length is shown by its start alone.
const LONG_WORD: usize = 24;
const WORD_START: usize = 9;
const SPAN_CHARACTERS: usize = 400;
/// Past this, a step shows only what is named or marked, and a little around it.
const STEP_CHARACTERS: usize = 400;
const AROUND_CHARACTERS: usize = 30;
const MOST_SPANS: usize = 24;

#[derive(Serialize)]
pub(crate) struct Span {
    pub kind: SpanKind,
    pub text: String,
}

#[derive(Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum SpanKind {
    Plain,
    /// The name of a value of the evidence, in the value's place.
    Name,
    /// The value that the verdict is about.
    Wrong,
}

impl Span {
    pub fn plain(text: impl Into<String>) -> Self {
        Self { kind: SpanKind::Plain, text: text.into() }
    }

    /// The spans as plain text.
    pub fn join(spans: &[Self]) -> String {
        let text = |span: &Self| match span.kind {
            SpanKind::Plain => span.text.clone(),
            SpanKind::Name => format!("‹{}›", span.text),
            SpanKind::Wrong => format!(">>>{}<<<", span.text),
        };
        spans.iter().map(text).collect()
    }
}

/// The values to look for in the steps of one case.
#[derive(Default)]
pub struct Highlighter<'a> {
    wrong: Option<&'a str>,
    /// Each value, with its name.
    landmarks: Vec<(String, &'a str)>,
}

impl<'a> Highlighter<'a> {
    pub fn of(case: &'a CaseResult) -> Self {
        let landmarks = case.evidence.iter().flat_map(|evidence| evidence.landmarks());
        let landmarks =
            landmarks.filter(|(_, value)| value.len() >= SHORTEST_LANDMARK).take(MOST_LANDMARKS - 1);
        Self { wrong: wrong_value(case), landmarks: landmarks.collect() }
    }

    pub fn has_evidence(&self) -> bool {
        !self.landmarks.is_empty()
    }

    /// One bit for each value that the step holds.
    pub fn landmarks_in(&self, step: &Step) -> u32 {
        let wrong = self.wrong.filter(|wrong| wrong.len() >= SHORTEST_LANDMARK);
        let values = self.landmarks.iter().map(|(_, value)| *value).chain(wrong);
        let holds =
            |value: &str| [&step.summary].into_iter().chain(&step.detail).any(|text| text.contains(value));
        values.fold(0, |bits, value| bits << 1 | u32::from(holds(value)))
    }

    /// The step's label and its detail. A crux in which nothing can be pointed at is left exact, since any
    /// character of it may be the point.
    pub fn spans(&self, step: &Step, is_crux: bool) -> (Vec<Span>, Vec<Span>) {
        let is_exact = is_crux && self.wrong.is_none() && !self.has_evidence();
        let wrong =
            self.wrong.filter(|wrong| step.mark == Some(Mark::Wrong) || wrong.len() >= SHORTEST_LANDMARK);
        let request = HttpRequest::of(step).filter(|_| !is_exact && step.to != "server");
        let hides_wrong =
            |request: &HttpRequest| request.headers.iter().any(|it| wrong.is_some_and(|w| it.contains(w)));
        let detail = match request.filter(|request| !hides_wrong(request)) {
            Some(request) => request.body,
            None => step.detail.as_deref().unwrap_or_default(),
        };
        let spans = |text: &str, word_breaks: &[char]| {
            let mut spans = vec![Span::plain(text)];
            if let Some(wrong) = wrong {
                spans = replace(spans, wrong, SpanKind::Wrong, wrong);
            }
            for (name, value) in &self.landmarks {
                spans = replace(spans, value, SpanKind::Name, name);
            }
            for span in spans.iter_mut().filter(|span| span.kind == SpanKind::Plain && !is_exact) {
                span.text = span.text.split_inclusive(word_breaks).map(abbreviate).collect();
            }
            trimmed(spans)
        };
        (spans(&step.summary, &['/']), spans(detail, &[]))
    }
}

/// The part of the wrong step that `received` quotes, if it is less than the whole.
fn wrong_value(case: &CaseResult) -> Option<&str> {
    let step = case.transcript.iter().rfind(|step| step.mark == Some(Mark::Wrong))?;
    let (detail, received) = (step.detail.as_deref().unwrap_or_default(), case.received.as_deref()?);
    if !detail.is_empty() && received.ends_with(detail) {
        return None;
    }
    let whole = received.trim_matches('"');
    let is_unmistakable = whole.len() >= SHORTEST_LANDMARK && detail.contains(whole)
        || detail.split(|character| !is_opaque(character)).filter(|word| *word == whole).count() == 1
            && detail.matches(whole).count() == 1;
    let expected = case.expected.as_deref().unwrap_or_default();
    let mut words = received.split(|character| !is_opaque(character)).take(200).filter(|word| {
        word.len() >= SHORTEST_LANDMARK
            && (detail.contains(word) || step.summary.contains(word))
            && !expected.contains(word)
    });
    // Of several candidates, none can be called the wrong one.
    let only_word = words.next().filter(|first| words.all(|word| word == *first));
    (is_unmistakable && !whole.is_empty()).then_some(whole).or(only_word)
}

/// Whether the character can be part of an id, of hex or of base64.
pub fn is_opaque(character: char) -> bool {
    character.is_ascii_alphanumeric() || "+/=-_".contains(character)
}

fn replace(spans: Vec<Span>, value: &str, kind: SpanKind, text: &str) -> Vec<Span> {
    let mut replaced = Vec::new();
    for span in spans {
        if span.kind != SpanKind::Plain || !span.text.contains(value) {
            replaced.push(span);
            continue;
        }
        for (position, part) in span.text.splitn(MOST_SPANS, value).enumerate() {
            replaced.extend((position > 0).then(|| Span { kind, text: text.to_owned() }));
            replaced.push(Span::plain(part));
        }
    }
    replaced
}

/// `text` with each long random word cut short. A path is given in segments, since `/` is also part of base64.
fn abbreviate(text: &str) -> String {
    let word = |piece: &str| {
        let word = piece.trim_end_matches(|character| character == '/' || !is_opaque(character));
        match word.len() >= LONG_WORD && word.contains(|character: char| character.is_ascii_digit()) {
            true if !word.contains("://") && !word.starts_with('/') => {
                shorten(word, WORD_START) + &piece[word.len()..]
            }
            _ => piece.to_owned(),
        }
    };
    text.split_inclusive(|character| !is_opaque(character)).map(word).collect()
}

/// The spans within a bounded length. What is named or marked stays, however far into a long body it is.
fn trimmed(mut spans: Vec<Span>) -> Vec<Span> {
    spans.retain(|span| !span.text.is_empty());
    if spans.len() > MOST_SPANS {
        spans.truncate(MOST_SPANS);
        spans.push(Span::plain("…"));
    }
    let is_long =
        spans.len() > 1 && spans.iter().map(|span| span.text.len()).sum::<usize>() > STEP_CHARACTERS;
    for span in &mut spans {
        let length = span.text.chars().count();
        span.text = match span.kind {
            SpanKind::Plain if is_long && length > 2 * AROUND_CHARACTERS => {
                let end: String = span.text.chars().skip(length - AROUND_CHARACTERS).collect();
                shorten(&span.text, AROUND_CHARACTERS) + &end
            }
            _ => shorten(&span.text, SPAN_CHARACTERS),
        };
    }
    spans
}
