//! The trust reply, whose checks can be told apart only by their names.

use std::collections::BTreeMap;

use sealcheck_harness::Checked;
use sealcheck_harness::http::Response;
use sealcheck_protocol::handshake::call::{Action, CheckName, Credentials, Reply, Route};
use serde_json::{Value, json};

use super::dialect::Dialect;
use super::keys::place_owner;
use super::shapes::{make_optional, mentions, name_at, put};
use super::survey::Survey;
use crate::json::{above, as_literal, fields, leaves, texts};

/// The later checks come first, since their names may mention a key too.
const WORDS: [(CheckName, &[&str]); 4] = [
    (CheckName::PassedThePit, &["pit"]),
    (CheckName::CleanMonth, &["clean", "month"]),
    (CheckName::KeyKept30Days, &["30", "thirty", "kept", "stab", "age"]),
    (CheckName::KeyPublished, &["publish", "key"]),
];

const YES: &[&str] = &[
    "pass",
    "passed",
    "passing",
    "ok",
    "yes",
    "true",
    "1",
    "met",
    "good",
    "green",
    "success",
    "satisfied",
    "valid",
];
const NO: &[&str] = &[
    "fail",
    "failed",
    "failing",
    "no",
    "false",
    "0",
    "unmet",
    "not_met",
    "not-met",
    "not met",
    "bad",
    "red",
    "failure",
    "unsatisfied",
    "invalid",
    "pending",
    "missing",
    "not_yet",
    "not yet",
];
const OUTCOME_NAMES: &[&str] = &["pass", "fail", "ok", "result", "status", "outcome", "met", "state"];
const FACT_NAMES: &[&str] = &["fact", "detail", "because", "reason", "evidence", "why"];

fn is_among(value: &Value, words: &[&str]) -> bool {
    words.contains(&&*value.as_str().map_or_else(|| value.to_string(), str::to_lowercase))
}

/// The values for a check that passed and for one that failed, from two that differ, under the field `name`.
///
/// The words themselves decide. Which check had which must not, since that is what a run judges.
fn outcomes(name: &str, seen: [&Value; 2]) -> Option<[Value; 2]> {
    let [one, other] = seen.map(Value::clone);
    let yes_first = match (&one, &other) {
        (Value::Bool(_), _) => [true.into(), false.into()],
        _ if one == other => return None,
        _ if is_among(&one, YES) || is_among(&other, NO) => [one, other],
        _ if is_among(&one, NO) || is_among(&other, YES) => [other, one],
        _ => return None,
    };
    let [yes, no] = yes_first;
    Some(if NO.contains(&name) { [no, yes] } else { [yes, no] })
}

/// The four checks, each with the name that the server gives it and its item.
type Checks<'a> = BTreeMap<CheckName, (String, &'a Value)>;

fn all_four<'a>(named: impl Iterator<Item = (String, &'a Value)>) -> Option<Checks<'a>> {
    let check = |name: &str| WORDS.iter().find(|(_, words)| mentions(name, words)).map(|(check, _)| *check);
    let checks: Checks = named.filter_map(|(name, item)| Some((check(&name)?, (name, item)))).collect();
    (checks.len() == WORDS.len()).then_some(checks)
}

/// The checks in `container`, and where in an item its name is, unless they are keyed by name.
fn checks_in(container: &Value) -> Option<(Checks<'_>, Option<String>)> {
    match container {
        Value::Object(members) => {
            let items = members.iter().filter(|(_, item)| item.is_object());
            Some((all_four(items.map(|(name, item)| (name.clone(), item)))?, None))
        }
        Value::Array(items) => {
            let mut places = texts(items.first()?);
            places.sort_by_key(|(at, _)| !mentions(&name_at(at), &["name", "check", "id"]));
            places.into_iter().find_map(|(at, _)| {
                let named =
                    items.iter().filter_map(|item| Some((item.pointer(&at)?.as_str()?.to_owned(), item)));
                Some((all_four(named)?, Some(at.clone())))
            })
        }
        _ => None,
    }
}

