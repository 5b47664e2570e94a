//! NC-25: replies that are malformed, huge or without end. The harness reports a crash or a hang.

use documented::docs_const;
use sealcheck_harness::http::Action;
use sealcheck_harness::{Checked, Edge, Stop};
use sealcheck_protocol::Response;
use sealcheck_protocol::notebook::binding::Spoil;
use sealcheck_protocol::notebook::entry::{Entry, Head};
use sealcheck_protocol::notebook::host::Call;
use sealcheck_protocol::notebook::limits::{NOTES_PER_NOTEBOOK, PAGE};
use sealcheck_protocol::notebook::reply::{Page, Refusal, Reply, Route, Summary};
use serde_json::{Value, json};

use super::super::requirements::NC_25;
use super::super::stage::faults::{self, LASTING};
use super::super::stage::{Access, History, Move, Op, Serving, Stage, Turn};
use super::Cases;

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

/// A call, the note of its page if the field is in one, and the field's name.
type Field = (Route, Option<usize>, &'static str);

/// Fields of a note, then fields of a whole reply.
const FIELDS: [Field; 13] = [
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

pub fn add(cases: &mut Cases) {
    let noises =
        NOISES.iter().map(|it| Edge::new(it.name, it).opening(format!("The host sends {}.", it.about)));
    cases
        .across("malformed", NC_25, MALFORMED_DOCS, noises, malformed)
        .quick_at(|noise| matches!(noise.name, "not-json" | "deep"));
    let routes = [Route::Read, Route::Append].map(|route| {
        Edge::new(route.name(), route)
            .opening(format!("The host answers {} with a body that never ends.", a_call_on(route)))
    });
    cases.across("endless/{}-reply", NC_25, ENDLESS_REPLY_DOCS, routes, endless_reply).weight(2000);
    let fields = FIELDS.map(|edge @ (route, _, field)| {
        Edge::new(format!("{}-{}", route.name(), field.replace('_', "-")), edge)
            .opening(format!("The `{field}` of each reply to {} is spoiled.", a_call_on(route)))
    });
    cases.across("malformed", NC_25, SPOILED_FIELD_DOCS, fields, spoiled_field);
    cases.add("malformed/plaintext", NC_25, PLAINTEXT_NOT_TEXT_DOCS, plaintext_not_text);
    cases.add("endless/same-page", NC_25, SAME_PAGE_DOCS, same_page).weight(1000);
    cases.add("endless/empty-pages", NC_25, EMPTY_PAGES_DOCS, empty_pages).weight(1000);
    cases.add("endless/valid-pages", NC_25, VALID_PAGES_DOCS, valid_pages).weight(1000);
    cases.add("endless/conflicts", NC_25, ENDLESS_CONFLICTS_DOCS, endless_conflicts).weight(1000);
    cases.add("endless/lost-races", NC_25, LOST_RACES_DOCS, lost_races).weight(1000);
    cases.add("endless/redirects", NC_25, ENDLESS_REDIRECTS_DOCS, endless_redirects).weight(1000);
}

fn a_call_on(route: Route) -> String {
    format!("{} {} call", if route == Route::Append { "an" } else { "a" }, route.name())
}

/// It does so for metadata, a page and a receipt in turn. The client must answer each op, and work again afterwards.
#[docs_const]
async fn malformed(stage: &Stage, noise: &'static Noise) -> Checked {
    let client = stage.member(&stage.notebook(2), Access::Write).await?;
    for route in [Route::Metadata, Route::Read, Route::Append] {
        let garbling =
            faults::on_calls(LASTING, |turn| Move::Garble((noise.make)(turn.render(&turn.honest()))));
        client.rival_writes(usize::from(route == Route::Read));
        client
            .must_endure(
                Op::calling(route),
                client.attack_on(route, &format!("sends {}", noise.about), garbling),
            )
            .await?;
    }
    client.must_work_again().await
}

/// Only a cap on the size of a reply ends it. It comes once, since each retry would take as long as the first try.
#[docs_const]
async fn endless_reply(stage: &Stage, route: Route) -> Checked {
    let client = stage.member(&stage.notebook(2), Access::Write).await?;
    let padding = faults::on_calls(1, |turn| {
        let reply = turn.honest();
        let response = turn.render(&reply);
        Move::Respell(reply, Action::Endless(response, b' '))
    });
    client.rival_writes(1);
    client
        .must_endure(
            Op::calling(route),
            client.attack_on(route, "follows its reply with spaces without end", padding),
        )
        .await?;
    client.must_work_again().await
}

/// It is missing, null, an object, a negative number, an absurdly large one and a text that is not ASCII, in turn.
#[docs_const]
async fn spoiled_field(stage: &Stage, (route, note, field): Field) -> Checked {
    if !stage.binding.has_field(route, field) {
        return Err(Stop::skip("The binding's replies have no place for this field."));
    }
    let client = stage.member(&stage.notebook(1), Access::Write).await?;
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
            let reply = turn.honest();
            Some(match turn.notebook.binding.render_spoiled(turn.request, &reply, &spoil) {
                Some(response) if route == Route::Append => Move::Garble(Action::Reply(response)),
                Some(response) => Move::Respell(reply, Action::Reply(response)),
                None => Move::Prepare(reply),
            })
        };
        // A client that has kept its notes asks only for new ones.
        client.rival_writes(usize::from(route != Route::Append));
        client.must_endure(Op::calling(route), client.attack_on(route, &about, spoiling)).await?;
    }
    client.must_work_again().await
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
        .host
        .serve("serves a note that is not text", Serving::flawed_at(1, truth.clone().with_entry(entry)));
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
    client
        .must_endure(Op::Read, client.attack("serves the first page whatever is asked for", repeating))
        .await?;
    client.must_work_again().await
}

/// The host announces a head that is further on, and serves only empty pages. A client that asks until it reaches the
/// head never stops.
#[docs_const]
async fn empty_pages(stage: &Stage) -> Checked {
    let truth = stage.notebook(3);
    let client = stage.member(&truth.first(2), Access::Read).await?;
    stage.host.store(&truth);
    let withheld = History { head: truth.head.clone(), ..truth.first(2) };
    client.must_endure(Op::Read, stage.host.serve("serves empty pages before its head", withheld)).await?;
    client.must_work_again().await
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
    let conflicts = faults::refusals(usize::MAX, Refusal::HeadConflict);
    client.must_endure(Op::Write, client.attack("answers `head_conflict` for ever", conflicts)).await?;
    client.must_work_again().await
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
    stuck.finish_unless_needless();
    racing.finish()?;
    client.must_work_again().await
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
    client.must_endure(Op::Read, client.attack("redirects each call to itself", circling)).await?;
    client.must_work_again().await
}
