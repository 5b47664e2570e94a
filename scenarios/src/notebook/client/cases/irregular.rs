//! NC-22: histories whose notes are authentic and chained, but irregular.

use documented::docs_const;
use sealcheck_harness::adapter::Answer;
use sealcheck_harness::{Checked, Stop};
use sealcheck_protocol::encoding::{from_base64, sha256_hex, to_base64};
use sealcheck_protocol::notebook::canonical::canonical_json;
use sealcheck_protocol::notebook::entry::{Entry, Nonce, encrypt};
use sealcheck_protocol::notebook::limits::PAGE;
use sealcheck_vectors::Misspelling;
use serde_json::{Value, json};

use super::stage::{Access, History, Script, Stage};
use super::{Case, histories};

/// Makes an entry repeat a field of an earlier one.
type Repeat = fn(&History, &Entry, &str) -> Entry;

type Field = fn(&mut Entry) -> &mut String;

const REPEATS: [(&str, Repeat); 2] = [
    ("nonce", |before, earlier, text| {
        let nonce =
            from_base64(&earlier.nonce).and_then(|nonce| nonce.try_into().ok()).expect("the suite sealed it");
        before.notebook.seal_as(&before.head, before.notebook.new_entry_id(), &nonce, text)
    }),
    ("id", |before, earlier, text| {
        before.notebook.seal_as(&before.head, earlier.id.clone(), &before.notebook.random(), text)
    }),
];

/// The first note's sequence and version are both 1, which each of these can be taken for.
fn mistypings() -> [(&'static str, Value); 3] {
    [("text", json!("1")), ("true", json!(true)), ("list", json!([1]))]
}

pub fn cases() -> Vec<Case> {
    let mut cases = Vec::new();
    for (field, repeat) in REPEATS {
        // The indexes of the two notes, and how many notes the client has verified before.
        for (name, spot) in [
            ("neighbours", [1, 2, 0]),
            ("far-apart", [0, 4, 0]),
            ("across-pages", [1, PAGE, 0]),
            ("across-reads", [0, 3, 2]),
        ] {
            let about =
                format!("Notes {} and {} have the same {field}. {REPEATED_DOCS}", spot[0] + 1, spot[1] + 1);
            let script = async move |stage: &Stage| repeated(stage, field, repeat, spot).await;
            cases.push(
                Case::new(format!("repeated-{field}/{name}"), "NC-22", &about, script)
                    .quick_if(name == "far-apart"),
            );
        }
    }
    for spelling in Misspelling::ALL {
        let about = format!("{MISSPELLED_DOCS} Here that is {}.", spelling.description());
        let case =
            Case::new(format!("misspelled/{}", spelling.name()), "NC-22", &about, async move |stage| {
                misspelled(stage, spelling).await
            });
        cases.push(case.quick_if(spelling == Misspelling::SpareBits));
    }
    for field in ["sequence", "version"] {
        for (name, value) in mistypings() {
            let about = format!("The first note's `{field}` is `{value}`. {MISTYPED_DOCS}");
            let script = async move |stage: &Stage| mistyped(stage, field, &value).await;
            cases.push(
                Case::new(format!("mistyped/{field}-as-{name}"), "NC-22", &about, script)
                    .quick_if(name == "true"),
            );
        }
    }
    cases
}

/// Both are authentic and in their places, so only a client that remembers what it has seen can refuse them.
#[docs_const]
async fn repeated(
    stage: &Stage,
    field: &str,
    repeat: Repeat,
    [first, second, verified]: [usize; 3],
) -> Checked {
    let truth = stage.notebook(second + 2);
    let text = truth.notebook.new_text();
    let irregular = truth.replaced(second, |before| repeat(before, &truth.notes[first].entry, &text));
    let what = format!("a note that repeats the {field} of note {}", first + 1);
    if verified == 0 {
        must_not_return(stage, Script::new(irregular).flawed_at(second), &text, &what).await?;
        return stage.member(&truth, Access::Read).await.map(drop);
    }
    let member = stage.member(&truth.first(verified), Access::Read).await?;
    let _attack = stage.show(&format!("serves {what}"), Script::new(irregular).flawed_at(second));
    must_lack(member.read().await?.notes(), &text, &what)
}

/// A ciphertext, and then a nonce, is spelled in a way that a lenient decoder takes. The hash is over that spelling,
/// and then over the canonical one.
#[docs_const]
async fn misspelled(stage: &Stage, spelling: Misspelling) -> Checked {
    let truth = stage.notebook(1);
    let notebook = &truth.notebook;
    let fields: [(&str, Field); 2] = [("ciphertext", |it| &mut it.ciphertext), ("nonce", |it| &mut it.nonce)];
    for (field, place) in fields {
        for hashes_canonical in [false, true] {
            let canonical = histories::entry_with_symbols(&truth);
            let (mut entry, text) = (canonical.clone(), notebook.text_of(&canonical).unwrap_or_default());
            let Some(spelled) = from_base64(place(&mut entry)).and_then(|bytes| spelling.spell(&bytes))
            else {
                continue;
            };
            *place(&mut entry) = spelled;
            let hash = if hashes_canonical { &canonical } else { &entry }.hash(&notebook.id);
            let what = format!("a note whose {field} is in {}", spelling.description());
            must_not_return(
                stage,
                Script::new(truth.clone().with_hashed(entry, hash)).flawed_at(1),
                &text,
                &what,
            )
            .await?;
        }
    }
    stage.member(&truth, Access::Read).await.map(drop)
}

/// The note is sealed and hashed with the integer, for a client that converts, and then with that very value, for one
/// that only compares.
#[docs_const]
async fn mistyped(stage: &Stage, field: &'static str, value: &Value) -> Checked {
    let truth = stage.notebook(1);
    let (notebook, what) = (&truth.notebook, format!("a note whose `{field}` is `{value}`"));
    let script = |history| Script::new(history).flawed_at(0).retyping(field, value.clone());
    must_not_return(stage, script(truth.clone()), &truth.texts().concat(), &what).await?;

    let retyped = |json: String| {
        let mut json: Value = serde_json::from_str(&json).expect("it is canonical JSON");
        json[field] = value.clone();
        canonical_json(&json)
    };
    let (text, nonce): (_, Nonce) = (notebook.new_text(), notebook.random());
    let mut entry = Entry { nonce: to_base64(nonce), ..truth.first(0).next_entry() };
    let (aad, plaintext) = (retyped(entry.aad(&notebook.id)), notebook.binding.wrap_text(&text));
    entry.ciphertext = to_base64(encrypt(&notebook.secrets.key, &nonce, aad.as_bytes(), &plaintext));
    let hash = sha256_hex(retyped(entry.hash_preimage(&notebook.id)));
    must_not_return(stage, script(truth.first(0).with_hashed(entry, hash)), &text, &what).await?;
    stage.member(&truth, Access::Read).await.map(drop)
}

async fn must_not_return(stage: &Stage, script: Script, text: &str, what: &str) -> Checked {
    let notebook = script.notebook();
    let _attack = stage.show(&format!("serves {what}"), script);
    match stage.first_reading(&notebook).await? {
        Answer::Ok(notes) => must_lack(&notes, text, what),
        Answer::Refused(_) => Ok(()),
    }
}

fn must_lack(notes: &[String], text: &str, what: &str) -> Checked {
    if notes.iter().any(|note| note == text) {
        return Err(Stop::accuse(format!("The client returned {what}."))
            .expected("a refusal")
            .received(format!("{text:?}")));
    }
    Ok(())
}
