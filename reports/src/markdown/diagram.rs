//! A story as a Mermaid sequence diagram, which GitHub and many forums draw.

use crate::Mark;
use crate::story::{Line, Span, SpanKind, Story};
use crate::text::{one_line, shorten, wrap};

const LABEL_CHARACTERS: usize = 160;
const LABEL_WIDTH: usize = 44;

pub fn mermaid(story: &Story) -> String {
    let actors = story.actors();
    let mut lines = vec!["sequenceDiagram".to_owned()];
    for (index, actor) in actors.iter().enumerate() {
        lines.push(format!("    participant p{index} as {}", escape(actor)));
    }
    for line in &story.lines {
        let [from, to] =
            [line.from, line.to].map(|actor| actors.iter().take_while(|it| **it != actor).count());
        let label =
            wrap(&label(line), LABEL_WIDTH).iter().map(|part| escape(part)).collect::<Vec<_>>().join("<br/>");
        let step = match from == to {
            true => format!("Note over p{from}: {label}"),
            false => format!("p{from}->>p{to}: {label}"),
        };
        lines.push(match line.mark {
            Some(Mark::Attack) => format!("    rect rgba(240, 170, 0, 0.2)\n        {step}\n    end"),
            Some(Mark::Wrong) => format!("    rect rgba(230, 40, 40, 0.2)\n        {step}\n    end"),
            None => format!("    {step}"),
        });
    }
    lines.join("\n")
}

/// The step's label, with whatever its body holds of the evidence.
fn label(line: &Line) -> String {
    let mut held: Vec<String> = Vec::new();
    for span in line.detail.iter().filter(|span| span.kind != SpanKind::Plain) {
        held.extend(Some(shorten(&span.text, LABEL_WIDTH)).filter(|text| !held.contains(text)));
    }
    let held = if held.is_empty() { String::new() } else { format!(" [holds {}]", held.join(", ")) };
    let remark = line.remark.filter(|_| line.mark == Some(Mark::Wrong)).map(|remark| format!(" ({remark})"));
    let label = one_line(&format!("{}. {}{held}", line.number, Span::join(&line.label)));
    shorten(&label, LABEL_CHARACTERS) + &remark.unwrap_or_default()
}

/// Every character that could mean something to Mermaid, as its number.
fn escape(text: &str) -> String {
    let escaped = |character: char| match character.is_ascii_alphanumeric()
        || " /.,'()[]?=_-…‹›".contains(character)
    {
        true => character.to_string(),
        false => format!("#{};", u32::from(character)),
    };
    text.chars().map(escaped).collect()
}
