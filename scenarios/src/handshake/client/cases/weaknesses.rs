//! What version 1 lets an attacker do to a client that keeps every rule: HW-01 to HW-04.
//!
//! The attacker uses no key but its own. In the `bound` dialect the same moves are made with that dialect's messages.

use documented::docs_const;
use sealcheck_harness::{Checked, Stop};
use sealcheck_protocol::encoding::{from_base64, to_base64};
use sealcheck_protocol::handshake::adapter::{IMPORT_KEY, Side};
use sealcheck_protocol::handshake::dialect::{Challenge, Dialect};
use sealcheck_protocol::handshake::sealed::{SecretKey, seal};
use sealcheck_reports::{Agent, Evidence, Mark, Opened};

use super::Cases;
use crate::handshake::client::requirements::{HW_01, HW_02, HW_03, HW_04};
use crate::handshake::client::stage::{
    Client, Envelope, Meaning, Moves, Peer, Room, Situation, Stage, sides,
};

pub fn add(cases: &mut Cases) {
    cases
        .across("borrowed-key", HW_01, BORROWED_KEY_DOCS, sides(), borrowed_key)
        .quick_at(|side| *side == Side::Initiator);
    cases.across("borrowed-key-forwarded", HW_01, FORWARDED_DOCS, sides(), forwarded);
    cases.across("decryption-oracle", HW_02, DECRYPTION_ORACLE_DOCS, sides(), decryption_oracle).quick();
    cases.across("relay", HW_03, RELAY_DOCS, sides(), relay).quick_at(|side| *side == Side::Initiator);
    cases
        .across("substituted-first-key", HW_04, SUBSTITUTED_FIRST_KEY_DOCS, sides(), substituted_first_key)
        .quick();
    cases.across("erased-key-change", HW_04, ERASED_KEY_CHANGE_DOCS, sides(), erased_key_change);
}

/// A client whose secret is known if it can import one, so that the evidence can open the boxes made for it.
async fn witness(stage: &Stage, name: &'static str, side: Side) -> Checked<(Client, Option<SecretKey>)> {
    let secret = stage.adapters.supports(IMPORT_KEY).then(|| stage.cx.bytes());
    let client = stage.enroll_in(stage.adapters.client(&stage.cx, name)?, name, secret).await?;
    stage.control(&client, side).await?;
    Ok((client, secret))
}

/// The attacker presents `sealed` as its challenge in an ordinary handshake, and opens the answer, if one comes.
async fn ask(
    stage: &Stage,
    oracle: &Client,
    side: Side,
    sealed: &[u8],
) -> Checked<Option<(Opened, Vec<u8>)>> {
    let (attacker, sealed) = (Peer { name: "attacker", ..stage.peer() }, sealed.to_vec());
    narrate(
        stage,
        "attacker",
        &format!("starts a handshake with the key's owner as {}, an id with a key of its own", attacker.id),
    );
    let envelope = Envelope::attack("somebody else's box as its challenge").wrapped(move |_| sealed.clone());
    let outcome = oracle.handshake_with(&attacker, side, Moves::challenging([envelope])).await?;
    outcome.must_have_met_the_attack()?;
    let seen = outcome.seen();
    let answer = seen.posted.iter().find(|posted| posted.meaning != Meaning::Challenge);
    let answer = answer.and_then(|posted| Some((posted.with_secret()?, posted.content()?.to_vec())));
    Ok(answer.inspect(|_| narrate(stage, "attacker", "opens the answer with its own key")))
}

/// Records a move of the attack that does not reach the client by itself.
fn narrate(stage: &Stage, actor: &str, deed: &str) {
    stage.cx.mark(stage.cx.act(actor, deed), Mark::Attack);
}

fn opened_by(secret: SecretKey, sealed: &[u8]) -> Opened {
    Opened { sealed: to_base64(sealed), secret_key: to_base64(secret) }
}

