//! `init` against the honest host, which speaks a known dialect and may be made to break a rule.

use std::cell::RefCell;
use std::collections::BTreeSet;
use std::rc::Rc;

use sealcheck_harness::http::Action;
use sealcheck_protocol::binding::Binding;
use sealcheck_protocol::encoding::sha256_hex;
use sealcheck_protocol::notebook::binding::NotebookBinding;
use sealcheck_protocol::notebook::host::{Call, Caller, Host, Quotas, Rule};
use sealcheck_protocol::notebook::reply::{Refusal, Reply, Route};
use sealcheck_protocol::{Request, Response};

use super::*;
use crate::testing::{MISTAKES, fields_of, spoiled, studied, study_again_and_again};

type Distortion = fn(&Host, &Call, &mut Reply);

/// The binding that was written, and the calls that it took, each with the reply that the host meant.
struct Studied {
    text: String,
    exchanges: Vec<(Call, Reply)>,
}

fn bound(text: &str) -> NotebookBinding {
    Binding::parse("dialect", text).unwrap().notebook
}

fn study(host: Host, distort: Distortion) -> Checked<Studied> {
    study_spoiled(host, distort, |_, response| response)
}

fn study_spoiled(
    host: Host,
    distort: Distortion,
    spoil: impl Fn(Route, Response) -> Response + 'static,
) -> Checked<Studied> {
    let exchanges = Rc::new(RefCell::new(Vec::new()));
    let (host, log) = (RefCell::new(host), Rc::clone(&exchanges));
    let serve = move |request: &Request| {
        let mut host = host.borrow_mut();
        let call = Call::parse(request, "/stray-agents").unwrap();
        let mut reply = host.handle(&call, Caller::default());
        distort(&host, &call, &mut reply);
        log.borrow_mut().push((call.clone(), reply.clone()));
        spoil(call.route(), host.binding.render(request, &reply))
    };
    let text = studied("/stray-agents", serve, async |setup| draft(Some(setup), None).await)?;
    Ok(Studied { text, exchanges: exchanges.take() })
}

fn host(dialect: &str) -> Host {
    Host::new(bound(dialect), Quotas::OFF)
}

/// Both bindings get the same out of everything that the host said, in either's spelling.
#[track_caller]
fn assert_learned(dialect: &str, Studied { text, exchanges }: &Studied) {
    let (spoken, learned) = (bound(dialect), bound(text));
    for (call, reply) in exchanges {
        let request = call.to_request("").unwrap();
        let [theirs, ours] = [&spoken, &learned].map(|binding| binding.render(&request, reply));
        let meaning = spoken.read(call.route(), &theirs);
        assert_eq!(learned.read(call.route(), &theirs), meaning, "{text}");
        assert_eq!(spoken.read(call.route(), &ours), meaning, "{text}");
    }
    let options = |binding: NotebookBinding| (binding.notebook_id, binding.entry_id, binding.capability_hash);
    assert_eq!(options(learned), options(spoken), "{text}");
}

#[test]
fn the_default_dialect_needs_no_template() {
    let studied = study(host(""), |_, _, _| {}).unwrap();
    assert_learned("", &studied);
    assert!(!studied.text.contains("body") && !studied.text.contains("Seen:"), "{}", studied.text);
}

