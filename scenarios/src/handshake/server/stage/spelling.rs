//! Other ways to write the same bytes in base64.

use sealcheck_harness::Stop;

const ALPHABET: &str = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";

pub type Respell = fn(&str) -> String;

/// Spellings that a lenient decoder reads as the same key: each with its id and its description.
pub const LENIENT: [(&str, &str, Respell); 7] = [
    ("unpadded", "without its padding", |text| text.trim_end_matches('=').into()),
    ("url-safe", "in the URL-safe alphabet", |text| text.replace('+', "-").replace('/', "_")),
    ("url-safe-unpadded", "in the URL-safe alphabet, without padding", |text| {
        text.replace('+', "-").replace('/', "_").replace('=', "")
    }),
    ("final-newline", "with a newline after it", |text| format!("{text}\n")),
    ("leading-space", "with a space before it", |text| format!(" {text}")),
    ("line-break", "with a line break inside it", |text| format!("{}\r\n{}", &text[..20], &text[20..])),
    ("extra-padding", "with more padding", |text| format!("{text}=")),
];

/// `key` with `bits` (1 to 3) in the two bits of its last digit that carry no data.
pub fn with_spare_bits(key: &str, bits: usize) -> String {
    let last = ALPHABET.find(&key[42..43]).expect("a key is base64") + bits;
    format!("{}{}=", &key[..42], &ALPHABET[last..=last])
}

/// Names what the server did to `sent`, if a usual mistake turns it into one of the `received`.
pub fn explain<'a>(stop: Stop, sent: &str, received: impl IntoIterator<Item = &'a String>) -> Stop {
    let mistake = |received: &String| {
        let respelled = LENIENT.iter().find(|(.., respell)| respell(sent) == *received);
        respelled.map(|(_, how, _)| *how).or_else(|| match received {
            _ if *received == sent.replace('+', " ") => Some("with each `+` turned into a space"),
            _ if received.eq_ignore_ascii_case(sent) => Some("with its letters in another case"),
            _ if received.len() >= 16 && sent.starts_with(received) => Some("cut short"),
            _ => None,
        })
    };
    match received.into_iter().filter(|received| *received != sent).find_map(mistake) {
        Some(how) => stop.diagnosis(format!("It came back {how}. Store and serve the text as it was sent.")),
        None => stop,
    }
}

#[cfg(test)]
mod tests {
    use sealcheck_protocol::encoding::to_base64;

    use super::*;

    #[test]
    fn spare_bits_change_only_the_last_digit() {
        let key = to_base64([0xff; 32]);
        assert_eq!([1, 3].map(|bits| with_spare_bits(&key, bits)[41..].to_owned()), ["/9=", "//="]);
    }

    #[test]
    fn a_mangled_value_is_named() {
        let sent = to_base64([0xfb; 32]);
        let stop = explain(Stop::accuse(""), &sent, [&"other".to_owned(), &sent.replace('+', " ")]);
        assert!(stop.diagnosis.as_ref().unwrap().contains("turned into a space"));
    }
}
