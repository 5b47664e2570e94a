//! A finding inside the page: set for reading, and as Markdown for copying.

use pulldown_cmark::{CodeBlockKind, Event, HeadingLevel, Parser, Tag, TagEnd, html};
use serde::Serialize;

use crate::files::SIGNATURE;
use crate::{Finding, markdown};

#[derive(Serialize)]
pub struct Embedded {
    markdown: String,
    html: String,
}

impl Embedded {
    pub fn of(finding: &Finding) -> Self {
        // A copy is no file that a later run could replace.
        let markdown = markdown::finding(finding).replacen(SIGNATURE, "", 1).trim_start().to_owned();
        let mut is_diagram = false;
        // The problem's card has the diagram already, and its headings are above these.
        let events = Parser::new(&markdown).filter_map(|event| match event {
            Event::Start(Tag::CodeBlock(CodeBlockKind::Fenced(language))) if &*language == "mermaid" => {
                is_diagram = true;
                None
            }
            _ if is_diagram => {
                is_diagram = event != Event::End(TagEnd::CodeBlock);
                None
            }
            Event::Start(Tag::Heading { id, classes, attrs, .. }) => {
                Some(Event::Start(Tag::Heading { level: HeadingLevel::H4, id, classes, attrs }))
            }
            Event::End(TagEnd::Heading(_)) => Some(Event::End(TagEnd::Heading(HeadingLevel::H4))),
            Event::Html(_)
            | Event::InlineHtml(_)
            | Event::Start(Tag::Link { .. } | Tag::Image { .. })
            | Event::End(TagEnd::Link | TagEnd::Image) => None,
            event => Some(event),
        });
        let mut html = String::new();
        html::push_html(&mut html, events);
        Self { markdown, html }
    }
}
