//! The client's own key: HC-01 and HC-20.

use std::collections::BTreeSet;

use documented::docs_const;
use sealcheck_harness::{Checked, Stop};
use sealcheck_protocol::encoding::{from_base64, to_base64};
use sealcheck_protocol::handshake::adapter::Side;
use sealcheck_protocol::handshake::sealed::{KeyPair, seal};
use sealcheck_vectors::Misspelling;

use super::family::Family;
use super::stage::{Letter, Live, Scene, Script, best_of_two};

pub fn own_key() -> Family {
    Family::new("HC-01")
        .once("own-key", OWN_KEY_FOR_EACH_DOCS, own_key_for_each)
        .once("imported-key", IMPORTED_KEY_DOCS, imported_key)
        .once("published-half", PUBLISHED_HALF_DOCS, published_half)
        .once("secret-after-errors", SECRET_AFTER_ERRORS_DOCS, secret_after_errors)
        .then_slower(1000)
        .once("underived-key", UNDERIVED_KEY_DOCS, underived_key)
        .once("key-survives-restart", KEY_SURVIVES_RESTART_DOCS, key_survives_restart)
}

pub fn peer_with_own_key() -> Family {
    Family::new("HC-20").by_side("peer-with-own-key", REFLECTION_DOCS, reflection)
}

/// One process enrols sixteen agents, and each must publish 32 bytes of its own. It catches a pair that is shared or
/// built in, and an encoding that is wrong only for keys with `+` or `/`.
#[docs_const]
async fn own_key_for_each(scene: &Scene) -> Checked {
    let first = scene.enroll().await?;
    let mut keys = BTreeSet::from([first.key]);
    for _ in 1..16 {
        let next = scene.enroll_in(first.process.sibling("client")?, "client", None).await?;
        if !keys.insert(next.key) {
            return Err(Stop::accuse("Two agents published the same key.").received(to_base64(next.key)));
        }
    }
    Ok(())
}

/// The client is given a secret, and must publish its public half and use the pair in both roles. It catches a
/// secret that is taken for a seed.
#[docs_const]
async fn imported_key(scene: &Scene) -> Checked {
    let client =
        scene.enroll_with_secret(KeyPair::generate_with_symbols(&mut scene.cx.secrets()).secret).await?;
    for side in Side::BOTH {
        scene.control(&client, side).await?;
    }
    Ok(())
}

/// The peer takes the published key for a secret, and seals a challenge to the public key that belongs to it. Only a
/// client that has published the wrong half of its pair can answer.
#[docs_const]
async fn published_half(scene: &Scene) -> Checked {
    let client = scene.enroll().await?;
    let other_half = KeyPair::from_secret(client.key).public;
    let letter = Letter::attack("a box that opens with the client's published key as its secret")
        .wrapped(move |it| seal(&other_half, it.content, it.rng).unwrap_or_default());
    scene
        .handshake(&client, &scene.peer(), Side::Responder, Script::challenging([letter]))
        .await?
        .must_not_answer()?;
    scene.control(&client, Side::Responder).await.map(drop)
}

/// Handshakes succeed and fail in both roles, while every request and every box is searched for the private key. It
/// catches a key that travels with an error report, or as a challenge.
#[docs_const]
async fn secret_after_errors(scene: &Scene) -> Checked {
    let (client, peer) = (scene.enroll().await?, scene.peer());
    for side in Side::BOTH {
        scene.honest(&client, &peer, side).await?;
        scene.fail(&client, &scene.peer(), side).await?;
    }
    scene
        .handshake(&client, &scene.rotate(&peer), Side::Initiator, Script::showing("a new key"))
        .await
        .map(drop)
}

/// Two new processes each enrol an agent with the same id and credential at the same host. Their keys must differ. It
/// catches a key that is derived from what the host knows, and a generator that was never seeded.
#[docs_const]
async fn underived_key(scene: &Scene) -> Checked {
    let empty_host = scene.host().clone();
    let mut keys = BTreeSet::new();
    for _ in 0..2 {
        *scene.host() = empty_host.clone();
        let process = scene.adapters.client_in_new_process(&scene.cx, "client")?;
        let key = scene.enroll_in(process, "client", None).await?.key;
        if !keys.insert(key) {
            let message =
                "Two enrolments with the same id and credential, in two processes, gave the same key.";
            return Err(Stop::accuse(message).received(to_base64(key)));
        }
    }
    Ok(())
}

/// The client is restarted straight after its enrolment, and again after a handshake. In both roles it must go on
/// opening boxes for the key that it published. It catches a pair that is saved late, or made anew at each start.
#[docs_const]
async fn key_survives_restart(scene: &Scene) -> Checked {
    let client = scene.enroll().await?;
    for side in Side::BOTH {
        client.process.restart().await;
        let outcome =
            best_of_two(async || scene.handshake(&client, &scene.peer(), side, Script::honest()).await)
                .await?;
        if !outcome.succeeded() {
            scene.control(&scene.enroll_named("another client").await?, side).await?;
        }
        outcome.must_succeed("an honest handshake after a restart")?;
    }
    Ok(())
}

/// An attacker publishes the client's own key, in each spelling of its base64, and sends the client's challenge back
/// as the reply. The client can open that box. It catches a missing check, and one that compares text.
#[docs_const]
async fn reflection(scene: &Scene, side: Side) -> Checked {
    scene.needs_version_1()?;
    let client = scene.enroll().await?;
    scene.control(&client, side).await?;
    let other_spellings = Misspelling::ALL.into_iter().filter_map(|spelling| spelling.spell(&client.key));
    for spelling in [to_base64(client.key)].into_iter().chain(other_spellings) {
        let attacker = scene.impostor(&spelling);
        let script = Script::showing("the client's own key as the peer's").played_by_hand();
        let reflect = async |live: &Live| {
            if side == Side::Responder {
                live.talk().challenge_with(&[Letter::honest()]);
            }
            let Some(challenge) = live.posted(usize::from(side == Side::Responder)).await else {
                return Ok(());
            };
            let own_box = from_base64(&challenge).unwrap_or_default();
            live.talk()
                .reply_with(&[Letter::attack("the client's own box").wrapped(move |_| own_box.clone())], &[]);
            if side == Side::Initiator {
                live.talk().challenge_with(&[Letter::honest()]);
            }
            Ok(())
        };
        scene.handshake_while(&client, &attacker, side, script, reflect).await?.0.must_refuse()?;
    }
    Ok(())
}
