//! Ids and capabilities that are nearly others.

/// `hex` with the digit at `position` replaced by another.
pub fn with_digit_changed(hex: &str, position: usize) -> String {
    let changed = |digit| if digit == '0' { '1' } else { '0' };
    hex.chars().enumerate().map(|(at, digit)| if at == position { changed(digit) } else { digit }).collect()
}

/// `id` with its last few characters replaced by `ending`, which keeps any prefix and layout.
fn with_ending(id: &str, ending: &str) -> String {
    format!("{}{ending}", &id[..id.len().saturating_sub(ending.len())])
}

/// Ids laid out as `id` is, which a loosely typed store or parser would take for numbers.
pub fn numeric_looking(id: &str) -> Vec<String> {
    // `a` and `b` become 8 and 9, so that a UUID keeps a valid variant.
    let as_digit = |letter| "abcdef".find(letter).map_or(letter, |at| char::from(b"890123"[at]));
    let digits: String = id.chars().map(as_digit).collect();
    let leading_zeros = format!("000{}", digits.get(3..).unwrap_or_default());
    let endings = [(&digits, "1"), (&digits, "2"), (&digits, "e5"), (&leading_zeros, "3")];
    endings.map(|(id, ending)| with_ending(id, ending)).into()
}
