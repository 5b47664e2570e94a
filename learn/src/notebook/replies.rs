//! From the successful replies that a server gave to the tables that describe them.

use sealcheck_harness::{Checked, Stop};
use sealcheck_protocol::binding::{Hole, Template, Values};
use sealcheck_protocol::notebook::binding::holes;
use sealcheck_protocol::notebook::reply::{BLESSING_KIND, Route};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::learn::{Learned, NOTE, PAGE, RECEIPT, SUMMARY, Sample, learn, words};
use crate::draft::Draft;
use crate::json;

const RECEIPT_HOLES: [&str; 3] = ["id", "sequence", "hash"];
const BLESSING_HOLES: [&str; 3] = ["blessing_kind", "blessing_message", "stored_in_note"];

/// Stands for the list of notes while the rest of a page is studied. No literal is spelled like this.
const NOTES: &str = "$notes";

/// A successful reply, and what belongs in its holes.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Observation {
    pub status: u16,
    pub body: String,
    pub truth: Values,
    pub is_repeat: bool,
}

impl Observation {
    fn sample(&self) -> Option<Sample> {
        let body = json::as_literal(self.body.as_bytes())?;
        Some(Sample { body, truth: self.truth.clone(), is_repeat: self.is_repeat })
    }
}

/// Writes the table of `route`.
pub fn describe(draft: &mut Draft, route: Route, observed: &[Observation]) -> Checked {
    let table = route.name();
    let (repeats, firsts): (Vec<_>, Vec<_>) = observed.iter().partition(|observation| observation.is_repeat);
    let Some(first) = firsts.first().or(repeats.first()) else {
        draft.unknown(table, "no successful reply was seen, so any body is accepted");
        draft.set(table, "body", "");
        return Ok(());
    };
    if firsts.is_empty() {
        draft.guessed(table, "only the reply to a repeat was seen, so `status` is left at its default");
    } else {
        draft.set(table, "status", i64::from(first.status));
    }
    if matches!(route, Route::Create | Route::Append) {
        draft.set(table, "repeat_status", i64::from(repeats.first().unwrap_or(first).status));
        if repeats.is_empty() {
            draft.guessed(table, "no repeat was seen to succeed, so `repeat_status` copies `status`");
        }
    }

    let samples: Vec<Sample> = observed.iter().filter_map(Observation::sample).collect();
    let learned = shape(route, &samples).map_err(|problem| {
        Stop::inconclusive(format!("No binding fits the server's {table} reply: {problem}."))
            .received(&firsts.iter().max_by_key(|observation| observation.body.len()).unwrap_or(first).body)
            .diagnosis("A binding may move and rename what the protocol publishes, but not change it.")
    })?;
    remark_on(draft, route, &learned);
    let source = source(&learned);
    draft.set(table, "body", source.as_str());

    let reads = |observation: &Observation| {
        Template::parse(&source, holes::of(route))
            .is_ok_and(|template| template.read(observation.body.as_bytes()).is_ok())
    };
    if !firsts.iter().copied().all(reads) {
        draft.seen(table, "a reply lacked a value, or had one of the wrong type; a run cannot pass that");
    } else if !repeats.iter().copied().all(reads) {
        describe_repeats(draft, route, &learned, &samples);
    } else if !repeats.is_empty() {
        draft.unset(table, "repeat_body");
    }
    Ok(())
}

fn source(learned: &Learned) -> String {
    if learned.template.is_null() { String::new() } else { json::laid_out(&learned.template) }
}

/// A retry must get its receipt, so a reply to one that lacks part of it is no dialect.
fn describe_repeats(draft: &mut Draft, route: Route, first: &Learned, samples: &[Sample]) {
    let repeats = samples.iter().filter(|sample| sample.is_repeat);
    let repeats: Vec<Sample> = repeats.map(|sample| Sample { is_repeat: false, ..sample.clone() }).collect();
    let repeat = learn(&with_blessings(&repeats), if route == Route::Append { &RECEIPT } else { &SUMMARY });
    if RECEIPT_HOLES.iter().all(|hole| repeat.places.contains_key(hole) || !first.places.contains_key(hole)) {
        draft.set(route.name(), "repeat_body", source(&repeat));
    } else {
        draft.seen(route.name(), "the reply to a retry lacks part of the original receipt (NS-10)");
    }
}

