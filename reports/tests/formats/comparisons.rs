use insta::assert_snapshot;
use sealcheck_reports::Verdict::{Fail, Inconclusive, Pass, Skip, Warn, Weakness};
use sealcheck_reports::{Comparison, Verdict, markdown, terminal};

use crate::sample::{self, without_colour};

/// The last line of comparing two runs of one case, and whether things got worse.
fn compared(old: Option<Verdict>, new: Option<Verdict>) -> (String, bool) {
    let [old, new] = [old, new].map(|verdict| {
        sample::report(verdict.iter().map(|&it| sample::case("a", "NC-04", it, "")).collect())
    });
    let comparison = Comparison::of(&old, &new);
    let shown = without_colour(&terminal::comparison(&comparison));
    (shown.lines().last().unwrap().to_owned(), comparison.is_worse())
}

#[test]
fn every_change_of_a_verdict_has_its_place() {
    let (broken, lost) = ("WORSE 1 case newly failing.", "WORSE 1 case no longer judged.");
    let (mended, same) =
        ("BETTER 1 case mended.", "SAME No case newly fails, is mended or is no longer judged.");
    for (old, new, expected) in [
        (Some(Pass), Some(Fail), broken),
        (Some(Pass), Some(Warn), broken),
        (Some(Pass), Some(Weakness), broken),
        (Some(Skip), Some(Fail), broken),
        (None, Some(Fail), broken),
        (Some(Pass), Some(Skip), lost),
        (Some(Pass), Some(Inconclusive), lost),
        (Some(Pass), None, lost),
        (Some(Fail), Some(Skip), lost),
        (Some(Fail), None, lost),
        (Some(Fail), Some(Pass), mended),
        (Some(Weakness), Some(Pass), mended),
        (Some(Fail), Some(Fail), same),
        (Some(Skip), Some(Inconclusive), same),
        (None, Some(Pass), same),
        (None, Some(Weakness), same),
    ] {
        assert_eq!(
            compared(old, new),
            (expected.to_owned(), expected.starts_with("WORSE")),
            "{old:?} to {new:?}"
        );
    }
}

#[test]
fn a_failure_that_gives_way_to_another_is_not_mended() {
    let [old, new] = [("NC-04", Fail), ("NC-25", Warn)]
        .map(|(requirement, verdict)| sample::report(vec![sample::case("a", requirement, verdict, "")]));
    assert!(Comparison::of(&old, &new).is_worse());
}

#[test]
fn both_formats() {
    let (mut old, new) = (sample::passing(), sample::failing());
    old.cases.push(sample::case("nonce-reuse/restart", "NC-04", Fail, ""));
    old.seed = "8".into();
    let comparison = Comparison::of(&old, &new);
    assert_snapshot!("terminal", without_colour(&terminal::comparison(&comparison)));
    assert_snapshot!("markdown", markdown::comparison(&comparison));
}