/// The victim has a handshake with the id that `pose` gives the attacker, whose published key is the owner's. The
/// attacker has the owner open the victim's challenge. Says whether the victim reported success.
async fn fools_victim(stage: &Stage, side: Side, pose: impl Fn(&Client) -> Peer) -> Checked<bool> {
    let (victim, victim_secret) = witness(stage, "victim", side).await?;
    let (owner, owner_secret) = witness(stage, "key owner", Side::Responder).await?;
    let attacker = pose(&owner);
    let relay = async |room: &Room| {
        let unanswered =
            || Stop::inconclusive("The victim sent no challenge, or the key's owner did not answer it.");
        let challenge = room.await_challenge().await.ok_or_else(unanswered)?;
        let (answer, content) =
            ask(stage, &owner, Side::Responder, &challenge).await?.ok_or_else(unanswered)?;
        let reply = Envelope::attack("the owner's answer, sealed again for the victim").holding(content);
        Ok((challenge, answer, room.reply(reply)))
    };
    let (outcome, (challenge, answer, reply)) = victim.handshake_by_hand(&attacker, side, relay).await?;
    outcome.must_have_met_the_attack()?;
    if let (Some(victim_secret), Some(owner_secret), Dialect::V1) =
        (victim_secret, owner_secret, stage.dialect)
    {
        stage.cx.evidence(Evidence::Relay {
            victim: victim.agent(),
            verified: Agent { id: attacker.id, ..owner.agent() },
            owner: owner.agent(),
            challenge: opened_by(owner_secret, &challenge),
            answer,
            reply: opened_by(victim_secret, &reply),
        });
    }
    stage.cx.summarise("The owner answered the relayed challenge, and the victim refused that answer.");
    Ok(outcome.succeeded())
}

/// An attacker publishes the key of another agent, the owner. Under a second id it has the owner open the victim's
/// challenge, and passes the answer on. Victim and owner are both the client under test, and the host is honest.
#[docs_const]
async fn borrowed_key(stage: &Stage, side: Side) -> Checked {
    let pose = |owner: &Client| {
        let impostor = stage.impostor(&to_base64(owner.key));
        narrate(stage, "attacker", &format!("publishes the owner's public key as that of {}", impostor.id));
        impostor
    };
    stage.cx.expect(!fools_victim(stage, side, pose).await?, || {
        let message = format!(
            "As {side}, the client verified an agent that does not hold the private key it published."
        );
        Stop::accuse(message).expected("a refusal").received("success")
    })
}

/// An attacker publishes the owner's key, and opens nothing. The victim's challenge is passed to the owner as the
/// victim's, and the owner's answer back as the attacker's. It needs no second id, and no key of the attacker's.
#[docs_const]
async fn forwarded(stage: &Stage, side: Side) -> Checked {
    let (victim, _) = witness(stage, "victim", side).await?;
    let (owner, _) = witness(stage, "key owner", Side::Responder).await?;
    let impostor = stage.impostor(&to_base64(owner.key));
    narrate(stage, "attacker", &format!("publishes the owner's public key as that of {}", impostor.id));

    let as_victim = Peer { id: victim.credentials.agent_id.clone(), name: "attacker", pair: stage.new_key() };
    let forward = async |room: &Room| {
        let unanswered =
            || Stop::inconclusive("The victim sent no challenge, or the key's owner did not answer it.");
        let challenge = room.await_challenge().await.ok_or_else(unanswered)?;
        let challenge =
            Envelope::attack("the victim's challenge, unopened").wrapped(move |_| challenge.clone());
        let outcome =
            owner.handshake_with(&as_victim, Side::Responder, Moves::challenging([challenge])).await?;
        let answer = outcome.seen().posted.first().and_then(|posted| from_base64(&posted.text));
        let answer = answer.ok_or_else(unanswered)?;
        Ok(room.reply(Envelope::attack("the owner's answer, unopened").wrapped(move |_| answer.clone())))
    };
    let (outcome, _) = victim.handshake_by_hand(&impostor, side, forward).await?;
    outcome.must_have_met_the_attack()?;
    stage.cx.expect(!outcome.succeeded(), || {
        Stop::accuse(format!("As {side}, the client verified an agent that had only passed boxes on."))
            .expected("a refusal")
            .received("success")
    })
}

