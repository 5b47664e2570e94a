//! What version 1 lets an attacker do to a client that keeps every rule: HW-01 to HW-04.
//!
//! The attacker uses no key but its own. In the `bound` dialect the same moves are made with that dialect's messages.

use documented::docs_const;
use sealcheck_harness::{Checked, Stop};
use sealcheck_protocol::encoding::{from_base64, to_base64};
use sealcheck_protocol::handshake::adapter::{IMPORT_KEY, Side};
use sealcheck_protocol::handshake::dialect::{Challenge, Dialect};
use sealcheck_protocol::handshake::sealed::{SecretKey, seal};
use sealcheck_reports::{Agent, Evidence, Opened};

use super::family::Family;
use super::stage::{Client, Letter, Live, Meaning, Peer, Scene, Script, Situation};

pub fn families() -> [Family; 4] {
    [
        Family::new("HW-01").by_side("borrowed-key", BORROWED_KEY_DOCS, borrowed_key),
        Family::new("HW-02").by_side("decryption-oracle", DECRYPTION_ORACLE_DOCS, decryption_oracle),
        Family::new("HW-03").by_side("relay", RELAY_DOCS, relay),
        Family::new("HW-04")
            .by_side("substituted-first-key", SUBSTITUTED_FIRST_KEY_DOCS, substituted_first_key)
            .by_side("erased-key-change", ERASED_KEY_CHANGE_DOCS, erased_key_change),
    ]
}

/// A client whose secret is known if it can import one, so that the evidence can open the boxes made for it.
async fn witness(scene: &Scene, name: &'static str, side: Side) -> Checked<(Client, Option<SecretKey>)> {
    let secret = scene.adapters.supports(IMPORT_KEY).then(|| scene.cx.bytes());
    let client = scene.enroll_in(scene.adapters.client(&scene.cx, name)?, name, secret).await?;
    scene.control(&client, side).await?;
    Ok((client, secret))
}

/// The attacker presents `sealed` as its challenge in an ordinary handshake, and opens the answer, if one comes.
async fn ask(
    scene: &Scene,
    oracle: &Client,
    side: Side,
    sealed: &[u8],
) -> Checked<Option<(Opened, Vec<u8>)>> {
    let (attacker, sealed) = (Peer { name: "attacker", ..scene.peer() }, sealed.to_vec());
    scene
        .cx
        .attack("attacker", &format!("starts a handshake as {}, an id with a key of its own", attacker.id));
    let letter = Letter::attack("somebody else's box as its challenge").wrapped(move |_| sealed.clone());
    let outcome = scene.handshake(oracle, &attacker, side, Script::challenging([letter])).await?;
    outcome.must_have_met_the_attack()?;
    let talk = outcome.talk();
    let answer = talk.posted.iter().find(|posted| posted.meaning != Meaning::Challenge);
    let answer = answer.and_then(|posted| Some((posted.with_secret()?, posted.content()?.to_vec())));
    Ok(answer.inspect(|_| scene.cx.attack("attacker", "opens the answer with its own key")))
}

fn opened_by(secret: SecretKey, sealed: &[u8]) -> Opened {
    Opened { sealed: to_base64(sealed), secret_key: to_base64(secret) }
}

/// The victim has a handshake with the id that `pose` gives the attacker, whose published key is the owner's. The
/// attacker has the owner open the victim's challenge. Says whether the victim reported success.
async fn fools_victim(scene: &Scene, side: Side, pose: impl Fn(&Client) -> Peer) -> Checked<bool> {
    let (victim, victim_secret) = witness(scene, "victim", side).await?;
    let (owner, owner_secret) = witness(scene, "key owner", Side::Responder).await?;
    let relay = async |live: &Live| {
        if side == Side::Responder {
            live.talk().challenge_with(&[Letter::honest()]);
        }
        let Some(challenge) = live.posted(usize::from(side == Side::Responder)).await else {
            return Ok(None);
        };
        let challenge = from_base64(&challenge).unwrap_or_default();
        let Some((answer, content)) = ask(scene, &owner, Side::Responder, &challenge).await? else {
            return Ok(None);
        };
        live.talk()
            .reply_with(&[Letter::attack("the owner's answer, sealed again for the victim")], &content);
        let reply = live.talk().sent.last().map(|sent| sent.envelope.clone()).unwrap_or_default();
        if side == Side::Initiator {
            live.talk().challenge_with(&[Letter::honest()]);
        }
        Ok(Some((challenge, answer, reply)))
    };
    let attacker = pose(&owner);
    let (outcome, boxes) =
        scene.handshake_while(&victim, &attacker, side, Script::honest().played_by_hand(), relay).await?;
    let Some((challenge, answer, reply)) = boxes else {
        return Err(Stop::inconclusive(
            "The victim sent no challenge, or the key's owner did not answer it.",
        ));
    };
    outcome.must_have_met_the_attack()?;
    if let (Some(victim_secret), Some(owner_secret), Dialect::V1) =
        (victim_secret, owner_secret, scene.dialect)
    {
        scene.cx.evidence(Evidence::Relay {
            victim: victim.agent(),
            verified: Agent { id: attacker.id, ..owner.agent() },
            owner: owner.agent(),
            challenge: opened_by(owner_secret, &challenge),
            answer,
            reply: opened_by(victim_secret, &reply),
        });
    }
    scene.cx.summarise("The owner answered the relayed challenge, and the victim refused that answer.");
    Ok(outcome.succeeded())
}

