//! NS-21: a request that breaks off, stalls or trickles harms nobody else.

use documented::docs_const;
use sealcheck_harness::http::{Cut, is_accepted};
use sealcheck_harness::{Checked, Edge, Stop, Under};

use super::Cases;
use crate::notebook::server::requirements::{NS_06, NS_10, NS_12, NS_21};
use crate::notebook::server::stage::Stage;

pub fn add(cases: &mut Cases) {
    let places = || [Edge::new("in-head", Cut::InHead), Edge::new("in-body", Cut::InBody)];
    cases.across("broken-off", NS_21, BROKEN_OFF_DOCS, Cut::edges(), broken_off).weight(100);
    cases.across("stalled", NS_21, STALLED_DOCS, places(), stalled);
    cases.across("trickled", NS_21, TRICKLED_DOCS, places(), trickled).weight(100);
}

/// An append is sent in part, and then the caller resets the connection, or closes it. Catches an error on the socket
/// that ends the process, a read that spins at the end of input, and a lock that is never let go.
#[docs_const]
async fn broken_off(stage: &Stage, cut: Cut) -> Checked {
    let mut notebook = stage.notebook().await?;
    let entry = notebook.next_entry();
    let (caller, append) = (stage.caller(), notebook.request(&entry)?);

    let breaking = async {
        caller.send_part(&stage.cx, &append, cut).await?.reset().await;
        Ok(caller.send_part(&stage.cx, &append, cut).await?.break_off().await)
    };
    let status = stage.attack(&format!("breaks an append off {}", cut.words()), breaking).await?;

    // The server may still be at work on what it got, and only a retry is right however that ends.
    notebook.append(entry).await.under(NS_10)?;
    is_accepted(status, &format!("an append that stopped {}", cut.words()))?;
    notebook.must_be_intact("an append that broke off").await.under(NS_06)
}

/// An append is sent in part and left waiting, while honest calls are made. Catches a server that serves one connection
/// at a time, or that takes a lock before it has read the body.
#[docs_const]
async fn stalled(stage: &Stage, cut: Cut) -> Checked {
    let mut notebook = stage.notebook().await?;
    let (caller, append) = (stage.caller(), notebook.request(&notebook.next_entry())?);

    let about = format!("leaves an append waiting {}", cut.words());
    let _waiting = stage.attack(&about, caller.send_part(&stage.cx, &append, cut)).await?;

    notebook.add().await?;
    notebook.verify().await
}

/// An append arrives in small pieces. The server may refuse it, but must store it if it says yes. Catches a body that is
/// parsed as soon as its first piece has come.
#[docs_const]
async fn trickled(stage: &Stage, cut: Cut) -> Checked {
    let mut notebook = stage.notebook().await?;
    let entry = notebook.next_entry();
    let (caller, append) = (stage.caller(), notebook.request(&entry)?);

    let trickling = async { Ok(caller.send_part(&stage.cx, &append, cut).await?.trickle().await) };
    let status = stage.attack("sends an append in small pieces", trickling).await?;

    let (said_yes, is_stored) =
        (is_accepted(status, "an append in small pieces")?, notebook.adopt_if_stored(&entry).await?);
    stage.cx.expect(is_stored || !said_yes, || {
        Stop::accuse("The server acknowledged an append that came in pieces, and does not serve it.")
            .under(NS_12)
    })
}
