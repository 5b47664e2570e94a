//! Finds bytes in a message or a file, however they are spelled there.
//!
//! The text is read in every way that a program could have written it, and each reading is searched. So one search
//! serves those who know the secret, those who can only recognise it, and those who must blank it out.

use std::ops::Range;

use base64::Engine;
use base64::engine::{GeneralPurpose, general_purpose::NO_PAD};
use memchr::{memchr2, memmem};

/// Nothing shorter is decoded. This many random bytes do not turn up by chance.
pub const TELLING_BYTES: usize = 8;

/// How many times over a text may be escaped, or encoded.
const LAYERS: usize = 2;

/// The widths at which encoders break base64 into lines.
const LINE_WIDTHS: [usize; 3] = [60, 64, 76];

/// A run may be cut off anywhere, so its last digit need not be a proper one.
const BASE64: GeneralPurpose =
    GeneralPurpose::new(&base64::alphabet::STANDARD, NO_PAD.with_decode_allow_trailing_bits(true));

/// Every reading of some bytes: as they are, without JSON and percent escapes, and with each run of hex, of either
/// base64 and of numbers decoded.
///
/// It takes time and memory in proportion to the bytes. Make it once, and search it for each secret.
pub struct Haystack(Vec<Reading>);

/// What a text, or a part of it, may stand for.
pub struct Reading {
    pub bytes: Vec<u8>,
    /// Such as `in hex`, for use in a sentence.
    pub how: &'static str,
    pub kind: ReadingKind,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ReadingKind {
    /// The whole text, perhaps without its escapes.
    Text,
    /// A run of digits, decoded from its start.
    Decoded,
    /// The same, from its second, third or fourth digit, as when a path runs straight into base64.
    Shifted,
}

impl Haystack {
    pub fn of(bytes: &[u8]) -> Self {
        let mut readings = Vec::new();
        each_reading(bytes, &mut |bytes, how, kind, _| {
            readings.push(Reading { bytes: bytes.to_vec(), how, kind });
        });
        Self(readings)
    }

    /// How `secret` is spelled here, if it is here. It should have at least [`TELLING_BYTES`].
    pub fn find(&self, secret: &[u8]) -> Option<&'static str> {
        let finder = memmem::Finder::new(secret);
        self.0.iter().find(|reading| finder.find(&reading.bytes).is_some()).map(|reading| reading.how)
    }

    /// For a secret that can be recognised but is not known, such as the private half of a key.
    pub fn readings(&self) -> &[Reading] {
        &self.0
    }
}

