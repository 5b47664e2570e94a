//! An attack as a script, which plays it against real clients with real keys.

use std::collections::{BTreeMap, BTreeSet};

use crate::claims::Claim;
use crate::model::Source;
use crate::search::Attack;
use crate::setting::Dialect;
use crate::story::{Event, Story};
use crate::terms::{Content, Id, Nonce, Post, Purpose, Side};
use crate::text::{conclusion, sentence};

struct Writer<'a> {
    story: &'a Story,
    /// The repair's replies name their room, and those of version 1 are the challenge itself.
    is_bound: bool,
    lines: Vec<String>,
    /// The contents that the script holds in a variable.
    known: BTreeSet<String>,
    /// The variable of the client in each handshake.
    clients: BTreeMap<u8, String>,
    begun: Vec<u8>,
}

impl Attack {
    pub fn script(&self) -> String {
        let story = Story::of(self);
        let requirement = match self.claim {
            Claim::HoldsTheKey => "HW-01",
            Claim::ChallengeIsSecret | Claim::OpenedForNobodyElse => "HW-02",
            Claim::AnsweredByThePeer => "HW-03",
        };
        let header =
            format!("//! format = 1\n//! role = \"handshake-client\"\n//! requirement = \"{requirement}\"");
        let about = format!("\n// Written by `sealcheck search`. {}\n", conclusion(&story));
        let mut writer = Writer {
            story: &story,
            is_bound: self.protocol.setting.dialect != Dialect::V1,
            lines: vec![header, about],
            known: BTreeSet::new(),
            clients: BTreeMap::new(),
            begun: Vec::new(),
        };
        writer.declare_agents();
        for event in &story.events {
            writer.lines.push(format!("\n// {}", sentence(&story, event)));
            writer.play(event);
        }
        writer.conclude();
        writer.lines.join("\n") + "\n"
    }
}

fn variable(id: Id) -> String {
    id.name().to_lowercase()
}

impl Writer<'_> {
    fn declare_agents(&mut self) {
        let labels = self.story.events.iter().filter_map(|event| match event {
            Event::Deliver { label, .. } => Some(*label),
            _ => None,
        });
        let parties = self.story.handshakes().flat_map(|it| [it.agent, it.peer, it.peer_key.0]);
        for id in BTreeSet::from_iter(parties.chain(labels)) {
            let kind = if id.is_honest() { "client" } else { "peer" };
            self.lines.push(format!("let {} = {kind}(\"{}\");", variable(id), id.name()));
        }
        // An adapter does one handshake at a time, so an agent's later ones each get a process of their own.
        for event in &self.story.events {
            let Event::Begin(number) = *event else { continue };
            let mut client = variable(self.story.handshake(number).agent);
            if self.clients.values().any(|taken| *taken == client) {
                let twin = format!("{client}_in_{}", self.handshake(number));
                self.lines.push(format!("let {twin} = {client}.twin();"));
                client = twin;
            }
            self.clients.insert(number, client);
        }
    }

    fn play(&mut self, event: &Event) {
        let line = match *event {
            Event::Publish(id, maker) if id == maker => return,
            Event::Publish(id, maker) => format!("{}.publish({}.key);", variable(id), variable(maker)),
            Event::Begin(number) => self.begin(number),
            Event::Post(it) => {
                // A client that stops here has a hardening, and the victim must then not have been fooled.
                let (poster, victim) = (it.post.handshake, self.story.victim);
                let judged = self.handshake(if self.begun.contains(&victim) { victim } else { poster });
                let (poster, posted) = (self.handshake(poster), self.posted(it.post));
                format!(
                    "if !{poster}.posts() {{ return {judged}.must_refuse(); }}\nlet {posted} = {poster}.next_box();"
                )
            }
            Event::Open(it) => {
                let content = self.content(it.content);
                self.known.insert(content.clone());
                format!("let {content} = {}.open({});", variable(it.sealed_to.0), self.posted(it.post))
            }
            Event::Deliver { handshake, content, source, label, .. } => {
                let sealed = match source {
                    Source::Posted(post) | Source::Copied(post) => self.posted(post),
                    Source::Sealed => self.seal(content, handshake),
                };
                format!("{}.send({sealed}, {});", self.handshake(handshake), variable(label))
            }
        };
        self.lines.push(line);
    }

    fn begin(&mut self, number: u8) -> String {
        let it = self.story.handshake(number);
        let side = if it.side == Side::Initiator { "initiator" } else { "responder" };
        let mate =
            self.begun.iter().find(|other| self.is_bound && self.story.handshake(**other).room == it.room);
        let room = mate.map(|mate| format!(", {}.room", self.handshake(*mate))).unwrap_or_default();
        self.begun.push(number);
        let (handshake, client) = (self.handshake(number), &self.clients[&number]);
        format!("let {handshake} = {client}.begin({}, \"{side}\"{room});", variable(it.peer))
    }

    /// The expression for a box of the attacker's making.
    fn seal(&mut self, content: Content, to: u8) -> String {
        let nonce = self.content(Content::Nonce(content.nonce()));
        if matches!(content.nonce(), Nonce::Attacker(_)) && self.known.insert(nonce.clone()) {
            self.lines.push(format!("let {nonce} = new_challenge();"));
        }
        let held = Some(self.content(content)).filter(|name| self.known.contains(name));
        let content = held.unwrap_or_else(|| format!("{}.reply_due({nonce})", self.handshake(to)));
        format!("seal({content}, {})", self.clients[&to])
    }

    fn conclude(&mut self) {
        let (number, victim) = (self.story.victim, *self.story.handshake(self.story.victim));
        let (handshake, name) = (self.handshake(number), victim.agent.name());
        let mut deed = conclusion(self.story).trim_start_matches(name).trim().to_owned();
        if self.story.claim.is_about_a_secret() {
            let (secret, client) =
                (self.content(Content::Nonce(Nonce::Honest(number))), &self.clients[&number]);
            self.lines.push(format!(
                "\n// What the attacker has learned is the challenge, if {name} takes it for the reply."
            ));
            let reply = if self.is_bound { format!("{handshake}.reply_due({secret})") } else { secret };
            self.lines.push(format!("{handshake}.send(seal({reply}, {client}));"));
            deed = format!(
                "had sealed a challenge for {} alone, and the attacker has learned it",
                victim.peer.name()
            );
        }
        if victim.side == Side::Initiator && victim.answered.is_none() {
            self.lines.push(format!("\n// {name} reports success only after answering a challenge too."));
            self.lines.push(format!("{handshake}.challenge();"));
        }
        self.lines.push(format!("\n{handshake}.must_refuse(\"{deed}\");"));
    }

    fn handshake(&self, number: u8) -> String {
        format!("h{}", self.story.place_of(number))
    }

    fn posted(&self, post: Post) -> String {
        let purpose = if post.purpose == Purpose::Challenge { "challenge" } else { "reply" };
        format!("{purpose}_in_{}", self.handshake(post.handshake))
    }

    fn content(&self, content: Content) -> String {
        self.story.name_of(content).replace('(', "_").replace(')', "")
    }
}
