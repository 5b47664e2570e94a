//! Appends and creates with one thing spoiled.

use documented::docs_const;
use sealcheck_harness::http::Request;
use sealcheck_harness::{Checked, Edge, Stop, Under};
use sealcheck_protocol::notebook::host::{Call, Registration};
use sealcheck_protocol::notebook::reply::Route;
use serde_json::{Value, json};

use super::Cases;
use crate::notebook::server::requirements::{NS_06, NS_20, NS_23};
use crate::notebook::server::stage::{Credentials, Needs, Notebook, Stage, request};

const APPEND_FIELDS: [&str; 6] = ["version", "id", "sequence", "previous_hash", "nonce", "ciphertext"];
const TEXT_FIELDS: [&str; 4] = ["id", "previous_hash", "nonce", "ciphertext"];
const CREATE_FIELDS: [&str; 3] = ["id", "read_hash", "write_hash"];

/// One way to spoil a body: a field, and what to do with it.
#[derive(Clone, Copy)]
enum Flaw {
    Missing,
    /// This JSON text stands for the value.
    Is(&'static str),
    /// This JSON text stands for the value, with `$` for the right one's characters.
    Becomes(&'static str),
    /// The value is the base64 of this many bytes.
    Bytes(usize),
    /// The text is changed by a function, with a name.
    Edited(&'static str, fn(&str) -> String),
    /// The key comes twice: first with this JSON text, or with the right value again.
    Twice(Option<&'static str>),
}

type Flaws = Vec<(&'static str, Flaw)>;

fn each(fields: &[&'static str], flaws: &[Flaw]) -> Flaws {
    fields.iter().flat_map(|field| flaws.iter().map(|flaw| (*field, *flaw))).collect()
}

const NEWLINE: Flaw = Flaw::Becomes(r#""$\n""#);
const NOT_TEXT: [Flaw; 4] =
    [Flaw::Is("null"), Flaw::Is("12345"), Flaw::Becomes(r#"["$"]"#), Flaw::Is(r#""""#)];

fn append_flaws() -> [(&'static str, Flaws); 9] {
    use Flaw::{Becomes, Bytes, Edited, Is, Missing, Twice};
    let spellings = [
        Edited("in URL-safe base64", |text| text.replace('+', "-").replace('/', "_")),
        Edited("broken by a newline", |text| format!("{}\n{}", &text[..8], &text[8..])),
        Edited("with a space in it", |text| format!("{} {}", &text[..8], &text[8..])),
        Edited("with four characters that are not base64", |text| {
            format!("{}*!*!{}", &text[..8], &text[8..])
        }),
        Becomes(r#""$=""#),
        Becomes(r#""$====""#),
    ];
    let paddings = [
        Edited("without its padding", |text| text.trim_end_matches('=').to_owned()),
        Edited("with half its padding", |text| text.replace("==", "=")),
        Edited("with spare bits set", |text| format!("{}B==", &text[..text.len() - 3])),
        Edited("with one spare bit set before a single `=`", |text| {
            format!("{}AAB=", &text[..text.len() - 4])
        }),
        Becomes(r#""$AAAA""#),
    ];
    let not_integers =
        [Is("true"), Becomes("$.0"), Becomes(r#""$""#), Becomes("$.5"), Becomes("[$]"), Is("null")];
    [
        ("missing-field", each(&APPEND_FIELDS, &[Missing])),
        ("other-version", each(&["version"], &[Is("2"), Is("0"), Is("-1"), Is("257")])),
        ("not-an-integer", each(&["version", "sequence"], &not_integers)),
        ("not-text", each(&TEXT_FIELDS, &NOT_TEXT)),
        ("nonce-length", each(&["nonce"], &[11, 13, 16, 10, 8, 24, 0].map(Bytes))),
        ("short-ciphertext", each(&["ciphertext"], &[15, 14, 12, 1, 0].map(Bytes))),
        ("base64", [each(&["nonce", "ciphertext"], &spellings), each(&["ciphertext"], &paddings)].concat()),
        ("stray-space", each(&TEXT_FIELDS, &[NEWLINE, Becomes(r#""$ ""#), Becomes(r#""\n$""#)])),
        ("duplicate-key", each(&APPEND_FIELDS, &[Twice(None), Twice(Some("0"))])),
    ]
}

fn create_flaws() -> [(&'static str, Flaws); 5] {
    use Flaw::{Becomes, Edited, Missing, Twice};
    let not_hashes = [
        Edited("one digit short", |hash| hash[1..].to_owned()),
        Becomes(r#""$0""#),
        Edited("with a letter that is not hex", |hash| format!("g{}", &hash[1..])),
    ];
    [
        ("missing-field", each(&CREATE_FIELDS, &[Missing])),
        ("not-text", each(&CREATE_FIELDS, &NOT_TEXT)),
        ("not-a-hash", each(&["read_hash", "write_hash"], &not_hashes)),
        ("stray-space", each(&CREATE_FIELDS, &[NEWLINE])),
        ("duplicate-key", each(&CREATE_FIELDS, &[Twice(None)])),
    ]
}

pub fn add(cases: &mut Cases) {
    let edge = |(name, flaws)| Edge::new(name, flaws);
    for (name, flaws) in append_flaws() {
        cases
            .across(
                "malformed-append",
                NS_20,
                MALFORMED_APPENDS_DOCS,
                [edge((name, flaws))],
                malformed_appends,
            )
            .needs(Needs::notes(0))
            .quick_at(|_| matches!(name, "other-version" | "not-an-integer" | "base64" | "duplicate-key"));
    }
    cases
        .across(
            "malformed-create",
            NS_20,
            MALFORMED_CREATES_DOCS,
            create_flaws().map(edge),
            malformed_creates,
        )
        .needs_at(|flaws| Needs::default().creating(flaws.len() + 1));
    cases.add("equal-capabilities", NS_23, EQUAL_CAPABILITIES_DOCS, equal_capabilities).quick();
}

/// The JSON of `fields` with one flaw, and the flaw in words.
fn spoil(fields: &Value, field: &str, flaw: Flaw, base64: impl Fn(usize) -> String) -> (String, String) {
    let right = &fields[field];
    let characters = right.as_str().map_or_else(|| right.to_string(), str::to_owned);
    let (values, what) = match flaw {
        Flaw::Missing => (vec![], format!("no `{field}`")),
        Flaw::Is(json) => (vec![json.to_owned()], format!("`{field}` set to {json}")),
        Flaw::Becomes(pattern) => {
            let json = pattern.replace('$', &characters);
            (vec![json.clone()], format!("`{field}` set to {json}"))
        }
        Flaw::Bytes(count) => {
            (vec![json!(base64(count)).to_string()], format!("a `{field}` of {count} bytes"))
        }
        Flaw::Edited(how, edit) => (vec![json!(edit(&characters)).to_string()], format!("`{field}` {how}")),
        Flaw::Twice(first) => {
            let first = first.map_or_else(|| right.to_string(), str::to_owned);
            (vec![first, right.to_string()], format!("the key `{field}` twice"))
        }
    };
    let others = fields.as_object().into_iter().flatten().filter(|(name, _)| *name != field);
    let members: Vec<_> = (values.iter().map(|value| format!(r#""{field}":{value}"#)))
        .chain(others.map(|(name, value)| format!(r#""{name}":{value}"#)))
        .collect();
    (format!("{{{}}}", members.join(",")), what)
}

/// Any success counts, since a server that takes a mistyped field may echo it in a reply that no binding reads.
async fn must_turn_away(stage: &Stage, route: Route, request: Request, what: &str) -> Checked {
    let Some(answer) = stage.attack(&format!("sends {what}"), stage.send_hostile(route, request)).await?
    else {
        return Ok(());
    };
    stage.cx.expect(answer.is_refused()?, || {
        Stop::accuse(format!("The server accepted {what}.")).expected("a refusal").received(answer)
    })
}

/// An append that is right but for one field is sent, for each way in which that kind of flaw can show, on the
/// initial head and on the next. Each is refused and changes nothing, and the sound entry is then accepted. A stored
/// entry cannot be removed, so one that a strict client refuses ends the notebook for that client.
#[docs_const]
async fn malformed_appends(stage: &Stage, flaws: Flaws) -> Checked {
    let mut notebook = stage.notebook().await?;
    for _ in 0..2 {
        for (field, flaw) in &flaws {
            // 25 bytes end in `==`, which the flaws in padding need.
            let (body, what) =
                spoil(&json!(notebook.entry_of(25)), field, *flaw, |bytes| notebook.random_base64(bytes));
            must_refuse_body(&notebook, body, &format!("an append with {what}")).await?;
        }
        notebook.append(notebook.entry_of(25)).await.under(NS_06)?;
    }
    Ok(())
}

async fn must_refuse_body(notebook: &Notebook, body: String, what: &str) -> Checked {
    must_turn_away(&notebook.stage, Route::Append, notebook.request_with(body)?, what).await?;
    notebook.must_be_intact(&format!("it refused {what}")).await
}

/// A create that is right but for one field is refused, and leaves no notebook behind. The sound one is then accepted.
#[docs_const]
async fn malformed_creates(stage: &Stage, flaws: Flaws) -> Checked {
    let credentials = stage.new_credentials();
    let registration = credentials.registration(stage.binding());
    for (field, flaw) in &flaws {
        let (body, what) = spoil(&json!(registration), field, *flaw, |_| String::new());
        must_not_create(stage, &credentials, body, &format!("a create with {what}")).await?;
    }
    stage.create_with(credentials).await.map(drop)
}

/// A create whose two hashes are equal is refused: whoever is invited to read could write.
#[docs_const]
async fn equal_capabilities(stage: &Stage) -> Checked {
    let credentials = stage.new_credentials();
    let sound = credentials.registration(stage.binding());
    let equal = Registration { read_hash: sound.write_hash.clone(), ..sound };
    must_not_create(
        stage,
        &credentials,
        json!(equal).to_string(),
        "a create with equal read and write hashes",
    )
    .await?;
    stage.create_with(credentials).await.map(drop)
}

async fn must_not_create(stage: &Stage, credentials: &Credentials, body: String, what: &str) -> Checked {
    let create = request(&Call::Create(credentials.registration(stage.binding()))).map(|_| body.into());
    must_turn_away(stage, Route::Create, create, what).await?;
    let metadata = stage.call(&credentials.metadata(Some(&credentials.write))).await?;
    metadata.forbidden(&format!("a read of the notebook, though it had refused {what}"))
}