/// From a part of a reading to the part of the original text that spells it.
pub(crate) type Origin<'a> = &'a dyn Fn(Range<usize>) -> Range<usize>;
type Visitor<'a> = &'a mut dyn FnMut(&[u8], &'static str, ReadingKind, Origin);

pub(crate) fn each_reading(text: &[u8], visit: Visitor) {
    visit(text, "as it is", ReadingKind::Text, &|part| part);
    read_beneath(text, &|part| part, LAYERS, LAYERS, visit);
}

fn read_beneath(text: &[u8], origin: Origin, escapings: usize, encodings: usize, visit: Visitor) {
    if let Some(narrow) = Rewritten::of(text, [0xc2, 0xc3], latin1) {
        visit(&narrow.bytes, "as a character for each byte", ReadingKind::Text, &|part| {
            origin(narrow.origin(part))
        });
    }
    if escapings > 0
        && let Some(plain) = Rewritten::of(text, [b'\\', b'%'], unescape)
    {
        let origin = |part| origin(plain.origin(part));
        visit(&plain.bytes, "in escapes", ReadingKind::Text, &origin);
        return read_beneath(&plain.bytes, &origin, escapings - 1, encodings, visit);
    }
    decode_runs(text, &mut |bytes, how, kind, run| {
        let whole_run = |_| origin(run.clone());
        visit(bytes, how, kind, &whole_run);
        if encodings > 1 && str::from_utf8(bytes).is_ok() {
            let mut as_outer = |bytes: &[u8], _, inner, origin: Origin| {
                visit(bytes, how, if inner == ReadingKind::Shifted { inner } else { kind }, origin);
            };
            read_beneath(bytes, &whole_run, LAYERS, encodings - 1, &mut as_outer);
        }
    });
}

/// A text in which some short sequences have been replaced.
struct Rewritten {
    bytes: Vec<u8>,
    /// The end of each replacement, here and in the original.
    ends: Vec<(usize, usize)>,
}

/// Adds what the start of a text stands for, and gives the length of that start.
type Replace = fn(&[u8], &mut Vec<u8>) -> Option<usize>;

impl Rewritten {
    /// `None` if nothing is replaced. Each sequence opens with one of `openers`.
    fn of(text: &[u8], openers: [u8; 2], replace: Replace) -> Option<Self> {
        let (mut bytes, mut ends, mut at) = (Vec::new(), Vec::new(), 0);
        while let Some(distance) = memchr2(openers[0], openers[1], &text[at..]) {
            bytes.extend_from_slice(&text[at..at + distance]);
            at += distance;
            if let Some(length) = replace(&text[at..], &mut bytes) {
                at += length;
                ends.push((bytes.len(), at));
            } else {
                bytes.push(text[at]);
                at += 1;
            }
        }
        (!ends.is_empty()).then(|| Self { bytes: [&bytes, &text[at..]].concat(), ends })
    }

    fn origin(&self, part: Range<usize>) -> Range<usize> {
        let place = |index| {
            let passed = &self.ends[..self.ends.partition_point(|&(here, _)| here <= index)];
            passed.last().map_or(index, |(here, there)| there + (index - here))
        };
        place(part.start)..place(part.end)
    }
}

fn unescape(text: &[u8], plain: &mut Vec<u8>) -> Option<usize> {
    let (byte, length) = match text {
        [b'%', ..] => (hex_number(text.get(1..3)?)? as u8, 3),
        [_, b'x', ..] => (hex_number(text.get(2..4)?)? as u8, 4),
        [_, b'u', ..] => {
            let unit = |start| hex_number(text.get(start..)?.strip_prefix(b"\\u")?.get(..4)?);
            let character = char::decode_utf16([0, 6].into_iter().map_while(unit)).next()?.ok()?;
            plain.extend(character.encode_utf8(&mut [0; 4]).bytes());
            return Some(6 * character.len_utf16());
        }
        [_, letter, ..] => (b"\x08\x0c\n\r\t\"'/\\"[memchr::memchr(*letter, b"bfnrt\"'/\\")?], 2),
        _ => return None,
    };
    plain.push(byte);
    Some(length)
}

/// JavaScript and Python can hold bytes as the first 256 characters, which are then sent in UTF-8.
fn latin1(text: &[u8], narrow: &mut Vec<u8>) -> Option<usize> {
    narrow.push(str::from_utf8(text.get(..2)?).ok()?.chars().next()?.try_into().ok()?);
    Some(2)
}

fn hex_number(digits: &[u8]) -> Option<u16> {
    digits.iter().try_fold(0, |number, &digit| Some(number << 4 | char::from(digit).to_digit(16)? as u16))
}

type Found<'a> = &'a mut dyn FnMut(&[u8], &'static str, ReadingKind, Range<usize>);

fn decode_runs(text: &[u8], found: Found) {
    let kind = |shift| if shift == 0 { ReadingKind::Decoded } else { ReadingKind::Shifted };
    for run in runs(text, &HEX_DIGITS).filter(|run| run.len() >= 2 * TELLING_BYTES) {
        for shift in 0..2 {
            let digits = &text[run.start + shift..run.end];
            let bytes = hex::decode(&digits[..digits.len() / 2 * 2]).unwrap_or_default();
            found(&bytes, "in hex", kind(shift), run.clone());
        }
    }
    for run in base64_runs(text).into_iter().filter(|run| run.len() * 3 / 4 >= TELLING_BYTES) {
        let digits = standard_digits(&text[run.clone()]);
        for shift in 0..4 {
            let digits = &digits[shift..];
            let bytes = BASE64.decode(&digits[..digits.len() - usize::from(digits.len() % 4 == 1)]);
            found(&bytes.unwrap_or_default(), "in base64", kind(shift), run.clone());
        }
    }
    decode_lists(text, found);
}

/// Runs of either alphabet, each joined across the lines that an encoder broke it into.
fn base64_runs(text: &[u8]) -> Vec<Range<usize>> {
    let mut joined: Vec<Range<usize>> = Vec::new();
    let mut was_full = false;
    for line in runs(text, &BASE64_DIGITS) {
        let is_full = LINE_WIDTHS.contains(&line.len());
        match joined.last_mut() {
            Some(run) if was_full && matches!(&text[run.end..line.start], b"\n" | b"\r\n") => {
                run.end = line.end
            }
            _ => joined.push(line),
        }
        was_full = is_full;
    }
    joined
}

fn standard_digits(run: &[u8]) -> Vec<u8> {
    let mut digits = run.to_vec();
    if memchr::memchr(b'\n', run).is_some() {
        digits.retain(|digit| !digit.is_ascii_whitespace());
    }
    let mut at = 0;
    while let Some(distance) = memchr2(b'-', b'_', &digits[at..]) {
        at += distance;
        digits[at] = if digits[at] == b'-' { b'+' } else { b'/' };
    }
    digits
}

/// Bytes with punctuation between them: `[115, -5]`, `{"0":115,"1":251}`, `0x73, 0xfb` or `73:fb`.
fn decode_lists(text: &[u8], found: Found) {
    let decimal = |word: &[u8], is_negative: bool| {
        let number: u8 = str::from_utf8(word).ok()?.parse().ok()?;
        Some(if is_negative { number.wrapping_neg() } else { number })
    };
    let hex_pair = |word: &[u8]| match word.strip_prefix(b"0x").unwrap_or(word) {
        pair @ [_, _] => hex_number(pair).map(|number| number as u8),
        _ => None,
    };
    let mut lists = [("as a list of numbers", Vec::new(), 0..0), ("in hex", Vec::new(), 0..0)];
    let is_index =
        |word: &Range<usize>| text[word.start].is_ascii_digit() && text[word.end..].starts_with(b"\":");
    // The empty word at the end closes the last list.
    for word in runs(text, &ALPHANUMERICS).filter(|word| !is_index(word)).chain(std::iter::once(0..0)) {
        let (digits, is_negative) = (&text[word.clone()], text[..word.start].ends_with(b"-"));
        for ((how, bytes, place), byte) in
            lists.iter_mut().zip([decimal(digits, is_negative), hex_pair(digits)])
        {
            if let Some(byte) = byte {
                *place = if bytes.is_empty() { word.start } else { place.start }..word.end;
                bytes.push(byte);
                continue;
            }
            if bytes.len() >= TELLING_BYTES {
                found(bytes, how, ReadingKind::Decoded, place.clone());
            }
            bytes.clear();
        }
    }
}

/// For each byte, whether it belongs.
type Alphabet = [bool; 256];

static HEX_DIGITS: Alphabet = alphabet(b'f', b"");
static ALPHANUMERICS: Alphabet = alphabet(b'z', b"");
static BASE64_DIGITS: Alphabet = alphabet(b'z', b"+/-_");

/// The ten digits, the letters up to `last` in both cases, and `others`.
const fn alphabet(last: u8, others: &[u8]) -> Alphabet {
    let (mut belongs, mut index) = ([false; 256], 0);
    while index < belongs.len() {
        let byte = (index as u8).to_ascii_lowercase();
        belongs[index] |= byte.is_ascii_digit() || (b'a' <= byte && byte <= last);
        if index < others.len() {
            belongs[others[index] as usize] = true;
        }
        index += 1;
    }
    belongs
}

/// Plain loops, since every byte of every request passes through here, in unoptimised tests too.
fn runs(text: &[u8], alphabet: &Alphabet) -> impl Iterator<Item = Range<usize>> {
    let (mut at, end) = (0, text.len());
    std::iter::from_fn(move || {
        while at < end && !alphabet[text[at] as usize] {
            at += 1;
        }
        let start = at;
        while at < end && alphabet[text[at] as usize] {
            at += 1;
        }
        (start < at).then_some(start..at)
    })
}

#[cfg(test)]
mod tests {
    use base64::engine::general_purpose::{STANDARD, URL_SAFE_NO_PAD};
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    /// `secret` among other bytes, as programs really write it.
    fn spellings(secret: &[u8]) -> Vec<String> {
        let each =
            |spell: fn(&u8) -> String, between| secret.iter().map(spell).collect::<Vec<_>>().join(between);
        let base64 = STANDARD.encode(secret);
        let long = STANDARD.encode([&[7; 53][..], secret].concat());
        let indexed: Vec<_> =
            secret.iter().enumerate().map(|(index, byte)| format!("\"{index}\":{byte}")).collect();
        let mut texts = vec![
            format!("/keys/a{}", hex::encode(secret)),
            hex::encode_upper(secret),
            each(|byte| format!("{byte:02x}"), ":"),
            each(|byte| format!("{byte:#04x}"), ", "),
            format!("[\n  {}\n]", each(u8::to_string, ",\n  ")),
            each(|byte| byte.cast_signed().to_string(), ", "),
            format!("{{{}}}", indexed.join(",")),
            each(|byte| format!("%{byte:02X}"), ""),
            each(|byte| format!("\\x{byte:02x}"), ""),
            each(|byte| format!("\\u{byte:04x}"), ""),
            serde_json::json!(each(|&byte| char::from(byte).into(), "")).to_string(),
            format!("?k={}", base64.replace('/', "%2F").replace('+', "%2b")),
            base64.replace('/', "\\\\\\/").replace('+', "\\\\u002B"),
            format!("{}\r\n{}", &long[..76], &long[76..]),
            STANDARD.encode(hex::encode(secret)),
            STANDARD.encode(format!(r#"{{"key":"{base64}"}}"#)),
        ];
        for before in ["", "a", "ab", "abc"] {
            texts.push(URL_SAFE_NO_PAD.encode([before.as_bytes(), secret, b"tail"].concat()));
            texts.push(format!("{before}{base64}"));
        }
        texts
    }

    proptest! {
        #![proptest_config(ProptestConfig {
            cases: 64, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default()
        })]

        #[test]
        fn a_secret_is_found_in_each_spelling_and_a_near_miss_in_none(
            secret in prop::collection::vec(any::<u8>(), TELLING_BYTES..40),
        ) {
            let mut near_miss = secret.clone();
            near_miss[3] ^= 1;
            prop_assert_eq!(Haystack::of(&[b"x", &secret[..]].concat()).find(&secret), Some("as it is"));
            for text in spellings(&secret) {
                let haystack = Haystack::of(text.as_bytes());
                prop_assert!(haystack.find(&secret).is_some(), "{}", text);
                prop_assert_eq!(haystack.find(&near_miss), None, "{}", text);
            }
        }

        #[test]
        fn any_text_can_be_read_and_each_reading_comes_from_within_it(text in r#"([\\%ux\n":, -]|[0-9a-d]{1,9}|é){0,60}"#) {
            each_reading(text.as_bytes(), &mut |bytes, _, _, origin| {
                assert!(origin(0..bytes.len()).end <= text.len());
            });
        }
    }

    #[test]
    fn says_how_it_is_spelled_and_gives_a_run_whole() {
        let haystack = Haystack::of(br#"{"box":"+\/+\/+\/+\/+\/+\/","note":"\ud83d\udd11 in a note"}"#);
        assert_eq!(haystack.find("🔑 in a note".as_bytes()), Some("in escapes"));
        let decoded = haystack.readings().iter().filter(|reading| reading.kind == ReadingKind::Decoded);
        let decoded: Vec<_> = decoded.map(|reading| (reading.how, reading.bytes.clone())).collect();
        assert_eq!(decoded, [("in base64", [0xfb, 0xff, 0xbf].repeat(3))]);
    }
}
