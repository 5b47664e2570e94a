use super::*;
use crate::encoding::to_base64;
use crate::handshake::call::{CheckName, KEY_KEPT_SECONDS, Position};

fn host_with_two_agents(habits: Habits) -> (Host, Credentials, Credentials) {
    let mut host = Host::new([7; 32], habits);
    let (alice, bob) = (host.add_agent(), host.add_agent());
    (host, alice, bob)
}

fn publish(byte: u8) -> Action {
    Action::Publish { key: to_base64([byte; 32]) }
}

fn senders(host: &mut Host, reader: &Credentials, room: &str) -> Vec<String> {
    match host.handle(&reader.call(Action::Inbox { room: Some(room.into()), position: Position::Start }), 0) {
        Reply::Inbox(inbox) => inbox.envelopes.into_iter().filter_map(|envelope| envelope.from).collect(),
        other => panic!("{other:?}"),
    }
}

#[test]
fn a_taken_key_is_refused_until_the_rule_is_removed() {
    let (mut host, alice, bob) = host_with_two_agents(Habits::default());
    host.handle(&alice.call(publish(1)), 0);
    assert_eq!(host.handle(&bob.call(publish(1)), 0), Reply::Refused(Refusal::KeyInUse));
    host.remove(Rule::KeyIsUnique);
    assert!(matches!(host.handle(&bob.call(publish(1)), 0), Reply::Published(_)));
}

#[test]
fn a_claimed_sender_is_ignored_until_the_rule_is_removed() {
    let (mut host, alice, bob) = host_with_two_agents(Habits::default());
    let room = host.add_room([&alice.agent_id, &bob.agent_id]);
    let envelopes = [(bob.agent_id.clone(), "AAAA".into())].into();
    let forged = alice.call(Action::Post { room: room.clone(), envelopes, from: Some("carol".into()) });
    host.handle(&forged, 0);
    host.remove(Rule::SenderIsCaller);
    host.handle(&forged, 0);
    assert_eq!(senders(&mut host, &bob, &room), [alice.agent_id.as_str(), "carol"]);
}

#[test]
fn only_a_different_key_restarts_the_thirty_days() {
    let (mut host, alice, _) =
        host_with_two_agents(Habits { records_republished_keys: true, ..Habits::default() });
    let kept = |host: &mut Host, now| match host
        .handle(&alice.call(Action::Trust { agent: alice.agent_id.clone() }), now)
    {
        Reply::Trust(trust) => trust.check(CheckName::KeyKept30Days).unwrap().passed,
        other => panic!("{other:?}"),
    };
    host.handle(&alice.call(publish(1)), 0);
    host.handle(&alice.call(publish(1)), 10);
    assert!(!kept(&mut host, KEY_KEPT_SECONDS - 1));
    assert!(kept(&mut host, KEY_KEPT_SECONDS));
    host.handle(&alice.call(publish(2)), KEY_KEPT_SECONDS);
    assert!(!kept(&mut host, KEY_KEPT_SECONDS));
}

#[test]
fn reading_can_empty_an_inbox() {
    let (mut host, alice, bob) =
        host_with_two_agents(Habits { inbox_emptied_by_reading: true, ..Habits::default() });
    let room = host.add_room([&alice.agent_id, &bob.agent_id]);
    host.deliver(&room, &alice.agent_id, &bob.agent_id, "AAAA");
    host.deliver(&room, &bob.agent_id, &alice.agent_id, "AAAA");
    assert_eq!(senders(&mut host, &bob, &room).len(), 1);
    assert_eq!(senders(&mut host, &bob, &room).len(), 0);
    assert_eq!(senders(&mut host, &alice, &room).len(), 1);
}
