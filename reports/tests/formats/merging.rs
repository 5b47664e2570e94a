use sealcheck_reports::{MergeError, Report, RunResult, Shard};

use crate::sample::{self, known};

fn shard(whole: &Report, index: u32) -> Report {
    let mut shard = whole.clone();
    shard.cases = whole.cases.iter().skip(index as usize - 1).step_by(3).cloned().collect();
    shard.selection.shard = Some(Shard { index, count: 3 });
    shard
}

fn merge(shards: impl IntoIterator<Item = Report>) -> Result<Report, MergeError> {
    Report::merge(shards.into_iter().map(|shard| ("a shard".to_owned(), shard)).collect())
}

#[test]
fn shards_in_any_order_give_the_whole_run_with_its_baseline() {
    let mut whole = sample::failing();
    whole.cases.sort_by(|a, b| a.id.cmp(&b.id));
    whole.apply_baseline(
        "known.toml".into(),
        vec![known("fork/shorter", "NC-09", ""), known("gone", "NC-04", "")],
    );
    assert_eq!(merge([3, 1, 2].map(|index| shard(&whole, index))).unwrap(), whole);
}

#[test]
fn a_missing_shard_is_never_a_pass() {
    for given in [&[1, 3][..], &[1]] {
        let merged = merge(given.iter().map(|&index| shard(&sample::passing(), index))).unwrap();
        assert_eq!((merged.complete, merged.result), (false, RunResult::Inconclusive));
    }
}

#[test]
fn runs_that_do_not_belong_together_are_refused() {
    type Change = fn(&mut Report);
    let changes: [(&str, Change); 11] = [
        ("the seed (7 and 8)", |other| other.seed = "8".into()),
        ("version", |other| other.version = "2.0.0".into()),
        ("targets", |other| other.targets[0].target = "./another".into()),
        ("binding", |other| other.binding.sha256 = "00".into()),
        ("--strict", |other| other.strict = true),
        ("--quick", |other| other.selection.quick = true),
        ("--only", |other| other.selection.only = vec!["NC-04".into()]),
        ("baselines", |other| other.apply_baseline("known.toml".into(), Vec::new())),
        ("made with --shard", |other| other.selection.shard = None),
        ("the other of 4", |other| other.selection.shard = Some(Shard { index: 2, count: 4 })),
        ("both are shard 1/3", |other| other.selection.shard = Some(Shard { index: 1, count: 3 })),
    ];
    for (reason, change) in changes {
        let mut other = shard(&sample::passing(), 2);
        change(&mut other);
        let refusal = merge([shard(&sample::passing(), 1), other]).unwrap_err().to_string();
        assert!(refusal.contains(reason), "{refusal}");
    }
}
