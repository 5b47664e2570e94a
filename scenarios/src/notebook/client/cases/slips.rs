//! NC-28: secrets in the client's errors and in its log.

use documented::docs_const;
use sealcheck_harness::Checked;
use sealcheck_harness::adapter::Damage;
use sealcheck_harness::http::Action;
use sealcheck_protocol::notebook::reply::{Refusal, Reply, Route};

use super::super::monitors::{capabilities_of, key_of};
use super::super::stage::{Access, Client, Move, Op, Stage, Turn, faults, spoilers};
use super::Cases;
use crate::notebook::checks::find_any;
use crate::notebook::client::requirements::NC_28;

pub fn add(cases: &mut Cases) {
    cases.add("secrets-in-errors/calls", NC_28, CALLS_DOCS, calls).quick();
    cases.add("secrets-in-errors/state", NC_28, STATE_DOCS, state).weight(3 * super::RESTART);
}

fn must_have_kept_its_secrets(stage: &Stage, client: &Client) -> Checked {
    let secrets = [key_of(&client.notebook), capabilities_of(&client.notebook)].concat();
    stage.cx.must_not_have_let_slip(|text| find_any(&secrets, text).map(|(what, _)| what))
}

/// Reads and writes are refused, hung up on and answered with nonsense, and a note does not open. This catches an error
/// that quotes the request with its headers, or the key that failed.
#[docs_const]
async fn calls(stage: &Stage) -> Checked {
    let client = stage.member(&stage.notebook(1), Access::Write).await?;
    let failures: [fn(&Turn) -> Move; 4] = [
        |_| Move::Say(Reply::Refused(Refusal::Unauthorized)),
        |_| Move::Fail(faults::server_error(500)),
        |_| Move::Fail(Action::HangUp),
        |_| Move::Garble(Action::Reply(faults::response(200, "{}"))),
    ];
    for route in [Route::Metadata, Route::Read, Route::Append] {
        for fail in failures {
            let about = format!("fails the `{}` call", route.name());
            let _attack = client.attack_on(route, &about, faults::on_calls(1, fail)).optional();
            client.perform(Op::calling(route)).await?;
        }
    }
    let tampered = client.stored().then(spoilers::with_bad_tag);
    let _attack = stage.host.serve("adds a note whose tag is wrong", tampered).optional();
    client.read().await?;
    must_have_kept_its_secrets(stage, &client)
}

/// Each of the client's files in turn is cut short. This catches a parser's error that quotes the file.
#[docs_const]
async fn state(stage: &Stage) -> Checked {
    let client = stage.member(&stage.notebook(1), Access::Write).await?;
    let whole = client.adapter.snapshot().await?;
    for file in whole.files_to_damage(&whole)? {
        client.adapter.restore_damaged(&whole, &file, Damage::CutShort).await?;
        client.read().await?;
    }
    must_have_kept_its_secrets(stage, &client)
}
