//! The results as text: a table of claim against attacker, and each attack as a story with a diagram.

use std::fmt::Write;

use crate::claims::Claim;
use crate::model::Source;
use crate::search::{Attack, Cell, Outcome, Results};
use crate::setting::{Bounds, Dialect, Hardenings};
use crate::story::{Event, Story};
use crate::terms::{Content, Id, Key, Nonce, Side};

/// The width between two lifelines of a diagram.
const LANE: usize = 30;

impl Results {
    /// The attacks, and then the table, which is what stays on the screen. It reads as Markdown too.
    pub fn text(&self) -> String {
        let attacks = self.attacks.iter().enumerate().map(|(at, attack)| self.section(at, attack));
        attacks.collect::<String>() + &self.summary()
    }

    fn section(&self, position: usize, attack: &Attack) -> String {
        let mut text = format!("## {}\n\nIt refutes: {}.\n\n", attack.name, cited(attack.claim));
        let story = Story::of(attack);
        for (number, sentence) in (1..).zip(sentences(&story)) {
            let _ = writeln!(text, "{number}. {sentence}");
        }
        let _ = writeln!(text, "\n```text\n{}```\n", diagram(&story));
        for Cell { attacker, outcome, .. } in &self.cells {
            let Outcome::Falls { attacks, .. } = outcome else { continue };
            for fall in attacks.iter().filter(|fall| fall.attack == position) {
                let stoppers = alternatives(&fall.stopped_by).unwrap_or_else(|| "no hardening".into());
                let _ = writeln!(text, "- Made by the {}, it is stopped by {stoppers}.", attacker.name());
            }
        }
        text + "\n"
    }

    fn summary(&self) -> String {
        let Bounds { honest_agents, attacker_ids, handshakes } = self.setting.bounds;
        let dialect = if self.setting.dialect == Dialect::V1 { "version 1" } else { "the bound dialect" };
        let hardenings = together(&self.setting.hardenings).unwrap_or_else(|| "no hardening".into());
        let mut text = format!(
            "## Claims\n\nOf {dialect} with {hardenings}, within {honest_agents} honest agents, {attacker_ids} attacker \
             ids and {handshakes} concurrent handshakes.\n\n"
        );
        let mut rows = vec![["claim", "attacker", "result"].map(String::from), ["---"; 3].map(String::from)];
        for claim in Claim::ALL {
            let cells = self.cells.iter().filter(|cell| cell.claim == claim);
            rows.extend(
                cells.map(|cell| [claim.name().into(), cell.attacker.name().into(), self.result(cell)]),
            );
        }
        let width = |column: usize| rows.iter().map(|row| row[column].len()).max().unwrap_or(0);
        let (first, second) = (width(0), width(1));
        for [claim, attacker, result] in &rows {
            let _ = writeln!(text, "| {claim:first$} | {attacker:second$} | {result} |");
        }
        text.push('\n');
        for claim in Claim::ALL.into_iter().filter(|claim| self.cells.iter().any(|cell| cell.claim == *claim))
        {
            let _ = writeln!(text, "- {}: {}.", claim.name(), cited(claim));
        }
        text
    }

    fn result(&self, cell: &Cell) -> String {
        match &cell.outcome {
            Outcome::Holds { states } => format!("holds in all {states} states"),
            Outcome::CutShort { states } => {
                format!("UNKNOWN: the search was cut short after {states} states")
            }
            Outcome::Vacuous => "UNKNOWN: no honest handshake can finish within these bounds".into(),
            Outcome::Falls { attacks, holds_with } => {
                let names: Vec<_> =
                    attacks.iter().map(|fall| self.attacks[fall.attack].name.as_str()).collect();
                let repair = alternatives(holds_with).map(|sets| format!("; holds with {sets}"));
                format!("FALLS to {}{}", names.join(", "), repair.unwrap_or_default())
            }
        }
    }
}

fn cited(claim: Claim) -> String {
    format!("{} ({})", claim.text(), claim.pointer().unwrap_or("the document does not say so"))
}

fn together(set: &Hardenings) -> Option<String> {
    (!set.is_empty()).then(|| Vec::from_iter(set.iter().map(|hardening| hardening.id())).join(" + "))
}

fn alternatives(sets: &[Hardenings]) -> Option<String> {
    (!sets.is_empty()).then(|| Vec::from_iter(sets.iter().filter_map(together)).join(", or "))
}

