//! Lays out styled, wrapped text. Everything written here is made inert first.

use std::fmt::Write;

use anstyle::{AnsiColor, Style};

use crate::Verdict;
use crate::text::{counted, log_line, shorten, wrap};

const WIDTH: usize = 100;
const LABEL_WIDTH: usize = 12;
const VALUE_CHARACTERS: usize = 1200;
const VALUE_LINES: usize = 20;

pub const PLAIN: Style = Style::new();
pub const BOLD: Style = Style::new().bold();
pub const DIM: Style = Style::new().dimmed();

pub fn colour(verdict: Verdict) -> Style {
    match verdict {
        Verdict::Pass => AnsiColor::Green.on_default(),
        Verdict::Skip => DIM,
        Verdict::Weakness => AnsiColor::Cyan.on_default(),
        Verdict::Warn => AnsiColor::Yellow.on_default().bold(),
        Verdict::Inconclusive => AnsiColor::Magenta.on_default().bold(),
        Verdict::Fail => AnsiColor::Red.on_default().bold(),
    }
}

#[derive(Default)]
pub struct Page {
    text: String,
    unstyled: bool,
}

impl Page {
    pub fn unstyled() -> Self {
        Self { text: String::new(), unstyled: true }
    }

    pub fn finish(self) -> String {
        self.text
    }

    pub fn blank(&mut self) {
        self.text.push('\n');
    }

    /// One line, which is never wrapped.
    pub fn line(&mut self, spans: &[(Style, &str)]) {
        for (style, text) in spans {
            let style = if self.unstyled { PLAIN } else { *style };
            let _ = write!(self.text, "{style}{}{style:#}", log_line(text));
        }
        self.text.truncate(self.text.trim_end_matches(' ').len());
        self.blank();
    }

    pub fn heading(&mut self, text: &str) {
        self.blank();
        self.line(&[(BOLD, text)]);
    }

    pub fn paragraph(&mut self, indent: usize, style: Style, text: &str) {
        for line in wrap(text, WIDTH - indent) {
            self.line(&[(PLAIN, &" ".repeat(indent)), (style, &line)]);
        }
    }

    /// Wrapped prose beside a label.
    pub fn prose(&mut self, label: &str, text: &str) {
        self.labelled(label, wrap(&shorten(text, VALUE_CHARACTERS * 2), WIDTH - LABEL_WIDTH));
    }

    /// Exact text beside a label: cut when it is very long, but never wrapped.
    pub fn value(&mut self, label: &str, text: &str) {
        let mut lines: Vec<_> = shorten(text, VALUE_CHARACTERS).split('\n').map(str::to_owned).collect();
        if lines.len() > VALUE_LINES {
            let left_out = lines.split_off(VALUE_LINES).len();
            lines.push(format!("… and {}", counted(left_out, "more line")));
        }
        self.labelled(label, lines);
    }

    pub fn labelled(&mut self, mut label: &str, lines: impl IntoIterator<Item = impl AsRef<str>>) {
        for line in lines {
            self.beside(std::mem::take(&mut label), PLAIN, line.as_ref());
        }
    }

    pub fn beside(&mut self, label: &str, style: Style, text: &str) {
        self.line(&[(DIM, &format!("  {label:<width$}", width = LABEL_WIDTH - 2)), (style, text)]);
    }
}
