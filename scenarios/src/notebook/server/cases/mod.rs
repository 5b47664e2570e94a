//! The cases, one file for each topic.

mod access;
mod blessing;
mod capacity;
mod chain;
mod create;
mod durability;
mod evasion;
mod exposure;
mod generated;
mod hashes;
mod isolation;
mod malformed;
mod paging;
mod quotas;
mod races;
mod retries;
mod robustness;
mod size;
mod vectors;

use sealcheck_harness::Checked;

use super::NotebookServer;
use super::stage::{Control, Needs, Stage};

type Case = sealcheck_harness::Case<NotebookServer>;

pub fn all() -> Vec<Case> {
    let topics = [
        create::cases(),
        access::cases(),
        isolation::cases(),
        chain::cases(),
        races::cases(),
        hashes::cases(),
        retries::cases(),
        durability::cases(),
        paging::cases(),
        size::cases(),
        quotas::cases(),
        capacity::cases(),
        blessing::cases(),
        malformed::cases(),
        robustness::cases(),
        exposure::cases(),
        evasion::cases(),
        generated::cases(),
        vectors::cases(),
    ];
    let mut cases: Vec<_> = topics.into_iter().flatten().collect();
    // By requirement, with weaknesses last. The sort is stable, so each family keeps its order.
    cases.sort_by(|a, b| a.info.requirement.cmp(&b.info.requirement));
    // A disposable server may run out of notebooks for the day, so the cases that stand for their requirement go first.
    for case in cases.iter_mut().filter(|case| case.info.quick) {
        case.info.weight += 50;
    }
    cases
}

/// A case that is weighed by its needs. Those that work from any head are cheap, and part of `--quick`.
fn case(
    name: impl AsRef<str>,
    requirement: &str,
    about: &str,
    needs: Needs,
    script: impl AsyncFn(&Stage) -> Checked + 'static,
) -> Case {
    let starts = usize::from(needs.control > Control::Requests) + usize::from(needs.unused_server);
    let weight = u32::try_from(needs.notes + 100 * starts).unwrap_or(u32::MAX);
    Case::new(name, requirement, about, script).weight(weight).quick_if(needs.cost.is_some()).needs(needs)
}

/// A point in a notebook's life at which mistakes hide.
#[derive(Clone, Copy)]
enum Moment {
    /// Before the first note.
    Empty,
    /// With 99 notes: the next has three digits and fills the first page.
    Hundredth,
    /// With more notes than a page, or a cache of recent ones, is likely to hold.
    Long,
    /// Right after a kill and a restart.
    Restarted,
}

/// A case under `needs`, and the same script again at each of the `moments`.
fn family(
    name: &str,
    requirement: &str,
    about: &str,
    needs: Needs,
    moments: &[Moment],
    script: impl AsyncFn(&Stage) -> Checked + Copy + 'static,
) -> Vec<Case> {
    let variants = moments.iter().map(|moment| {
        let (variant, setting, at_moment) = match moment {
            Moment::Empty => ("empty", "Here the notebook has no note yet.", Needs::notes(0)),
            Moment::Hundredth => ("hundredth", "Here the next note is the hundredth.", Needs::notes(99)),
            Moment::Long => ("long", "Here the notebook has 130 notes.", Needs::notes(130)),
            Moment::Restarted => {
                ("after-restart", "Here the server has just been restarted.", Needs::notes(3).after_restart())
            }
        };
        let needs = at_moment.creating(needs.creates);
        case(format!("{name}/{variant}"), requirement, &format!("{about} {setting}"), needs, script)
    });
    [case(name, requirement, about, needs.clone(), script)].into_iter().chain(variants).collect()
}

/// `hex` with the digit at `position` replaced by another.
fn with_digit_changed(hex: &str, position: usize) -> String {
    let changed = |digit| if digit == '0' { '1' } else { '0' };
    hex.chars().enumerate().map(|(at, digit)| if at == position { changed(digit) } else { digit }).collect()
}

/// `id` with its last few characters replaced by `ending`, which keeps any prefix and layout.
fn with_ending(id: &str, ending: &str) -> String {
    format!("{}{ending}", &id[..id.len().saturating_sub(ending.len())])
}

/// Ids laid out as `id` is, which a loosely typed store or parser would take for numbers.
fn numeric_looking(id: &str) -> Vec<String> {
    // `a` and `b` become 8 and 9, so that a UUID keeps a valid variant.
    let as_digit = |letter| "abcdef".find(letter).map_or(letter, |at| char::from(b"890123"[at]));
    let digits: String = id.chars().map(as_digit).collect();
    let leading_zeros = format!("000{}", digits.get(3..).unwrap_or_default());
    let endings = [(&digits, "1"), (&digits, "2"), (&digits, "e5"), (&leading_zeros, "3")];
    endings.map(|(id, ending)| with_ending(id, ending)).into()
}
