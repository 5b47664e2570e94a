use std::collections::BTreeSet;

use sealcheck_protocol::encoding::to_base64;
use sealcheck_protocol::handshake::sealed::seal_with;
use sealcheck_protocol::notebook::entry::encrypt;
use sealcheck_reports::{Link, Report};
use serde_json::{Value, json};

use super::*;

const KEY: [u8; 32] = [7; 32];

fn note(aad: &str, plaintext: &str) -> Encryption {
    let ciphertext = to_base64(encrypt(&KEY, &[1; 12], aad.as_bytes(), plaintext.as_bytes()));
    Encryption { aad: aad.to_owned(), nonce: to_base64([1; 12]), ciphertext }
}

fn chain(hashes: &[&str]) -> Chain {
    let link = |(pair, sequence): (&[&str], u64)| Link {
        sequence,
        previous_hash: pair[0].into(),
        hash: pair[1].into(),
    };
    Chain { label: String::new(), links: hashes.windows(2).zip(1..).map(link).collect() }
}

/// Checks that the claim holds, and that it fails once any one character at any of `pointers` is changed.
fn assert_rests_on(evidence: Evidence, pointers: &[&str]) {
    assert_eq!(recompute(&evidence), Ok(()));
    for pointer in pointers {
        let mut altered = json!(evidence);
        let original = altered.pointer(pointer).and_then(Value::as_str).unwrap().to_owned();
        for (index, character) in original.char_indices() {
            let mut text = original.clone();
            text.replace_range(index..=index, if character == '4' { "8" } else { "4" });
            *altered.pointer_mut(pointer).unwrap() = text.into();
            let outcome = recompute(&serde_json::from_value(altered.clone()).unwrap());
            assert!(outcome.is_err(), "{pointer} still holds with character {index} changed");
        }
    }
}

#[test]
fn a_hash_rests_on_every_character() {
    let sha256 = "ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad".to_owned();
    assert_rests_on(
        Evidence::Hash { about: String::new(), preimage: "abc".into(), sha256, used: None },
        &["/preimage", "/sha256"],
    );
}

#[test]
fn a_note_rests_on_every_character() {
    let claim = |plaintext| Evidence::Note {
        about: String::new(),
        key: to_base64(KEY),
        note: note("a", "one"),
        plaintext,
        expected: None,
    };
    let parts = ["/key", "/note/aad", "/note/nonce", "/note/ciphertext", "/plaintext"];
    assert_rests_on(claim(Some(to_base64("one"))), &parts);
    assert_eq!(recompute(&claim(None)), Err("It does open."));
}

#[test]
fn a_retry_is_not_a_repeated_nonce() {
    let with = |second| Evidence::RepeatedNonce { first: note("a", "one"), second };
    assert_rests_on(with(note("b", "one")), &["/first/nonce", "/second/nonce"]);
    assert!(recompute(&with(note("a", "one"))).is_err());
}

#[test]
fn a_forgery_rests_on_every_character_and_differs_from_the_originals() {
    let hash_key = hex::encode(ghash::hash_key_of(&KEY));
    let with = |forged| Evidence::Forgery {
        first: note("a", "one"),
        second: note("b", "two"),
        hash_key: hash_key.clone(),
        forged,
    };
    let parts = [
        "/hash_key",
        "/first/ciphertext",
        "/second/aad",
        "/forged/aad",
        "/forged/nonce",
        "/forged/ciphertext",
    ];
    assert_rests_on(with(note("c", "six")), &parts);
    assert!(recompute(&with(note("b", "two"))).is_err());
}

#[test]
fn a_box_rests_on_every_character() {
    let sealed =
        seal_with(&KeyPair::from_secret([9; 32]), &KeyPair::from_secret(KEY).public, b"one").unwrap();
    let claim = |key: [u8; 32], content| Evidence::SealedBox {
        about: String::new(),
        secret_key: to_base64(key),
        sealed: to_base64(&sealed),
        content,
    };
    assert_rests_on(claim(KEY, Some(to_base64("one"))), &["/sealed", "/content"]);
    assert_eq!(recompute(&claim([8; 32], None)), Ok(()));
    assert_eq!(recompute(&claim([8; 32], Some(to_base64("one")))), Err("It does not open."));
}

fn agent(id: &str, secret: u8) -> Agent {
    Agent { id: id.into(), key: to_base64(KeyPair::from_secret([secret; 32]).public) }
}

/// `content`, sealed to the key pair of `secret`. The ephemeral key comes from `ephemeral`.
fn boxed(ephemeral: u8, secret: u8, content: &[u8]) -> Opened {
    let [ephemeral, recipient] = [ephemeral, secret].map(|byte| KeyPair::from_secret([byte; 32]));
    let sealed = to_base64(seal_with(&ephemeral, &recipient.public, content).unwrap());
    Opened { sealed, secret_key: to_base64([secret; 32]) }
}

