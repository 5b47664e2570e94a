//! Chooses steps by their part in the story.
//!
//! In order: the step that the verdict rests on; the attack that led to it; the steps in which the values of the
//! evidence first meet, or reach a client; what changed the course of events; and, where no evidence says which steps matter, whatever
//! changed state on the way there. A poll that brings nothing new is never chosen.

use std::collections::{BTreeMap, HashSet};

use super::exchanges::Exchanges;
use super::spans::Highlighter;
use crate::{Mark, Step};

/// How many steps after it is announced an attacker's move may come.
const MOVE_WITHIN: usize = 8;
/// This many like exchanges in a row are told as one.
const SHORTEST_RUN: usize = 3;

pub struct Chosen {
    pub index: usize,
    /// The verdict rests on it, or it is the attack.
    pub is_crux: bool,
    /// It is more than context.
    pub is_key: bool,
    /// How many like requests in a row it is the last of.
    pub run: usize,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Part {
    Crux,
    Key,
    Context,
}

/// Takes groups of steps that belong together, for as long as there is room.
struct Selection {
    parts: BTreeMap<usize, Part>,
    limit: usize,
}

impl Selection {
    fn take(&mut self, part: Part, groups: impl IntoIterator<Item = Vec<usize>>) {
        for mut group in groups {
            group.dedup();
            group.retain(|index| !self.parts.contains_key(index));
            if self.parts.len() + group.len() <= self.limit {
                self.parts.extend(group.into_iter().map(|index| (index, part)));
            }
        }
    }
}

pub fn choose(steps: &[Step], highlighter: &Highlighter, limit: usize) -> Vec<Chosen> {
    let Some(last) = steps.len().checked_sub(1) else { return Vec::new() };
    let exchanges = Exchanges::of(steps);
    let marked = |mark| (0..=last).rev().filter(move |&index| steps[index].mark == Some(mark));
    let end = marked(Mark::Wrong).next().unwrap_or(last);
    let mut attacks =
        marked(Mark::Attack).filter(|&index| index <= end).map(|index| attack(&exchanges, index));
    let telling = telling(&exchanges, highlighter, limit);
    let is_proved = highlighter.has_evidence() && !telling.is_empty();
    // What a client is shown counts, and not the poll that fetched it.
    let with_request = |&index: &usize| {
        let request = &steps[exchanges.request(index)];
        let is_poll =
            exchanges.is_read(index) && request.to != "server" && highlighter.landmarks_in(request) == 0;
        if is_poll { vec![index] } else { vec![exchanges.request(index), index] }
    };

    let mut selection = Selection { parts: BTreeMap::new(), limit };
    selection.take(Part::Crux, [exchanges.whole(end)].into_iter().chain(attacks.next()));
    selection.take(Part::Key, telling.iter().map(with_request));
    // The harm is sometimes shown after the fault, by one more attack.
    if let Some(&harm) = telling.last().filter(|&&index| is_proved && index > end) {
        let cause = marked(Mark::Attack).find(|index| (end..harm).contains(index));
        selection.take(Part::Key, cause.map(|index| vec![index]).into_iter().chain([exchanges.whole(last)]));
    }
    if is_proved {
        selection.take(Part::Key, attacks.by_ref());
        let arrivals = arrivals(&exchanges, highlighter).into_iter().filter(|&index| index < end);
        selection.take(Part::Key, arrivals.map(|index| vec![index]));
        // The order that set the client at fault going.
        let order = (0..telling[0])
            .rfind(|&index| exchanges.is_op(index) && steps[index].to == steps[telling[0]].from);
        let order = order.filter(|&order| steps[order].to == steps[end].from);
        selection.take(Part::Context, order.map(|index| vec![index]));
    }

    let (runs, idle) = (runs(&exchanges), idle_reads(&exchanges));
    let latest_attack = marked(Mark::Attack).find(|&index| index <= end);
    let start = if is_proved { latest_attack.unwrap_or(end).min(telling[0]) } else { 0 };
    let latest_attack = latest_attack.unwrap_or(start);
    let context: Vec<_> = (start..=end)
        .rev()
        .filter(|&index| exchanges.request(index) == index && runs[index] > 0 && !idle.contains(&index))
        .collect();
    // An earlier attack, which was withstood, is set aside with all that came before it.
    let since = attacks.next().map_or(0, |group| group.into_iter().max().unwrap_or(0));
    let mut take_context = |is_wanted: &dyn Fn(usize) -> bool| {
        let wanted = context.iter().filter(|&&index| is_wanted(index));
        selection.take(Part::Context, wanted.map(|&index| exchanges.whole(index)));
    };
    let is_turn = |index: usize| steps[index].from == steps[index].to || exchanges.is_refused(index);
    take_context(&|index| index >= since && is_turn(index));
    take_context(&|index| index > latest_attack && exchanges.is_op(index));
    if !is_proved {
        take_context(&|index| index >= since && (index > latest_attack || !exchanges.is_read(index)));
        take_context(&|index| {
            steps.len() <= limit || !(exchanges.is_read(index) || is_turn(index) || since > 0)
        });
    }
    let chosen = |(index, part)| Chosen {
        index,
        is_crux: part == Part::Crux,
        is_key: part != Part::Context,
        run: runs[index],
    };
    selection.parts.into_iter().map(chosen).collect()
}

/// An attack step and, if it only announces a move, the exchange that makes the move.
fn attack(exchanges: &Exchanges, index: usize) -> Vec<usize> {
    let steps = exchanges.steps;
    let Step { from, to, .. } = &steps[index];
    let made =
        (index + 1..steps.len()).take(MOVE_WITHIN).find(|&later| from == to && steps[later].from == *from);
    let made = made.filter(|&made| !exchanges.is_op(made));
    exchanges
        .whole(index)
        .into_iter()
        .chain(made.into_iter().flat_map(|made| exchanges.whole(made)))
        .collect()
}

/// The steps on the wire that hold a value of the evidence for the first time, or two of them together.
fn telling(exchanges: &Exchanges, highlighter: &Highlighter, limit: usize) -> Vec<usize> {
    let mut found: Vec<(usize, u32)> = Vec::new();
    for index in (0..exchanges.steps.len()).filter(|&index| !exchanges.is_op(index)) {
        let held = highlighter.landmarks_in(&exchanges.steps[index]);
        if held != 0 && found.len() < limit && found.iter().all(|(_, earlier)| held & !earlier != 0) {
            found.push((index, held));
        }
    }
    found.into_iter().map(|(index, _)| index).collect()
}

/// The replies that bring a client a value of the evidence which it has not had before.
fn arrivals(exchanges: &Exchanges, highlighter: &Highlighter) -> Vec<usize> {
    let (mut had, mut found) = (BTreeMap::<&str, u32>::new(), Vec::new());
    for (index, step) in exchanges.steps.iter().enumerate() {
        let held = highlighter.landmarks_in(step);
        *had.entry(&step.from).or_default() |= held;
        let had = had.entry(&step.to).or_default();
        if held & !*had != 0 && exchanges.request(index) < index && !exchanges.is_op(index) {
            found.push(index);
        }
        *had |= held;
    }
    found
}

/// A summary less its ids and numbers.
fn shape(step: &Step) -> (&str, &str, Vec<&str>) {
    let words =
        step.summary.split(['/', ' ', '=']).filter(|word| !word.contains(|it: char| it.is_ascii_digit()));
    (&step.from, &step.to, words.collect())
}

/// For each step, how many like requests in a row it stands for: 0 for one that a later one stands for.
fn runs(exchanges: &Exchanges) -> Vec<usize> {
    let steps = exchanges.steps;
    let likeness =
        |index: usize| (shape(&steps[index]), exchanges.reply(index).map(|reply| &steps[reply].summary));
    let requests: Vec<_> = (0..steps.len()).filter(|&index| exchanges.request(index) == index).collect();
    let mut runs = vec![1; steps.len()];
    for run in requests.chunk_by(|&one, &next| likeness(one) == likeness(next)) {
        if run.len() >= SHORTEST_RUN {
            run.iter().for_each(|&index| runs[index] = 0);
            runs[run[run.len() - 1]] = run.len();
        }
    }
    runs
}

/// The reads whose reply is one that the reader has had before. Once a host has attacked, an old reply is news.
fn idle_reads(exchanges: &Exchanges) -> HashSet<usize> {
    let (mut seen, mut idle) = (HashSet::new(), HashSet::new());
    let mut attacks_by: BTreeMap<&str, usize> = BTreeMap::new();
    for (index, step) in exchanges.steps.iter().enumerate() {
        let attacks = attacks_by.entry(&step.from).or_default();
        *attacks += usize::from(step.mark == Some(Mark::Attack));
        let request = exchanges.request(index);
        if request < index
            && exchanges.is_read(index)
            && !seen.insert((*attacks, shape(&exchanges.steps[request]), &step.summary, &step.detail))
        {
            idle.insert(request);
        }
    }
    idle
}
