//! Lays out histories that part ways: one row for each, one column for each sequence worth showing.

use serde::Serialize;

use crate::Chain;
use crate::evidence::{CHAINS_SHOWN, telling_sequences};

#[derive(Serialize)]
pub struct Chains<'a> {
    rows: Vec<Row<'a>>,
}

#[derive(Serialize)]
struct Row<'a> {
    label: &'a str,
    nodes: Vec<Node>,
}

#[derive(Serialize)]
struct Node {
    sequence: u64,
    hash: String,
    state: State,
    /// Whether entries are left out between this one and the one drawn before it.
    after_gap: bool,
    /// Whether the client had verified the history up to here.
    is_checkpoint: bool,
}

/// How an entry compares with the first history's.
#[derive(Serialize)]
#[serde(rename_all = "lowercase")]
enum State {
    Same,
    Forked,
    Missing,
}

impl<'a> Chains<'a> {
    pub fn of(chains: &'a [Chain], checkpoint: Option<u64>) -> Option<Self> {
        let first = chains.first()?;
        let sequences = telling_sequences(chains, checkpoint);
        let node = |chain: &Chain, column: usize| {
            let sequence = sequences[column];
            let (hash, state) = match (chain.at(sequence), first.at(sequence)) {
                (Some(link), original) if original == Some(link) => (link.short_hash(), State::Same),
                (Some(link), _) => (link.short_hash(), State::Forked),
                (None, original) => original.map(|_| ("missing".to_owned(), State::Missing))?,
            };
            let after_gap = sequences[..column].last().is_some_and(|previous| sequence - previous > 1);
            let is_checkpoint = checkpoint == Some(sequence) && matches!(state, State::Same);
            Some(Node { sequence, hash, state, after_gap, is_checkpoint })
        };
        let row = |chain: &'a Chain| Row {
            label: &chain.label,
            nodes: (0..sequences.len()).filter_map(|column| node(chain, column)).collect(),
        };
        Some(Self { rows: chains.iter().take(CHAINS_SHOWN).map(row).collect() })
    }
}
