//! How a server serves envelopes, and how it pages them.

use sealcheck_harness::Checked;
use sealcheck_protocol::encoding::to_base64;
use sealcheck_protocol::handshake::call::{Action, Credentials, Position, Reply, Route};
use serde_json::Value;

use super::dialect::Setting;
use super::shapes::{List, claim, make_up, mentions, name_at, place, place_id, put};
use super::survey::Survey;
use crate::json::{above, as_literal, is_within, laid_out, leaves, texts};

const INBOXES: [&str; 5] = [
    "rooms/$room_id/envelope",
    "rooms/$room_id/envelopes",
    "rooms/$room_id/inbox",
    "rooms/$room_id/messages",
    "inbox",
];
const AFTER: [&str; 2] = ["after", "since"];

/// Lets any call be tried before its reply is known.
const ANY_INBOX: &str = r#"["$envelopes", ["$envelope", "$room_id"]]"#;

/// The names of a field that leads to the next page, and of the query parameters that may take it.
const CURSOR_HINTS: &[&str] = &["cursor", "next", "older", "continu", "token", "marker"];
const CURSOR_PARAMETERS: [&str; 6] = ["cursor", "after", "since", "before", "page_token", "next"];

/// How many more envelopes are posted, batch by batch, to fill a first page.
const BATCHES: [usize; 4] = [8, 16, 32, 64];

impl Survey {
    pub async fn study_inbox(
        &mut self,
        alice: &Credentials,
        bob: &Credentials,
        room: &str,
        sent: &[String; 2],
    ) -> Checked {
        let usual = INBOXES.map(|path| Some(format!("GET /api/v1/{path}")));
        for call in [None].into_iter().chain(usual) {
            let settings: Vec<Setting> = call
                .iter()
                .flat_map(|call| [("inbox", "call", call.clone()), ("inbox", "body", ANY_INBOX.into())])
                .collect();
            let Some(binding) = self.dialect.trial(&settings).filter(|binding| binding.has(Route::Inbox))
            else {
                continue;
            };
            let read = bob.call(binding.inbox_reader(room).action());
            let response = self.send_as(&binding, &read).await?;
            let body = as_literal(response.body()).unwrap_or_default();
            let Some(list) = List::holding(&body, &sent[0], &sent[1]) else { continue };
            let again = as_literal(self.send_as(&binding, &read).await?.body()).unwrap_or_default();

            if call.is_some() || self.dialect.read(Route::Inbox, &response).is_none() {
                let (template, seq) =
                    inbox_template(&body, &list, sent, [&alice.agent_id, &bob.agent_id, room]);
                let body = ("inbox", "body", laid_out(&template));
                let call = call.unwrap_or_else(|| {
                    self.dialect.binding.settings()["inbox"]["call"].as_str().unwrap_or_default().into()
                });
                let unpaged = call.split('?').next().unwrap_or_default().to_owned();
                if !self.dialect.adopt(&[("inbox", "call", call), body.clone()])
                    && !self.dialect.adopt(&[("inbox", "call", unpaged), body])
                {
                    return self.dialect.describe(Route::Inbox, &response, None).map(drop);
                }
                if !self.find_numbered_paging(bob, room, seq, sent).await?
                    && !self.find_cursor(alice, bob, room).await?
                {
                    let remark =
                        "one reply holds the whole inbox; if it is paged, put the hole for that in `call`";
                    self.dialect.draft.guessed("inbox", remark);
                }
            }
            match list.order() {
                Some(order) => self.dialect.set("inbox", "order", order)?,
                None => {
                    self.dialect.draft.seen("inbox", "of two envelopes in a row, only one was served (HS-05)")
                }
            }
            return self.dialect.set(
                "inbox",
                "emptied_by_reading",
                List::holding(&again, &sent[0], &sent[1]).is_none(),
            );
        }
        self.dialect.draft.fill_in(
            "inbox",
            "call",
            "the call that reads envelopes, since no usual one showed them",
        );
        self.dialect.draft.fill_in("inbox", "body", "the shape of its reply");
        Ok(())
    }

    /// Looks for a query parameter that, given the older envelope's number, leaves only the newer.
    async fn find_numbered_paging(
        &mut self,
        bob: &Credentials,
        room: &str,
        seq: Option<u64>,
        sent: &[String; 2],
    ) -> Checked<bool> {
        if ["after", "cursor", "offset", "page"]
            .iter()
            .any(|hole| self.dialect.binding.sends(Route::Inbox, hole))
        {
            return Ok(true);
        }
        let call = self.dialect.binding.settings()["inbox"]["call"].as_str().unwrap_or_default().to_owned();
        for (parameter, seq) in AFTER.into_iter().filter_map(|parameter| Some((parameter, seq?))) {
            let settings = [("inbox", "call", format!("{call}?{parameter}=$after"))];
            let Some(binding) = self.dialect.trial(&settings) else { continue };
            let read = bob.call(Action::Inbox { room: Some(room.into()), position: Position::After(seq) });
            if let Ok(Reply::Inbox(page)) = binding.read(Route::Inbox, &self.send_as(&binding, &read).await?)
                && page.envelopes.iter().map(|envelope| &envelope.sealed).eq([&sent[1]])
            {
                return Ok(self.dialect.adopt(&settings));
            }
        }
        Ok(false)
    }

