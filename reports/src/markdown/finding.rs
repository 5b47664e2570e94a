//! A finding, ready to paste into a forum.

use super::{Document, code, prose};
use crate::text::{counted, one_line};
use crate::transcript::{Excerpted, excerpt};
use crate::{Finding, Level, Step};

const STEPS_SHOWN: usize = 14;
const EVIDENCE_SHOWN: usize = 8;

pub fn finding(finding: &Finding) -> String {
    let Finding { requirement, case, .. } = finding;
    let mut document = Document::new();
    document.push(format!("# {}", prose(&finding.title())));
    introduction(&mut document, finding);

    document.push(if requirement.level == Level::Weakness {
        "## The claim at stake"
    } else {
        "## The rule at stake"
    });
    document.push(prose(&requirement.text));
    document.push(format!("Source: {}.", prose(&requirement.citation())));

    document.push("## What the attacker needs");
    document.push(prose(&requirement.needs));

    document.push("## Steps");
    document.push(prose(&case.about));
    if !case.transcript.is_empty() {
        document.fenced("text", &steps(&case.transcript));
    }

    document.push("## Evidence");
    document.outcome(case);
    for evidence in case.evidence.iter().take(EVIDENCE_SHOWN) {
        let (claim, values) = (evidence.claim(), evidence.values());
        let values = values.iter().map(|(name, value)| (name.as_str(), value.as_str()));
        document.values([("claim", claim.as_str())].into_iter().chain(values));
    }

    document.push("## Impact");
    document.push(prose(&requirement.impact));
    document.push("## Fix");
    document.push(prose(&requirement.fix));
    reproduction(&mut document, finding);
    limits(&mut document, finding);
    document.finish()
}

fn introduction(document: &mut Document, finding: &Finding) {
    document.push(match finding.requirement.level {
        Level::Rule => "**The fault is the implementation's.** It breaks a rule of the protocol.",
        Level::Hardening => "**The fault is the implementation's,** though it breaks no published rule.",
        Level::Weakness => {
            "**The fault is the protocol's.** An implementation that follows it cannot stop this."
        }
    });
    let target = &finding.target;
    let name =
        target.name.as_ref().map(|name| format!(", which calls itself {}", code(name))).unwrap_or_default();
    let [version, seed, binding] =
        [&finding.version, &finding.seed, &finding.binding.name].map(|text| code(text));
    let others = match finding.other_cases.len() {
        0 => String::new(),
        others => format!(" and {}", counted(others, "other case")),
    };
    let dialect = target
        .dialect
        .iter()
        .map(|name| format!("The target speaks the dialect {}, not version 1", code(name)));
    let facts = [
        format!("Tested: the {} {}{name}", target.role, code(&target.target)),
        format!("Shown by {}{others}", code(&finding.case.id)),
        format!("sealcheck {version}, seed {seed}, binding {binding}"),
    ];
    document.list(facts.into_iter().chain(dialect));
}

fn steps(transcript: &[Step]) -> String {
    let mut lines = Vec::new();
    for line in excerpt(transcript, STEPS_SHOWN) {
        match line {
            Excerpted::Gap(steps) => lines.push(format!("    ({})", counted(steps, "step"))),
            Excerpted::Step { number, step, key } => {
                lines.push(step.line(number));
                lines.extend(step.detail_lines().filter(|_| key));
            }
        }
    }
    lines.iter().map(|line| one_line(line)).collect::<Vec<_>>().join("\n")
}

fn reproduction(document: &mut Document, finding: &Finding) {
    let file = format!("{}.json", finding.requirement.id);
    document.push("## How to reproduce");
    document.fenced("sh", &one_line(&finding.case.rerun));
    document.push(format!(
        "{} holds the recorded transcript and all the evidence. The first command below checks it with no target. \
         The second runs it against yours, and exits 1 for as long as it reproduces.",
        code(&file),
    ));
    let role = finding.target.role;
    document
        .fenced("sh", &format!("sealcheck verify {file}\nsealcheck replay {file} --{role} 'YOUR COMMAND'"));
}

fn limits(document: &mut Document, finding: &Finding) {
    document.push("## What this does not show");
    let unstable = "That it happens every time: the case is generated or racing, and may need several runs.";
    let unrecomputable =
        "Anything that can be recomputed offline: this finding rests on its transcript alone.";
    let limits = [
        finding.requirement.caveat.as_deref(),
        finding.case.unstable.then_some(unstable),
        finding.case.evidence.is_empty().then_some(unrecomputable),
        Some("Who produced the transcript. It is a record, and nobody signed it."),
        Some("That any other implementation was tested, or that anyone has used this in an attack."),
    ];
    document.list(limits.into_iter().flatten().map(prose));
}
