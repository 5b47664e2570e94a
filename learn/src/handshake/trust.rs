//! The trust reply, whose checks can be told apart only by their names.

use std::collections::BTreeMap;

use sealcheck_harness::Checked;
use sealcheck_protocol::handshake::call::{Action, CheckName, Credentials, Reply, Route};
use serde_json::{Value, json};

use super::keys::AGENT_HINTS;
use super::shapes::{make_optional, mentions, name_at, place_id, put};
use super::survey::Survey;
use crate::json::{above, as_literal, leaves, texts};

/// The later checks come first, since their names may mention a key too.
const WORDS: [(CheckName, &[&str]); 4] = [
    (CheckName::PassedThePit, &["pit"]),
    (CheckName::CleanMonth, &["clean", "month"]),
    (CheckName::KeyKept30Days, &["30", "thirty", "kept", "stab", "age"]),
    (CheckName::KeyPublished, &["publish", "key"]),
];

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
        if matches!(self.read(Route::Trust, &response), Some(Reply::Trust(_))) {
            return Ok(());
        }
        let body = as_literal(response.body()).unwrap_or_default();
        let containers = leaves(&body).into_iter().map(|(at, _)| above(above(&at)).to_owned());
        let found = containers.filter_map(|at| Some((checks_in(body.pointer(&at)?)?, at))).next();
        let Some(((checks, name_place), pointer)) = found else {
            return self.describe(Route::Trust, &response, None).map(drop);
        };
        let (published, kept) = (checks[&CheckName::KeyPublished].1, checks[&CheckName::KeyKept30Days].1);

        let mut item = published.clone();
        name_place.iter().for_each(|at| put(&mut item, at, "$name"));
        let is_word =
            |leaf: &Value| leaf.as_str().is_some_and(|text| text.len() <= 10 && !text.contains([' ', '$']));
        let mut outcomes = leaves(&item);
        outcomes.retain(|(at, leaf)| leaf.is_boolean() || (is_word(leaf) && kept.pointer(at) != Some(leaf)));
        let outcome = outcomes.iter().min_by_key(|(_, leaf)| !leaf.is_boolean()).map(|(at, _)| at.clone());
        outcome.iter().for_each(|at| put(&mut item, at, "$passed"));
        let rest = leaves(&item).into_iter().filter(|(_, leaf)| *leaf != "$name" && *leaf != "$passed");
        let fact =
            rest.max_by_key(|(at, leaf)| (mentions(at, &["fact"]), leaf.to_string().len())).map(|(at, _)| at);
        match (fact, item.as_object_mut()) {
            (None, Some(members)) => drop(members.insert("fact".into(), "$fact".into())),
            (fact, _) => fact.iter().for_each(|at| put(&mut item, at, "$fact")),
        }
        make_optional(&mut item, "fact");

        let mut template = body.clone();
        put(&mut template, &pointer, Value::Null);
        place_id(&mut template, "agent_id", &alice.agent_id, AGENT_HINTS);
        put(
            &mut template,
            &pointer,
            if name_place.is_some() { json!(["$checks", item]) } else { json!({"$checks.name": item}) },
        );
        if !self.describe(Route::Trust, &response, Some(template))? {
            return Ok(());
        }
        for (check, (name, _)) in &checks {
            self.set("trust", &format!("names.{}", check.name()), name.as_str())?;
        }
        for (setting, check) in [("passed", published), ("failed", kept)] {
            if let Some(word) = outcome.as_ref().and_then(|at| check.pointer(at)?.as_str()) {
                self.set("trust", setting, word)?;
            }
        }
        self.draft.guessed("trust", "which check is which, going by their names");
        Ok(())
    }
}
