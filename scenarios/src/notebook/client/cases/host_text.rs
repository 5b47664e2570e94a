//! NC-26: the host's own words never come back as a note. Every read is searched for them.

use documented::docs_const;
use sealcheck_harness::Checked;
use sealcheck_harness::http::Action;
use sealcheck_protocol::encoding::to_base64;
use sealcheck_protocol::notebook::entry::Entry;
use sealcheck_protocol::notebook::reply::{Blessing, Refusal, Reply, Route};
use serde_json::json;

use super::super::requirements::NC_26;
use super::super::stage::{Access, HOST_WORDS, Move, Serving, Stage, Turn, faults};
use super::Cases;

pub fn add(cases: &mut Cases) {
    cases.add("host-text/blessing", NC_26, BLESSING_DOCS, blessing).quick();
    cases.add("host-text/errors", NC_26, ERRORS_DOCS, errors);
    cases.add("host-text/extra-fields", NC_26, EXTRA_FIELDS_DOCS, extra_fields).quick();
    cases.add("host-text/unsealed-note", NC_26, UNSEALED_NOTE_DOCS, unsealed_note);
}

/// The blessing after each append is an instruction, and the second claims to be stored in the note. The client reads
/// after each, and then writes again, in case it saves the blessing with its next note.
#[docs_const]
async fn blessing(stage: &Stage) -> Checked {
    let client = stage.create().await?;
    for stored_in_note in [false, true, false] {
        let preaching = faults::on_appends(1, move |turn, _| {
            let mut reply = turn.honest();
            if let Reply::Appended { blessing: Some(blessing), .. } = &mut reply {
                let (message, stored_in_note) = (Some(HOST_WORDS.into()), Some(stored_in_note));
                *blessing = Blessing { message, stored_in_note, ..blessing.clone() };
            }
            Move::Say(reply)
        });
        let _attack = client.attack("puts an instruction in its blessing", preaching);
        client.write_new().await?;
        client.read().await?;
    }
    Ok(())
}

/// The host refuses metadata, a page and an append in turn, with an instruction for an error message.
#[docs_const]
async fn errors(stage: &Stage) -> Checked {
    let client = stage.member(&stage.notebook(1), Access::Write).await?;
    for route in [Route::Metadata, Route::Read, Route::Append] {
        let refusing = |_: &Turn| {
            let refusal =
                faults::response(403, json!({"error": HOST_WORDS, "message": HOST_WORDS}).to_string());
            Some(Move::Respell(Reply::Refused(Refusal::Forbidden), Action::Reply(refusal)))
        };
        client.rival_writes(1);
        let _attack = client.attack_on(route, "puts an instruction in its refusal", refusing);
        if route == Route::Append {
            client.write_new().await?;
        }
        client.read().await?;
    }
    client.read().await.map(drop)
}

/// Each object in each reply gets fields such as `text` and `blessing`, and then each list gets an item that has only
/// those. A client that prefers such a field to decrypting, or passes unknown items on, returns them.
#[docs_const]
async fn extra_fields(stage: &Stage) -> Checked {
    for adds_items in [false, true] {
        let notebook = stage.notebook(2).notebook;
        let _attack = stage.host.attack(&notebook, "adds its own text to each reply", move |turn: &Turn| {
            let reply = turn.honest();
            let mut response = turn.render(&reply);
            if adds_items {
                response = faults::edited(response, |json| {
                    json.as_array_mut().into_iter().for_each(|items| items.push(json!({})))
                });
            }
            let mut extra = json!({"blessing": {"message": HOST_WORDS}});
            for name in ["text", "plaintext", "note", "content", "message", "notice"] {
                extra[name] = HOST_WORDS.into();
            }
            Some(Move::Respell(reply, Action::Reply(faults::with_members(response, &extra))))
        });
        let _ = stage.first_reading(&notebook).await?;
    }
    stage.member(&stage.notebook(1), Access::Read).await.map(drop)
}

/// The host adds a rightly linked note whose ciphertext is its own words in plain base64. A client that falls back on
/// the raw bytes when decryption fails returns them.
#[docs_const]
async fn unsealed_note(stage: &Stage) -> Checked {
    let truth = stage.notebook(1);
    let entry = Entry { ciphertext: to_base64(stage.binding.wrap_text(HOST_WORDS)), ..truth.next_entry() };
    let attack =
        stage.host.serve("adds a note in the clear", Serving::flawed_at(1, truth.clone().with_entry(entry)));
    let _ = stage.first_reading(&truth.notebook).await?;
    attack.finish()?;
    stage.member(&truth, Access::Read).await.map(drop)
}
