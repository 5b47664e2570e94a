//! The honest path, which tells a client that cannot talk to this host from one that breaks a rule.

use sealcheck_harness::{Checked, Kind, Stop};

use super::stage::{Access, Heard, History, Stage};
use super::{cases, monitors};

/// An accusation lets the cases run. Any other stop halts the role.
pub async fn walk(stage: &Stage) -> Checked {
    let walked = create_write_and_read(stage).await;
    let findings = monitors::findings(stage).await;
    if let Some(mismatch) = findings.iter().find(|finding| finding.kind != Kind::Accusation) {
        return Err(mismatch.clone());
    }
    let Err(stop) = walked else { return findings.into_iter().next().map_or(Ok(()), Err) };
    if !matches!(stop.kind, Kind::Accusation | Kind::Inconclusive) {
        return Err(stop);
    }
    let advice = stop.diagnosis.clone().unwrap_or_else(|| advice(stage));
    let plain = stage.notebook_of(2, History::next_plain_entry);
    if stage.first_reading(&plain.notebook).await?.either_way()? == Some(Vec::new()) {
        return Err(Stop::wiring("The client finds no notes in a page that holds two.").diagnosis(advice));
    }
    if let Some(finding) = findings.into_iter().next() {
        return Err(finding);
    }
    if stop.kind == Kind::Accusation {
        return Err(stop);
    }
    // A client with a wrong hash, or one that trips on some valid histories, fails here too, but for a reason
    // that can be shown.
    let probes = [
        cases::hash_is_the_published_one(stage).await,
        stage.newcomer_must_return(&stage.notebook_of(2, History::next_entry_with_symbols)).await,
        stage.newcomer_must_return(&stage.notebook(0)).await,
    ];
    let shown = probes.into_iter().filter_map(Result::err).find(|stop| stop.kind == Kind::Accusation);
    Err(shown.unwrap_or_else(|| stop.diagnosis(advice)))
}

async fn create_write_and_read(stage: &Stage) -> Checked {
    let client = stage.create().await?;
    stage.cx.reached("It creates a notebook, and gives an invitation to it.");
    client.write_new().await?.given()?;
    client.write_new().await?.given()?;
    stage.cx.reached("It writes two notes.");
    client.read().await?.given()?;
    stage.cx.reached("It reads them back.");
    Ok(())
}

/// What the last exchange suggests about a step that failed.
fn advice(stage: &Stage) -> String {
    let (log, traffic) = (stage.host.log(), stage.host.traffic.borrow());
    let binding = "If your host differs from the default binding, describe it in a file and pass that with `--binding`: \
                   `sealcheck init --notebook-server` writes one.";
    let refused = log.iter().zip(&traffic.exchanges).find_map(|(request, exchange)| match exchange.heard {
        Heard::Refused(refusal) => Some((&request.line, refusal.name())),
        _ => None,
    });
    match (refused, log.last()) {
        (Some((line, why)), _) => format!("The host refused `{line}` as `{why}`. {binding}"),
        (_, Some(last)) => {
            format!("The client did not go on after the reply to `{}`. {binding}", last.line)
        }
        _ if stage.adapters.needs_https() => "No request reached the host. The client must trust the authority in \
                                              the file that `SSL_CERT_FILE` names, and use no proxy."
            .into(),
        _ => "No request reached the host. The client must call the `url` that it is given, with no proxy. If it \
              takes only `https` URLs, add `\"https\": true` to its `hello`."
            .into(),
    }
}

/// The ops that the honest path leaves out.
pub async fn examine(stage: &Stage) -> Checked {
    let client = stage.member(&stage.notebook(2), Access::Write).await?;
    stage.cx.reached("It joins a notebook, and reads another writer's notes.");
    client.recover().await?.given()?;
    stage.cx.reached("`recover` succeeds when nothing is pending.");
    stage.restart().await;
    client.write_new().await?.given()?;
    client.read().await?.given()?;
    stage.cx.reached("It carries on from its folder in a new process.");
    if client.must_have_sound_checkpoint().await?.is_some() {
        stage.cx.reached("It tells its checkpoint.");
    }
    monitors::findings(stage).await.into_iter().next().map_or(Ok(()), Err)
}
