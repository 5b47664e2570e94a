//! Generated runs. proptest's own runner cannot be used inside a runtime, so this drives its value trees by hand.

use std::time::Instant;

use proptest::strategy::{Strategy, ValueTree};
use proptest::test_runner::{Config, RngAlgorithm, TestRng, TestRunner};
use rand::RngExt;

use crate::record::Record;
use crate::{Checked, Context, Kind, Stop};

/// Each attempt talks to a real target, so shrinking has a budget.
const SHRINK_ATTEMPTS: usize = 80;

/// Checks `runs` drawn values, and then more for as long as `--fuzz` asks.
///
/// An accusation, returned or observed, is shrunk. The case keeps the transcript of the smallest value that still
/// draws it, and `tell` puts that value into words. Each call of `check` starts from a clean state of its own.
pub async fn explore<S: Strategy>(
    cx: &Context,
    strategy: S,
    runs: usize,
    tell: impl Fn(&S::Value) -> String,
    check: impl AsyncFn(&S::Value) -> Checked,
) -> Checked {
    let rng = TestRng::from_seed(RngAlgorithm::ChaCha, &cx.choices().random::<[u8; 32]>());
    let mut runner = TestRunner::new_with_rng(Config { failure_persistence: None, ..Config::default() }, rng);
    let attempt = async |value: &S::Value| {
        cx.swap_record(Record::default());
        let returned = check(value).await.err();
        let mut record = cx.swap_record(Record::default());
        let mut stops: Vec<Stop> = returned.into_iter().chain(record.observed.drain(..)).collect();
        stops.sort_by_key(|stop| stop.kind != Kind::Accusation);
        stops
            .into_iter()
            .next()
            .map(|stop| (stop.reworded(|said| format!("{said} Steps: {}.", tell(value))), record))
    };

    let started = Instant::now();
    let mut done = 0;
    while done < runs || cx.options().fuzz.is_some_and(|fuzz| started.elapsed() < fuzz) {
        let mut tree = strategy
            .new_tree(&mut runner)
            .map_err(|reason| Stop::inconclusive(format!("No run could be generated: {reason}.")))?;
        done += 1;
        let Some((mut stop, mut record)) = attempt(&tree.current()).await else { continue };
        let mut can_shrink = stop.kind == Kind::Accusation && tree.simplify();
        for _ in 0..SHRINK_ATTEMPTS {
            if !can_shrink {
                break;
            }
            can_shrink = match attempt(&tree.current()).await {
                Some(smaller) if smaller.0.kind == stop.kind && smaller.0.requirement == stop.requirement => {
                    (stop, record) = smaller;
                    tree.simplify()
                }
                _ => tree.complicate(),
            };
        }
        cx.swap_record(record);
        return Err(stop);
    }
    cx.summarise(format!("{done} generated runs held."));
    Ok(())
}

#[cfg(test)]
mod tests {
    use std::sync::Arc;

    use proptest::collection::vec;

    use super::*;
    use crate::block_on;

    #[test]
    fn a_failure_shrinks_and_keeps_its_own_transcript() {
        let cx = Context::new(&Arc::default(), "case", false);
        let check = async |steps: &Vec<u8>| {
            cx.act("model", &format!("{steps:?}"));
            if steps.iter().any(|step| *step >= 7) { Err(Stop::accuse("Too big.")) } else { Ok(()) }
        };
        let stop = block_on(explore(&cx, vec(0..10_u8, 1..12), 20, |steps| format!("{steps:?}"), check))
            .unwrap_err();
        assert_eq!(stop.message, "Too big. Steps: [7].");
        let transcript = cx.swap_record(Record::default()).take_transcript();
        assert_eq!(transcript.iter().map(|step| &step.summary).collect::<Vec<_>>(), ["[7]"]);
    }
}
