//! Markdown, for a CI system's summary and for a forum.
//!
//! Text that a target had a hand in goes into code spans and code blocks. Escaping is not enough for it, since
//! forums make links and mentions out of plain text.

mod comparison;
mod curl;
mod diagram;
mod finding;
mod summary;

pub use comparison::comparison;
pub(crate) use finding::finding;
pub use summary::summary;

use crate::files::SIGNATURE;
use crate::text::{one_line, shorten, visible, wrap};
use crate::{CaseResult, Verdict};

const VALUE_CHARACTERS: usize = 1500;
const BLOCK_WIDTH: usize = 80;

/// Blocks, with a blank line between each and the next.
struct Document(Vec<String>);

impl Document {
    fn new() -> Self {
        Self(vec![SIGNATURE.to_owned()])
    }

    fn push(&mut self, block: impl Into<String>) {
        self.0.push(block.into());
    }

    fn list(&mut self, items: impl IntoIterator<Item = String>) {
        let lines: Vec<_> = items.into_iter().map(|item| format!("- {item}")).collect();
        if !lines.is_empty() {
            self.push(lines.join("\n"));
        }
    }

    fn fenced(&mut self, language: &str, text: &str) {
        let fence = "`".repeat(longest_backtick_run(text).max(2) + 1);
        self.push(format!("{fence}{language}\n{}\n{fence}", visible(text)));
    }

    /// Named values in aligned columns.
    fn values<'a>(&mut self, values: impl IntoIterator<Item = (&'a str, &'a str)>) {
        let values: Vec<_> = values.into_iter().collect();
        let width = values.iter().map(|(name, _)| name.chars().count()).max().unwrap_or(0).min(40);
        let mut lines = Vec::new();
        for (mut name, value) in values {
            for line in shorten(value, VALUE_CHARACTERS).split('\n') {
                lines.push(one_line(&format!("{:<width$}  {line}", std::mem::take(&mut name))));
            }
        }
        self.fenced("text", &lines.join("\n"));
    }

    /// What a case found. A code block does not wrap by itself, so its sentences are wrapped here.
    fn outcome(&mut self, case: &CaseResult) {
        let wrapped = |text: &String| wrap(text, BLOCK_WIDTH).join("\n");
        // Nothing else was expected of a client that a weakness of the protocol defeats.
        let compared = |value: &Option<String>| {
            value.as_deref().filter(|_| case.verdict != Verdict::Weakness).map(one_line)
        };
        let values = [
            ("what", Some(wrapped(&case.message))),
            ("expected", compared(&case.expected)),
            ("received", compared(&case.received)),
            ("diagnosis", case.diagnosis.as_ref().map(wrapped)),
        ];
        self.values(values.iter().filter_map(|(name, value)| Some((*name, value.as_deref()?))));
    }

    fn finish(self) -> String {
        self.0.join("\n\n") + "\n"
    }
}

/// A code span.
fn code(text: &str) -> String {
    let text = one_line(&shorten(text, VALUE_CHARACTERS));
    let fence = "`".repeat(longest_backtick_run(&text) + 1);
    let padding = if fence.len() > 1 || text.is_empty() { " " } else { "" };
    format!("{fence}{padding}{text}{padding}{fence}")
}

/// The suite's own prose as one paragraph, in which only code spans are markup.
fn prose(text: &str) -> String {
    let text = one_line(&text.split_whitespace().collect::<Vec<_>>().join(" "));
    let escaped =
        |character| "\\*_[]<>#|~&$".contains(character).then_some('\\').into_iter().chain([character]);
    let part = |(index, part): (usize, &str)| match index % 2 {
        0 => part.chars().flat_map(escaped).collect(),
        _ => code(part),
    };
    text.split('`').enumerate().map(part).collect()
}

fn longest_backtick_run(text: &str) -> usize {
    text.split(|character| character != '`').map(str::len).max().unwrap_or(0)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn text_cannot_close_its_span_or_its_block() {
        assert_eq!(code("a``b\n# c`"), "``` a``b\\n# c` ```");
        let mut document = Document(Vec::new());
        document.fenced("text", "````\n<b>");
        assert_eq!(document.finish(), "`````text\n````\n<b>\n`````\n");
    }

    #[test]
    fn prose_keeps_code_spans_and_nothing_else() {
        assert_eq!(prose("a `head_conflict`\n  for [x](y) <b>"), r"a `head_conflict` for \[x\](y) \<b\>");
    }
}
