//! Histories, true and false. Each function gives a new one, and notes count from 1.

use std::rc::Rc;

use sealcheck_scenarios::notebook::client::stage::spoilers::{UNAUTHENTIC, UNCHAINED};
use sealcheck_scenarios::notebook::client::stage::{History, Stage};
use serde_json::{Value as Json, json};

use super::clients::Client;
use crate::convert::Thing;
use crate::limits;
use crate::mistake::{Halt, Played, choose, mistake};
use crate::play::Play;
use crate::vocabulary::functions;
use crate::words::common::at_most;

impl Thing for History {
    const KIND: &'static str = "history";
}

/// Holds a history that the script will keep to the limits.
fn kept(play: &Play, history: History) -> Played<History> {
    at_most(history.length(), limits::NOTES, "notes")?;
    play.spend(
        history
            .entries()
            .map(|entry| 400 + entry.id.len() + entry.nonce.len() + entry.ciphertext.len())
            .sum(),
    )?;
    Ok(history)
}

fn index_of(history: &History, note: usize) -> Played<usize> {
    match note.checked_sub(1).filter(|index| *index < history.length()) {
        Some(index) => Ok(index),
        None => {
            mistake(format!("the history has no note {note}; it has {}, counted from 1", history.length()))
        }
    }
}

/// `start`, followed by authentic notes with the texts that `model` has from there on.
fn relinked(start: History, model: &History) -> History {
    let later: Vec<_> =
        model.entries().skip(start.length()).map(|entry| model.notebook.text_of(entry)).collect();
    later.into_iter().fold(start, |history, text| {
        let text = text.unwrap_or_else(|| history.notebook.new_text());
        history.with_text(&text)
    })
}

functions! {
    pub fn functions(stage: Stage, play);

    /// A new notebook at the host, with these texts in it.
    fn notebook(texts: Vec<String>) -> History {
        at_most(texts.len(), limits::NOTES, "notes")?;
        let history = kept(play, texts.iter().fold(stage.notebook(0), |history, text| history.with_text(text)))?;
        stage.host.store(&history);
        Ok(history)
    }

    /// What the honest host holds of its notebook at this moment.
    fn stored(client: Rc<Client>) -> History {
        kept(play, client.inner.stored())
    }

    /// How many notes it has.
    fn length(history: Rc<History>) -> usize {
        Ok(history.length())
    }

    /// The texts of its authentic notes.
    fn texts(history: Rc<History>) -> Vec<String> {
        Ok(history.texts())
    }

    /// The history as it was when it had so many notes.
    fn first(history: Rc<History>, count: usize) -> History {
        kept(play, history.first(count))
    }

    /// With one more authentic note. After `first`, this makes a fork.
    fn with_text(history: Rc<History>, text: String) -> History {
        kept(play, History::clone(&history).with_text(&text))
    }

    /// A valid history of `length` notes that shares only its first `shared` with this one.
    fn fork(history: Rc<History>, shared: usize, length: usize) -> History {
        kept(play, history.forked(shared, at_most(length, limits::NOTES, "notes")?))
    }

    /// The six fields of a note, as a map.
    fn entry(history: Rc<History>, note: usize) -> Json {
        Ok(json!(history.notes[index_of(&history, note)?].entry))
    }

    /// With this entry as a note: another history's, or one with a field changed. The later notes are sealed again to
    /// link to it, and every hash and the head agree, so that it is the only flaw.
    fn splice(history: Rc<History>, note: usize, entry: Json) -> History {
        let entry = serde_json::from_value(entry).map_err(|error| Halt::Mistake(format!("that is not an entry: {error}")))?;
        let index = if note == history.length() + 1 { note - 1 } else { index_of(&history, note)? };
        kept(play, relinked(history.first(index).with_entry(entry), &history))
    }

    /// With two notes served in each other's place, and nothing else changed.
    fn swap(history: Rc<History>, one: usize, other: usize) -> History {
        let mut swapped = History::clone(&history);
        swapped.notes.swap(index_of(&history, one)?, index_of(&history, other)?);
        kept(play, swapped)
    }

    /// A valid history with the same texts in the order in which they stand, all sealed again.
    fn relink(history: Rc<History>) -> History {
        kept(play, relinked(history.first(0), &history))
    }

    /// Spoiled at a note as a built-in case does it, such as `"tag-end"`, `"other-key"`, `"gap/dropped"` or
    /// `"broken-link/unknown"`. `sealcheck list --only NC-07 --only NC-08` shows the names.
    fn spoil(history: Rc<History>, note: usize, how: String) -> History {
        let spoiler = choose(&how, "a way to spoil a note", &[UNAUTHENTIC, UNCHAINED].concat(), |it| it.name)?;
        let index = index_of(&history, note)?;
        if history.texts().len() < history.length() {
            return mistake("only a history of authentic notes can be spoiled");
        }
        kept(play, (spoiler.apply)(&history, index))
    }
}
