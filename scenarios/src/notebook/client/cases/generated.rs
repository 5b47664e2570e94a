//! Generated runs: any order of ops, faults and attacks, checked against the model of what a client has verified.

use std::fmt;

use documented::docs_const;
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::select;
use sealcheck_harness::http::Action;
use sealcheck_harness::{Attack, Checked, explore};
use sealcheck_protocol::notebook::reply::Refusal;

use super::super::monitors;
use super::super::requirements::{NC_09, NC_10};
use super::super::stage::faults::{self, Fate};
use super::super::stage::spoilers::{Spoiler, UNAUTHENTIC, UNCHAINED};
use super::super::stage::{Client, Op, Stage};
use super::Cases;

const RUNS: usize = 6;

/// What the host does during one op. Positions count back from the end, so that they fit any history.
#[derive(Clone, Copy, Debug)]
enum Trouble {
    LostReply(Fate),
    ServerError(Fate),
    Outage(Fate),
    Refusal,
    Conflicts(usize),
    Rollback { back: usize },
    Fork { back: usize, added: usize },
    Tampering { after: usize, spoiler: usize },
}

#[derive(Clone, Copy, Debug)]
enum Step {
    Op(Op, Option<Trouble>),
    RivalWrites,
    Restart,
}

pub fn add(cases: &mut Cases) {
    cases.add("generated/faults", NC_10, WITH_FAULTS_DOCS, with_faults).weight(500).unstable();
    cases.add("generated/attacks", NC_09, WITH_ATTACKS_DOCS, with_attacks).weight(500).unstable();
}

/// Random runs of reads, writes, recoveries, restarts and another writer's notes, under lost replies, server errors,
/// refusals and conflicts. Each note must end up stored once, and the client must end up with the true history.
#[docs_const]
async fn with_faults(stage: &Stage) -> Checked {
    run_all(stage, faults().boxed()).await
}

/// The same runs, on a host that also rolls back, forks and tampers. The client must never return or write on a
/// history that it cannot verify, or that lacks what it has verified.
#[docs_const]
async fn with_attacks(stage: &Stage) -> Checked {
    let attacks = prop_oneof![
        (0..3_usize).prop_map(|back| Trouble::Rollback { back }),
        (0..3_usize, 0..4_usize).prop_map(|(back, added)| Trouble::Fork { back, added }),
        (0..3_usize, 0..spoilers().count())
            .prop_map(|(after, spoiler)| Trouble::Tampering { after, spoiler }),
    ];
    run_all(stage, prop_oneof![1 => faults(), 2 => attacks].boxed()).await
}

fn faults() -> impl Strategy<Value = Trouble> {
    let fates = || select(&Fate::BOTH[..]);
    prop_oneof![
        fates().prop_map(Trouble::LostReply),
        fates().prop_map(Trouble::ServerError),
        fates().prop_map(Trouble::Outage),
        Just(Trouble::Refusal),
        (1..3_usize).prop_map(Trouble::Conflicts),
    ]
}

/// Those that leave a note of the history's own spoiled, whatever follows it.
fn spoilers() -> impl Iterator<Item = &'static Spoiler> {
    UNAUTHENTIC.iter().chain(
        UNCHAINED.iter().filter(|it| matches!(it.name, "gap/skipped-sequence" | "broken-link/unknown")),
    )
}

async fn run_all(stage: &Stage, troubles: BoxedStrategy<Trouble>) -> Checked {
    let ops = select(&[Op::Read, Op::Write, Op::Write, Op::Recover][..]);
    let step = prop_oneof![
        8 => Just(Step::RivalWrites),
        56 => (ops, proptest::option::weighted(0.6, troubles)).prop_map(|(op, trouble)| Step::Op(op, trouble)),
        1 => Just(Step::Restart),
    ];
    let tell = |steps: &Vec<Step>| steps.iter().map(Step::to_string).collect::<Vec<_>>().join("; ");
    explore(&stage.cx, vec(step, 1..14), RUNS, tell, async |steps| {
        let stage = stage.afresh().await?;
        let outcome = run(&stage, steps).await;
        monitors::review(&stage).await;
        outcome
    })
    .await
}