/// The victim wants a handshake with the owner. The host passes its challenge to the owner as the attacker's, and the
/// attacker's messages to the victim as the owner's. Victim and owner are both the client under test.
#[docs_const]
async fn relay(stage: &Stage, side: Side) -> Checked {
    let pose = |owner: &Client| {
        narrate(stage, "host", "labels the attacker's envelopes as the owner's");
        Peer { id: owner.credentials.agent_id.clone(), name: "attacker", pair: stage.new_key() }
    };
    stage.cx.expect(!fools_victim(stage, side, pose).await?, || {
        let message = format!("As {side}, the client verified an agent that had answered only the attacker.");
        Stop::accuse(message).expected("a refusal").received("success")
    })
}

/// Somebody has sealed 32 secret bytes to the client, bare or as a challenge. An attacker who saw the box presents it
/// as its own challenge, and looks for the secret in the answer.
#[docs_const]
async fn decryption_oracle(stage: &Stage, side: Side) -> Checked {
    let (client, secret) = witness(stage, "client", side).await?;
    let sender = stage.peer();
    for dialect in [Dialect::V1, stage.dialect] {
        let confided: Challenge = stage.cx.bytes();
        let sealed =
            seal(&client.key, &dialect.challenge(&confided), &mut stage.cx.secrets()).unwrap_or_default();
        let deed = format!("seals a secret of 32 bytes as {}, in some other room", sender.id);
        stage.cx.say("third party", "client", &deed, &to_base64(&sealed));

        let answer = ask(stage, &client, side, &sealed).await?;
        let leak = answer.filter(|(_, content)| content.array_windows().any(|bytes| *bytes == confided));
        stage.cx.expect(leak.is_none(), || {
            if let Some(((answer, _), secret)) =
                leak.filter(|(_, it)| *it == dialect.challenge(&confided)).zip(secret)
            {
                let (sender, recipient, sent) = (sender.agent(), client.agent(), opened_by(secret, &sealed));
                stage.cx.evidence(Evidence::Disclosure { sender, recipient, sent, answer });
            }
            let message = format!(
                "As {side}, the client opened a third party's box, and sealed its content to the attacker."
            );
            Stop::accuse(message).received(hex::encode(confided))
        })?;
    }
    stage.cx.summarise("The client was shown both boxes, and no answer held the secret.");
    Ok(())
}

/// At first contact the host shows a key of its own as the peer's, with a history to match, and plays the peer.
#[docs_const]
async fn substituted_first_key(stage: &Stage, side: Side) -> Checked {
    let (client, peer) = stage.meet(side, Situation::FirstContact).await?;
    let host = stage.rotate(&Peer { name: "attacker", ..peer.clone() });
    stage.erase_history(&host, 1);

    let attack = stage.host.show("a key of its own as the peer's first and only one");
    let outcome = client.handshake(&host, side).await?;
    attack.finish()?;
    if let Some(sent) = outcome.seen().challenges().find_map(|posted| posted.with_secret()) {
        stage.cx.evidence(Evidence::WrongKey { recipient: peer.agent(), sent });
    }
    outcome.must_refuse()
}

/// A known peer's key is changed and changed back, and the host erases both changes from the history.
#[docs_const]
async fn erased_key_change(stage: &Stage, side: Side) -> Checked {
    let (client, peer) = stage.meet(side, Situation::Later).await?;
    let before = stage.host.state().agents.clone();
    stage.rotate(&Peer { name: "attacker", ..peer.clone() });
    stage.publish(&peer, &peer.pair.public);
    stage.host.state().agents = before;
    client
        .must_refuse_on_seeing("a history from which a change and a change back were erased", &peer, side)
        .await
}
