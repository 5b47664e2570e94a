//! A script as the story of a case.

use std::cell::Cell;
use std::collections::BTreeSet;
use std::time::Duration;

use sealcheck_harness::{Checked, Context, Kind, Stop};

use crate::limits;
use crate::mistake::{Halt, Played, mistake};
use crate::play::Play;
use crate::sandbox::{Said, Sandbox};
use crate::script::Script;
use crate::vocabulary::{self, Function};

pub async fn tell<Stage>(
    script: &Script,
    functions: &[Function<Stage>],
    stage: &Stage,
    cx: &Context,
) -> Checked {
    let (play, line) = (Play::new(cx, script.uses), Cell::new(None));
    // A case is played again with longer time-outs, so it needs longer itself.
    let seconds = limits::SECONDS * u64::from(1 + cx.take());
    let played = tokio::select! {
        biased;
        played = follow(script, functions, stage, &play, &line) => played,
        stop = play.run_tasks() => Err(stop.into()),
        () = tokio::time::sleep(Duration::from_secs(seconds)) => {
            mistake(format!("it ran for more than {seconds} seconds"))
        }
    };
    // This ends the attacks that are still under way.
    drop(play);

    let place = line.get().map_or(script.file_name(), |line| format!("{}:{line}", script.file_name()));
    match played {
        Ok(()) if cx.has_only_needless_attacks() => {
            Err(Stop::skip("The target never asked for the tampered data, so the script tested nothing."))
        }
        Ok(()) => Ok(()),
        Err(Halt::Stop(stop)) if matches!(stop.kind, Kind::Accusation | Kind::Inconclusive) => {
            Err(stop.reworded(|message| format!("{message} ({place})")))
        }
        Err(Halt::Stop(stop)) => Err(stop),
        Err(Halt::Mistake(text)) => Err(Stop::inconclusive(format!("{place}: {text}.")).diagnosis(
            "The mistake is the script's, and says nothing about the target. See docs/scripts.md.",
        )),
    }
}

/// Carries out the script's calls, and keeps `line` at the one that a stop would be about.
async fn follow<Stage>(
    script: &Script,
    functions: &[Function<Stage>],
    stage: &Stage,
    play: &Play,
    line: &Cell<Option<usize>>,
) -> Played {
    let names = BTreeSet::from_iter(functions.iter().map(|function| function.name));
    let mut sandbox = Sandbox::start(&script.source, names.into_iter().map(Into::into).collect()).await?;
    let mut has_expected = false;
    for _ in 0..=limits::CALLS {
        line.set(None);
        match sandbox.listen().await? {
            Said::Call { function, arguments, line: at } => {
                line.set(at);
                has_expected |= vocabulary::is_an_expectation(&function);
                let value = vocabulary::call(functions, stage, play, &function, &arguments).await?;
                // A target may repeat a credential of the user's, in a reply or in an error.
                sandbox.tell(&value.with_texts(&|text| play.cx.options().secrets.mask(text).into())).await;
            }
            Said::Mistake { text, line: at } => {
                line.set(at);
                return mistake(text);
            }
            Said::Done if has_expected => return Ok(()),
            Said::Done => {
                return mistake("it expects nothing; call `expect`, or a function with `must` in its name");
            }
        }
    }
    mistake(format!("it called the stage more than {} times", limits::CALLS))
}
