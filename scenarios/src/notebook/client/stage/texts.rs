//! Texts that careless code changes on their way into a note, or out of one.

use sealcheck_harness::Edge;
use sealcheck_protocol::notebook::adapter::TEXT_BYTES;

use super::notebook::Notebook;

#[derive(Clone, Copy)]
pub struct Texts {
    pub name: &'static str,
    /// Completes "The texts are ...".
    pub about: &'static str,
    pub make: fn(&Notebook) -> Vec<String>,
}

pub fn edges() -> impl Iterator<Item = Edge<Texts>> {
    ALL.iter().map(|texts| Edge::new(texts.name, *texts).closing(format!("The texts are {}.", texts.about)))
}

const ALL: &[Texts] = &[
    Texts {
        name: "empty",
        about: "empty, before and after one that is not",
        make: |it| vec![String::new(), it.new_text(), String::new()],
    },
    Texts {
        name: "white-space",
        about: "white space, or have some at both ends",
        make: |it| vec![" ".into(), "\n".into(), around(it, " \t", "\n\n"), around(it, "\u{a0}", "\u{3000}")],
    },
    Texts {
        name: "line-ends",
        about: "lines that end in CR, LF, both, and Unicode's separators",
        make: |it| vec![around(it, "a\r\nb\rc\nd", "\r\n"), around(it, "\u{85}\u{2028}", "\u{2029}")],
    },
    Texts {
        name: "control-characters",
        about: "full of control characters, with NUL first, last and inside",
        make: |it| {
            vec![around(it, "\0a\0", "\0\0"), around(it, &String::from_iter('\u{1}'..' '), "\u{7f}\u{1}")]
        },
    },
    Texts {
        name: "byte-order-mark",
        about: "led by U+FEFF, or hold U+FFFD and U+FFFF",
        make: |it| vec![around(it, "\u{feff}", ""), around(it, "\u{fffd}", "\u{ffff}")],
    },
    Texts {
        name: "unicode",
        about: "in Latin-1, in other scripts, and beyond the basic plane",
        make: |it| vec![around(it, "déjà vu ÿ ", ""), around(it, "记事本 שלום ", " 🦀\u{10ffff}")],
    },
    Texts {
        name: "unnormalised",
        about: "in no one normal form of Unicode",
        make: |it| vec![around(it, "e\u{301} \u{e9} \u{212b} \u{fb01} ", "")],
    },
    Texts {
        name: "like-data",
        about: "JSON, base64, markup and escapes",
        make: |it| {
            let object = format!(r#"{{"text": "{}"}}"#, it.marker);
            vec![
                "null".into(),
                "007".into(),
                object,
                "aGk=".into(),
                around(it, r#"<b>&amp; \n \u0041 "%41+" "#, "\\"),
            ]
        },
    },
    Texts { name: "repeated", about: "the same, three times over", make: |it| vec![it.new_text(); 3] },
    Texts {
        name: "block-edges",
        about: "15, 16, 17 and 32 bytes long, which covers each amount of base64 padding",
        make: |it| [15, 16, 17, 32].map(|length| format!("{:.<length$}", it.marker)).into(),
    },
    Texts {
        name: "longest",
        about: "as long as a note may be",
        make: |it| vec![longest(it, 'x'), longest(it, '€')],
    },
];

/// A new text with white space at both ends, and characters outside ASCII.
pub fn awkward(notebook: &Notebook) -> String {
    around(notebook, " ", " déjà vu 🦀\r\n")
}

fn around(notebook: &Notebook, before: &str, after: &str) -> String {
    format!("{before}{}{after}", notebook.new_text())
}

/// A new text, filled up with `filler` to the most that a client must take.
pub fn longest(notebook: &Notebook, filler: char) -> String {
    let start = notebook.new_text();
    let wrapped = notebook.binding.wrap_text(&start).len();
    // Inside JSON, a client may spell a character that is not ASCII as an escape of six bytes.
    let cost = if wrapped > start.len() && !filler.is_ascii() { 6 } else { filler.len_utf8() };
    start + &filler.to_string().repeat(TEXT_BYTES.saturating_sub(wrapped) / cost)
}
