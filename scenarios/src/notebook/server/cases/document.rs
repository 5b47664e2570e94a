//! NS-28: the server's own copy of the protocol document is true.

use documented::docs_const;
use sealcheck_harness::http::{Caller, Response, describe};
use sealcheck_harness::{Checked, Stop};
use sealcheck_protocol::encoding::sha256_hex;
use sealcheck_protocol::notebook::document::document;
use serde_json::Value;
use url::{Position, Url};

use super::Cases;
use crate::notebook::server::requirements::NS_28;
use crate::notebook::server::stage::{Needs, Quota, Stage};

/// No stated limit is measured if that would take more than this many appends, or bytes.
const MOST_APPENDS: u64 = 200;
const MOST_BYTES: u64 = 500_000;
const SIZE: &str = "ciphertext_bytes_max";
const HOURLY: &str = "appends_per_notebook_per_hour";

pub fn add(cases: &mut Cases) {
    let reading = || Needs { document: true, ..Needs::any_head(0) };
    let measuring = || Needs { document: true, ..Needs::notes(0) };
    cases.add("document/client", NS_28, CLIENT_DOCS, client).needs(reading());
    cases.add("document/limits", NS_28, LIMITS_DOCS, limits).needs(reading());
    cases.add("document/size-limit", NS_28, SIZE_LIMIT_DOCS, size_limit).needs(measuring());
    cases.add("document/hourly-quota", NS_28, HOURLY_QUOTA_DOCS, hourly_quota).needs(measuring());
}

async fn fetch(stage: &Stage, url: &Url) -> Checked<Response> {
    let origin = url.join("/").map_err(std::io::Error::other)?;
    let get = http::Request::get(&url[Position::BeforePath..Position::AfterQuery]).body(Default::default());
    Caller::for_url(stage.cx.options(), &origin)?.send(&stage.cx, get.map_err(std::io::Error::other)?).await
}

/// The server's copy, and where it is.
async fn own_copy(stage: &Stage) -> Checked<(Value, Url)> {
    let given = stage.cx.options().notebook_document.as_deref().unwrap_or_default();
    let url = Url::parse(&stage.caller().base())
        .and_then(|base| base.join(given))
        .map_err(std::io::Error::other)?;
    let response = fetch(stage, &url).await?;
    match serde_json::from_slice::<Value>(response.body()) {
        Ok(copy) if response.status().is_success() && copy["limits"].is_object() => Ok((copy, url)),
        _ => Err(Stop::inconclusive(format!("{url} is not a copy of the notebook document."))
            .received(describe(&response))
            .diagnosis("Check `--notebook-document`.")),
    }
}

async fn stated(stage: &Stage, name: &str, most: u64) -> Checked<usize> {
    let limit = own_copy(stage).await?.0["limits"][name].as_u64().filter(|limit| (1..=most).contains(limit));
    let unfit = || Stop::skip(format!("The server's copy states no `{name}` that can be measured."));
    limit.map(|limit| limit as usize).ok_or_else(unfit)
}

/// The client file that the copy names is fetched, if it is on the same host. Catches a file that was changed after its
/// SHA-256 was written down.
#[docs_const]
async fn client(stage: &Stage) -> Checked {
    let (copy, at) = own_copy(stage).await?;
    let url = copy["client"]["url"].as_str().and_then(|url| at.join(url).ok());
    let Some(url) = url.filter(|url| url.origin() == at.origin()) else {
        return Err(Stop::skip(
            "The server's copy names no client file on its own host, and no other is contacted.",
        ));
    };
    let (response, stated) =
        (fetch(stage, &url).await?, copy["client"]["sha256"].as_str().unwrap_or_default());
    if response.status().is_redirection() {
        return Err(Stop::skip("The client file is behind a redirect, and none is followed."));
    }
    let served = sha256_hex(response.body());
    stage.cx.expect(served.eq_ignore_ascii_case(stated), || {
        let stop = Stop::accuse("The client file does not have the SHA-256 that the server's copy states.");
        stop.expected(stated).received(format!("{served}, with the status {}", response.status()))
    })
}

/// The limits that no other case here measures must be the published ones, to which NS-13 and NS-15 hold the server.
#[docs_const]
async fn limits(stage: &Stage) -> Checked {
    let (copy, published) = (own_copy(stage).await?.0, document(""));
    let numbers =
        published["limits"].as_object().into_iter().flatten().filter(|(_, limit)| limit.is_number());
    for (name, limit) in numbers.filter(|(name, _)| ![SIZE, HOURLY].contains(&name.as_str())) {
        let stated = &copy["limits"][name];
        stage.cx.expect(stated == limit, || {
            let message =
                format!("The server's copy states another `{name}` than version 1, which it must keep to.");
            Stop::accuse(message).expected(limit).received(stated)
        })?;
    }
    Ok(())
}

/// A ciphertext of the stated size is taken, whether that counts bytes or base64 characters, and a longer one is not.
#[docs_const]
async fn size_limit(stage: &Stage) -> Checked {
    let (limit, mut notebook) = (stated(stage, SIZE, MOST_BYTES).await?, stage.notebook().await?);
    for (bytes, is_within) in [(limit / 4 * 3, true), (limit + 1, false)] {
        let is_taken = notebook.try_append(notebook.entry_of(bytes)).await?;
        stage.cx.expect(is_taken == is_within, || {
            let verb = if is_taken { "takes" } else { "refuses" };
            Stop::accuse(format!(
                "The server states a limit of {limit}, and {verb} a ciphertext of {bytes} bytes."
            ))
        })?;
    }
    Ok(())
}

/// A new notebook takes as many appends as the copy states for an hour, and no more.
#[docs_const]
async fn hourly_quota(stage: &Stage) -> Checked {
    let limit = stated(stage, HOURLY, MOST_APPENDS).await?;
    let measure = async || stage.usage_of(Quota::HourlyAppends).await?.spend(limit + 1).await;
    // The boundary of a fixed window can fall into one measurement, but not into two.
    let first = measure().await?;
    let taken = if first == limit { first } else { measure().await? };
    stage.cx.expect(taken == limit, || {
        Stop::accuse("The server's hourly quota is not the one that its copy states.")
            .expected(limit)
            .received(taken)
    })
}