impl Survey {
    /// Alice has just published a key, so the first check passes and the second does not.
    pub async fn study_trust(&mut self, alice: &Credentials, bob: &Credentials) -> Checked {
        let response = self.send(bob, Action::Trust { agent: alice.agent_id.clone() }).await?;
        self.dialect.describe_trust(&response, &alice.agent_id)
    }
}

impl Dialect {
    /// It takes a reply in which the first two checks differ to tell what passing looks like.
    pub fn describe_trust(&mut self, response: &Response, owner: &str) -> Checked {
        if matches!(self.read(Route::Trust, response), Some(Reply::Trust(_))) {
            return Ok(());
        }
        let body = as_literal(response.body()).unwrap_or_default();
        let containers = leaves(&body).into_iter().map(|(at, _)| above(above(&at)).to_owned());
        let found = containers.filter_map(|at| Some((checks_in(body.pointer(&at)?)?, at))).next();
        let Some(((checks, name_place), pointer)) = found else {
            return self.describe(Route::Trust, response, None).map(drop);
        };
        let (published, kept) = (checks[&CheckName::KeyPublished].1, checks[&CheckName::KeyKept30Days].1);

        let mut item = published.clone();
        name_place.iter().for_each(|at| put(&mut item, at, "$name"));
        let differs = |at: &str, leaf: &Value| kept.pointer(at) != Some(leaf);
        let is_word =
            |leaf: &Value| leaf.as_str().is_some_and(|text| text.len() <= 12 && !text.contains('$'));
        let likeness = |(at, leaf): &(String, &Value)| {
            let is_named = mentions(&name_at(at), OUTCOME_NAMES);
            let is_telling = leaf.is_boolean() || is_among(leaf, YES) || is_among(leaf, NO);
            let is_short = leaf.is_boolean() || (is_word(leaf) && differs(at, leaf));
            (is_named || is_short).then_some((is_named, is_telling, differs(at, leaf)))
        };
        let outcome =
            fields(&item).into_iter().filter(|field| likeness(field).is_some()).max_by_key(likeness);
        let outcome = outcome.map(|(at, _)| at);
        outcome.iter().for_each(|at| put(&mut item, at, "$passed"));
        let rest = fields(&item).into_iter().filter(|(_, leaf)| *leaf != "$name" && *leaf != "$passed");
        let fact = rest
            .max_by_key(|(at, leaf)| (mentions(at, FACT_NAMES), leaf.to_string().len()))
            .map(|(at, _)| at);
        match (fact, item.as_object_mut()) {
            (None, Some(members)) => drop(members.insert("fact".into(), "$fact".into())),
            (fact, _) => fact.iter().for_each(|at| put(&mut item, at, "$fact")),
        }
        make_optional(&mut item, "fact");

        let mut template = body.clone();
        put(&mut template, &pointer, Value::Null);
        place_owner(&mut template, owner);
        put(
            &mut template,
            &pointer,
            if name_place.is_some() { json!(["$checks", item]) } else { json!({"$checks.name": item}) },
        );
        if !self.describe(Route::Trust, response, Some(template))? {
            return Ok(());
        }
        for (check, (name, _)) in &checks {
            self.set("trust", &format!("names.{}", check.name()), name.as_str())?;
        }
        let at = outcome.unwrap_or_default();
        let seen = [published, kept].map(|check| check.pointer(&at).unwrap_or(&Value::Null));
        let words = outcomes(&name_at(&at), seen).and_then(|words| toml::Value::try_from(words).ok());
        match words {
            Some(words) => {
                self.set("trust", "passed", words[0].clone())?;
                self.set("trust", "failed", words[1].clone())?;
            }
            None => {
                let [one, other] = seen;
                let remark =
                    format!("`passed` and `failed`, since {one} and {other} do not say which is which");
                self.draft.fill_in("trust", "passed", remark);
            }
        }
        self.draft.guessed("trust", "which check is which, going by their names");
        Ok(())
    }
}
