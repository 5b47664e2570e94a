//! Rhai's errors, in words for somebody who has only read `docs/scripts.md`.

use rhai::{Engine, EvalAltResult as Error, ParseErrorType};

use super::messages::{Job, Said};
use crate::limits;
use crate::mistake::unknown;

pub fn complaint(error: &Error, job: &Job, engine: &Engine) -> Said {
    let inner = error.unwrap_inner();
    let vocabulary = || job.functions.iter().map(String::as_str);
    let text = match inner {
        Error::ErrorParsing(ParseErrorType::VariableUndefined(name), _)
        | Error::ErrorVariableNotFound(name, _) => {
            let declared = declared(&job.source, &["let", "const", "for"]);
            match declared.contains(&name.as_str()) {
                true => format!("`{name}` is not known here; a function sees only its own parameters"),
                false => unknown(name, "a variable", declared),
            }
        }
        Error::ErrorParsing(cause, _) => cause.to_string(),
        Error::ErrorFunctionNotFound(call, _) => {
            let (name, standard) = (name_in(call), engine.gen_fn_signatures(true));
            let known = vocabulary().chain(declared(&job.source, &["fn"]));
            // Rhai lists a property as `get$name`, which no script can spell.
            let standard = standard.iter().map(|it| name_in(it)).filter(|name| !name.contains('$'));
            let known: Vec<_> = known.chain(standard).collect();
            match known.contains(&name) {
                true => format!("`{name}` does not take these arguments: {call}"),
                false => unknown(name, "a function of this role", known),
            }
        }
        Error::ErrorDotExpr(cause, _) if cause.starts_with("Unknown property") => {
            let name = cause.split('\'').nth(1).unwrap_or_default();
            match vocabulary().any(|known| known == name) {
                true => format!("this value has no `{name}`"),
                false => unknown(name, "a property", vocabulary()),
            }
        }
        Error::ErrorPropertyNotFound(name, _) => format!("the map has no `{name}`"),
        Error::ErrorRuntime(thrown, _) => thrown.to_string(),
        Error::ErrorTooManyOperations(_) => format!("it took more than {} steps", limits::STEPS),
        Error::ErrorStackOverflow(_) => format!("its calls went more than {} deep", limits::DEPTH),
        Error::ErrorDataTooLarge(..) => format!(
            "a value grew past {} MiB of text, or {} items or bytes",
            limits::TEXT_BYTES >> 20,
            limits::ITEMS
        ),
        other => other.to_string().replace(&format!(" ({})", other.position()), ""),
    };
    Said::Mistake { text, line: inner.position().line().or(error.position().line()) }
}

fn name_in(signature: &str) -> &str {
    signature.split([' ', '(']).next().unwrap_or_default()
}

/// The words that follow any of `keywords`. They are only suggestions, so a comment's may be among them.
fn declared<'a>(source: &'a str, keywords: &[&str]) -> Vec<&'a str> {
    let words = source.split(|it: char| !it.is_alphanumeric() && it != '_').filter(|word| !word.is_empty());
    words
        .clone()
        .zip(words.skip(1))
        .filter(|(word, _)| keywords.contains(word))
        .map(|(_, name)| name)
        .collect()
}
