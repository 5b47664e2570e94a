//! Makes text from a target safe to show, in any format.

use std::fmt::Write;

use textwrap::{Options, WordSplitter};

/// `text` with every character that a display would act on, rather than show, spelled as an escape.
/// Line breaks stay.
pub fn visible(text: &str) -> String {
    let mut shown = String::with_capacity(text.len());
    for character in text.chars() {
        if character != '\n' && acts_on_the_display(character) {
            let _ = write!(shown, "{}", character.escape_default());
        } else {
            shown.push(character);
        }
    }
    shown
}

/// Like [`visible`], with line breaks escaped too.
pub fn one_line(text: &str) -> String {
    visible(text).replace('\n', "\\n")
}

/// One line for a terminal or a CI log, where some plain-text patterns are commands to the runner.
pub fn log_line(text: &str) -> String {
    let line = one_line(text).replace("##[", "##\\u{5b}").replace("##vso[", "##vso\\u{5b}");
    if line.trim_start().starts_with("::") { line.replacen(':', "\\u{3a}", 1) } else { line }
}

/// Controls, direction overrides, invisible separators, and the two code points that XML forbids.
fn acts_on_the_display(character: char) -> bool {
    character.is_control()
        || matches!(character,
            '\u{61c}' | '\u{200b}' | '\u{200e}' | '\u{200f}' | '\u{2028}'..='\u{202e}'
            | '\u{2066}'..='\u{2069}' | '\u{feff}' | '\u{fffe}' | '\u{ffff}')
}

/// At most `limit` characters of `text`, ending in an ellipsis if any were left out.
pub fn shorten(text: &str, limit: usize) -> String {
    if text.chars().nth(limit).is_none() {
        return text.to_owned();
    }
    text.chars().take(limit.saturating_sub(1)).chain(['…']).collect()
}

/// Breaks lines only at spaces, so that an id or a hash can still be copied.
pub(crate) fn wrap(text: &str, width: usize) -> Vec<String> {
    let options = Options::new(width).break_words(false).word_splitter(WordSplitter::NoHyphenation);
    textwrap::wrap(text.trim_end(), options).into_iter().map(Into::into).collect()
}

/// `1 case`, `2 cases`.
pub fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn escapes_what_would_move_the_cursor_or_turn_the_text() {
        assert_eq!(visible("a\x1b[2J\r\u{202e}é\n"), "a\\u{1b}[2J\\r\\u{202e}é\n");
    }

    #[test]
    fn a_log_line_is_never_a_command_to_the_runner() {
        assert_eq!(log_line("  ::error::x\n::y"), "  \\u{3a}:error::x\\n::y");
        assert_eq!(log_line("a ##[group]"), "a ##\\u{5b}group]");
        assert_eq!(log_line("std::io"), "std::io");
    }

    #[test]
    fn shortens_by_characters() {
        assert_eq!(shorten("ééé", 3), "ééé");
        assert_eq!(shorten("éééé", 3), "éé…");
    }
}
