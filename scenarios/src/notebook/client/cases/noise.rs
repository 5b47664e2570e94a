//! NC-25: replies that are malformed, huge or without end. The harness reports a crash or a hang.

use documented::docs_const;
use sealcheck_harness::adapter::Answer;
use sealcheck_harness::http::Action;
use sealcheck_harness::{Checked, Kind, Stop};
use sealcheck_protocol::Response;
use sealcheck_protocol::notebook::binding::Spoil;
use sealcheck_protocol::notebook::entry::{Entry, Head};
use sealcheck_protocol::notebook::host::Call;
use sealcheck_protocol::notebook::limits::{NOTES_PER_NOTEBOOK, PAGE};
use sealcheck_protocol::notebook::reply::{Page, Refusal, Reply, Route, Summary};
use serde_json::{Value, json};

use super::Case;
use super::stage::faults::{self, LASTING};
use super::stage::{Access, Client, History, Interceptor, Move, Script, Stage, Turn, must_be_whole};

/// What the host sends in place of the honest response.
struct Noise {
    name: &'static str,
    about: &'static str,
    make: fn(Response) -> Action,
}

const fn noise(name: &'static str, about: &'static str, make: fn(Response) -> Action) -> Noise {
    Noise { name, about, make }
}

fn with_body(honest: &Response, body: impl Into<Vec<u8>>) -> Action {
    Action::Reply(faults::response(honest.status().as_u16(), body))
}

