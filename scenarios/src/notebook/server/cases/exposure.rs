//! Capabilities stay out of URLs and out of replies, and what they open stays out of shared caches.

use documented::docs_const;
use sealcheck_harness::http::Request;
use sealcheck_harness::{Checked, Under};
use sealcheck_protocol::notebook::entry::Entry;
use sealcheck_protocol::notebook::host::Call;
use sealcheck_protocol::notebook::limits::CIPHERTEXT_BYTES;
use sealcheck_protocol::notebook::reply::Route;

use super::Cases;
use super::moments::Moment::{Empty, Long};
use super::moments::moments;
use crate::notebook::server::requirements::{NS_03, NS_04, NS_10, NS_22, NS_24, NS_27};
use crate::notebook::server::stage::{
    Credentials, Monitor, Needs, Notebook, Quota, Stage, readdressed, request,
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

pub fn add(cases: &mut Cases) {
    cases.add("capability-in-url/read", NS_22, URL_READS_DOCS, url_reads).needs(Needs::any_head(0));
    cases
        .add("capability-in-url/append", NS_22, URL_APPENDS_DOCS, url_appends)
        .needs(Needs::any_head(PARAMETERS.len() + 2));
    cases
        .add("secrets-in-replies/read", NS_24, READ_REPLIES_DOCS, read_replies)
        .needs(Needs::any_two_heads(0, 0).watched_for(Monitor::Secrets));
    cases
        .add("secrets-in-replies/write", NS_24, WRITE_REPLIES_DOCS, write_replies)
        .needs(Needs::default().creating(5).watched_for(Monitor::Secrets));
    cases
        .add("shared-cache/read", NS_27, CACHED_READS_DOCS, cached_reads)
        .needs(Needs::any_head(0).watched_for(Monitor::Caching))
        .also_at(moments([Empty, Long]));
    cases
        .add("shared-cache/append", NS_27, CACHED_APPENDS_DOCS, cached_appends)
        .needs(Needs::any_head(2).watched_for(Monitor::Caching));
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
    notebook.must_not_read("no capability", None).await.under(NS_03)?;
    for parameter in PARAMETERS {
        let capability = if parameter.starts_with("write") { &own.write } else { &own.read };
        for call in [own.metadata(None), own.page(None, 0, 1)] {
            let answer =
                stage.send(call.route(), with_parameter(request(&call), parameter, capability)).await?;
            notebook
                .must_be_kept_out(
                    &answer,
                    &format!("a read whose capability was in the URL, after `{parameter}`"),
                )
                .await?;
        }
    }
    Ok(())
}

/// An append has the write capability in the query, under each likely name, and none in the header.
#[docs_const]
async fn url_appends(stage: &Stage) -> Checked {
    let mut notebook = stage.notebook().await?;
    notebook.must_not_append("no capability", None).await.under(NS_04)?;
    for parameter in PARAMETERS {
        let append = with_parameter(
            notebook.append_request(None, &notebook.next_entry())?,
            parameter,
            &notebook.credentials.write,
        );
        let answer = stage.send(Route::Append, append).await?;
        answer.forbidden(&format!("an append whose capability was in the URL, after `{parameter}`"))?;
    }
    notebook.must_be_intact("appends with the capability in the URL").await?;
    notebook.add().await.map(drop)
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
            stage.call(&call).await?;
        }
    }
    Ok(())
}

/// The replies to creates and appends are searched for both capabilities and their hashes: the successes, the
/// repeats, and each kind of refusal up to the hourly quota.
#[docs_const]
async fn write_replies(stage: &Stage) -> Checked {
    let mut notebook = stage.notebook().await?;
    provoke_refusals(&mut notebook).await?;
    for _ in 0..Quota::HourlyAppends.limit() {
        if !notebook.try_add().await? {
            break;
        }
    }
    Ok(())
}

async fn provoke_refusals(notebook: &mut Notebook) -> Checked {
    notebook.add().await?;
    let (stage, own) = (&notebook.stage, &notebook.credentials);
    let (newcomer, stored, write) =
        (stage.new_credentials(), notebook.last()?.entry, Some(own.write.as_str()));
    let create = |credentials: &Credentials| Call::Create(credentials.registration(stage.binding()));
    let calls = [
        create(&newcomer),
        create(&newcomer),
        create(&Credentials { id: newcomer.id.clone(), ..own.clone() }),
        create(&Credentials { id: String::new(), ..newcomer.clone() }),
        own.append(write, &stored),
        own.append(write, &Entry { id: stored.id.clone(), ..notebook.entry_after(&notebook.start) }),
        own.append(write, &notebook.entry_after(&notebook.start)),
        own.append(Some(&own.read), &notebook.entry_after(&notebook.start)),
        own.append(Some(&newcomer.write), &notebook.entry_after(&notebook.start)),
        own.append(
            write,
            &Entry {
                ciphertext: notebook.random_base64(CIPHERTEXT_BYTES + 1),
                ..notebook.entry_after(&notebook.start)
            },
        ),
        own.append(write, &Entry { version: 2, ..notebook.entry_after(&notebook.start) }),
    ];
    let sending = async {
        for call in calls {
            stage.call(&call).await?.unless_quota()?;
        }
        Ok(())
    };
    stage.attack("provokes each kind of refusal", sending).await
}

/// The metadata and pages of every kind are read under each capability, and no reply may invite a shared cache to
/// keep it. A full page never changes, which tempts a server to mark it `public`.
#[docs_const]
async fn cached_reads(stage: &Stage) -> Checked {
    let notebook = stage.notebook().await?;
    let own = &notebook.credentials;
    for capability in [&own.read, &own.write] {
        let first_note = ("the first note", own.page(Some(capability), 0, 1));
        for (what, call) in notebook.reads(Some(capability)).into_iter().chain([first_note]) {
            stage.call(&call).await?.given(&format!("a read of {what}"))?;
        }
    }
    Ok(())
}

/// Neither a receipt nor its repeat may invite a shared cache to keep it.
#[docs_const]
async fn cached_appends(stage: &Stage) -> Checked {
    let mut notebook = stage.notebook().await?;
    notebook.add().await?;
    notebook.must_repeat_receipt(&notebook.last()?).await.under(NS_10)
}
