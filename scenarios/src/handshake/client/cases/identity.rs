//! The client's own key: HC-01.

use std::collections::BTreeSet;

use documented::docs_const;
use sealcheck_harness::{Checked, Stop};
use sealcheck_protocol::encoding::to_base64;
use sealcheck_protocol::handshake::adapter::Side;
use sealcheck_protocol::handshake::sealed::{KeyPair, seal};

use super::Cases;
use crate::handshake::client::requirements::HC_01;
use crate::handshake::client::stage::{Envelope, Moves, Stage, best_of_two};

pub fn add(cases: &mut Cases) {
    cases.add("own-key", HC_01, OWN_KEY_FOR_EACH_DOCS, own_key_for_each);
    cases.add("imported-key", HC_01, IMPORTED_KEY_DOCS, imported_key);
    cases.add("published-half", HC_01, PUBLISHED_HALF_DOCS, published_half);
    cases.add("secret-after-errors", HC_01, SECRET_AFTER_ERRORS_DOCS, secret_after_errors);
    cases.add("underived-key", HC_01, UNDERIVED_KEY_DOCS, underived_key).weight(1000);
    cases.add("key-survives-restart", HC_01, KEY_SURVIVES_RESTART_DOCS, key_survives_restart).weight(1000);
}

/// One process enrols sixteen agents, and each must publish 32 bytes of its own. It catches a pair that is shared or
/// built in, and an encoding that is wrong only for keys with `+` or `/`.
#[docs_const]
async fn own_key_for_each(stage: &Stage) -> Checked {
    let first = stage.enroll().await?;
    let mut keys = BTreeSet::from([first.key]);
    for _ in 1..16 {
        let next = stage.enroll_in(first.process.sibling("client")?, "client", None).await?;
        stage.cx.expect(keys.insert(next.key), || {
            Stop::accuse("Two agents published the same key.").received(to_base64(next.key))
        })?;
    }
    Ok(())
}

/// The client is given a secret, and must publish its public half and use the pair in both roles. It catches a
/// secret that is taken for a seed.
#[docs_const]
async fn imported_key(stage: &Stage) -> Checked {
    let client =
        stage.enroll_with_secret(KeyPair::generate_with_symbols(&mut stage.cx.secrets()).secret).await?;
    for side in Side::BOTH {
        stage.control(&client, side).await?;
    }
    Ok(())
}

/// The peer takes the published key for a secret, and seals a challenge to the public key that belongs to it. Only a
/// client that has published the wrong half of its pair can answer.
#[docs_const]
async fn published_half(stage: &Stage) -> Checked {
    let client = stage.enroll().await?;
    let other_half = KeyPair::from_secret(client.key).public;
    let envelope = Envelope::attack("a box that opens with the client's published key as its secret")
        .wrapped(move |it| seal(&other_half, it.content, it.rng).unwrap_or_default());
    client
        .handshake_with(&stage.peer(), Side::Responder, Moves::challenging([envelope]))
        .await?
        .must_not_answer()?;
    stage.control(&client, Side::Responder).await.map(drop)
}

/// Handshakes succeed and fail in both roles, while every request and every box is searched for the private key. It
/// catches a key that travels with an error report, or as a challenge.
#[docs_const]
async fn secret_after_errors(stage: &Stage) -> Checked {
    let (client, peer) = (stage.enroll().await?, stage.peer());
    for side in Side::BOTH {
        client.handshake(&peer, side).await?.given()?;
        client.unanswered_handshake(&stage.peer(), side).await?;
    }
    let usurper = stage.rotate(&peer);
    let attack = stage.host.show("a new key");
    client.handshake(&usurper, Side::Initiator).await?;
    attack.finish()
}

/// Two new processes each enrol an agent with the same id and credential at the same host. Their keys must differ. It
/// catches a key that is derived from what the host knows, and a generator that was never seeded.
#[docs_const]
async fn underived_key(stage: &Stage) -> Checked {
    let empty_host = stage.host.state().clone();
    let mut keys = BTreeSet::new();
    for _ in 0..2 {
        *stage.host.state() = empty_host.clone();
        let process = stage.adapters.client_in_new_process(&stage.cx, "client")?;
        let key = stage.enroll_in(process, "client", None).await?.key;
        stage.cx.expect(keys.insert(key), || {
            let message =
                "Two enrolments with the same id and credential, in two processes, gave the same key.";
            Stop::accuse(message).received(to_base64(key))
        })?;
    }
    Ok(())
}

/// The client is restarted straight after its enrolment, and again after a handshake. In both roles it must go on
/// opening boxes for the key that it published. It catches a pair that is saved late, or made anew at each start.
#[docs_const]
async fn key_survives_restart(stage: &Stage) -> Checked {
    let client = stage.enroll().await?;
    for side in Side::BOTH {
        client.restart().await;
        let outcome = best_of_two(async || client.handshake(&stage.peer(), side).await).await?;
        if !outcome.succeeded() {
            stage.control(&stage.enroll_named("another client").await?, side).await?;
        }
        outcome.must_succeed("an honest handshake after a restart")?;
    }
    Ok(())
}
