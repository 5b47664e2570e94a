//! A finding, ready to paste into a forum, for a reader who knows neither the protocol nor sealcheck.

use std::collections::HashSet;

use super::curl::Commands;
use super::diagram::mermaid;
use super::{BLOCK_WIDTH, Document, code, prose};
use crate::standalone::Script;
use crate::story::{Exchanges, SpanKind, Story};
use crate::text::{counted, one_line, wrap};
use crate::{Evidence, Finding, Level, Role};

const STEPS_SHOWN: usize = 18;
const EVIDENCE_SHOWN: usize = 8;
const TRAITS_SHOWN: usize = 12;

const HANDSHAKE: &str = "In a2a-handshake-v1, each agent publishes a public key under its id on a host, which also \
    carries their messages, as envelopes in rooms. To check a peer, an agent sends it a challenge: 32 random bytes in a sealed box, \
    which only the private key of the peer can open. The peer seals the same bytes back. If they match, the peer is \
    verified. Each of the two checks the other in this way. A sealed box does not say who made it. \"The document\" \
    is the protocol's published text, in JSON, and a source is a pointer into it.";
const NOTEBOOKS: &str = "A Stray Agents notebook is a list of notes on a host that must not be able to read or \
    forge them. Clients encrypt each note with AES-GCM, under a shared key and a nonce: 12 random bytes that must \
    never be used twice. A tag on each ciphertext shows that a key holder made it. Each entry names the hash of the \
    one before, and a client keeps the last hash that it verified as its checkpoint. That link is bound to the \
    ciphertext as its associated data (aad), so a client whose append comes too late (`head_conflict`) must encrypt \
    again. Until an append is confirmed it is pending, and the client has to recover it. The host asks for a capability, \
    a secret token, before it lets anyone read or append.";

const SEALCHECK: &str = "**With sealcheck,** an open-source test suite for this protocol. To get it, install a \
    release's wheel with `pip`, or run `cargo install --locked --path .` in a copy of its source.";

pub fn finding(finding: &Finding) -> String {
    let Finding { requirement, case, .. } = finding;
    let is_weakness = requirement.level == Level::Weakness;
    let story = Story::of(case, STEPS_SHOWN);
    let mut document = Document::new();
    document.push(format!("# {}", prose(&finding.title())));
    introduction(&mut document, finding);

    document.push("## Background");
    document.push(match requirement.role {
        Role::HandshakeClient | Role::HandshakeServer => HANDSHAKE,
        Role::NotebookClient | Role::NotebookServer => NOTEBOOKS,
    });
    document.push(if is_weakness { "## The attack" } else { "## What is required" });
    document.push(prose(&requirement.text));
    if let Some(claim) = &requirement.claim {
        document.push("## What the document claims");
        document.push(prose(claim));
    }
    document.push(format!("Source: {}.", prose(&requirement.citation())));
    document.push("## What the attacker needs");
    document.push(prose(&requirement.needs));

    document.push("## What happened");
    document.push(prose(&case.about));
    document.outcome(case);
    steps(&mut document, finding, &story);
    evidence(&mut document, &case.evidence);

    document.push("## Impact");
    document.push(prose(&requirement.impact));
    if let Some(defence) = &requirement.defence {
        document.push("## What helps within version 1");
        document.push(prose(defence));
    }
    document.push("## Fix");
    document.push(prose(&requirement.fix));
    document.push("## How to reproduce");
    if finding.target.recorded {
        from_the_recording(&mut document, finding);
    } else {
        without_sealcheck(&mut document, finding, &story);
        with_sealcheck(&mut document, finding);
    }
    limits(&mut document, finding);
    document.finish()
}

