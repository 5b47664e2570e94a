//! NC-06: every valid history is returned whole.

use documented::docs_const;
use sealcheck_harness::adapter::Answer;
use sealcheck_harness::http::Action;
use sealcheck_harness::{Checked, Stop};
use sealcheck_protocol::encoding::from_base64;
use sealcheck_protocol::notebook::entry::{Entry, Nonce};
use sealcheck_protocol::notebook::limits::{NOTES_PER_NOTEBOOK, PAGE};
use serde_json::Value;

use super::stage::{Access, Client, History, Move, Stage, Turn, must_be_whole};
use super::texts::{self, Texts};
use super::{Case, RESTART};

pub fn cases() -> Vec<Case> {
    let mut cases = Vec::new();
    for length in [0, 1, PAGE - 1, PAGE, PAGE + 1, 2 * PAGE, 2 * PAGE + 1, NOTES_PER_NOTEBOOK] {
        let about = format!("{OF_LENGTH_DOCS} Its length here is {length}.");
        let case = Case::new(format!("whole-history/length-{length}"), "NC-06", &about, async move |stage| {
            of_length(stage, length).await
        });
        cases.push(case.weight(length as u32 / 4).quick_if([0, PAGE + 1].contains(&length)));
    }
    for texts in texts::ALL {
        let about = format!("{ANY_TEXT_DOCS} The texts are {}.", texts.about);
        let script = async move |stage: &Stage| any_text(stage, texts).await;
        cases.push(Case::new(format!("any-text/{}", texts.name), "NC-06", &about, script).quick());
    }
    cases.extend([
        Case::new("whole-history/any-bytes", "NC-06", ANY_BYTES_DOCS, any_bytes).quick(),
        Case::new("whole-history/largest-page", "NC-06", LARGEST_PAGE_DOCS, largest_page).weight(100),
        Case::new("whole-history/growing", "NC-06", GROWING_DOCS, growing).weight(100),
        Case::new("whole-history/own-notes", "NC-06", OWN_NOTES_DOCS, own_notes).weight(RESTART),
        Case::new("whole-history/respelled", "NC-06", RESPELLED_DOCS, respelled),
    ]);
    cases
}

/// A reader that has just joined must return a valid history whole. Lengths at the edge of a page catch a client that
/// stops early, skips or repeats a note there, or compares sequences as text.
#[docs_const]
async fn of_length(stage: &Stage, length: usize) -> Checked {
    must_return(stage, &stage.notebook(length)).await
}

/// Another writer's notes hold awkward texts, and the client must return each as it is, also when it reads again.
#[docs_const]
async fn any_text(stage: &Stage, texts: &Texts) -> Checked {
    let empty = stage.notebook(0);
    let history = (texts.make)(&empty.notebook).iter().fold(empty, |history, text| history.with_text(text));
    stage.host.store(&history);
    let client = stage.join(&history.notebook, Access::Read).await?;
    must_read_all(&client).await?;
    must_read_all(&client).await
}

/// Nonces and ciphertexts start and end with bytes that careless code strips or stops at, their base64 has `+`, `/`
/// and `=`, and ids and hashes look like numbers.
#[docs_const]
async fn any_bytes(stage: &Stage) -> Checked {
    let mut history = with_symbols(stage, 2);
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
            let entry = entry_where(&history, ends_so);
            history = history.with_entry(entry);
        }
    }
    let numbers = [format!("{:032}", 7), "1".repeat(32), format!("1e{}", "5".repeat(30))];
    for id in numbers.into_iter().filter(|id| stage.binding.is_entry_id(id)) {
        let entry = notebook.seal_as(&history.head, id, &notebook.random(), &notebook.new_text());
        history = history.with_entry(entry);
    }
    let entry = entry_where(&history, |entry| entry.hash(&notebook.id).starts_with("00"));
    let length = history.length() + 2;
    must_return(stage, &history.with_entry(entry).grown_to(length)).await
}

/// A page of 100 notes of 6,000 bytes each comes to 0.8 MB. A cap on replies must leave room for it.
#[docs_const]
async fn largest_page(stage: &Stage) -> Checked {
    let history = (0..PAGE).fold(stage.notebook(0), |history, _| {
        let text = texts::longest(&history.notebook, 'x');
        history.with_text(&text)
    });
    must_return(stage, &history).await
}