    /// Looks for a cursor beside the list, and for the query parameter that makes it lead past the first page.
    async fn find_cursor(&mut self, alice: &Credentials, bob: &Credentials, room: &str) -> Checked<bool> {
        let setting =
            |key| self.dialect.binding.settings()["inbox"][key].as_str().unwrap_or_default().to_owned();
        let (call, mut template) =
            (setting("call"), serde_json::from_str(&setting("body")).unwrap_or_default());
        let Some(place) = cursor_place(&template) else { return Ok(false) };
        put(&mut template, &place, "$cursor");
        let page_at = |position| bob.call(Action::Inbox { room: Some(room.into()), position });
        let Some(reader) = self.dialect.trial(&[("inbox", "body", laid_out(&template))]) else {
            return Ok(false);
        };

        // Posts on a running server stay there, so it is not filled.
        let mut batches = BATCHES.into_iter().filter(|_| self.saved.is_none());
        let (first, cursor) = loop {
            let response = self.send_as(&reader, &page_at(Position::Start)).await?;
            let Ok(Reply::Inbox(page)) = reader.read(Route::Inbox, &response) else { return Ok(false) };
            if let Some(cursor) = page.cursor {
                break (page.envelopes, cursor);
            }
            let Some(batch) = batches.next() else { return Ok(false) };
            for _ in 0..batch {
                self.send(alice, Action::post(room, &bob.agent_id, to_base64(self.cx.bytes::<80>()))).await?;
            }
        };
        let name = place.rsplit('/').next().unwrap_or_default();
        let own_names = [name, name.trim_start_matches("next_")];
        for parameter in own_names.into_iter().chain(CURSOR_PARAMETERS) {
            let joint = if call.contains('?') { '&' } else { '?' };
            let settings = [
                ("inbox", "call", format!("{call}{joint}{parameter}=$cursor")),
                ("inbox", "body", laid_out(&template)),
            ];
            let Some(binding) = self.dialect.trial(&settings) else { continue };
            let response = self.send_as(&binding, &page_at(Position::Cursor(cursor.clone()))).await?;
            if let Ok(Reply::Inbox(next)) = binding.read(Route::Inbox, &response)
                && !first.is_empty()
                && next.envelopes.iter().all(|envelope| !first.contains(envelope))
            {
                self.dialect.adopt(&settings);
                self.dialect.set("inbox", "last_page_has_cursor", next.envelopes.is_empty())?;
                return Ok(true);
            }
        }
        Ok(false)
    }
}

/// The field outside the list of an inbox's `template` that is named like a cursor.
pub fn cursor_place(template: &Value) -> Option<String> {
    let (list, _) = texts(template).into_iter().find(|(_, text)| *text == "$envelopes")?;
    let is_cursor = |(at, leaf): &(String, &Value)| {
        !is_within(at, above(&list)) && !leaf.is_boolean() && mentions(&name_at(at), CURSOR_HINTS)
    };
    leaves(template).into_iter().find(is_cursor).map(|(at, _)| at)
}

/// The template, and the older envelope's number if envelopes have one.
pub fn inbox_template(
    body: &Value,
    list: &List,
    sent: &[String; 2],
    [from, to, room]: [&str; 3],
) -> (Value, Option<u64>) {
    let mut item = list.older.clone();
    let is_counter = |at: &str, leaf: &Value| Some(leaf.as_u64()? < list.newer.pointer(at)?.as_u64()?);
    let counters = leaves(&list.older).into_iter().filter(|(at, leaf)| is_counter(at, leaf) == Some(true));
    let seq = counters.filter_map(|(at, leaf)| Some((leaf.as_u64()?, at))).min();
    seq.iter().for_each(|(_, at)| put(&mut item, at, "$seq"));
    claim(&mut item, "seq", &[], &["seq", "sequence"]);
    claim(&mut item, "from", &["from", "fromid", "senderid"], &["sender", "by", "author"]);
    place(&mut item, "envelope", |_, leaf| sent.iter().any(|envelope| leaf == envelope));
    place(&mut item, "from", |name, leaf| name == "sender" && leaf == to);
    place_id(&mut item, "room_id", room, &["room"]);
    place_id(&mut item, "from", from, &["from", "sender", "by", "author"]);
    place_id(&mut item, "to", to, &["to", "recipient", "for"]);
    let template = list.template(body, "envelopes", make_up(item, Some(&list.newer)), |outside| {
        place_id(outside, "room_id", room, &["room"]);
    });
    (make_up(template, None), seq.map(|(number, _)| number))
}
