//! Why a note does not open.

use sealcheck_protocol::encoding::{from_base64, to_base64};
use sealcheck_protocol::notebook::entry::{Entry, Key, NONCE_BYTES, Nonce, TAG_BYTES, decrypt, encrypt};
use sealcheck_protocol::notebook::limits::CIPHERTEXT_BYTES;
use sealcheck_vectors::Misspelling;

use super::Diagnosis;
use super::json::Draft;

/// Why `entry` does not open under `key`. With the `plaintext` that was meant, a missing or short tag shows too.
pub fn encryption(entry: &Entry, notebook_id: &str, key: &Key, plaintext: Option<&[u8]>) -> Diagnosis {
    let aad = entry.aad(notebook_id);
    let about_aad = |mistake, theirs| Diagnosis { mistake, subject: "AAD", ours: aad.clone(), theirs };
    if entry.ciphertext.len() > 4 * CIPHERTEXT_BYTES {
        return about_aad(None, None);
    }
    let nonce = match read_nonce(&entry.nonce) {
        Ok(nonce) => nonce,
        Err(diagnosis) => return diagnosis,
    };
    let opens = |aad: &str, ciphertext: &[u8]| decrypt(key, &nonce, aad.as_bytes(), ciphertext).is_some();
    let about_ciphertext = |mistake: String, right: &[u8]| Diagnosis {
        mistake: Some(mistake),
        subject: "`ciphertext`",
        ours: to_base64(right),
        theirs: Some(entry.ciphertext.clone()),
    };

    let canonical = from_base64(&entry.ciphertext);
    let mut misspelled = Misspelling::recognise(&entry.ciphertext).into_iter();
    if let Some((spelling, bytes)) = misspelled.find(|(_, bytes)| canonical.is_none() || opens(&aad, bytes)) {
        return about_ciphertext(format!("`ciphertext` is written in {}", spelling.description()), &bytes);
    }
    let Some(ciphertext) = canonical else {
        return about_aad(Some("`ciphertext` is not canonical base64".into()), None);
    };
    if let Some((layout, right)) =
        layouts(&nonce, &ciphertext).into_iter().find(|(_, right)| opens(&aad, right))
    {
        return about_ciphertext(layout.into(), &right);
    }
    let right = plaintext.map(|plaintext| encrypt(key, &nonce, aad.as_bytes(), plaintext));
    if let Some(right) = right.as_ref().filter(|right| right.starts_with(&ciphertext)) {
        match right.len() - ciphertext.len() {
            TAG_BYTES => return about_ciphertext("the tag is detached, and not appended".into(), right),
            cut @ 1..TAG_BYTES => {
                return about_ciphertext(format!("the tag has {} bytes, not 16", TAG_BYTES - cut), right);
            }
            _ => {}
        }
    }

    if opens("", &ciphertext) {
        return about_aad(Some("the note is encrypted with no AAD".into()), None);
    }
    let draft = Draft::of_aad(entry, notebook_id);
    if let Some((slips, theirs)) = draft.find_slips(|aad| opens(aad, &ciphertext)) {
        return about_aad(Some(format!("the AAD {slips}")), Some(theirs));
    }
    let only_the_tag_differs = right.is_some_and(|right| {
        let body = &right[..right.len() - TAG_BYTES];
        !body.is_empty() && right.len() == ciphertext.len() && ciphertext.starts_with(body)
    });
    let hint = "key, nonce and text are right and only the tag differs, which points to the AAD";
    about_aad(only_the_tag_differs.then(|| hint.into()), None)
}

fn read_nonce(text: &str) -> Result<Nonce, Diagnosis> {
    let wrong = |mistake: String, ours: String| Diagnosis {
        mistake: Some(mistake),
        subject: "`nonce`",
        ours,
        theirs: Some(text.to_owned()),
    };
    let canonical = from_base64(text);
    if let Some(nonce) = canonical.as_deref().and_then(|bytes| bytes.try_into().ok()) {
        return Ok(nonce);
    }
    let misspelled = Misspelling::recognise(text).into_iter().find(|(_, bytes)| bytes.len() == NONCE_BYTES);
    let shape = "12 random bytes, which are 16 characters of standard base64".to_owned();
    Err(match (misspelled, canonical) {
        (Some((spelling, bytes)), _) => {
            wrong(format!("`nonce` is written in {}", spelling.description()), to_base64(bytes))
        }
        (None, Some(bytes)) => wrong(format!("the nonce has {} bytes, not 12", bytes.len()), shape),
        (None, None) => wrong("`nonce` is not canonical base64".into(), shape),
    })
}