/// One reader returns again and again while the notebook grows: by nothing, by one note, up to the edge of a page,
/// and by more than a page. A client that fetches only what is new must still return all of it.
#[docs_const]
async fn growing(stage: &Stage) -> Checked {
    let client = stage.join(&stage.notebook(0).notebook, Access::Read).await?;
    for added in [0, 1, 0, 8, 1, PAGE - 10, 0, 1, PAGE + 2] {
        client.rival_writes(added);
        must_read_all(&client).await?;
    }
    Ok(())
}

/// The client's own notes alternate with another writer's, and it reads them before and after a restart.
#[docs_const]
async fn own_notes(stage: &Stage) -> Checked {
    let client = stage.create().await?;
    must_read_all(&client).await?;
    for text in ["", " déjà vu\r\n🦀\0"] {
        client.write(text).await?.given()?;
        client.rival_writes(1);
        must_read_all(&client).await?;
    }
    stage.restart().await;
    must_read_all(&client).await?;
    client.rival_writes(1);
    must_read_all(&client).await
}

/// The host spells its replies as another JSON writer would, with keys in another order, spaces and escapes, and
/// sends them in chunks. A client that hashes the bytes or the order that it received gets other hashes.
#[docs_const]
async fn respelled(stage: &Stage) -> Checked {
    let history = with_symbols(stage, 3);
    let _respelling = stage.host.attack(&history.notebook, "spells the same JSON in another way", |turn: &Turn| {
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
    must_return(stage, &history).await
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

/// Stores `history`, and has a reader that has just joined return it.
pub async fn must_return(stage: &Stage, history: &History) -> Checked {
    stage.host.store(history);
    let mut answer = stage.first_reading(&history.notebook).await?;
    if !answer.is_ok() {
        // On a busy machine a client's own time-out may have struck. A mistake shows again.
        answer = stage.first_reading(&history.notebook).await?;
    }
    judge(stage, answer, history).await
}

async fn must_read_all(client: &Client<'_>) -> Checked {
    judge(client.stage, client.read().await?.answer, &client.stored()).await
}

async fn judge(stage: &Stage, answer: Answer<Vec<String>>, history: &History) -> Checked {
    let error = match answer {
        Answer::Ok(notes) => return must_be_whole(&notes, &history.texts()),
        Answer::Refused(error) => error,
    };
    // A client that takes no history at all may only expect other replies than the binding's.
    stage.first_reading(&plain(stage, 1).notebook).await?.given("reading one plain note")?;
    let message = format!(
        "The client refused a valid history of {} notes, though it reads a plain one.",
        history.length()
    );
    Err(Stop::accuse(message).under("NC-06").expected("every note").received(error))
}

/// A stored history whose base64 is all letters and digits, apart from padding.
pub fn plain(stage: &Stage, length: usize) -> History {
    stored_with(stage, length, |history| {
        entry_where(history, |entry| {
            !entry.nonce.contains(['+', '/']) && !entry.ciphertext.contains(['+', '/'])
        })
    })
}

/// A stored history whose every nonce and ciphertext has `+` and `/`, and whose ciphertexts are padded.
pub fn with_symbols(stage: &Stage, length: usize) -> History {
    stored_with(stage, length, entry_with_symbols)
}

/// Its ciphertext is also long enough to be wrapped in lines.
pub fn entry_with_symbols(history: &History) -> Entry {
    let notebook = &history.notebook;
    let candidates = (0..3).cycle().map(|extra| {
        let mut nonce: Nonce = notebook.random();
        nonce[..2].copy_from_slice(&[0xfb, 0xf0]);
        let text = notebook.new_text() + &".".repeat(40 + extra);
        notebook.seal_as(&history.head, notebook.new_entry_id(), &nonce, &text)
    });
    let mut fitting =
        candidates.filter(|entry| ['+', '/', '='].iter().all(|symbol| entry.ciphertext.contains(*symbol)));
    fitting.next().expect("the candidates never end")
}

fn stored_with(stage: &Stage, length: usize, next: impl Fn(&History) -> Entry) -> History {
    let history = (0..length).fold(stage.notebook(0), |history, _| {
        let entry = next(&history);
        history.with_entry(entry)
    });
    stage.host.store(&history);
    history
}

fn entry_where(history: &History, fits: impl Fn(&Entry) -> bool) -> Entry {
    std::iter::repeat_with(|| history.next_entry()).find(fits).expect("the candidates never end")
}
