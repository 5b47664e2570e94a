use rand::SeedableRng;
use rand_chacha::ChaCha8Rng;
use serde_json::{Value, json};

use super::*;
use crate::binding::{Binding, MAX_FILE_BYTES};
use crate::notebook::entry::{Entry, Head};
use crate::notebook::reply::{BLESSING_KIND, Blessing, Note, Page, Receipt, Refusal, Reply, Summary};
use crate::{Request, Response};

fn bound(text: &str) -> NotebookBinding {
    Binding::parse("b.toml", text).unwrap().notebook
}

fn refused(text: &str) -> String {
    Binding::parse("b.toml", text).unwrap_err().to_string()
}

fn response(status: u16, body: impl ToString) -> Response {
    http::Response::builder().status(status).body(body.to_string().into()).unwrap()
}

fn request() -> Request {
    http::Request::get("/v1/notebooks/nb/notes?after=0&limit=1").body(Default::default()).unwrap()
}

fn body(response: &Response) -> Value {
    serde_json::from_slice(response.body()).unwrap()
}

fn page() -> Reply {
    let entry = Entry::seal("nb", &[1; 32], &Head::initial(), "e".into(), &[2; 12], b"text");
    let notes = vec![Note { hash: Some(entry.hash("nb")), entry }];
    Reply::Page(Page { notes, head: Some(Head { sequence: 2, hash: "h".into() }) })
}

fn appended(repeat: bool) -> Reply {
    let some = |text: &str| Some(text.to_owned());
    let receipt = Receipt { notebook_id: some("nb"), id: some("e"), sequence: Some(1), hash: some("h") };
    let blessing =
        Blessing { kind: some(BLESSING_KIND), message: some("Peace."), stored_in_note: Some(false) };
    Reply::Appended { receipt, blessing: (!repeat).then_some(blessing), repeat }
}

#[test]
fn the_default_reads_every_reply_that_it_renders() {
    let binding = NotebookBinding::default();
    let summary = Summary { id: Some("nb".into()), head: Some(Head::initial()) };
    let successes = [
        (Route::Create, 201, Reply::Created { summary: summary.clone(), repeat: false }),
        (Route::Create, 200, Reply::Created { summary: summary.clone(), repeat: true }),
        (Route::Metadata, 200, Reply::Metadata(summary)),
        (Route::Read, 200, page()),
        (Route::Append, 201, appended(false)),
        (Route::Append, 200, appended(true)),
    ];
    let statuses = [400, 401, 403, 404, 409, 409, 409, 413, 429];
    let refusals = Refusal::NAMED
        .into_iter()
        .zip(statuses)
        .map(|(no, status)| (Route::Append, status, Reply::Refused(no)));
    for (route, status, reply) in successes.into_iter().chain(refusals) {
        let response = binding.render(&request(), &reply);
        assert_eq!((response.status().as_u16(), binding.read(route, &response)), (status, Ok(reply)));
    }
    let retry = json!({"receipt": {"notebook_id": "nb", "id": "e", "sequence": 1, "hash": "h"}});
    assert_eq!(body(&binding.render(&request(), &appended(true))), retry);
}