fn introduction(document: &mut Document, finding: &Finding) {
    document.push(match finding.requirement.level {
        Level::Rule => "**The fault is the implementation's.** It breaks a rule of the protocol.",
        Level::Hardening => "**The fault is the implementation's,** though it breaks no published rule.",
        Level::Weakness => {
            "**The fault is the protocol's.** The attack works although its victims keep every published rule."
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
        match target.recorded {
            true => format!("Observed: a {}, as recorded in {}", target.role, code(&target.target)),
            false => format!("Tested: the {} {}{name}", target.role, code(&target.target)),
        },
        format!("Shown by {}{others}", code(&finding.case.id)),
        format!("sealcheck {version}, seed {seed}, binding {binding}"),
    ];
    let traits =
        target.traits.iter().take(TRAITS_SHOWN).map(|found| format!("About the target: {}", code(found)));
    document.list(facts.into_iter().chain(dialect).chain(traits));
}

fn steps(document: &mut Document, finding: &Finding, story: &Story) {
    if story.lines.is_empty() {
        return;
    }
    document.push(cast(finding, story));
    document.fenced("mermaid", &mermaid(story));
    let share = story.share().map(|share| {
        format!(
            "These are {share}; the rest, such as set-up and polls, are in `{}.json`.",
            finding.requirement.id
        )
    });
    let legend = [
        Some("The same steps, with what was sent."),
        share.as_deref(),
        story.has(SpanKind::Name).then_some("A `‹name›` stands for that value of the evidence below."),
        story.has(SpanKind::Wrong).then_some("The value at fault is marked `>>>so<<<`."),
    ];
    document.push(prose(&legend.into_iter().flatten().collect::<Vec<_>>().join(" ")));
    let lines = story.lines.iter().flat_map(|line| [line.heading()].into_iter().chain(line.detail_lines()));
    document.fenced("text", &lines.map(|line| one_line(&line)).collect::<Vec<_>>().join("\n"));
}

/// Who plays whom.
fn cast(finding: &Finding, story: &Story) -> String {
    if finding.target.recorded {
        return "These exchanges were recorded, and sealcheck sent nothing. Credentials, ciphertexts and the content of \
                boxes are left out."
            .to_owned();
    }
    if finding.requirement.role.is_server() {
        return "`server` is the implementation under test, and sealcheck plays everyone else.".to_owned();
    }
    let steps = &finding.case.transcript;
    let exchanges = Exchanges::of(steps);
    let takes_orders = |actor: &&str| {
        (0..steps.len())
            .any(|index| exchanges.is_op(index) && steps[index].from == "suite" && steps[index].to == *actor)
    };
    let clients: Vec<_> = story.actors().into_iter().filter(takes_orders).map(code).collect();
    let clients = if clients.is_empty() {
        String::new()
    } else {
        format!("The client under test plays {}. ", clients.join(" and "))
    };
    format!(
        "{clients}sealcheck plays the host and any attacker. As `suite`, it tells a client what to do and hears the result."
    )
}

/// Only what is false of an honest run is called evidence here. A value is listed once.
fn evidence(document: &mut Document, evidence: &[Evidence]) {
    let proofs = evidence.iter().filter(|evidence| evidence.shows_a_fault()).take(EVIDENCE_SHOWN);
    let (mut listed, mut is_explained) = (HashSet::new(), false);
    for (index, evidence) in proofs.enumerate() {
        if index == 0 {
            document.push("## Evidence");
        }
        if evidence.holds_a_secret() && !std::mem::replace(&mut is_explained, true) {
            document.push(
                "These keys were made for this run. The secret ones are given so that a reader can check the claim, \
                 which does not mean that an attacker had them.",
            );
        }
        let (claim, values) = (wrap(&evidence.claim(), BLOCK_WIDTH).join("\n"), evidence.values());
        let values = values.iter().filter(|&value| listed.insert(value.clone()));
        let values = values.map(|(name, value)| (name.as_str(), value.as_str()));
        document.values([("claim", claim.as_str())].into_iter().chain(values));
    }
}

fn without_sealcheck(document: &mut Document, finding: &Finding, story: &Story) {
    if let Some(script) = Script::of(&finding.requirement) {
        let file = format!("{}.py", finding.requirement.id);
        document.push(format!(
            "**Without sealcheck.** {} is one page of Python 3.11. It plays faithful parties in memory, prints what \
             they do, and exits 0 when the attack works.",
            code(&file)
        ));
        document.fenced("sh", &format!("pip install {}\npython3 {file}", script.package));
    }
    if let Some(commands) = Commands::of(&finding.case, finding.requirement.role, story) {
        let tools = if commands.uses_jq { "`curl` and `jq`" } else { "`curl`" };
        let shortfalls: Vec<_> = commands.shortfalls.into_iter().collect();
        let shortfall = match shortfalls.is_empty() {
            true => String::new(),
            false => format!(" They are not enough by themselves: {}.", shortfalls.join("; ")),
        };
        document.push(format!(
            "**With {tools}.** These are the key requests. Set `BASE` to the base URL of a new, disposable server of \
             your own, since they store data.{shortfall}"
        ));
        document.fenced("sh", &commands.script);
    }
}

fn from_the_recording(document: &mut Document, finding: &Finding) {
    let (id, role) = (&finding.requirement.id, finding.target.role);
    document.push(format!(
        "{SEALCHECK} Whoever has the recording can repeat the audit, with the first command. The second tests the \
         same requirement on an implementation that you may attack."
    ));
    let audit = one_line(&finding.case.rerun);
    document.fenced("sh", &format!("{audit}\nsealcheck run --{role} 'YOUR COMMAND' --only {id}"));
}

fn with_sealcheck(document: &mut Document, finding: &Finding) {
    let (file, role) = (format!("{}.json", finding.requirement.id), finding.target.role);
    document.push(format!(
        "{SEALCHECK} {} holds the whole transcript and the evidence. \
         The first command checks that file, with no target. The second runs its cases against your implementation, \
         and exits 1 for as long as they show this. The third is the recorded run.",
        code(&file),
    ));
    let rerun = one_line(&finding.case.rerun);
    document.fenced(
        "sh",
        &format!("sealcheck verify {file}\nsealcheck replay {file} --{role} 'YOUR COMMAND'\n{rerun}"),
    );
    if let Some(script) = &finding.case.script {
        document.push(
            "This script is the case. The finding's file holds it too, so `replay` needs nothing else.",
        );
        document.fenced("rust", script);
    }
}

fn limits(document: &mut Document, finding: &Finding) {
    document.push("## Limits of this finding");
    let unstable =
        "It may not happen every time: the case is generated or racing, and may need several runs.";
    let unrecomputable =
        "Nothing that can be recomputed offline shows the fault: this finding rests on its transcript.";
    let limits = [
        finding.requirement.caveat.as_deref(),
        finding.case.unstable.then_some(unstable),
        (!finding.case.evidence.iter().any(Evidence::shows_a_fault)).then_some(unrecomputable),
        Some("The transcript is a record that nobody signed, so it does not show who produced it."),
        Some(
            "It does not show that any other implementation was tested, or that anyone has used this in an attack.",
        ),
    ];
    document.list(limits.into_iter().flatten().map(prose));
}
