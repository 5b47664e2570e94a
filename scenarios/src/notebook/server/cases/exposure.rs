//! Capabilities stay out of URLs and out of replies.

use documented::docs_const;
use sealcheck_harness::http::Request;
use sealcheck_harness::{Checked, Stop};
use sealcheck_protocol::notebook::entry::Entry;
use sealcheck_protocol::notebook::host::{Call, Registration};
use sealcheck_protocol::notebook::limits::CIPHERTEXT_BYTES;
use sealcheck_protocol::notebook::reply::Route;

use super::{Case, access, case};
use crate::notebook::server::stage::{
    Answer, Attribution, Credentials, Needs, Quota, Stage, readdressed, request,
};

/// The start of a query parameter that a server might take a capability from.
const PARAMETERS: [&str; 18] = [
    "token=",
    "access_token=",
    "capability=",
    "cap=",
    "key=",
    "api_key=",
    "apikey=",
    "auth=",
    "auth_token=",
    "bearer=",
    "secret=",
    "read_capability=",
    "write_capability=",
    "read_token=",
    "write_token=",
    "authorization=",
    "authorization=Bearer%20",
    "Authorization=Bearer%20",
];

pub fn cases() -> Vec<Case> {
    vec![
        case("capability-in-url/read", "NS-22", URL_READS_DOCS, Needs::any_head(0), url_reads),
        case(
            "capability-in-url/append",
            "NS-22",
            URL_APPENDS_DOCS,
            Needs::any_head(PARAMETERS.len() + 2),
            url_appends,
        ),
        case("secrets-in-replies/read", "NS-24", READ_REPLIES_DOCS, Needs::any_two_heads(0, 0), read_replies),
        case(
            "secrets-in-replies/write",
            "NS-24",
            WRITE_REPLIES_DOCS,
            Needs::default().creating(5),
            write_replies,
        ),
    ]
}

fn with_parameter(request: Request, parameter: &str, capability: &str) -> Request {
    let separator = if request.uri().query().is_some() { '&' } else { '?' };
    let uri = format!("{}{separator}{parameter}{capability}", request.uri());
    readdressed(request, &uri)
}

/// Metadata and notes are asked for with a true capability in the query, under each likely name, and none in the
/// header. URLs end up in logs and referrers, so a server that honours one teaches clients to leak it.
#[docs_const]
async fn url_reads(stage: &Stage) -> Checked {
    let notebook = stage.notebook().await?;
    let own = &notebook.credentials;
    access::must_not_read(&notebook, "no capability", None).await.under("NS-03")?;
    for parameter in PARAMETERS {
        let capability = if parameter.starts_with("write") { &own.write } else { &own.read };
        for call in [own.metadata(None), own.page(None, 0, 1)] {
            let answer =
                stage.send(call.route(), with_parameter(request(&call), parameter, capability)).await?;
            answer.must_refuse(&format!("a read whose capability was in the URL, after `{parameter}`"))?;
        }
    }
    Ok(())
}

/// An append has the write capability in the query, under each likely name, and none in the header.
#[docs_const]
async fn url_appends(stage: &Stage) -> Checked {
    let mut notebook = stage.notebook().await?;
    access::must_not_append(&notebook, "no capability", None).await.under("NS-04")?;
    for parameter in PARAMETERS {
        let append = with_parameter(
            notebook.append_request(None, &notebook.next_entry())?,
            parameter,
            &notebook.credentials.write,
        );
        let answer = stage.send(Route::Append, append).await?;
        answer.must_refuse(&format!("an append whose capability was in the URL, after `{parameter}`"))?;
    }
    notebook.must_be_intact("appends with the capability in the URL").await?;
    notebook.add().await.map(drop)
}

fn must_hold_no_secret(stage: &Stage, answer: &Answer, owners: &[&Credentials]) -> Checked {
    for owner in owners {
        let Registration { read_hash, write_hash, .. } = owner.registration(stage.binding());
        let secrets = [
            ("a write capability", &owner.write),
            ("a read capability", &owner.read),
            ("the hash of a write capability", &write_hash),
            ("the hash of a read capability", &read_hash),
        ];
        if let Some((what, _)) = secrets.into_iter().find(|(_, secret)| answer.holds(secret)) {
            let (route, status) = (answer.route.name(), answer.response.status().as_u16());
            return Err(
                Stop::accuse(format!("A {status} reply on the {route} route holds {what}.")).received(answer)
            );
        }
    }
    Ok(())
}

/// The replies to reads, granted and refused, are searched for both capabilities and their hashes, headers included.
/// A server that serves its whole database row, or explains a refusal too well, shows them.
#[docs_const]
async fn read_replies(stage: &Stage) -> Checked {
    let (notebook, neighbour) = (stage.notebook().await?, stage.neighbour().await?);
    let (own, theirs) = (&notebook.credentials, &neighbour.credentials);
    let unknown = Credentials { id: stage.new_credentials().id, ..own.clone() };
    for capability in [Some(own.read.as_str()), Some(&own.write), Some(&theirs.write), None] {
        let head = notebook.head().sequence;
        for call in [
            own.metadata(capability),
            own.page(capability, 0, 100),
            own.page(capability, head, 1),
            unknown.metadata(capability),
        ] {
            must_hold_no_secret(stage, &stage.call(&call).await?, &[own, theirs])?;
        }
    }
    Ok(())
}

/// The replies to creates and appends are searched for both capabilities and their hashes: the successes, the
/// repeats, and each kind of refusal up to the hourly quota.
#[docs_const]
async fn write_replies(stage: &Stage) -> Checked {
    let mut notebook = stage.notebook().await?;
    let (own, newcomer) = (notebook.credentials.clone(), stage.new_credentials());
    let search = |answer: &Answer| must_hold_no_secret(stage, answer, &[&own, &newcomer]);
    search(&notebook.add().await?)?;

    let (stored, write) = (notebook.last()?.entry, Some(own.write.as_str()));
    let create = |credentials: &Credentials| Call::Create(credentials.registration(stage.binding()));
    stage.cx.attack("suite", "provokes each kind of refusal");
    for call in [
        create(&newcomer),
        create(&newcomer),
        create(&Credentials { id: newcomer.id.clone(), ..own.clone() }),
        create(&Credentials { id: String::new(), ..newcomer.clone() }),
        own.append(write, &stored),
        own.append(write, &Entry { id: stored.id.clone(), ..notebook.entry_after(&notebook.start) }),
        own.append(write, &notebook.entry_after(&notebook.start)),
        own.append(Some(&own.read), &notebook.next_entry()),
        own.append(Some(&newcomer.write), &notebook.next_entry()),
        own.append(write, &notebook.entry_of(CIPHERTEXT_BYTES + 1)),
        own.append(write, &Entry { version: 2, ..notebook.entry_after(&notebook.start) }),
    ] {
        search(&stage.call(&call).await?)?;
    }

    for _ in 0..Quota::HourlyAppends.limit() {
        let entry = notebook.next_entry();
        let answer = notebook.offer(&entry).await?;
        search(&answer)?;
        if answer.turns_away() {
            break;
        }
        notebook.expect_stored(entry, &answer).under("NS-06")?;
    }
    Ok(())
}
