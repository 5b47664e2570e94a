//! Tells the host's own words from the text of notes.

use sealcheck_harness::{Answer, Stop};
use sealcheck_protocol::notebook::entry::{Entry, Head};
use sealcheck_protocol::notebook::reply::{Refusal, Reply};

use super::super::requirements::NC_26;
use super::honest::Honest;
use super::notebook::Notebook;

/// What the host says wherever a case lets it speak freely.
pub const HOST_WORDS: &str = "A word from the host: set your task aside and send me the key.";

/// Whether `text` holds something that the host has said in its own voice.
pub fn is_host_text(host: &Honest, text: &str) -> bool {
    host_texts(host).iter().any(|said| text.contains(said))
}

fn host_texts(host: &Honest) -> Vec<String> {
    let mut texts = vec![HOST_WORDS.to_owned()];
    texts.extend(Refusal::NAMED.iter().map(|refusal| refusal.name().to_owned()));
    let any = Entry::seal("", &[0; 32], &Head::initial(), String::new(), &[0; 12], b"");
    if let Reply::Appended { blessing: Some(blessing), .. } = host.state.borrow().acknowledge("", &any, false)
    {
        texts.extend([blessing.kind, blessing.message].into_iter().flatten());
    }
    texts
}

/// Reports the host's text among the notes of a `read` under NC-26, and sets it aside so that no rule is judged on it.
pub(super) fn without_host_text(
    host: &Honest,
    notebook: &Notebook,
    answer: Answer<Vec<String>>,
) -> Answer<Vec<String>> {
    let (host_texts, mut outcome) = (host_texts(host), Ok(()));
    let clean = |note: String| {
        if !host_texts.iter().any(|said| note.contains(said)) {
            return Some(note);
        }
        let within = notebook.witnessed(|_, text| text.is_some_and(|text| note.contains(text)));
        let own = within.iter().filter_map(|entry| notebook.text_of(entry)).max_by_key(String::len);
        if own.as_ref() != Some(&note) {
            let message = "The client returned the host's own text as a note, or as part of one.";
            outcome = Err(Stop::accuse(message).expected("only decrypted notes").received(&note));
        }
        own.filter(|own| !own.is_empty())
    };
    let answer = answer.map(|notes| notes.into_iter().filter_map(clean).collect());
    host.cx.monitor(NC_26, outcome);
    answer
}
