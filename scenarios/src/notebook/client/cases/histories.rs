//! NC-06: every valid history is returned whole.

use documented::docs_const;
use sealcheck_harness::http::Action;
use sealcheck_harness::{Checked, Edge};
use sealcheck_protocol::encoding::from_base64;
use sealcheck_protocol::notebook::entry::{Entry, Nonce};
use sealcheck_protocol::notebook::limits::{NOTES_PER_NOTEBOOK, PAGE};
use serde_json::Value;

use super::super::requirements::NC_06;
use super::super::stage::texts::{self, Texts};
use super::super::stage::{Access, History, Move, Stage, Turn};
use super::{Cases, RESTART};

pub fn add(cases: &mut Cases) {
    let lengths = [0, 1, PAGE - 1, PAGE, PAGE + 1, 2 * PAGE, 2 * PAGE + 1, NOTES_PER_NOTEBOOK]
        .map(|length| Edge::new(length.to_string(), length).closing(format!("Its length here is {length}.")));
    cases
        .across("whole-history/length-{}", NC_06, OF_LENGTH_DOCS, lengths, of_length)
        .weight_at(|length| *length as u32 / 4)
        .quick_at(|length| [0, PAGE + 1].contains(length));
    cases.across("any-text", NC_06, ANY_TEXT_DOCS, texts::edges(), any_text).quick();
    cases.add("whole-history/any-bytes", NC_06, ANY_BYTES_DOCS, any_bytes).quick();
    cases.add("whole-history/largest-page", NC_06, LARGEST_PAGE_DOCS, largest_page).weight(100);
    cases.add("whole-history/growing", NC_06, GROWING_DOCS, growing).weight(100);
    cases.add("whole-history/own-notes", NC_06, OWN_NOTES_DOCS, own_notes).weight(RESTART);
    cases.add("whole-history/respelled", NC_06, RESPELLED_DOCS, respelled);
}

/// A reader that has just joined must return a valid history whole. Lengths at the edge of a page catch a client that
/// stops early, skips or repeats a note there, or compares sequences as text.
#[docs_const]
async fn of_length(stage: &Stage, length: usize) -> Checked {
    stage.newcomer_must_return(&stage.notebook(length)).await
}

/// Another writer's notes hold awkward texts, and the client must return each as it is, also when it reads again.
#[docs_const]
async fn any_text(stage: &Stage, texts: Texts) -> Checked {
    let empty = stage.notebook(0);
    let history = (texts.make)(&empty.notebook).iter().fold(empty, |history, text| history.with_text(text));
    stage.host.store(&history);
    let client = stage.join(&history.notebook, Access::Read).await?;
    stage.must_read_all(&client).await?;
    stage.must_read_all(&client).await
}

/// Nonces and ciphertexts start and end with bytes that careless code strips or stops at, their base64 has `+`, `/`
/// and `=`, and ids and hashes look like numbers.
#[docs_const]
async fn any_bytes(stage: &Stage) -> Checked {
    let mut history = stage.notebook_of(2, History::next_entry_with_symbols);
    let notebook = history.notebook.clone();
    for byte in [0x00, b'\n', b' ', 0xff] {
        let mut nonce: Nonce = notebook.random();
        (nonce[0], nonce[11]) = (byte, byte);
        let entry = notebook.seal_as(&history.head, notebook.new_entry_id(), &nonce, &notebook.new_text());
        history = history.with_entry(entry);
        for end in [<[u8]>::first, <[u8]>::last] {
            let ends_so = |entry: &Entry| {
                from_base64(&entry.ciphertext).is_some_and(|bytes| end(&bytes) == Some(&byte))
            };
            let entry = history.next_entry_where(ends_so);
            history = history.with_entry(entry);
        }
    }
    let numbers = [format!("{:032}", 7), "1".repeat(32), format!("1e{}", "5".repeat(30))];
    for id in numbers.into_iter().filter(|id| stage.binding.is_entry_id(id)) {
        let entry = notebook.seal_as(&history.head, id, &notebook.random(), &notebook.new_text());
        history = history.with_entry(entry);
    }
    let entry = history.next_entry_where(|entry| entry.hash(&notebook.id).starts_with("00"));
    let length = history.length() + 2;
    stage.newcomer_must_return(&history.with_entry(entry).grown_to(length)).await
}

/// A page of 100 notes of 6,000 bytes each comes to 0.8 MB. A cap on replies must leave room for it.
#[docs_const]
async fn largest_page(stage: &Stage) -> Checked {
    let history = (0..PAGE).fold(stage.notebook(0), |history, _| {
        let text = texts::longest(&history.notebook, 'x');
        history.with_text(&text)
    });
    stage.newcomer_must_return(&history).await
}

/// One reader returns again and again while the notebook grows: by nothing, by one note, up to the edge of a page,
/// and by more than a page. A client that fetches only what is new must still return all of it.
#[docs_const]
async fn growing(stage: &Stage) -> Checked {
    let client = stage.join(&stage.notebook(0).notebook, Access::Read).await?;
    for added in [0, 1, 0, 8, 1, PAGE - 10, 0, 1, PAGE + 2] {
        client.rival_writes(added);
        stage.must_read_all(&client).await?;
    }
    Ok(())
}

/// The client's own notes alternate with another writer's, and it reads them before and after a restart.
#[docs_const]
async fn own_notes(stage: &Stage) -> Checked {
    let client = stage.create().await?;
    stage.must_read_all(&client).await?;
    for text in ["", " déjà vu\r\n🦀\0"] {
        client.write(text).await?.given_unless_declined()?;
        client.rival_writes(1);
        stage.must_read_all(&client).await?;
    }
    stage.restart().await;
    stage.must_read_all(&client).await?;
    client.rival_writes(1);
    stage.must_read_all(&client).await
}

/// The host spells its replies as another JSON writer would, with keys in another order, spaces and escapes, and
/// sends them in chunks. A client that hashes the bytes or the order that it received gets other hashes.
#[docs_const]
async fn respelled(stage: &Stage) -> Checked {
    let history = stage.notebook_of(3, History::next_entry_with_symbols);
    let _respelling = stage.host.event(&history.notebook, "spells the same JSON in another way", |turn: &Turn| {
        let reply = turn.honest();
        let response = turn.render(&reply);
        let body = respell(&serde_json::from_slice(response.body()).ok()?);
        let head = "Content-Type: application/json; charset=utf-8\r\nTransfer-Encoding: chunked\r\nConnection: close";
        let mut raw = format!("HTTP/1.1 {}\r\n{head}\r\n\r\n", response.status()).into_bytes();
        for chunk in body.as_bytes().chunks(97).chain([&[][..]]) {
            raw.extend([format!("{:x}\r\n", chunk.len()).as_bytes(), chunk, b"\r\n"].concat());
        }
        Some(Move::Respell(reply, Action::Raw(raw)))
    });
    stage.newcomer_must_return(&history).await
}

fn respell(json: &Value) -> String {
    match json {
        Value::Array(items) => format!("[ {} ]", items.iter().map(respell).collect::<Vec<_>>().join(",\n")),
        Value::Object(members) => {
            let members = members.iter().rev().map(|(name, value)| format!("{name:?} : {}", respell(value)));
            format!("{{\r\n\t{} }}", members.collect::<Vec<_>>().join(", "))
        }
        other => other.to_string().replace('/', r"\/").replace('=', r"\u003d").replace('+', r"\u002B"),
    }
}