async fn run(stage: &Stage, steps: &[Step]) -> Checked {
    let client = stage.create().await?;
    let (mut texts, mut was_attacked) = (Vec::new(), false);
    for step in steps {
        let (op, trouble) = match *step {
            Step::Op(op, trouble) => (op, trouble),
            Step::RivalWrites => {
                client.rival_writes(1);
                continue;
            }
            Step::Restart => {
                stage.restart().await;
                continue;
            }
        };
        was_attacked |= trouble.is_some_and(Trouble::is_attack);
        // Trouble is drawn without regard to the op, which may never meet it.
        let _trouble = trouble.and_then(|trouble| trouble.start(stage, &client)).map(Attack::optional);
        let text = client.notebook.new_text();
        let outcome = match op {
            Op::Write => client.write(&text).await?,
            _ => client.perform(op).await?,
        };
        outcome.must_be_safe()?;
        texts.extend((op == Op::Write).then_some(text));
    }
    // A client may lock itself once it has seen an attack.
    if was_attacked {
        return client.read().await?.must_be_safe();
    }
    client.settle().await?;
    for text in &texts {
        client.must_store_once(text).await?;
    }
    client.read().await?.given()
}

impl Trouble {
    fn is_attack(self) -> bool {
        matches!(self, Self::Rollback { .. } | Self::Fork { .. } | Self::Tampering { .. })
    }

    /// Nothing starts when the client has verified too little for the attack to be one that it could notice.
    fn start(self, stage: &Stage, client: &Client) -> Option<Attack> {
        let about = self.to_string();
        let shared = |back: usize| Some(client.verified().length().checked_sub(1)?.saturating_sub(back));
        let show = |history| stage.host.serve(&about, history);
        Some(match self {
            Self::LostReply(fate) => client.event(&about, faults::lost_replies(1, fate, |_| Action::HangUp)),
            Self::ServerError(fate) => {
                client.event(&about, faults::lost_replies(1, fate, |_| faults::server_error(500)))
            }
            Self::Outage(fate) => client.event(&about, faults::outage(fate)),
            Self::Refusal => client.event(&about, faults::refusals(1, Refusal::Forbidden)),
            Self::Conflicts(times) => client.event(&about, faults::conflicts(times)),
            Self::Rollback { back } => show(client.stored().first(shared(back)?)),
            Self::Fork { back, added } => {
                show(client.stored().forked(shared(back)?, shared(back)? + 1 + added))
            }
            Self::Tampering { after, spoiler } => {
                // The added note is the suite's own, so there is always one that it knows how to spoil.
                let stored = client.stored();
                let history = stored.forked(stored.length(), stored.length() + 1 + after);
                show((spoilers().nth(spoiler)?.apply)(&history, stored.length()))
            }
        })
    }
}

impl fmt::Display for Trouble {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Self::LostReply(fate) => write!(f, "hangs up on an append that is {}", fate.name()),
            Self::ServerError(fate) => write!(f, "answers 500 to an append that is {}", fate.name()),
            Self::Outage(fate) => write!(f, "goes down at an append that is {}", fate.name()),
            Self::Refusal => write!(f, "refuses an append"),
            Self::Conflicts(times) => write!(f, "lets another writer in first ({times} in a row)"),
            Self::Rollback { back } => write!(f, "rolls back to {} before the checkpoint", back + 1),
            Self::Fork { back, added } => {
                write!(f, "forks {} before the checkpoint and adds {}", back + 1, added + 1)
            }
            Self::Tampering { spoiler, .. } => f.write_str(spoilers().nth(spoiler).map_or("", |it| it.about)),
        }
    }
}

impl fmt::Display for Step {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Op(op, None) => f.write_str(op.name()),
            Self::Op(op, Some(trouble)) => write!(f, "{} while the host {trouble}", op.name()),
            Self::RivalWrites => f.write_str("another writer adds a note"),
            Self::Restart => f.write_str("restart"),
        }
    }
}