/// Other arrangements that `theirs` may be in, each with the same bytes put in order.
fn layouts(nonce: &Nonce, theirs: &[u8]) -> Vec<(&'static str, Vec<u8>)> {
    let tag_first = theirs.split_at_checked(TAG_BYTES).map(|(tag, body)| [body, tag].concat());
    let encoded_twice = str::from_utf8(theirs).ok().and_then(from_base64);
    [
        ("the tag comes before the ciphertext, not after it", tag_first),
        ("`ciphertext` starts with a copy of the nonce", theirs.strip_prefix(nonce).map(<[u8]>::to_vec)),
        ("`ciphertext` is base64-encoded twice", encoded_twice),
    ]
    .into_iter()
    .filter_map(|(layout, right)| Some((layout, right?)))
    .collect()
}

#[cfg(test)]
mod tests {
    use sealcheck_protocol::notebook::entry::Head;

    use super::*;

    const KEY: Key = [1; 32];
    const NONCE: Nonce = [0xfb; NONCE_BYTES];
    const TEXT: &[u8] = &[b'x'; 301];

    fn right() -> Entry {
        Entry::seal("n", &KEY, &Head::initial(), "e".into(), &NONCE, TEXT)
    }

    fn sealed_with(aad: &str) -> Vec<u8> {
        encrypt(&KEY, &NONCE, aad.as_bytes(), TEXT)
    }

    fn diagnose(entry: Entry) -> Diagnosis {
        assert_eq!(entry.open("n", &KEY), None);
        encryption(&entry, "n", &KEY, Some(TEXT))
    }

    fn diagnose_bytes(ciphertext: &[u8]) -> Diagnosis {
        diagnose(Entry { ciphertext: to_base64(ciphertext), ..right() })
    }

    #[test]
    fn names_each_arrangement_and_shows_the_right_one() {
        let sealed = sealed_with(&right().aad("n"));
        let (body, tag) = sealed.split_at(TEXT.len());
        for (theirs, mistake) in [
            ([tag, body].concat(), "the tag comes before the ciphertext, not after it"),
            (body.to_vec(), "the tag is detached, and not appended"),
            ([body, &tag[..12]].concat(), "the tag has 12 bytes, not 16"),
            ([&NONCE, body, tag].concat(), "`ciphertext` starts with a copy of the nonce"),
            (to_base64(&sealed).into_bytes(), "`ciphertext` is base64-encoded twice"),
        ] {
            let diagnosis = diagnose_bytes(&theirs);
            assert_eq!(diagnosis.mistake.as_deref(), Some(mistake));
            assert_eq!(diagnosis.ours, right().ciphertext);
        }
    }

    #[test]
    fn names_each_wrong_aad_and_shows_the_right_one() {
        let aad = right().aad("n");
        let listed = format!(
            r#"{{"notebook_id":"n","version":1,"id":"e","sequence":1,"previous_hash":"{}"}}"#,
            Head::initial().hash
        );
        for (theirs, mistake) in [
            (String::new(), "the note is encrypted with no AAD"),
            (aad.replace(',', ", ").replace(':', ": "), "the AAD has a space after each `,` and `:`"),
            (listed, "the AAD has unsorted keys, with `notebook_id` first"),
            (aad.replace(r#""notebook_id":"n","#, ""), "the AAD lacks `notebook_id`"),
            (aad.replace(":1", r#":"1""#), "the AAD has its numbers as strings"),
            ("n|e".into(), "key, nonce and text are right and only the tag differs, which points to the AAD"),
        ] {
            let diagnosis = diagnose_bytes(&sealed_with(&theirs));
            assert_eq!(diagnosis.mistake.as_deref(), Some(mistake));
            assert_eq!(diagnosis.ours, aad);
        }
    }

    #[test]
    fn names_each_spelling() {
        for spelling in Misspelling::ALL {
            let ciphertext = spelling.spell(&sealed_with(&right().aad("n"))).unwrap();
            let mistake = diagnose(Entry { ciphertext, ..right() }).mistake.unwrap();
            assert_eq!(mistake, format!("`ciphertext` is written in {}", spelling.description()));
        }
    }

    #[test]
    fn names_a_wrong_nonce() {
        for (nonce, mistake) in [
            (to_base64([0; 16]), "the nonce has 16 bytes, not 12"),
            ("-_v7-_v7-_v7-_v7".into(), "`nonce` is written in URL-safe base64"),
            (hex::encode(NONCE), "`nonce` is written in hex"),
            ("é".into(), "`nonce` is not canonical base64"),
        ] {
            assert_eq!(diagnose(Entry { nonce, ..right() }).mistake.as_deref(), Some(mistake));
        }
    }

    #[test]
    fn blames_nothing_for_another_key() {
        assert_eq!(encryption(&right(), "n", &[2; 32], Some(TEXT)).mistake, None);
        assert_eq!(diagnose_bytes(&[]).mistake, None);
    }
}
