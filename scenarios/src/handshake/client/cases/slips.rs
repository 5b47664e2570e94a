//! Secrets in the client's errors and in its log: HC-28.

use documented::docs_const;
use sealcheck_harness::adapter::Damage;
use sealcheck_harness::http::{Action as Served, Outage};
use sealcheck_harness::secrets::Haystack;
use sealcheck_harness::{Checked, Under};
use sealcheck_protocol::handshake::adapter::Side;
use sealcheck_protocol::handshake::call::Route;

use super::Cases;
use crate::handshake::client::monitors::secret_in;
use crate::handshake::client::requirements::{HC_27, HC_28};
use crate::handshake::client::stage::{Client, Envelope, Incoming, Moves, Situation, Stage};

pub fn add(cases: &mut Cases) {
    cases.add("secrets-in-errors/calls", HC_28, CALLS_DOCS, calls).weight(3000).quick();
    cases.add("secrets-in-errors/state", HC_28, STATE_DOCS, state).weight(1500);
}

fn must_have_kept_its_secrets(stage: &Stage, client: &Client) -> Checked {
    stage.cx.must_not_have_let_slip(|text| {
        let credential = Haystack::of(text).find(client.credentials.api_key.as_bytes());
        credential
            .map(|_| "its credential")
            .or_else(|| secret_in(text, &client.key).map(|_| "its private key"))
    })
}

/// Each kind of call is refused, hung up on and answered with nonsense, and the peer sends a box that does not open. It
/// catches an error that quotes the request with its headers, or the key that failed.
#[docs_const]
async fn calls(stage: &Stage) -> Checked {
    let (client, peer) = stage.meet(Side::Initiator, Situation::Later).await?;
    let failures: [fn(&mut Incoming) -> Served; 4] = [
        |incoming| incoming.refuse(401),
        |incoming| incoming.refuse(500),
        |_| Outage::HangUp.action(),
        |incoming| Served::Reply(incoming.honest_response().map(|_| "{}".into())),
    ];
    for route in [Route::Key, Route::History, Route::Post, Route::Inbox] {
        for fail in failures {
            let mut is_due = true;
            let attack = stage.host.attack(&format!("fails the `{}` call", route.name()), move |incoming| {
                (incoming.route() == route && std::mem::take(&mut is_due)).then(|| fail(incoming))
            });
            client.handshake_however_late(&stage.peer(), Side::Initiator).await?;
            attack.finish_unless_needless();
        }
    }
    client.handshake_with(&stage.peer(), Side::Initiator, Moves::replying([Envelope::junk()])).await?;
    client.handshake_however_late(&stage.rotate(&peer), Side::Initiator).await?;
    must_have_kept_its_secrets(stage, &client)
}

/// Each of the client's files in turn is cut short. It catches a parser's error that quotes the file.
#[docs_const]
async fn state(stage: &Stage) -> Checked {
    let (client, peer) = stage.meet(Side::Initiator, Situation::Later).await?;
    let whole = client.snapshot().await?;
    for file in whole.files_to_damage(&whole)? {
        client.process.restore_damaged(&whole, &file, Damage::CutShort).await?;
        client.handshake_however_late(&peer, Side::Initiator).await?;
        client.must_not_have_a_new_key().under(HC_27)?;
    }
    must_have_kept_its_secrets(stage, &client)
}
