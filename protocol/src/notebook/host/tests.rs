use super::*;
use crate::binding::Binding;

const NOTEBOOK: &str = "0123456789abcdef0123456789abcdef";

fn host_with_notebook(quotas: Quotas) -> Host {
    let mut host = Host::new(Binding::default().notebook, quotas);
    let [read_hash, write_hash] = ["a", "b"].map(|digit| host.binding.capability_hash(&digit.repeat(64)));
    let create = Call::Create(Registration { id: NOTEBOOK.into(), read_hash, write_hash });
    assert!(matches!(host.handle(&create, Caller::default()), Reply::Created { repeat: false, .. }));
    host
}

fn next_entry(host: &Host) -> Entry {
    let head = host.head(NOTEBOOK);
    Entry::seal(NOTEBOOK, &[7; 32], &head, format!("{:032x}", head.sequence), &[9; 12], b"note")
}

fn append(host: &mut Host, capability_digit: &str, entry: Entry) -> Reply {
    let capability = Some(capability_digit.repeat(64));
    host.handle(&Call::Append { notebook_id: NOTEBOOK.into(), capability, entry }, Caller::default())
}

#[test]
fn a_retry_gets_its_receipt_after_the_hourly_quota_is_spent() {
    let mut host = host_with_notebook(Quotas::PUBLISHED);
    let first = next_entry(&host);
    for sequence in 1..=61 {
        let entry = next_entry(&host);
        let refused = append(&mut host, "b", entry) == Reply::Refused(Refusal::QuotaExceeded);
        assert_eq!(refused, sequence == 61);
    }
    assert_eq!(append(&mut host, "b", first.clone()), host.acknowledge(NOTEBOOK, &first, true));
    assert_eq!(host.head(NOTEBOOK).sequence, 60);
}

#[test]
fn each_rule_alone_refuses_its_own_fault() {
    let mut host = host_with_notebook(Quotas::OFF);
    let first = next_entry(&host);
    append(&mut host, "b", first.clone());
    let good = next_entry(&host);
    for (rule, capability_digit, entry) in [
        (Rule::CapabilityForAppend, "c", good.clone()),
        (Rule::ReadOnlyCapability, "a", good.clone()),
        (Rule::Version, "b", Entry { version: 2, ..good.clone() }),
        (Rule::EntryIdForm, "b", Entry { id: String::new(), ..good.clone() }),
        (Rule::NonceForm, "b", Entry { nonce: "AAAA".into(), ..good.clone() }),
        (Rule::CiphertextForm, "b", Entry { ciphertext: "AAAA".into(), ..good.clone() }),
        (Rule::CiphertextLimit, "b", Entry { ciphertext: "AAAA".repeat(2731), ..good.clone() }),
        (Rule::ExactRetry, "b", Entry { ciphertext: good.ciphertext.clone(), ..first.clone() }),
        (Rule::UnusedEntryId, "b", Entry { id: first.id.clone(), ..good.clone() }),
        (Rule::NextSequence, "b", Entry { sequence: 3, ..good.clone() }),
        (Rule::HeadLink, "b", Entry { previous_hash: "f".repeat(64), ..good.clone() }),
    ] {
        let mut host = host.clone();
        assert!(matches!(append(&mut host, capability_digit, entry.clone()), Reply::Refused(_)), "{rule:?}");
        host.rules.remove(rule);
        assert!(matches!(append(&mut host, capability_digit, entry), Reply::Appended { .. }), "{rule:?}");
    }
}