/// What happens at `event`.
pub(crate) fn sentence(story: &Story, event: &Event) -> String {
    match *event {
        Event::Publish(id, maker) if id == maker => {
            format!("The attacker's id {} has a key of its own.", id.name())
        }
        Event::Publish(id, maker) => {
            format!("The attacker's id {} publishes {}'s public key as its own.", id.name(), maker.name())
        }
        Event::Begin(number) => {
            let it = story.handshake(number);
            let side = if it.side == Side::Initiator { "initiator" } else { "responder" };
            format!(
                "{} begins a handshake with {} in room {}, as {side}.",
                it.agent.name(),
                it.peer.name(),
                story.place_of_room(it.room)
            )
        }
        Event::Post(it) => {
            let (from, to, content) = (it.from.name(), it.to.name(), story.name_of(it.content));
            let key = it.sealed_to.0.name();
            format!("{from} posts the {} {content} for {to}, sealed to {key}'s key.", it.post.purpose.name())
        }
        Event::Open(it) => {
            format!(
                "The attacker opens {}'s {}, and learns {}.",
                it.from.name(),
                it.post.purpose.name(),
                story.name_of(it.content)
            )
        }
        Event::Deliver { handshake, purpose, content, source, label } => {
            let (agent, content) = (story.handshake(handshake).agent.name(), story.name_of(content));
            let what = format!("{}'s {}", label.name(), purpose.name());
            match source {
                Source::Posted(_) => format!("{agent} receives {content} as {what}."),
                Source::Copied(_) => format!(
                    "The attacker passes the unopened box that holds {content} to {agent}, as {what}."
                ),
                Source::Sealed => format!("The attacker seals {content} to {agent}, as {what}."),
            }
        }
    }
}

/// Why the claim is false at the end.
pub(crate) fn conclusion(story: &Story) -> String {
    let it = story.handshake(story.victim);
    let (agent, peer, nonce) =
        (it.agent.name(), it.peer.name(), story.name_of(Content::Nonce(Nonce::Honest(story.victim))));
    match story.claim {
        Claim::HoldsTheKey => {
            format!("{agent} has verified {peer}, who lacks the private key that it published.")
        }
        Claim::AnsweredByThePeer => format!("{agent} has verified {peer}, who never answered {agent}."),
        _ => format!("The attacker knows {nonce}, which {agent} had sealed for {peer} alone."),
    }
}

fn sentences(story: &Story) -> impl Iterator<Item = String> {
    story.events.iter().map(|event| sentence(story, event)).chain([conclusion(story)])
}

/// A sequence diagram with the attacker after the first agent. `{n}Bob` is `n` sealed to Bob's key.
fn diagram(story: &Story) -> String {
    let mut agents: Vec<_> = story.handshakes().map(|it| Some(it.agent)).collect();
    agents.sort();
    agents.dedup();
    agents.insert(1, None);
    let lane =
        |id: Option<Id>| agents.iter().position(|it| *it == id.filter(|id| id.is_honest())).unwrap_or(1);
    let sealed = |content, Key(maker): Key| format!("{{{}}}{}", story.name_of(content), maker.name());

    let names = agents.iter().map(|id| format!("{:LANE$}", id.map_or("attacker", Id::name)));
    let mut text = format!("    {}\n", names.collect::<String>().trim_end());
    for (number, event) in (1..).zip(&story.events) {
        let (from, to, words) = match *event {
            Event::Post(it) => {
                (lane(Some(it.from)), 1, format!("{} for {}", sealed(it.content, it.sealed_to), it.to.name()))
            }
            Event::Deliver { handshake, content, label, .. } => {
                let agent = story.handshake(handshake).agent;
                (1, lane(Some(agent)), format!("{} from {}", sealed(content, Key(agent)), label.name()))
            }
            Event::Open(it) => (1, 1, format!("learns {}", story.name_of(it.content))),
            Event::Publish(..) | Event::Begin(_) => continue,
        };
        let mut line = format!("{:LANE$}", "|").repeat(agents.len());
        let (start, width) = (from.min(to) * LANE + 1, (from.abs_diff(to) * LANE).saturating_sub(2));
        let drawn = match from.cmp(&to) {
            std::cmp::Ordering::Less => format!("{:-^width$}>", format!(" {words} ")),
            std::cmp::Ordering::Greater => format!("<{:-^width$}", format!(" {words} ")),
            std::cmp::Ordering::Equal => format!(" {words}"),
        };
        line.replace_range(start..(start + drawn.len()).min(line.len()), &drawn);
        let _ = writeln!(text, "{number:>2}  {}", line.trim_end());
    }
    text
}
