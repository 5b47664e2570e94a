//! Drawn sequences of honest steps, faults and attacks, checked against our record of each notebook.

use std::fmt;

use documented::docs_const;
use proptest::collection::vec;
use proptest::prelude::{Just, Strategy, any, prop_oneof};
use proptest::sample::Index;
use sealcheck_harness::{Checked, Under, explore};

use super::Cases;
use crate::notebook::server::requirements::{
    NS_02, NS_03, NS_04, NS_05, NS_06, NS_07, NS_08, NS_09, NS_10, NS_11, NS_12, NS_13,
};
use crate::notebook::server::stage::{CHANGES, Credentials, Needs, Notebook, Stage, with_digit_changed};

const RUNS: usize = 5;
/// At three appends for a race, this many steps stay within one notebook's hourly quota.
const STEPS: usize = 18;

pub fn add(cases: &mut Cases) {
    let needs = Needs::notes(0).creating(5);
    cases
        .add("generated", NS_06, GENERATED_DOCS, async |stage| generated(stage, false).await)
        .needs(needs.clone())
        .unstable();
    let about = format!("{GENERATED_DOCS} Here the steps include restarts, and end with one.");
    cases
        .add("generated/with-restarts", NS_12, &about, async |stage| generated(stage, true).await)
        .needs(needs.with_restarts())
        .unstable();
}

/// One step on one of two notebooks. An index picks among the notes, heads or credentials that there are by then.
#[derive(Clone, Debug)]
enum Step {
    Append { bytes: usize },
    Read { after: Index, limit: usize },
    Retry(Index),
    ChangedRetry(Index, usize),
    Stale(Index),
    Gap(u64),
    WrongLink(usize),
    ReaderAppends,
    Stranger(Index),
    Race,
    SecondCreate,
    Restart,
}

impl fmt::Display for Step {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Append { bytes } => write!(f, "append {bytes} bytes"),
            Self::Read { limit, .. } => write!(f, "read a page of {limit}"),
            Self::Retry(_) => f.write_str("resend an entry"),
            Self::ChangedRetry(..) => f.write_str("resend an entry with a change"),
            Self::Stale(_) => f.write_str("append on an earlier head"),
            Self::Gap(gap) => write!(f, "append {gap} too far ahead"),
            Self::WrongLink(_) => f.write_str("append with a wrong link"),
            Self::ReaderAppends => f.write_str("append as a reader"),
            Self::Stranger(_) => f.write_str("read and append as a stranger"),
            Self::Race => f.write_str("race three appends"),
            Self::SecondCreate => f.write_str("create it again"),
            Self::Restart => f.write_str("kill and restart the server"),
        }
    }
}

fn steps(restarts: bool) -> impl Strategy<Value = Vec<(usize, Step)>> {
    let index = any::<Index>;
    let step = prop_oneof![
        8 => prop_oneof![16..64_usize, 16..=6144_usize].prop_map(|bytes| Step::Append { bytes }),
        3 => (index(), 1..=100_usize).prop_map(|(after, limit)| Step::Read { after, limit }),
        3 => index().prop_map(Step::Retry),
        2 => (index(), 0..CHANGES).prop_map(|(note, change)| Step::ChangedRetry(note, change)),
        2 => index().prop_map(Step::Stale),
        1 => (1..300_u64).prop_map(Step::Gap),
        1 => (0..64_usize).prop_map(Step::WrongLink),
        1 => Just(Step::ReaderAppends),
        1 => index().prop_map(Step::Stranger),
        1 => Just(Step::Race),
        1 => Just(Step::SecondCreate),
        2 => Just(if restarts { Step::Restart } else { Step::Append { bytes: 16 } }),
    ];
    let few_creates = |steps: &Vec<(usize, Step)>| {
        steps.iter().filter(|(_, it)| matches!(it, Step::SecondCreate)).count() <= 3
    };
    vec((0..2_usize, step), 1..=STEPS)
        .prop_filter("too many creates for one address", few_creates)
        .prop_map(move |steps| steps.into_iter().chain(restarts.then_some((0, Step::Restart))).collect())
}