fn shape(route: Route, samples: &[Sample]) -> Result<Learned, String> {
    match route {
        Route::Create | Route::Metadata => Ok(learn(samples, &SUMMARY)),
        Route::Read => page(samples),
        Route::Append => receipt(&with_blessings(samples)),
    }
}

fn remark_on(draft: &mut Draft, route: Route, learned: &Learned) {
    let (table, has) = (route.name(), |hole: &str| learned.places.contains_key(hole));
    for (hole, place) in &learned.doubtful {
        draft.seen(table, format!("`{place}` did not always hold the right `${hole}`; a run judges it"));
    }
    for (hole, place) in &learned.suspects {
        let remark =
            format!("whether `{place}` is a wrong `${hole}`; it is not judged until you put that hole there");
        draft.unknown(table, remark);
    }
    if !learned.unexplained.is_empty() {
        let fields = learned.unexplained.join(", ");
        draft.guessed(table, format!("these vary and are not judged; a client gets constants: {fields}"));
    }
    match route {
        Route::Metadata if !(has("head_sequence") && has("head_hash")) => {
            draft.unknown(table, "no head was found in the metadata, so none is judged there");
        }
        Route::Append if !has("blessing_kind") && !has("blessing_message") => {
            draft.seen(table, "the body of an append's reply had no blessing (NS-16)");
        }
        Route::Append if !has("blessing_kind") => {
            draft.unknown(table, "the blessing names no kind, so its kind is not judged")
        }
        _ => {}
    }
}

