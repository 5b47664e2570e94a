//! NC-22: histories whose notes are authentic and chained, but irregular.

use documented::docs_const;
use sealcheck_harness::{Checked, Edge, Stop};
use sealcheck_protocol::encoding::{from_base64, sha256_hex, to_base64};
use sealcheck_protocol::notebook::canonical::canonical_json;
use sealcheck_protocol::notebook::entry::{Entry, Nonce, encrypt};
use sealcheck_protocol::notebook::limits::PAGE;
use sealcheck_vectors::Misspelling;
use serde_json::{Value, json};

use super::super::requirements::NC_22;
use super::super::stage::{Access, History, Serving, Stage};
use super::Cases;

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

pub fn add(cases: &mut Cases) {
    for (field, repeat) in REPEATS {
        // The indexes of the two notes, and how many notes the client has verified before.
        let spots = [
            ("neighbours", [1, 2, 0]),
            ("far-apart", [0, 4, 0]),
            ("across-pages", [1, PAGE, 0]),
            ("across-reads", [0, 3, 2]),
        ];
        let edges = spots.map(|(name, spot @ [first, second, _])| {
            Edge::new(format!("{field}/{name}"), (field, repeat, spot)).opening(format!(
                "Notes {} and {} have the same {field}.",
                first + 1,
                second + 1
            ))
        });
        cases
            .across("repeated-{}", NC_22, REPEATED_DOCS, edges, repeated)
            .quick_at(|edge| edge.2 == [0, 4, 0]);
    }
    let spellings = Misspelling::ALL
        .map(|it| Edge::new(it.name(), it).closing(format!("Here that is {}.", it.description())));
    cases
        .across("misspelled", NC_22, MISSPELLED_DOCS, spellings, misspelled)
        .quick_at(|spelling| *spelling == Misspelling::SpareBits);
    for field in ["sequence", "version"] {
        let edges = mistypings().map(|(name, value)| {
            let opening = format!("The first note's `{field}` is `{value}`.");
            Edge::new(format!("{field}-as-{name}"), (field, value)).opening(opening)
        });
        cases.across("mistyped", NC_22, MISTYPED_DOCS, edges, mistyped).quick_at(|(_, value)| *value == true);
    }
}

/// Both are authentic and in their places, so only a client that remembers what it has seen can refuse them.
#[docs_const]
async fn repeated(
    stage: &Stage,
    (field, repeat, [first, second, verified]): (&'static str, Repeat, [usize; 3]),
) -> Checked {
    let truth = stage.notebook(second + 2);
    let text = truth.notebook.new_text();
    let irregular = truth.replaced(second, |before| repeat(before, &truth.notes[first].entry, &text));
    let what = format!("a note that repeats the {field} of note {}", first + 1);
    if verified == 0 {
        must_not_return(stage, Serving::flawed_at(second, irregular), &text, &what).await?;
        return stage.member(&truth, Access::Read).await.map(drop);
    }
    let member = stage.member(&truth.first(verified), Access::Read).await?;
    let _attack = stage.host.serve(&format!("serves {what}"), Serving::flawed_at(second, irregular));
    must_lack(stage, member.read().await?.notes(), &text, &what)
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
            let canonical = truth.next_entry_with_symbols();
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
                Serving::flawed_at(1, truth.clone().with_hashed(entry, hash)),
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
async fn mistyped(stage: &Stage, (field, value): (&'static str, Value)) -> Checked {
    let truth = stage.notebook(1);
    let (notebook, what) = (&truth.notebook, format!("a note whose `{field}` is `{value}`"));
    let serving = |history| Serving::flawed_at(0, history).retyping(field, value.clone());
    must_not_return(stage, serving(truth.clone()), &truth.texts().concat(), &what).await?;

    let retyped = |json: String| {
        let mut json: Value = serde_json::from_str(&json).expect("it is canonical JSON");
        json[field] = value.clone();
        canonical_json(json)
    };
    let (text, nonce): (_, Nonce) = (notebook.new_text(), notebook.random());
    let mut entry = Entry { nonce: to_base64(nonce), ..truth.first(0).next_entry() };
    let (aad, plaintext) = (retyped(entry.aad(&notebook.id)), notebook.binding.wrap_text(&text));
    entry.ciphertext = to_base64(encrypt(&notebook.secrets.key, &nonce, aad.as_bytes(), &plaintext));
    let hash = sha256_hex(retyped(entry.hash_preimage(&notebook.id)));
    must_not_return(stage, serving(truth.first(0).with_hashed(entry, hash)), &text, &what).await?;
    stage.member(&truth, Access::Read).await.map(drop)
}

/// A newcomer is served the irregular note, which says `text`.
async fn must_not_return(stage: &Stage, serving: Serving, text: &str, what: &str) -> Checked {
    let notebook = serving.history.notebook.clone();
    let attack = stage.host.serve(&format!("serves {what}"), serving);
    let notes = stage.first_reading(&notebook).await?.either_way()?;
    must_lack(stage, &notes.unwrap_or_default(), text, what)?;
    attack.finish()
}

fn must_lack(stage: &Stage, notes: &[String], text: &str, what: &str) -> Checked {
    stage.cx.expect(notes.iter().all(|note| note != text), || {
        Stop::accuse(format!("The client returned {what}."))
            .expected("a refusal")
            .received(format!("{text:?}"))
    })
}
