//! The replies about an agent's key and its history.

use sealcheck_harness::Checked;
use sealcheck_harness::http::Response;
use sealcheck_protocol::handshake::call::{Action, Credentials, KEY_KIND, Reply, Route};
use serde_json::Value;

use super::shapes::{List, claim, make_optional, make_up, mentions, name_at, place, place_id, place_text};
use super::survey::Survey;
use crate::json::{as_literal, leaves};
use crate::values;

const AGENT_HINTS: &[&str] = &["agent", "id", "owner"];

/// Places the id of the agent that a reply is about.
pub fn place_owner(json: &mut Value, owner: &Credentials) {
    claim(json, "agent_id", &["agentid", "ownerid"], &["agent", "owner"]);
    place_id(json, "agent_id", &owner.agent_id, AGENT_HINTS);
}

/// The form of a time at which a key began, and not one at which it ended.
fn time_form(name: &str, leaf: &Value) -> Option<&'static str> {
    values::time_form(leaf).filter(|_| !mentions(name, ENDINGS))
}

const ENDINGS: &[&str] = &["retire", "replace", "until", "end", "revok", "expir", "supersed"];
const KEY_NAMES: &[&str] = &["key", "publickey", "currentkey"];

fn key_template(response: &Response, owner: &Credentials, keys: &[String]) -> Option<Value> {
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
            if index == 0 && !matches!(self.read(Route::Publish, &response), Some(Reply::Published(_))) {
                let template = key_template(&response, alice, &keys);
                if template.is_some() {
                    self.describe(Route::Publish, &response, template)?;
                } else {
                    self.set("publish", "body", "")?;
                }
            }
            self.keep_status(Route::Publish, &response)?;
        }

        let response = self.send(bob, Action::Key { agent: alice.agent_id.clone() }).await?;
        if !matches!(self.read(Route::Key, &response), Some(Reply::Key(_))) {
            let mut template = key_template(&response, alice, &keys);
            // An agent with no key may be answered with a success that has none.
            if let Some(template) = &mut template {
                make_optional(template, "key");
                let has_its_kind = String::from_utf8_lossy(response.body()).contains(KEY_KIND);
                if has_its_kind {
                    make_optional(template, "kind");
                }
            }
            self.describe(Route::Key, &response, template)?;
        }

        let response = self.send(bob, Action::History { agent: alice.agent_id.clone() }).await?;
        self.study_history(&response, alice, &keys)
    }

    fn study_history(&mut self, response: &Response, owner: &Credentials, keys: &[String; 4]) -> Checked {
        let is_true = |survey: &Self| match survey.read(Route::History, response) {
            Some(Reply::History(history)) => history.keys(Some(&keys[3])).ends_with(keys),
            _ => false,
        };
        if is_true(self) {
            return Ok(());
        }
        let body = as_literal(response.body()).unwrap_or_default();
        let list =
            List::holding(&body, &keys[1], &keys[2]).or_else(|| List::holding(&body, &keys[0], &keys[3]));
        let Some(list) = list else { return self.describe(Route::History, response, None).map(drop) };
        let listed = body.pointer(&list.pointer).map(leaves).unwrap_or_default();
        let lists_current = listed.iter().any(|(_, leaf)| **leaf == keys[3]);

        let mut item = list.older.clone();
        place_id(&mut item, "agent_id", &owner.agent_id, &["agent", "owner"]);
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
            place_text(outside, "key", &keys[3]);
            make_optional(outside, "key");
        });
        if !self.describe(Route::History, response, Some(template))? {
            return Ok(());
        }
        self.set("history", "times", times.unwrap_or("text"))?;
        self.set("history", "order", list.order().unwrap_or("oldest-first"))?;
        self.set("history", "lists_current_key", lists_current)?;
        if !is_true(self) {
            self.draft.seen("history", "four keys in a row did not come back whole and in order (HS-03)");
        }
        Ok(())
    }
}
