//! `report.html`: one page that needs no network, and reads well with scripts off.

mod chains;
mod diagram;
mod finding;
mod view;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use minijinja::syntax::SyntaxConfig;
use minijinja::value::{Serde, Value};
use minijinja::{Environment, Error, HtmlEscape, context, escape_formatter};
use sha2::{Digest, Sha256};

use crate::Report;
use crate::files::SIGNATURE;
use crate::text::visible;

const SCRIPT: &str = include_str!("report.js");

pub fn render(report: &Report) -> String {
    try_render(report).expect("the built-in templates fit every report")
}

fn try_render(report: &Report) -> Result<String, Error> {
    let mut templates = Environment::new();
    let mut syntax = SyntaxConfig::builder();
    templates.set_syntax(syntax.trim_blocks(true).lstrip_blocks(true).keep_trailing_newline(true).build()?);
    templates.add_template("report.html", include_str!("report.html"))?;
    templates.add_template("parts.html", include_str!("parts.html"))?;
    templates.add_filter("prose", prose);
    templates.set_formatter(|output, state, value| match value.as_str() {
        Some(text) if !value.is_safe() => escape_formatter(output, state, &visible(text).into()),
        _ => escape_formatter(output, state, value),
    });
    let safe = |text: &str| Value::from_safe_string(text.to_owned());
    templates.get_template("report.html")?.render(context! {
        run => Value::from(Serde(view::Run::of(report))),
        signature => safe(SIGNATURE),
        style => safe(include_str!("report.css")),
        script => safe(SCRIPT),
        // The page's content security policy lets this script run, and no other.
        script_hash => safe(&STANDARD.encode(Sha256::digest(SCRIPT))),
    })
}

/// A sentence, with what stands between a pair of backticks set as code.
fn prose(text: &str) -> Value {
    let text = visible(text);
    let backticks = text.matches('`').count();
    let part = |(index, part): (usize, &str)| match index % 2 {
        0 => HtmlEscape(part).to_string(),
        _ if index == backticks => format!("`{}", HtmlEscape(part)),
        _ => format!("<code>{}</code>", HtmlEscape(part)),
    };
    Value::from_safe_string(text.split('`').enumerate().map(part).collect())
}
