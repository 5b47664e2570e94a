//! The replies about an agent's key and its history.

use sealcheck_harness::Checked;
use sealcheck_harness::http::Response;
use sealcheck_protocol::handshake::call::{Action, Credentials, KEY_KIND, Reply, Route};
use serde_json::Value;

use super::dialect::Dialect;
use super::shapes::{List, claim, make_optional, make_up, mentions, name_at, place, place_id, place_text};
use super::survey::Survey;
use crate::json::{as_literal, leaves};
use crate::values;

const AGENT_HINTS: &[&str] = &["agent", "id", "owner"];

/// Places the id of the agent that a reply is about.
pub fn place_owner(json: &mut Value, owner: &str) {
    claim(json, "agent_id", &["agentid", "ownerid"], &["agent", "owner"]);
    place_id(json, "agent_id", owner, AGENT_HINTS);
}

/// The form of a time at which a key began, and not one at which it ended.
pub fn time_form(name: &str, leaf: &Value) -> Option<&'static str> {
    values::time_form(leaf).filter(|_| !mentions(name, ENDINGS))
}

const ENDINGS: &[&str] = &["retire", "replace", "until", "end", "revok", "expir", "supersed"];
const KEY_NAMES: &[&str] = &["key", "publickey", "currentkey"];

fn key_template(response: &Response, owner: &str, keys: &[String]) -> Option<Value> {
    let mut body = as_literal(response.body())?;
    claim(&mut body, "key", KEY_NAMES, &[]);
    claim(&mut body, "kind", &["kind", "keykind"], &["type", "keytype", "scheme", "algorithm", "alg"]);
    place_owner(&mut body, owner);
    place(&mut body, "key", |_, leaf| keys.iter().any(|key| leaf == key));
    place_text(&mut body, "kind", KEY_KIND);
    Some(body)
}

impl Survey {
    pub async fn study_keys(&mut self, alice: &Credentials, bob: &Credentials) -> Checked {
        let keys = [(); 4].map(|()| self.new_key());
        for (index, key) in keys.iter().enumerate() {
            let response = self.send(alice, Action::Publish { key: key.clone() }).await?;
            if index == 0 {
                self.dialect.describe_publish(&response, &alice.agent_id, &keys)?;
            }
            self.dialect.keep_status(Route::Publish, &response)?;
        }
        let response = self.send(bob, Action::Key { agent: alice.agent_id.clone() }).await?;
        self.dialect.describe_key(&response, &alice.agent_id, &keys)?;
        let response = self.send(bob, Action::History { agent: alice.agent_id.clone() }).await?;
        self.dialect.describe_history(&response, &alice.agent_id, &keys)
    }
}

/// In each of these, `keys` are the ones that `owner` has published, oldest first.
impl Dialect {
    pub fn describe_publish(&mut self, response: &Response, owner: &str, keys: &[String]) -> Checked {
        match (self.read(Route::Publish, response), key_template(response, owner, keys)) {
            (Some(Reply::Published(_)), _) => Ok(()),
            (_, None) => self.set("publish", "body", ""),
            (_, template) => self.describe(Route::Publish, response, template).map(drop),
        }
    }

    pub fn describe_key(&mut self, response: &Response, owner: &str, keys: &[String]) -> Checked {
        if matches!(self.read(Route::Key, response), Some(Reply::Key(_))) {
            return Ok(());
        }
        let mut template = key_template(response, owner, keys);
        // An agent with no key may be answered with a success that has none.
        if let Some(template) = &mut template {
            make_optional(template, "key");
            let has_its_kind = String::from_utf8_lossy(response.body()).contains(KEY_KIND);
            if has_its_kind {
                make_optional(template, "kind");
            }
        }
        self.describe(Route::Key, response, template).map(drop)
    }

    pub fn describe_history(&mut self, response: &Response, owner: &str, keys: &[String]) -> Checked {
        let (Some(first), Some((current, replaced))) = (keys.first(), keys.split_last()) else {
            return Ok(());
        };
        let is_true = |dialect: &Self| match dialect.read(Route::History, response) {
            Some(Reply::History(history)) => history.keys(Some(current)).ends_with(keys),
            _ => false,
        };
        if is_true(self) {
            return Ok(());
        }
        let body = as_literal(response.body()).unwrap_or_default();
        let list = replaced.last_chunk().and_then(|[older, newer]| List::holding(&body, older, newer));
        let list = list.or_else(|| List::holding(&body, first, current));
        let Some(list) = list else { return self.describe(Route::History, response, None).map(drop) };
        let listed = body.pointer(&list.pointer).map(leaves).unwrap_or_default();
        let lists_current = listed.iter().any(|(_, leaf)| *leaf == current);

        let mut item = list.older.clone();
        place_id(&mut item, "agent_id", owner, &["agent", "owner"]);
        place(&mut item, "key", |_, leaf| keys.iter().any(|key| leaf == key));
        let times = leaves(&item).into_iter().find_map(|(at, leaf)| time_form(&name_at(&at), leaf));
        place(&mut item, "published_at", |name, leaf| times.is_some() && time_form(name, leaf) == times);
        claim(&mut item, "published_at", &[], &["publishedat"]);
        place(&mut item, "replaced_at", |name, leaf| {
            mentions(name, ENDINGS) && values::time_form(leaf) == times && times.is_some()
        });
        let template = list.template(&body, "history", make_up(item, Some(&list.newer)), |outside| {
            place_owner(outside, owner);
            claim(outside, "key", KEY_NAMES, &["current"]);
            place(outside, "key", |name, leaf| name == "current" && keys.iter().any(|key| leaf == key));
            place_text(outside, "key", current);
            make_optional(outside, "key");
        });
        if !self.describe(Route::History, response, Some(template))? {
            return Ok(());
        }
        self.set("history", "times", times.unwrap_or("text"))?;
        self.set("history", "order", list.order().unwrap_or("oldest-first"))?;
        self.set("history", "lists_current_key", lists_current)?;
        if !is_true(self) {
            self.draft
                .seen("history", "the keys that were published did not come back whole and in order (HS-03)");
        }
        Ok(())
    }
}
