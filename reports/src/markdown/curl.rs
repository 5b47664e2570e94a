//! The requests of a finding about a server, as a shell script.
//!
//! The script holds every request that changed the server on the way to the wrong step, so that it works on a fresh
//! one. What a server hands out, such as an agent's credential, is taken from the new replies.

use std::collections::BTreeSet;

use serde_json::Value;

use crate::story::{Exchanges, HttpRequest, Story};
use crate::text::{one_line, shorten, visible};
use crate::{CaseResult, Mark, Role, Step};

/// A longer script is no help to a reader, who gets the story's requests alone.
const MOST_REQUESTS: usize = 30;
/// A shorter value could turn up in a later request by chance.
const SHORTEST_CAPTURE: usize = 8;
const MOST_CAPTURES_IN_A_REPLY: usize = 8;
const COMMENT_CHARACTERS: usize = 200;

pub struct Commands {
    pub script: String,
    pub uses_jq: bool,
    /// Why running the script is not enough to reproduce the finding, if it is not.
    pub shortfalls: BTreeSet<&'static str>,
}

/// A value that the server chose, and the shell variable that holds it in a new run.
struct Capture {
    variable: String,
    filter: String,
    value: String,
}

impl Capture {
    /// A near miss of the value still has one of these.
    fn halves(&self) -> Vec<String> {
        let (front, back) = self.value.split_at(self.value.floor_char_boundary(self.value.len() / 2));
        [front, back]
            .into_iter()
            .filter(|half| half.len() > SHORTEST_CAPTURE)
            .map(str::to_lowercase)
            .collect()
    }
}