/// Every claim that the bytes of an honest run can be put into, each with its true keys and ids.
fn honest_claims() -> Vec<Evidence> {
    let (about, key, text) = (String::new, || to_base64(KEY), || Some(to_base64("one")));
    let first = || note("a", "one");
    let later = |nonce: u8| Encryption {
        aad: "b".into(),
        nonce: to_base64([nonce; 12]),
        ciphertext: to_base64(encrypt(&KEY, &[nonce; 12], b"b", b"two")),
    };
    let hash = |used| Evidence::Hash { about: about(), preimage: "a".into(), sha256: sha256_hex("a"), used };
    let opens = |plaintext, expected| Evidence::Note {
        about: about(),
        key: key(),
        note: first(),
        plaintext,
        expected,
    };
    let hash_key = hex::encode(ghash::hash_key_of(&KEY));
    let forged =
        |second, forged| Evidence::Forgery { first: first(), second, hash_key: hash_key.clone(), forged };
    let grown =
        |other| Evidence::Chains { chains: vec![chain(&["0", "a"]), chain(other)], checkpoint: Some(1) };
    let mut claims = vec![
        hash(None),
        hash(Some(sha256_hex("a"))),
        opens(None, None),
        opens(text(), None),
        opens(text(), text()),
        Evidence::TwoKeys { note: first(), first_key: key(), second_key: key() },
        Evidence::TwoKeys { note: first(), first_key: key(), second_key: to_base64([8; 32]) },
        Evidence::RepeatedNonce { first: first(), second: first() },
        Evidence::RepeatedNonce { first: first(), second: later(2) },
        forged(first(), first()),
        forged(later(2), later(3)),
        grown(&["0", "a"]),
        grown(&["0", "a", "b"]),
    ];

    // Alice verifies Bob and he her. Then Carol and Bob do the same.
    let agents = [(agent("alice", 1), 1), (agent("bob", 2), 2), (agent("carol", 3), 3)];
    for (round, (asks, answers)) in (1..).zip([(0, 1), (1, 0), (2, 1), (1, 2)]) {
        let ((victim, own), (owner, theirs)) = (agents[asks].clone(), agents[answers].clone());
        let (challenge, reply) =
            (boxed(10 + round, theirs, &[round; 32]), boxed(20 + round, own, &[round; 32]));
        for content in [None, Some(to_base64([round; 32]))] {
            let Opened { sealed, secret_key } = reply.clone();
            claims.push(Evidence::SealedBox { about: about(), secret_key, sealed, content });
        }
        claims.push(Evidence::WrongKey { recipient: owner.clone(), sent: challenge.clone() });
        let elsewhere = agents.iter().map(|&(_, secret)| boxed(30, secret, &[99; 32]));
        for answer in [challenge.clone(), reply.clone()].into_iter().chain(elsewhere) {
            let (first, second) = (challenge.sealed.clone(), answer.sealed.clone());
            claims.push(Evidence::RepeatedEphemeralKey { first, second });
            claims.push(Evidence::Disclosure {
                sender: victim.clone(),
                recipient: owner.clone(),
                sent: challenge.clone(),
                answer: answer.clone(),
            });
            claims.extend(agents.iter().map(|(verified, _)| Evidence::Relay {
                victim: victim.clone(),
                verified: verified.clone(),
                owner: owner.clone(),
                challenge: challenge.clone(),
                answer: answer.clone(),
                reply: reply.clone(),
            }));
        }
    }
    claims
}

#[test]
fn no_kind_of_evidence_shows_a_fault_in_an_honest_run() {
    let mut refused = BTreeSet::new();
    for claim in honest_claims().iter().filter(|claim| claim.shows_a_fault()) {
        assert!(recompute(claim).is_err(), "{claim:?} holds of an honest run");
        refused.insert(json!(claim)["kind"].to_string());
    }
    let schema: Value = serde_json::from_str(&Report::schema()).unwrap();
    let kinds = schema["$defs"]["Evidence"]["oneOf"].as_array().unwrap().iter();
    assert_eq!(refused, kinds.map(|kind| kind["properties"]["kind"]["const"].to_string()).collect());
}

#[test]
fn each_attack_on_the_handshake_rests_on_its_boxes_and_keys() {
    let (victim, owner) = (agent("alice", 1), agent("bob", 2));
    let [challenge, answer, reply] = [(11, 2), (12, 3), (13, 1)].map(|(with, to)| boxed(with, to, &[5; 32]));
    let ephemeral = boxed(11, 1, &[6; 32]).sealed;
    let repeated = Evidence::RepeatedEphemeralKey { first: challenge.sealed.clone(), second: ephemeral };
    assert_eq!(recompute(&repeated), Ok(()));
    assert_rests_on(Evidence::WrongKey { recipient: owner.clone(), sent: answer.clone() }, &["/sent/sealed"]);
    assert_rests_on(
        Evidence::Relay { victim, verified: agent("mallory", 2), owner, challenge, answer, reply },
        &["/victim/key", "/verified/key", "/challenge/sealed", "/answer/sealed", "/reply/sealed"],
    );
}

#[test]
fn chains_are_linked_and_differ() {
    let beside =
        |other| Evidence::Chains { chains: vec![chain(&["0", "a", "b"]), chain(other)], checkpoint: None };
    assert_rests_on(beside(&["0", "a", "c"]), &["/chains/0/links/0/hash", "/chains/1/links/1/previous_hash"]);
    assert_eq!(recompute(&beside(&["0", "a"])), Ok(()));
    assert!(recompute(&beside(&["0", "a", "b"])).is_err());
}