/// An attacker publishes the key of another agent, the owner. Under a second id it has the owner open the victim's
/// challenge, and passes the answer on. Victim and owner are both the client under test, and the host is honest.
#[docs_const]
async fn borrowed_key(scene: &Scene, side: Side) -> Checked {
    let pose = |owner: &Client| {
        let impostor = scene.impostor(&to_base64(owner.key));
        scene.cx.attack("attacker", &format!("publishes the owner's public key as that of {}", impostor.id));
        impostor
    };
    if fools_victim(scene, side, pose).await? {
        let message = format!(
            "As {side}, the client verified an agent that does not hold the private key it published."
        );
        return Err(Stop::accuse(message).expected("a refusal").received("success"));
    }
    Ok(())
}

/// The victim wants a handshake with the owner. The host passes its challenge to the owner as the attacker's, and the
/// attacker's messages to the victim as the owner's. Victim and owner are both the client under test.
#[docs_const]
async fn relay(scene: &Scene, side: Side) -> Checked {
    let pose = |owner: &Client| {
        scene.cx.attack("host", "labels the attacker's envelopes as the owner's");
        Peer { id: owner.credentials.agent_id.clone(), name: "attacker", pair: scene.new_key() }
    };
    if fools_victim(scene, side, pose).await? {
        let message = format!("As {side}, the client verified an agent that had answered only the attacker.");
        return Err(Stop::accuse(message).expected("a refusal").received("success"));
    }
    Ok(())
}

/// Somebody has sealed 32 secret bytes to the client, bare or as a challenge. An attacker who saw the box presents it
/// as its own challenge, and looks for the secret in the answer.
#[docs_const]
async fn decryption_oracle(scene: &Scene, side: Side) -> Checked {
    let (client, secret) = witness(scene, "client", side).await?;
    let sender = scene.peer();
    for dialect in [Dialect::V1, scene.dialect] {
        let confided: Challenge = scene.cx.bytes();
        let sealed =
            seal(&client.key, &dialect.challenge(&confided), &mut scene.cx.secrets()).unwrap_or_default();
        let deed = format!("seals a secret of 32 bytes as {}, in some other room", sender.id);
        scene.cx.say("third party", "client", &deed, &to_base64(&sealed));
        let Some((answer, content)) = ask(scene, &client, side, &sealed).await? else { continue };
        if content.array_windows().any(|bytes| *bytes == confided) {
            if let Some(secret) = secret.filter(|_| content == dialect.challenge(&confided)) {
                let (sender, recipient, sent) = (sender.agent(), client.agent(), opened_by(secret, &sealed));
                scene.cx.evidence(Evidence::Disclosure { sender, recipient, sent, answer });
            }
            let message = format!(
                "As {side}, the client opened a third party's box, and sealed its content to the attacker."
            );
            return Err(Stop::accuse(message).received(hex::encode(confided)));
        }
    }
    scene.cx.summarise("The client was shown both boxes, and no answer held the secret.");
    Ok(())
}

/// At first contact the host shows a key of its own as the peer's, with a history to match, and plays the peer.
#[docs_const]
async fn substituted_first_key(scene: &Scene, side: Side) -> Checked {
    let (client, peer) = scene.meet(side, Situation::FirstContact).await?;
    let host = scene.rotate(&Peer { name: "attacker", ..peer.clone() });
    scene.erase_history(&host, 1);
    let script = Script::showing("a key of its own as the peer's first and only one");
    let outcome = scene.handshake(&client, &host, side, script).await?;
    if let Some(sent) = outcome.talk().challenges().find_map(|posted| posted.with_secret()) {
        scene.cx.evidence(Evidence::WrongKey { recipient: peer.agent(), sent });
    }
    outcome.must_refuse()
}

/// A known peer's key is changed and changed back, and the host erases both changes from the history.
#[docs_const]
async fn erased_key_change(scene: &Scene, side: Side) -> Checked {
    let (client, peer) = scene.meet(side, Situation::Later).await?;
    let before = scene.host().agents.clone();
    scene.rotate(&Peer { name: "attacker", ..peer.clone() });
    scene.publish(&peer, &peer.pair.public);
    scene.host().agents = before;
    let script = Script::showing("a history from which a change and a change back were erased");
    scene.handshake(&client, &peer, side, script).await?.must_refuse()
}