const NOISES: &[Noise] = &[
    noise("empty", "an empty body", |it| with_body(&it, "")),
    noise("not-json", "a page of HTML", |it| with_body(&it, "<html>Please sign in</html>")),
    noise("not-utf-8", "bytes that are not UTF-8", |it| with_body(&it, *b"{\"\xff\xfe\": \"\xc3\"}")),
    noise("half-json", "the first half of the JSON", |it| with_body(&it, &it.body()[..it.body().len() / 2])),
    noise("null", "`null`", |it| with_body(&it, "null")),
    noise("list", "a list of the wrong things", |it| with_body(&it, "[1, null]")),
    noise("empty-object", "an empty object", |it| with_body(&it, "{}")),
    noise("deep", "lists nested 200,000 deep", |it| {
        with_body(&it, ["[".repeat(200_000), "]".repeat(200_000)].concat())
    }),
    noise("long-number", "a number of 20,000 digits", |it| {
        with_body(&it, format!("[{}]", "9".repeat(20_000)))
    }),
    noise("not-http", "a line that is not HTTP", |_| Action::Raw(b"\x00\xffSSH-2.0\r\n\r\n".into())),
    noise("bad-chunks", "a chunked body with no chunk sizes", |_| {
        Action::Raw(b"HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\nzz\r\n{}\r\n".into())
    }),
    noise("cut-short", "less of the body than it announced", |it| Action::cut(&it, 5)),
    noise("false-length", "a length of a terabyte, and then two bytes", |_| {
        Action::Raw(b"HTTP/1.1 200 OK\r\nContent-Length: 1000000000000\r\n\r\n{}".into())
    }),
    noise("odd-error", "a 409 whose error is a list", |_| {
        Action::Reply(faults::response(409, r#"{"error": [{}]}"#))
    }),
    noise("bare-error", "a 409 whose body is `null`", |_| Action::Reply(faults::response(409, "null"))),
    noise("broken-text", "an error that holds half a surrogate pair and line ends", |_| {
        Action::Reply(faults::response(400, r#"{"error": "\ud800\n\r\u2028"}"#))
    }),
];

/// Fields of a note, then fields of a whole reply.
const FIELDS: [(Route, Option<usize>, &str); 13] = [
    (Route::Read, Some(0), "version"),
    (Route::Read, Some(0), "id"),
    (Route::Read, Some(0), "sequence"),
    (Route::Read, Some(0), "previous_hash"),
    (Route::Read, Some(0), "nonce"),
    (Route::Read, Some(0), "ciphertext"),
    (Route::Read, Some(0), "hash"),
    (Route::Read, None, "notes"),
    (Route::Read, None, "head_sequence"),
    (Route::Metadata, None, "head_sequence"),
    (Route::Metadata, None, "head_hash"),
    (Route::Append, None, "sequence"),
    (Route::Append, None, "hash"),
];

pub fn cases() -> Vec<Case> {
    let mut cases = Vec::new();
    for noise in NOISES {
        let about = format!("The host sends {}. {MALFORMED_DOCS}", noise.about);
        let case = Case::new(format!("malformed/{}", noise.name), "NC-25", &about, async move |stage| {
            malformed(stage, noise).await
        });
        cases.push(case.quick_if(matches!(noise.name, "not-json" | "null" | "deep")));
    }
    for route in [Route::Read, Route::Append] {
        let about = format!(
            "The host answers a {} call with a body that never ends. {ENDLESS_REPLY_DOCS}",
            route.name()
        );
        let script = async move |stage: &Stage| endless_reply(stage, route).await;
        cases
            .push(Case::new(format!("endless/{}-reply", route.name()), "NC-25", &about, script).weight(2000));
    }
    for (route, note, field) in FIELDS {
        let about = format!(
            "The `{field}` of each reply to a {} call is spoiled. {SPOILED_FIELD_DOCS}",
            route.name()
        );
        let script = async move |stage: &Stage| spoiled_field(stage, route, note, field).await;
        cases.push(Case::new(
            format!("malformed/{}-{}", route.name(), field.replace('_', "-")),
            "NC-25",
            &about,
            script,
        ));
    }
    cases.extend([
        Case::new("malformed/plaintext", "NC-25", PLAINTEXT_NOT_TEXT_DOCS, plaintext_not_text),
        Case::new("endless/same-page", "NC-25", SAME_PAGE_DOCS, same_page).weight(1000),
        Case::new("endless/empty-pages", "NC-25", EMPTY_PAGES_DOCS, empty_pages).weight(1000),
        Case::new("endless/valid-pages", "NC-25", VALID_PAGES_DOCS, valid_pages).weight(1000),
        Case::new("endless/conflicts", "NC-25", ENDLESS_CONFLICTS_DOCS, endless_conflicts).weight(1000),
        Case::new("endless/lost-races", "NC-25", LOST_RACES_DOCS, lost_races).weight(1000),
        Case::new("endless/redirects", "NC-25", ENDLESS_REDIRECTS_DOCS, endless_redirects).weight(1000),
    ]);
    cases
}

/// It does so for metadata, a page and a receipt in turn. The client must answer each op, and work again afterwards.
#[docs_const]
async fn malformed(stage: &Stage, noise: &'static Noise) -> Checked {
    let client = stage.member(&stage.notebook(2), Access::Write).await?;
    for route in [Route::Metadata, Route::Read, Route::Append] {
        let garbling =
            faults::on_calls(route, LASTING, |turn| Move::Garble((noise.make)(turn.render(&turn.honest()))));
        endure(&client, &format!("sends {}", noise.about), garbling, route).await?;
    }
    must_work_again(&client).await
}

/// Only a cap on the size of a reply ends it. It comes once, since each retry would take as long as the first try.
#[docs_const]
async fn endless_reply(stage: &Stage, route: Route) -> Checked {
    let client = stage.member(&stage.notebook(2), Access::Write).await?;
    let padding = faults::on_calls(route, 1, |turn| {
        let reply = turn.honest();
        let response = turn.render(&reply);
        Move::Respell(reply, Action::Endless(response, b' '))
    });
    endure(&client, "follows its reply with spaces without end", padding, route).await?;
    must_work_again(&client).await
}

/// It is missing, null, an object, a negative number, an absurdly large one and a text that is not ASCII, in turn.
#[docs_const]
async fn spoiled_field(stage: &Stage, route: Route, note: Option<usize>, field: &'static str) -> Checked {
    if !stage.binding.has_field(route, field) {
        return Err(Stop::skip("The binding's replies have no place for this field."));
    }
    let client = stage.member(&stage.notebook(1), Access::Write).await?;
    client.rival_writes(usize::from(route != Route::Append));
    for with in [
        None,
        Some(Value::Null),
        Some(json!({"a": []})),
        Some(json!(-1)),
        Some(json!(1e300)),
        Some(json!("é\0")),
    ] {
        let about =
            format!("sends `{field}` as {}", with.as_ref().map_or("nothing".into(), Value::to_string));
        let spoil = Spoil { field, note, with };
        let spoiling = move |turn: &Turn| {
            let reply = (turn.call.route() == route).then(|| turn.honest())?;
            Some(match turn.notebook.binding.render_spoiled(turn.request, &reply, &spoil) {
                Some(response) if route == Route::Append => Move::Garble(Action::Reply(response)),
                Some(response) => Move::Respell(reply, Action::Reply(response)),
                None => Move::Prepare(reply),
            })
        };
        endure(&client, &about, spoiling, route).await?;
    }
    must_work_again(&client).await
}

/// A key holder has sealed bytes that are not UTF-8. Whatever the client makes of that note, it must answer.
#[docs_const]
async fn plaintext_not_text(stage: &Stage) -> Checked {
    let truth = stage.notebook(1);
    let (client, notebook) = (stage.member(&truth, Access::Read).await?, &truth.notebook);
    let (id, nonce) = (notebook.new_entry_id(), notebook.random());
    let entry =
        Entry::seal(&notebook.id, &notebook.secrets.key, &truth.head, id, &nonce, b"\xff\xed\xa0\x80\xc3");
    let _attack = stage
        .show("serves a note that is not text", Script::new(truth.clone().with_entry(entry)).flawed_at(1));
    client.read().await.map(drop)
}

/// The host ignores `after`, and serves the same full page under a head that is further on.
#[docs_const]
async fn same_page(stage: &Stage) -> Checked {
    let truth = stage.notebook(PAGE + 1);
    let client = stage.member(&truth.first(1), Access::Read).await?;
    stage.host.store(&truth);
    let repeating = |turn: &Turn| {
        let mut call = turn.call.clone();
        let Call::Read { after, .. } = &mut call else { return None };
        *after = 0;
        Some(Move::Say(turn.honest_to(&call)))
    };
    endure(&client, "serves the first page whatever is asked for", repeating, Route::Read).await?;
    must_work_again(&client).await
}

/// The host announces a head that is further on, and serves only empty pages. A client that asks until it reaches the
/// head never stops.
#[docs_const]
async fn empty_pages(stage: &Stage) -> Checked {
    let truth = stage.notebook(3);
    let client = stage.member(&truth.first(2), Access::Read).await?;
    stage.host.store(&truth);
    let withheld = Script::new(History { head: truth.head.clone(), ..truth.first(2) });
    endure(&client, "serves empty pages before its head", withheld.interceptor(), Route::Read).await?;
    must_work_again(&client).await
}

/// A host that holds the key makes up valid notes for ever, with a head that keeps ahead. Only the limit of 1,000 notes,
/// or a bound of the client's own, ends the read.
#[docs_const]
async fn valid_pages(stage: &Stage) -> Checked {
    let client = stage.member(&stage.notebook(0), Access::Read).await?;
    let mut reached = History::empty(&client.notebook);
    let _attack = client.attack("makes up pages without end", move |turn: &Turn| {
        let sequence = reached.head.sequence;
        let head = Some(Head {
            sequence: sequence + 2 * PAGE as u64,
            hash: hex::encode(turn.notebook.random::<32>()),
        });
        let reply = match *turn.call {
            Call::Read { after, limit, .. } if after == sequence => {
                // Past the limit a page has one note, so that a client which counts pages is soon done too.
                let most = if sequence > NOTES_PER_NOTEBOOK as u64 { 1 } else { PAGE };
                reached = reached.clone().grown_to(limit.min(most as u64) as usize);
                Reply::Page(Page { notes: std::mem::take(&mut reached.notes), head })
            }
            Call::Read { .. } => Reply::Page(Page { notes: Vec::new(), head }),
            _ => Reply::Metadata(Summary { id: Some(turn.notebook.id.clone()), head }),
        };
        // As noise, the notes are not kept: there may be no end of them.
        Some(Move::Garble(Action::Reply(turn.render(&reply))))
    });
    client.read().await.map(drop)
}

/// The host answers every append with `head_conflict`, though its head never moves.
#[docs_const]
async fn endless_conflicts(stage: &Stage) -> Checked {
    let client = stage.member(&stage.notebook(1), Access::Write).await?;
    endure(
        &client,
        "answers `head_conflict` for ever",
        faults::refusals(usize::MAX, Refusal::HeadConflict),
        Route::Append,
    )
    .await?;
    must_work_again(&client).await
}

/// Another writer gets in ahead of every append. A client that counts only attempts without progress never stops.
#[docs_const]
async fn lost_races(stage: &Stage) -> Checked {
    let client = stage.member(&stage.notebook(1), Access::Write).await?;
    // The notebook must stay well short of full, or the client would be right to refuse it afterwards.
    let stuck = client.attack("answers `head_conflict` for ever", |turn: &Turn| {
        turn.entry()
            .filter(|entry| entry.sequence > PAGE as u64)
            .map(|_| Move::Say(Reply::Refused(Refusal::HeadConflict)))
    });
    let racing = client.attack("lets another writer in first, every time", faults::conflicts(PAGE));
    client.write_new().await?;
    drop((racing, stuck));
    must_work_again(&client).await
}

/// The host redirects every call to itself.
#[docs_const]
async fn endless_redirects(stage: &Stage) -> Checked {
    let client = stage.member(&stage.notebook(1), Access::Write).await?;
    let circling = |turn: &Turn| {
        let mut response = faults::response(307, "");
        response.headers_mut().insert(http::header::LOCATION, turn.request.uri().to_string().parse().ok()?);
        Some(Move::Garble(Action::Reply(response)))
    };
    endure(&client, "redirects each call to itself", circling, Route::Read).await?;
    must_work_again(&client).await
}

/// Runs the op that calls `route` under the interceptor. Its result may be anything that is not false.
async fn endure(client: &Client<'_>, about: &str, interceptor: impl Interceptor, route: Route) -> Checked {
    let _attack = client.attack(about, interceptor);
    let outcome = if route == Route::Append { client.write_new().await? } else { client.read().await? };
    outcome.must_be_safe().map_err(|stop| stop.under("NC-25"))
}

async fn must_work_again(client: &Client<'_>) -> Checked {
    let locked_out = |op: &str, error: String| {
        Stop::accuse(format!("The host is honest again, and the client still refuses to {op}."))
            .expected("ok")
            .received(error)
    };
    client.settle().await.map_err(|stop| match (stop.kind, &stop.received) {
        (Kind::Inconclusive, Some(error)) => locked_out("recover", error.clone()),
        _ => stop,
    })?;
    client.rival_writes(1);
    match client.read().await?.answer {
        Answer::Ok(notes) => {
            must_be_whole(&notes, &client.stored().texts()).map_err(|stop| stop.under("NC-25"))
        }
        Answer::Refused(error) => Err(locked_out("read", error)),
    }
}
