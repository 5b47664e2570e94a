//! Odd but legal values, for wherever the suite picks a name, an id or a text.

/// Names and ids that are safe in a URL's path. Within each group, a careless store takes one for another, or for
/// something that is no name at all.
pub const NAMES: [(&str, &[&str]); 5] = [
    ("letter-case", &["Casey", "casey", "CASEY"]),
    ("language", &["__proto__", "constructor", "toString", "null", "undefined", "None", "true", "false"]),
    ("number", &["7", "007", "7.0", "7e0", "0", "-1", "NaN"]),
    ("file-system", &["CON", "nul", ".hidden", "a..b", "peer", "peer.json", "peer.tmp", "peer.", "-rf", "~"]),
    ("separator", &["a_b", "a-b", "a.b", "a~b", "a__b", "axb", "ab", "a"]),
];

/// Texts that mean something to a language, a file format or a database, or that a line reader splits.
pub const TEXTS: [&str; 16] = [
    "null",
    "undefined",
    "__proto__",
    "0",
    "false",
    "{\"text\": \"inner\"}",
    "'); DROP TABLE notes; --",
    "%s {0} ${HOME} $& \\1",
    "../../state.json",
    "one\ntwo\r\nthree\r",
    "one\u{b}two\u{c}three\u{1c}four\u{1e}five",
    "one\u{85}two\u{2028}three\u{2029}",
    "a\0b",
    "\u{feff}marked",
    " \tpadded\t ",
    "e\u{301} is not \u{e9}",
];

/// The counts at which a number gains a digit, so that one compared as text goes wrong.
pub const DIGIT_EDGES: [usize; 2] = [10, 100];