#[test]
fn dialects_are_learned_whole() {
    let six = r#""version": "$version", "id": "$id", "sequence": "$sequence", "previous_hash": "$previous_hash",
                 "nonce": "$nonce", "ciphertext": "$ciphertext""#;
    for dialect in [
        "notebook_id = '{hex:72}'\nentry_id = '{ulid}'\ncapability_hash = 'bytes'",
        r#"append.body = '''{"id": "$id", "sequence": "$sequence", "hash": "$hash", "duplicate": "$is_repeat",
            "after_successful_append?": {"kind": "$blessing_kind", "message": "$blessing_message",
            "stored_in_note": "$stored_in_note"}}'''"#,
        r#"append.body = '{"head": {"n": "$sequence:text", "h": "$hash"}, "grace?": ["$blessing_kind", "$blessing_message"]}'"#,
        r#"append.body = '{"receipt": {"entryHash": "$hash", "prev": "$previous_hash"}, "blessing?": "$blessing_message"}'"#,
        r#"append.body = '{"stored": {"hash": "$hash"}, "christian_blessing?": {"text": "$blessing_message"}}'
           append.repeat_body = '{"already": {"hash": "$hash"}}'"#,
        r#"metadata.body = '{"notebook": {"$$id": "$notebook_id", "length": "$head_sequence", "last": "$head_hash", "v": 1}}'"#,
        &format!(r#"read.body = '''["$notes", {{{six}}}]'''"#),
        &format!(r#"read.body = '''[["$notes", {{"$json": {{{six}}}}}], "$head_sequence", "$head_hash"]'''"#),
        &format!(
            r#"read.body = '''{{"data": [{{"items": ["$notes", {{"entry": {{{six}}}, "sha256": "$hash"}}]}}],
               "last_sequence": "$last_sequence", "hash": "$last_hash", "next": "$next_after", "count": "$count"}}'''"#
        ),
        r#"read.body = '''{"rows": ["$notes", ["$sequence:text", "$id", "$previous_hash", "$nonce", "$ciphertext"]],
           "head_sequence": "$head_sequence", "head_hash": "$head_hash", "total": "$head_sequence:copy"}'''"#,
        r#"refusals.body = '{"error": {"code": "$code", "status": "$status"}}'
           refusals.forbidden = { status = 401, code = "read_only" }"#,
        "refusals.body = '$code'\nrefusals.head_conflict.status = 412",
        r#"refusals.body = '{"ok": false, "why": "$code"}'
           refusals.head_conflict.status = 200"#,
    ] {
        let dialect = format!("[notebook]\n{dialect}");
        assert_learned(&dialect, &study(host(&dialect), |_, _, _| {}).unwrap());
    }
}

#[test]
fn a_field_that_only_keeps_step_with_the_receipt_is_not_judged() {
    let dialect = r#"notebook.append.body = '''{"entry": "$id", "appends_this_hour": "$sequence", "root": "$hash",
                     "blessing?": "$blessing_kind"}'''"#;
    let Studied { text, .. } = study(host(dialect), with_the_current_head).unwrap();
    let judged = ["id", "sequence", "hash"].map(|hole| bound(&text).has_field(Route::Append, hole));
    assert_eq!(judged, [true, false, false], "{text}");
}

fn with_the_current_head(host: &Host, call: &Call, reply: &mut Reply) {
    if let Reply::Appended { receipt, .. } = reply {
        let head = host.head(call.notebook_id());
        (receipt.sequence, receipt.hash) = (Some(head.sequence), Some(head.hash));
    }
}

/// If the default is learned all the same, a run sees every one of these just as it would with no binding.
#[test]
fn a_broken_rule_is_never_learned() {
    let distortions: [Distortion; 8] = [
        |_, _, reply| {
            if let Reply::Created { summary, .. } | Reply::Metadata(summary) = reply {
                summary.head.iter_mut().for_each(|head| head.hash.truncate(40));
            }
        },
        |_, _, reply| {
            if let Reply::Appended { blessing, .. } = reply {
                *blessing = None;
            }
        },
        |_, _, reply| {
            if let Reply::Appended { blessing: Some(blessing), .. } = reply {
                (blessing.kind, blessing.stored_in_note) = (Some("greeting".into()), Some(true));
            }
        },
        |_, _, reply| {
            if let Reply::Appended { receipt, .. } = reply {
                (receipt.sequence, receipt.hash) = (Some(77), Some(sha256_hex("")));
            }
        },
        with_the_current_head,
        |_, _, reply| {
            if let Reply::Page(page) = reply {
                page.notes.reverse();
            }
        },
        |_, _, reply| {
            if let Reply::Created { summary, .. } | Reply::Metadata(summary) = reply {
                summary.head.iter_mut().for_each(|head| head.sequence += 1);
            }
        },
        |_, _, reply| {
            if *reply == Reply::Refused(Refusal::HeadConflict) {
                *reply = Reply::Refused(Refusal::Other);
            }
        },
    ];
    for distort in distortions {
        assert_learned("", &study(host(""), distort).unwrap());
    }
}

/// Every field that the server's true binding reads gets every kind of wrong value.
#[test]
fn a_wrong_value_in_any_field_is_still_read_after_init() {
    let renamed = r#"[notebook]
        create.body = '{"data": {"notebookId": "$notebook_id"}}'
        metadata.body = '{"notebookId": "$notebook_id", "sequence": "$head_sequence", "lastHash": "$head_hash", "count": "$head_sequence:copy"}'
        read.body = '''{"tip": {"seq": "$head_sequence", "digest": "$head_hash"}, "rows": ["$notes", {"entryHash": "$hash",
            "entry": {"version": "$version", "id": "$id", "seq": "$sequence", "prevHash": "$previous_hash",
                      "nonce": "$nonce", "ciphertext": "$ciphertext"}}]}'''
        append.body = '''{"notebookId": "$notebook_id", "entryId": "$id", "seq": "$sequence", "hash": "$hash", "prev": "$previous_hash",
            "grace?": {"blessingKind": "$blessing_kind", "storedInNote?": "$stored_in_note"}}'''"#;
    let (mut tried, mut hidden) = (0, Vec::new());
    for dialect in ["", renamed] {
        let spoken = bound(dialect);
        let said = |(call, reply): &(Call, Reply)| {
            (call.route(), spoken.render(&call.to_request("").unwrap(), reply))
        };
        let sound = study(host(dialect), |_, _, _| {}).unwrap();
        assert_learned(dialect, &sound);
        let successes =
            sound.exchanges.iter().map(said).filter(|(_, response)| response.status().is_success());
        let fields = successes
            .flat_map(|(route, response)| fields_of(&response).into_iter().map(move |it| (route.name(), it)));
        for (table, field) in BTreeSet::from_iter(fields) {
            for (name, mistake) in MISTAKES {
                let place = field.clone();
                let spoil = move |route: Route, response| match route.name() == table {
                    true => spoiled(&response, &place, mistake),
                    false => response,
                };
                let Ok(Studied { text, exchanges }) =
                    study_spoiled(host(dialect), |_, _, _| {}, spoil.clone())
                else {
                    continue;
                };
                let notices = |binding: &NotebookBinding| {
                    let differs = |(route, honest): (Route, Response)| {
                        let read = binding.read(route, &spoil(route, honest.clone()));
                        read.is_err() || read != binding.read(route, &honest)
                    };
                    exchanges.iter().map(said).any(differs)
                };
                let is_no_head_yet = table == "create" && field.starts_with("/head") && name == "null";
                tried += 1;
                if notices(&spoken) && !notices(&bound(&text)) && !is_no_head_yet {
                    hidden.push(format!("{name} at {field} of {table}"));
                }
            }
        }
    }
    assert!(hidden.is_empty() && tried > 200, "of {tried}: {hidden:#?}");
}

#[test]
fn a_servers_own_ids_and_hashes_are_not_taken_for_the_protocols() {
    for dialect in [
        r#"append.body = '{"receipt": {"id": "$fresh_uuid", "entry": "$id"}, "blessing?": "$blessing_kind"}'"#,
        r#"append.body = '{"receipt_id": "$fresh_id", "hash": "$hash", "blessing?": "$blessing_kind"}'"#,
        r#"append.body = '{"digest": "$fresh_id", "seal": "$hash", "blessing?": "$blessing_kind"}'"#,
        r#"metadata.body = '{"id": 17, "name": "$notebook_id", "version": "2.1", "created": "$now"}'"#,
    ] {
        let dialect = format!("[notebook]\n{dialect}");
        let studied = study(host(&dialect), |_, _, _| {}).unwrap();
        assert_learned(&dialect, &studied);
        for hole in ["$fresh_id", "$fresh_uuid", "$now"] {
            assert_eq!(studied.text.contains(hole), dialect.contains(hole), "{}", studied.text);
        }
    }
}

#[test]
fn a_wrong_hash_and_a_missing_check_are_reported() {
    let mut faulty = host("");
    faulty.entry_hash = |entry, _| entry.hash("");
    faulty.rules.remove(Rule::ReadOnlyCapability);
    let studied = study(faulty, |_, _, _| {}).unwrap();
    assert_learned("", &studied);
    for remark in [
        "Seen: an entry's hash was not the published one",
        "Seen: the server accepted an append with the read",
    ] {
        assert!(studied.text.contains(remark), "{}", studied.text);
    }
}

#[test]
fn pages_that_lack_the_notes_make_no_binding() {
    let empty_pages: Distortion = |_, _, reply| {
        if let Reply::Page(page) = reply {
            page.notes.clear();
        }
    };
    let stop = study(host(""), empty_pages).err().unwrap();
    assert!(stop.message.contains("no list of the ciphertexts"), "{stop}");
}

#[test]
fn a_secret_that_a_server_echoes_stays_out_of_the_file() {
    let leak: Distortion = |_, call, reply| {
        if let Reply::Metadata(summary) = reply {
            summary.id = call.capability().map(Into::into);
        }
    };
    let dialect = r#"notebook.metadata.body = '{"echo": "$notebook_id"}'"#;
    let Studied { text, exchanges } = study(host(dialect), leak).unwrap();
    assert!(text.contains("[masked]"), "{text}");
    assert!(exchanges.iter().filter_map(|(call, _)| call.capability()).all(|secret| !text.contains(secret)));
}

#[test]
fn no_failure_spends_more_than_the_budget() {
    let mishaps: [fn(Route, Response) -> Action; 4] = [
        |route, reply| if route == Route::Create { Action::HangUp } else { Action::Reply(reply) },
        |route, mut reply| {
            if route == Route::Create {
                *reply.status_mut() = http::StatusCode::BAD_GATEWAY;
            }
            Action::Reply(reply)
        },
        |route, mut reply| {
            if route != Route::Create {
                *reply.status_mut() = http::StatusCode::UNAUTHORIZED;
            }
            Action::Reply(reply)
        },
        |_, reply| Action::Reply(reply.map(|_| "{}".into())),
    ];
    for (index, mishap) in mishaps.into_iter().enumerate() {
        let kept = Rc::new(RefCell::new(host("")));
        let host = Rc::clone(&kept);
        let serve = move |request: &Request| {
            let (mut host, call) = (host.borrow_mut(), Call::parse(request, "/stray-agents").unwrap());
            let reply = host.handle(&call, Caller::default());
            mishap(call.route(), host.binding.render(request, &reply))
        };
        study_again_and_again("/stray-agents", serve, async |setup| draft(Some(setup), None).await);
        assert!((1..=2).contains(&kept.borrow().notebooks.len()), "mishap {index}");
    }
}
