//! A draft that replies are fitted into, wherever they came from.

use sealcheck_harness::Checked;
use sealcheck_harness::http::{Response, describe};
use sealcheck_protocol::handshake::binding::HandshakeBinding;
use sealcheck_protocol::handshake::call::{Reply, Route};
use serde_json::Value;

use super::shapes::{candidates, make_up, place, put};
use crate::draft::Draft;
use crate::json::{as_literal, laid_out, leaves};
use crate::values::made_up;

/// A table, a key and a value.
pub type Setting = (&'static str, &'static str, String);

pub struct Dialect {
    pub draft: Draft,
    /// The draft as it stands.
    pub binding: HandshakeBinding,
}

impl Dialect {
    pub fn accepts(&self, response: &Response) -> bool {
        response.status().is_success() && self.binding.refusal_in(response).is_none()
    }

    /// The reply, if the draft can read it already.
    pub fn read(&self, route: Route, response: &Response) -> Option<Reply> {
        self.binding.read(route, response).ok()
    }

    /// The draft with these settings, if they make a binding.
    pub fn trial(&self, settings: &[Setting]) -> Option<HandshakeBinding> {
        let mut draft = self.draft.clone();
        settings.iter().for_each(|(table, key, value)| draft.set(table, key, value.as_str()));
        draft.binding().ok().map(|binding| binding.handshake)
    }

    /// Keeps these settings if they make a binding, and says whether they did.
    pub fn adopt(&mut self, settings: &[Setting]) -> bool {
        let Some(binding) = self.trial(settings) else { return false };
        settings.iter().for_each(|(table, key, value)| self.draft.set(table, key, value.as_str()));
        self.binding = binding;
        true
    }

    pub fn set(&mut self, table: &'static str, key: &str, value: impl Into<toml::Value>) -> Checked {
        self.draft.set(table, key, value);
        self.binding = self.draft.binding()?.handshake;
        Ok(())
    }

    /// Keeps the status of `response`, and `template` as its shape. With no usable template, it asks the user.
    pub fn describe(&mut self, route: Route, response: &Response, template: Option<Value>) -> Checked<bool> {
        let table = route.name();
        let is_described = self.accepts(response)
            && template
                .is_some_and(|template| self.adopt(&[(table, "body", laid_out(&make_up(template, None)))]));
        if !is_described {
            self.draft.fill_in(
                table,
                "body",
                format!("the {table} reply, which was: {:.300}", describe(response)),
            );
        }
        self.keep_status(route, response)?;
        Ok(is_described)
    }

    pub fn keep_status(&mut self, route: Route, response: &Response) -> Checked {
        if self.accepts(response) {
            self.set(route.name(), "status", i64::from(response.status().as_u16()))
        } else {
            Ok(())
        }
    }

    /// Each response comes with the refusal that its request deserved.
    pub fn describe_refusals(&mut self, refusals: &[(&str, Response)]) -> Checked {
        let mut bodies = Vec::new();
        for (name, response) in refusals {
            if response.status().is_client_error() {
                self.set("refusals", &format!("{name}.status"), i64::from(response.status().as_u16()))?;
                bodies.extend(as_literal(response.body()).map(|body| (*name, body)));
            }
        }
        let Some((_, first)) = bodies.first() else { return Ok(()) };
        let words = candidates(first, &["code", "reason", "error", "type"]);
        let Some((pointer, _)) = words.into_iter().find(|(_, word)| word.parse::<u16>().is_err()) else {
            return Ok(());
        };
        let mut template = first.clone();
        put(&mut template, &pointer, "$code");
        let is_particular =
            |at: &str, leaf: &Value| bodies.iter().any(|(_, body)| body.pointer(at) != Some(leaf));
        let own_status = self.binding.settings()["refusals"][bodies[0].0]["status"].as_integer();
        place(&mut template, "status", |_, leaf| leaf.is_number() && leaf.as_i64() == own_status);
        for (at, leaf) in
            leaves(first).into_iter().filter(|(at, leaf)| *at != pointer && is_particular(at, leaf))
        {
            if let Some(text) = leaf.as_str() {
                let is_an_id =
                    !text.contains(' ') && text.contains(|character: char| character.is_ascii_digit());
                put(&mut template, &at, made_up(leaf, is_an_id).unwrap_or("$code:copy"));
            }
        }
        self.adopt(&[("refusals", "body", laid_out(&make_up(template, None)))]);
        for (name, body) in &bodies {
            if let Some(code) = body.pointer(&pointer).and_then(Value::as_str).filter(|code| code != name) {
                self.set("refusals", &format!("{name}.code"), code)?;
            }
        }
        Ok(())
    }
}