fn page(samples: &[Sample]) -> Result<Learned, String> {
    let list = samples
        .iter()
        .find_map(list_pointer)
        .ok_or("it has no list of the ciphertexts that were appended")?;
    let (mut pages, mut notes) = (Vec::new(), Vec::new());
    for sample in samples {
        let mut page = sample.clone();
        let truths = page.truth.insert("notes".into(), NOTES.into()).unwrap_or_default();
        let items = page.body.pointer_mut(&list).map(|items| std::mem::replace(items, NOTES.into()));
        for item in items.iter().filter_map(Value::as_array).flatten() {
            let mut truths = truths.as_array().into_iter().flatten();
            let truth =
                truths.find(|truth| place_of_ciphertext(item, truth).is_some()).and_then(Value::as_object);
            notes.extend(truth.map(|truth| Sample {
                body: item.clone(),
                truth: truth.clone(),
                is_repeat: false,
            }));
        }
        pages.push(page);
    }

    let note = learn(&notes, &NOTE);
    let is_missing = |hole: &&Hole| hole.is_required && !note.places.contains_key(hole.name);
    if let Some(hole) = holes::NOTE.iter().find(is_missing) {
        return Err(format!("its notes lack the `{}` that was appended (NS-13)", hole.name));
    }
    let mut page = learn(&pages, &PAGE);
    place_paging(&mut page.template);
    let place = json::find(&page.template, NOTES).unwrap_or_default();
    if let Some(placeholder) = page.template.pointer_mut(&place) {
        *placeholder = json!([NOTES, note.template]);
    }
    let in_list = |(hole, place): (&'static str, String)| (hole, format!("{list}/*{place}"));
    page.doubtful.extend(note.doubtful.into_iter().map(in_list));
    page.suspects.extend(note.suspects.into_iter().map(in_list));
    page.unexplained.extend(note.unexplained.iter().map(|field| format!("{list}/*{field}")));
    Ok(page)
}

/// Where every page was the last, only its name shows that a field leads to the next. A constant there would make a
/// correct client stop early.
fn place_paging(template: &mut Value) {
    let hole = |(at, leaf): (String, &Value)| {
        let says = |hints: &[&str]| words(&at).iter().any(|word| hints.contains(&word.as_str()));
        let hole = match leaf {
            Value::Bool(false) if says(&["more", "next", "truncated"]) => "$has_more",
            Value::Bool(true) if says(&["last", "done", "end", "complete"]) => "$is_last_page",
            Value::Null if says(&["next", "cursor"]) => "$next_after",
            _ => return None,
        };
        json::find(template, hole).is_none().then_some((at, hole))
    };
    for (at, hole) in Vec::from_iter(json::leaves(template).into_iter().filter_map(hole)) {
        template.pointer_mut(&at).into_iter().for_each(|place| *place = hole.into());
    }
}

fn place_of_ciphertext(json: &Value, note: &Value) -> Option<String> {
    json::find(json, note["ciphertext"].as_str()?)
}

/// The innermost array that holds all the notes of `page`.
fn list_pointer(page: &Sample) -> Option<String> {
    let notes = page.truth.get("notes")?.as_array()?;
    let places: Vec<String> = notes.iter().filter_map(|note| place_of_ciphertext(&page.body, note)).collect();
    let outwards = std::iter::successors(Some(places.first()?.as_str()), |place| {
        (!place.is_empty()).then(|| json::above(place))
    });
    let mut lists = outwards.filter(|list| page.body.pointer(list).is_some_and(Value::is_array));
    lists.find(|list| places.iter().all(|place| json::is_within(place, list))).map(Into::into)
}

fn receipt(samples: &[Sample]) -> Result<Learned, String> {
    let mut learned = learn(samples, &RECEIPT);
    if !RECEIPT_HOLES.iter().any(|hole| learned.places.contains_key(hole)) {
        // Nothing stayed the same on a retry. What the first reply had is then the receipt that a run must ask for.
        let firsts: Vec<Sample> = samples.iter().filter(|sample| !sample.is_repeat).cloned().collect();
        learned = learn(&firsts, &RECEIPT);
    }
    if !learned.places.contains_key("blessing_kind") && !learned.places.contains_key("blessing_message") {
        let members =
            learned.template.as_object_mut().ok_or("it has no blessing, and no room for one (NS-16)")?;
        members.remove("blessing");
        members
            .insert("blessing?".into(), json!({"kind": "$blessing_kind", "message?": "$blessing_message"}));
    }
    Ok(learned)
}

/// The samples, each with the blessing that it appears to hold as part of its truth.
fn with_blessings(samples: &[Sample]) -> Vec<Sample> {
    let complete = |sample: &Sample| {
        let mut sample = sample.clone();
        sample.truth.extend(blessing(&sample.body));
        sample
    };
    samples.iter().map(complete).collect()
}

/// A blessing's wording is free and its kind may be wrong, so it is known by any of its marks.
fn blessing(body: &Value) -> Values {
    let has_word = |pointer: &str, word: &str| words(pointer).iter().any(|found| found == word);
    let key_has =
        |pointer: &str, word| has_word(pointer.strip_prefix(json::above(pointer)).unwrap_or_default(), word);
    let (leaves, texts) = (json::leaves(body), json::texts(body));

    let kind = texts.iter().find(|(_, text)| *text == BLESSING_KIND);
    let stored =
        leaves.iter().find(|(at, leaf)| leaf.is_boolean() && key_has(at, "stored") && key_has(at, "in"));
    let familiar =
        texts.iter().find(|(_, text)| text.contains("Jesus Christ") || text.contains(BLESSING_KIND));
    let mark = kind.or(familiar).map(|(at, _)| at).or(stored.map(|(at, _)| at));
    let is_near = |at: &str| {
        mark.is_some_and(|mark| json::is_within(at, json::above(mark)))
            || ["bless", "benediction", "after_successful_append"]
                .iter()
                .any(|name| at.to_lowercase().contains(name))
    };
    let near = || texts.iter().filter(|(at, text)| is_near(at) && !text.is_empty());

    // At the top of a reply, `type` and `kind` are more likely to describe the reply.
    let names_a_kind = |at: &str| {
        (key_has(at, "kind") || key_has(at, "type"))
            && (!json::above(at).is_empty() || has_word(at, "blessing"))
    };
    let kind = kind.or_else(|| near().find(|(at, _)| names_a_kind(at)));
    let sentences =
        near().filter(|(at, text)| text.contains(' ') || key_has(at, "message") || key_has(at, "blessing"));
    let message = sentences.filter(|found| Some(*found) != kind).max_by_key(|(_, text)| text.len());

    let values = [
        kind.map(|(_, text)| json!(text)),
        message.map(|(_, text)| json!(text)),
        stored.map(|(_, leaf)| json!(leaf)),
    ];
    BLESSING_HOLES.iter().zip(values).filter_map(|(hole, value)| Some(((*hole).into(), value?))).collect()
}