/// Appends, reads, retries, conflicts, races and attacks come in a drawn order on two notebooks, which must hold what
/// was acknowledged after every step. This finds faults that need one thing to follow another. A failure is shrunk to
/// a few steps, and filed under the requirement of the one that went wrong.
#[docs_const]
async fn generated(stage: &Stage, restarts: bool) -> Checked {
    let tell = |steps: &Vec<(usize, Step)>| {
        Vec::from_iter(steps.iter().map(|(notebook, step)| format!("{} {step}", ["A:", "B:"][*notebook])))
            .join("; ")
    };
    explore(&stage.cx, steps(restarts), if restarts { 2 } else { RUNS }, tell, async |steps| {
        stage.start_over().await?;
        let mut notebooks = [stage.notebook().await?, stage.notebook().await?];
        for (notebook, step) in steps {
            let [first, second] = &mut notebooks;
            let (notebook, other) = if *notebook == 0 { (first, &*second) } else { (second, &*first) };
            take(step, notebook, other).await?;
            other.must_be_intact("a step on another notebook").await.under(NS_05)?;
        }
        Ok(())
    })
    .await
}

async fn take(step: &Step, notebook: &mut Notebook, other: &Notebook) -> Checked {
    let (next, has_notes) = (notebook.next_entry(), !notebook.notes.is_empty());
    match step {
        Step::Append { bytes } => {
            notebook.append(notebook.entry_of(*bytes)).await.under(NS_06)?;
            notebook.must_show_the_hash().await.under(NS_09)?;
            notebook.verify().await
        }
        Step::Read { after, limit } => {
            let after = after.index(notebook.notes.len() + 1) as u64;
            notebook.must_serve_page(after, *limit).await.map(drop).under(NS_13)
        }
        Step::Retry(note) if has_notes => {
            notebook.must_repeat_receipt(note.get(&notebook.notes)).await.under(NS_10)?;
            notebook.must_be_intact("a retry").await.under(NS_10)
        }
        Step::ChangedRetry(note, change) if has_notes => {
            notebook.must_refuse_change(note.get(&notebook.notes), *change).await.under(NS_11)
        }
        Step::Stale(head) if has_notes => {
            notebook.must_conflict(head.get(&notebook.earlier_heads())).await.under(NS_07)
        }
        Step::Retry(_) | Step::ChangedRetry(..) | Step::Stale(_) => Ok(()),
        Step::Gap(gap) => {
            let (sequence, link) = (next.sequence + gap, &next.previous_hash);
            notebook.must_refuse_at(&next.id, "a gap in its sequence", sequence, link).await.under(NS_06)
        }
        Step::WrongLink(digit) => {
            let link = with_digit_changed(&next.previous_hash, *digit);
            notebook
                .must_refuse_at(&next.id, "a wrong previous hash", next.sequence, &link)
                .await
                .under(NS_06)
        }
        Step::ReaderAppends => notebook
            .must_not_append("the read capability", Some(&notebook.credentials.read))
            .await
            .under(NS_04),
        Step::Stranger(stranger) => {
            let (who, capability) = stranger.get(&notebook.strangers(other)).clone();
            notebook.must_not_read(who, capability.as_deref()).await.under(NS_03)?;
            notebook.must_not_append(who, capability.as_deref()).await.under(NS_04)
        }
        Step::Race => notebook.must_have_one_winner(3).await.map(drop).under(NS_08),
        Step::SecondCreate => {
            let rival = Credentials { id: notebook.id().to_owned(), ..notebook.stage.new_credentials() };
            notebook.must_survive_create(&rival, "two new capabilities").await.under(NS_02)
        }
        Step::Restart => {
            notebook.stage.restart().await?;
            notebook.must_be_intact("a kill and a restart").await.under(NS_12)?;
            other.must_be_intact("a kill and a restart").await.under(NS_12)
        }
    }
}
