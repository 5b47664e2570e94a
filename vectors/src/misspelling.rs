//! The usual ways to write bytes as something other than canonical base64.

use sealcheck_protocol::encoding::{from_base64, to_base64};

const ALPHABET: &str = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Misspelling {
    UrlSafe,
    Unpadded,
    UrlSafeUnpadded,
    ExtraPadding,
    SpareBits,
    TrailingNewline,
    LeadingSpace,
    Wrapped,
    WrappedWithCrlf,
    Hex,
}

impl Misspelling {
    pub const ALL: [Self; 10] = [
        Self::UrlSafe,
        Self::Unpadded,
        Self::UrlSafeUnpadded,
        Self::ExtraPadding,
        Self::SpareBits,
        Self::TrailingNewline,
        Self::LeadingSpace,
        Self::Wrapped,
        Self::WrappedWithCrlf,
        Self::Hex,
    ];

    /// A name that fits in an id.
    pub fn name(self) -> &'static str {
        match self {
            Self::UrlSafe => "url-safe",
            Self::Unpadded => "unpadded",
            Self::UrlSafeUnpadded => "url-safe-unpadded",
            Self::ExtraPadding => "extra-padding",
            Self::SpareBits => "spare-bits",
            Self::TrailingNewline => "trailing-newline",
            Self::LeadingSpace => "leading-space",
            Self::Wrapped => "wrapped",
            Self::WrappedWithCrlf => "wrapped-with-crlf",
            Self::Hex => "hex",
        }
    }

    /// Completes the sentence "It is written in ...".
    pub fn description(self) -> &'static str {
        match self {
            Self::UrlSafe => "URL-safe base64",
            Self::Unpadded => "base64 without padding",
            Self::UrlSafeUnpadded => "URL-safe base64 without padding",
            Self::ExtraPadding => "base64 with too much padding",
            Self::SpareBits => "base64 with a spare bit set in its last character",
            Self::TrailingNewline => "base64 followed by a newline",
            Self::LeadingSpace => "base64 after a space",
            Self::Wrapped => "base64 in lines of 76 characters",
            Self::WrappedWithCrlf => "base64 in lines of 76 characters that end in CRLF",
            Self::Hex => "hex",
        }
    }

    /// How this mistake writes `bytes`, unless these bytes do not show it.
    pub fn spell(self, bytes: &[u8]) -> Option<String> {
        let canonical = to_base64(bytes);
        let unpadded = canonical.trim_end_matches('=');
        let url_safe = |text: &str| text.replace('+', "-").replace('/', "_");
        let lines = || canonical.as_bytes().chunks(76).map(String::from_utf8_lossy).collect::<Vec<_>>();
        let text = match self {
            Self::UrlSafe => url_safe(&canonical),
            Self::Unpadded => unpadded.to_owned(),
            Self::UrlSafeUnpadded => url_safe(unpadded),
            Self::ExtraPadding => format!("{canonical}="),
            Self::SpareBits if unpadded == canonical => return None,
            Self::SpareBits => {
                let (start, last) = unpadded.split_at(unpadded.len() - 1);
                let next = ALPHABET.chars().nth(ALPHABET.find(last)? + 1)?;
                format!("{start}{next}{}", &canonical[unpadded.len()..])
            }
            Self::TrailingNewline => format!("{canonical}\n"),
            Self::LeadingSpace => format!(" {canonical}"),
            Self::Wrapped => lines().join("\n"),
            Self::WrappedWithCrlf => lines().join("\r\n"),
            Self::Hex => hex::encode(bytes),
        };
        (text != canonical).then_some(text)
    }

    /// Each mistake that would have written `text`, with the bytes that were meant.
    pub fn recognise(text: &str) -> Vec<(Self, Vec<u8>)> {
        let meanings = [lenient_base64(text), hex::decode(text).ok()];
        let explain = |bytes: Vec<u8>| {
            let mistake =
                Self::ALL.into_iter().find(|mistake| mistake.spell(&bytes).as_deref() == Some(text))?;
            Some((mistake, bytes))
        };
        meanings.into_iter().flatten().filter_map(explain).collect()
    }
}

/// Decodes either alphabet, whatever its padding, white space and spare bits.
pub fn lenient_base64(text: &str) -> Option<Vec<u8>> {
    let digits = text.replace('-', "+").replace('_', "/").replace(['=', ' ', '\r', '\n'], "");
    let mut bytes = from_base64(&format!("{digits}{}", "A".repeat(digits.len().wrapping_neg() % 4)))?;
    bytes.truncate(digits.len() * 3 / 4);
    Some(bytes)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_misspelling_is_recognised_with_its_bytes() {
        let bytes = [0xfb, 0xff].repeat(40);
        for mistake in Misspelling::ALL {
            let text = mistake.spell(&bytes).unwrap();
            assert_ne!(from_base64(&text).as_ref(), Some(&bytes));
            assert!(Misspelling::recognise(&text).contains(&(mistake, bytes.clone())), "{mistake:?}");
        }
    }

    #[test]
    fn bytes_that_hide_a_mistake_have_no_such_spelling() {
        for mistake in [Misspelling::UrlSafe, Misspelling::Unpadded, Misspelling::SpareBits] {
            assert_eq!(mistake.spell(b"abc"), None);
        }
        assert_eq!(Misspelling::recognise("YWJj"), []);
    }
}