#[test]
fn a_refusal_is_named_in_any_shape() {
    let binding = NotebookBinding::default();
    for (status, text, refusal) in [
        (409, r#"{"errors": [{"type": "urn:x:head_conflict"}]}"#, Refusal::HeadConflict),
        (412, "head_conflict: read again", Refusal::HeadConflict),
        (409, r#"{"error": "conflict"}"#, Refusal::Other),
        (507, "", Refusal::QuotaExceeded),
        (403, "Daily quota used up", Refusal::QuotaExceeded),
        (404, "<h1>Not Found</h1>", Refusal::NotFound),
        (418, "", Refusal::Other),
    ] {
        assert_eq!(
            binding.read(Route::Append, &response(status, text)),
            Ok(Reply::Refused(refusal)),
            "{text}"
        );
    }
    for status in [302, 500, 503] {
        assert!(binding.read(Route::Append, &response(status, "head_conflict")).is_err());
    }
}

#[test]
fn a_dialect_may_refuse_with_200() {
    let binding = bound("[notebook.refusals]\nhead_conflict.status = 200");
    let conflict = response(200, r#"{"error": "head_conflict"}"#);
    assert_eq!(binding.read(Route::Append, &conflict), Ok(Reply::Refused(Refusal::HeadConflict)));
    assert_eq!(binding.read(Route::Append, &binding.render(&request(), &appended(true))), Ok(appended(true)));
    assert!(NotebookBinding::default().read(Route::Append, &conflict).is_err());
}

#[test]
fn a_missing_or_changed_blessing_is_judged_and_a_moved_one_is_a_mismatch() {
    let blessing = |key: &str, blessing: Value| {
        let body =
            json!({"receipt": {"notebook_id": "nb", "id": "e", "sequence": 1, "hash": "h"}, key: blessing});
        match NotebookBinding::default().read(Route::Append, &response(201, body)) {
            Ok(Reply::Appended { blessing, .. }) => Some(blessing.and_then(|blessing| blessing.kind)),
            _ => None,
        }
    };
    assert_eq!(blessing("blessing", Value::Null), Some(None));
    assert_eq!(blessing("blessing", json!({"kind": "wish"})), Some(Some("wish".into())));
    assert_eq!(blessing("after_successful_append", json!({"kind": BLESSING_KIND})), None);
    assert_eq!(blessing("hostBlessing", json!("Peace.")), None);
}

#[test]
fn the_published_words_count_in_a_header_too() {
    let binding = NotebookBinding::default();
    let read_with = |word: &str, mut response: Response| {
        response.headers_mut().insert("x-outcome", word.parse().unwrap());
        binding.read(Route::Append, &response).unwrap()
    };
    assert_eq!(read_with(HEAD_CONFLICT, response(409, "")), Reply::Refused(Refusal::HeadConflict));
    let blessed = read_with(BLESSING_KIND, binding.render(&request(), &appended(true)));
    assert!(matches!(blessed, Reply::Appended { blessing: Some(_), .. }));
}

#[test]
fn a_page_echoes_its_request_and_says_whether_more_follows() {
    let binding = bound(
        r#"notebook.read.body = '''{"of": "$notebook_id", "more": "$has_more", "next": "$next_after:text", "max": "$limit",
           "rows": ["$notes", ["$id", "$sequence", "$previous_hash", "$nonce", "$ciphertext"]]}'''"#,
    );
    let page = body(&binding.render(&request(), &page()));
    assert_eq!(json!([page["of"], page["more"], page["next"], page["max"]]), json!(["nb", true, "1", 1]));
}

#[test]
fn one_field_can_be_spoiled_where_the_dialect_has_it() {
    let spoiled = |field, note, with| {
        NotebookBinding::default()
            .render_spoiled(&request(), &page(), &Spoil { field, note, with })
            .map(|r| body(&r))
    };
    assert_eq!(spoiled("sequence", Some(0), Some(json!(true))).unwrap()["notes"][0]["sequence"], true);
    assert_eq!(spoiled("head_hash", None, None).unwrap()["head"], json!({"sequence": 2}));
    assert_eq!(spoiled("count", None, None), None);
    assert_eq!(spoiled("nonce", Some(1), None), None);
}

#[test]
fn plaintext_and_capability_hashes_follow_the_binding() {
    let default = NotebookBinding::default();
    assert_eq!(default.wrap_text("\"$é\r\n"), "\"$é\r\n".as_bytes());
    assert_eq!(default.unwrap_text(b""), Some(String::new()));
    assert_eq!(default.unwrap_text(b"\xff"), None);

    let other = bound("[notebook]\ncapability_hash = 'bytes'\nplaintext = '{\"body\": \"$text\", \"v\": 2}'");
    assert_eq!(other.wrap_text("a\n"), br#"{"body":"a\n","v":2}"#);
    assert_eq!(other.unwrap_text(br#"{"at": 5, "body": "b"}"#), Some("b".into()));
    assert_eq!(other.capability_hash(&"61".repeat(32)), default.capability_hash(&"a".repeat(32)));
}

#[test]
fn each_id_form_accepts_and_is_recognised_from_its_own_ids() {
    let mut rng = ChaCha8Rng::seed_from_u64(1);
    for spelling in ["{hex:64}", "{uuid}", "{ulid}", "nb_{hex:24}", "note-{uuid}"] {
        let form: IdForm = spelling.parse().unwrap();
        let ids = [form.generate(&mut rng), form.generate(&mut rng)];
        assert_eq!(IdForm::fitting(&[&ids[0], &ids[1]]), Some(form.clone()));
        assert!(!form.accepts(&format!("{}0", ids[0])) && !form.accepts(""));
    }
    assert_eq!(IdForm::fitting(&["Ab-9_xYzQ1", "zz"]).unwrap().to_string(), "{text:10}");
    assert_eq!(IdForm::fitting(&["a/b/c/d/e/f"]), None);
}

#[test]
fn a_mistake_never_quotes_a_value() {
    for text in [
        "handshake.agents = ['§']",
        "handshake.agents = '§'",
        "handshake.agents = { '§' = 1 }",
        "handshake.agents = [{ agent_id = 'a' api_key = '§' }]",
        "handshake.agents = [{ agent_id = 'a', apikey = '§' }]",
        "handshake.agents = [{ agent_id = 'a', api_key = 73914 }]",
        "handshake.agents = [['a', '§', '§']]",
        "handshake.agent_ids = '§'",
        "handshake.credential = '§'",
        "handshake.credential = ['X-Key: $§']",
        "handshake.register.secret = §",
        "handshake.register.secret = 73914",
        "handshake.register.secret = '§",
        "handshake.register.status = '§'",
        "handshake.register.call = 'POST /agents?password=$§'",
        "handshake.register.call = 'POST /{§}'",
        r#"handshake.register.request = '{"password": "$§"}'"#,
        r#"handshake.register.request = '{"password": "$secret:§"}'"#,
        r#"handshake.register.request = '{"$§": 1}'"#,
        r#"handshake.register.request = '{"password": §}'"#,
        "handshake.register = '§'",
        "notebook.entry_id = '§'",
        "notebook.capability_hash = 'x, expected §'",
    ] {
        let message = refused(&text.replace('§', "hush73914"));
        assert!(message.starts_with("b.toml:1: ") && !message.contains("73914"), "{text}: {message}");
    }
}

#[test]
fn a_mistake_gets_its_line_however_the_file_was_saved() {
    for (text, message) in [
        (
            "[notebook]\n\nbase_pth = '/a'",
            "b.toml:3: unknown key `notebook.base_pth`; the nearest is `base_path`",
        ),
        ("format = 1\n[notebok]", "b.toml:2: unknown key `notebok`; the nearest is `notebook`"),
        (
            "[notebook.refusals]\nforbidden = { cod = 'x' }",
            "b.toml:2: unknown key `notebook.refusals.forbidden.cod`",
        ),
        ("\nformat = 2", "b.toml:2: `format`: this sealcheck reads format 1, not 2"),
        ("[notebook]\nentry_id = 'hex'", "b.toml:2: `notebook.entry_id`: this is no id form"),
        ("[notebook.read]\nstatus = 404", "b.toml:2: `notebook.read.status`: a success has"),
        (
            "[notebook.create]\nbody = '''\n{\n\"a\": \"$head_has\"\n}\n'''",
            "b.toml:4: `notebook.create.body`: unknown hole",
        ),
        (
            "[notebook.create]\nbody = '''{\n\"a\": 1,\n}'''",
            "b.toml:4: `notebook.create.body`: the template is not JSON",
        ),
        ("[notebook]\n\nbase_path = ", "b.toml:3: "),
    ] {
        for saved in [text.into(), format!("\u{feff}{}", text.replace('\n', "\r\n"))] {
            assert!(refused(&saved).starts_with(message), "{saved:?}: {}", refused(&saved));
        }
    }
    assert!(refused(&"#".repeat(MAX_FILE_BYTES + 1)).contains("at most"));
    assert!(refused(&format!("a = {}", "[".repeat(10_000))).starts_with("b.toml:1: "));
}

#[test]
fn a_binding_cannot_redefine_what_is_published() {
    for (text, message) in [
        ("notebook.refusals.head_conflict.code = 'stale'", "publishes the code `head_conflict`"),
        ("notebook.refusals.id_conflict.code = 'head_conflict'", "publishes the code `head_conflict`"),
        ("notebook.refusals.body = 'No.'", "publishes the code `head_conflict`"),
        (r#"notebook.append.body = '{"hash": "$hash"}'"#, "publishes a blessing"),
        (r#"notebook.read.body = '["$notes", {"id": "$id"}]'"#, "needs a place for `$sequence`"),
        ("notebook.append.path = '/v2'", "unknown key"),
    ] {
        assert!(refused(text).contains(message), "{text}: {}", refused(text));
    }
}