impl Commands {
    pub fn of(case: &CaseResult, role: Role, story: &Story) -> Option<Self> {
        let steps = &case.transcript;
        let exchanges = Exchanges::of(steps);
        let wrong = steps.iter().rposition(|step| step.mark == Some(Mark::Wrong));
        let end = wrong.or(steps.len().checked_sub(1)).filter(|_| role.is_server())?;
        let told: BTreeSet<_> =
            story.lines.iter().filter(|line| line.key).map(|line| line.number - 1).collect();
        let is_needed = |&index: &usize| {
            exchanges.request(index) == index && (told.contains(&index) || !exchanges.is_read(index))
        };
        let mut chosen: Vec<_> = (0..=end).filter(is_needed).collect();
        let mut commands = Self { script: String::new(), uses_jq: false, shortfalls: BTreeSet::new() };
        if chosen.len() > MOST_REQUESTS {
            chosen = story.lines.iter().map(|line| line.number - 1).filter(is_needed).collect();
            commands.shortfalls.insert("the case sent many more requests than these");
        }
        chosen.iter().find_map(|&index| HttpRequest::of(&steps[index]))?;

        let (mut captures, mut halves) = (Vec::new(), Vec::new());
        let mut lines = vec![r#": "${BASE:?set it to the base URL of a server of your own}""#.to_owned()];
        for (position, &index) in chosen.iter().enumerate() {
            let (step, reply) = (&steps[index], exchanges.reply(index).map(|reply| &steps[reply]));
            let Some(request) = HttpRequest::of(step) else {
                if step.mark.is_none() || step.from != step.to {
                    commands.shortfalls.insert("the comments name steps that `curl` does not take");
                }
                lines.push(format!("\n{}", comment(&format!("{}: {}", step.from, step.summary))));
                continue;
            };
            commands.note_flaws_of(step, exchanges.reply(index) != Some(index + 1));
            let curl = curl(&request, &captures);
            let lowered = curl.to_lowercase();
            if halves.iter().any(|half| lowered.contains(half)) {
                commands
                    .shortfalls
                    .insert("you must change a value that your server hands out, as the comments say");
            }
            let (earlier, later) = chosen.split_at(position + 1);
            let holds =
                |indices: &[usize], value: &str| indices.iter().any(|&index| holds(&steps[index], value));
            // A notebook's client chooses every value itself.
            let mut new = handed_out(reply.filter(|_| role == Role::HandshakeServer), index + 1);
            new.retain(|new| !holds(earlier, &new.value));
            halves.extend(new.iter().flat_map(Capture::halves));
            let new: Vec<_> = new
                .into_iter()
                .filter(|new| holds(later, &new.value))
                .filter(|new| captures.iter().all(|old: &Capture| old.value != new.value))
                .collect();
            lines.extend(reply.map(|reply| recorded(reply, index)));
            if new.is_empty() {
                lines.push(curl);
            } else {
                commands.uses_jq = true;
                lines.push(format!("reply=$({curl}); printf '%s\\n' \"$reply\""));
                lines.extend(new.iter().map(|Capture { variable, filter, .. }| {
                    format!("{variable}=$(printf %s \"$reply\" | sed '$d' | jq -r '{filter}')")
                }));
            }
            captures.extend(new);
        }
        commands.script = lines.join("\n");
        Some(commands)
    }

    fn note_flaws_of(&mut self, request: &Step, overlaps: bool) {
        let text = format!("{} {}", request.summary, request.detail.as_deref().unwrap_or_default());
        let flaws = [
            (text.contains("[masked]"), "you must put your own values in place of `[masked]`"),
            (text.ends_with("bytes in all)"), "a long body was cut short in the record"),
            (
                text.contains('\u{fffd}') || visible(&text) != text,
                "a request holds bytes that are not plain text",
            ),
            (overlaps, "some requests were in flight together"),
        ];
        self.shortfalls.extend(flaws.into_iter().filter(|(is_there, _)| *is_there).map(|(_, flaw)| flaw));
    }
}

fn holds(step: &Step, value: &str) -> bool {
    step.summary.contains(value) || step.detail.as_ref().is_some_and(|detail| detail.contains(value))
}

fn comment(text: &str) -> String {
    format!("# {}", shorten(&one_line(text), COMMENT_CHARACTERS))
}

fn recorded(reply: &Step, request: usize) -> String {
    let remark = if reply.mark == Some(Mark::Wrong) { "  <-- see this reply" } else { "" };
    format!("\n{}{remark}", comment(&format!("Step {}, which got {}", request + 1, reply.summary)))
}

/// A command that prints the reply's body, and then its status on a line of its own.
fn curl(request: &HttpRequest, captures: &[Capture]) -> String {
    let word = |text: &str| quoted(text, captures);
    let method =
        if request.method == "HEAD" { "--head".to_owned() } else { format!("-X {}", request.method) };
    let is_odd = request.path.contains(['[', '{']) || request.path.contains("/.");
    let as_is = if is_odd { " --globoff --path-as-is" } else { "" };
    let mut parts =
        vec![format!("curl -sS -w '\\n%{{http_code}}\\n'{as_is} {method} \"$BASE\"{}", word(request.path))];
    for header in &request.headers {
        // This is how curl is told to send a header that has no value.
        let empty = header.trim_end().strip_suffix(':').filter(|name| !name.contains(':'));
        parts.push(format!("-H {}", empty.map_or_else(|| word(header), |name| word(&format!("{name};")))));
    }
    if !request.body.is_empty() {
        parts.push(format!("-H 'content-type: application/json' --data-raw {}", word(request.body)));
    }
    parts.join(" \\\n  ")
}

/// One word for a POSIX shell, in which nothing is expanded but the captured values.
fn quoted(text: &str, captures: &[Capture]) -> String {
    let found = captures.iter().find_map(|capture| Some((capture, text.split_once(&capture.value)?)));
    match found {
        Some((capture, (before, after))) => {
            format!("{}\"${}\"{}", quoted(before, captures), capture.variable, quoted(after, captures))
        }
        None if text.is_empty() => String::new(),
        None => format!("'{}'", text.replace('\'', r"'\''")),
    }
}

/// The texts in a reply's JSON objects, each with a variable that is named after its field and the step.
fn handed_out(reply: Option<&Step>, step: usize) -> Vec<Capture> {
    let body =
        reply.and_then(|reply| serde_json::from_str(reply.detail.as_deref()?).ok()).unwrap_or(Value::Null);
    let (mut captures, mut pending) = (Vec::new(), vec![(String::new(), &body)]);
    while let Some((filter, value)) = pending.pop() {
        match value {
            Value::Object(fields) => {
                let is_plain = |name: &str| {
                    name.starts_with(char::is_alphabetic)
                        && name.bytes().all(|it| it.is_ascii_alphanumeric() || it == b'_')
                };
                let fields = fields.iter().filter(|(name, _)| is_plain(name));
                pending.extend(fields.rev().map(|(name, value)| (format!("{filter}.{name}"), value)));
            }
            Value::String(value) if value.len() >= SHORTEST_CAPTURE && !filter.is_empty() => {
                let variable = format!("{}_{step}", filter[1..].replace('.', "_").to_lowercase());
                captures.push(Capture { variable, filter, value: value.clone() });
            }
            _ => {}
        }
    }
    captures.truncate(MOST_CAPTURES_IN_A_REPLY);
    captures
}
