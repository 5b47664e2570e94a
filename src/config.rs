//! `sealcheck.toml`: the flags of `sealcheck run`, kept in a file.
//!
//! Each key is turned into its flag, so the two cannot drift apart.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use anyhow::{Context, anyhow, bail, ensure};
use clap::parser::ValueSource;
use clap::{Arg, ArgAction, Args, CommandFactory, Parser, ValueHint};
use toml::{Spanned, Value};

use crate::commands::{Cli, nearest, run};
use crate::targets::{ConnectionArgs, TargetArgs, read_text};

const USUAL_FILE: &str = "sealcheck.toml";
const FORMAT: i64 = 1;

/// Flags that make sense only on a command line.
const NOT_KEYS: [&str; 4] = ["config", "no-config", "dry-run", "write-baseline"];

/// Parses a command line, taking from the config file each flag that it lacks. Bad usage exits the process.
pub fn parse(mut words: Vec<OsString>) -> anyhow::Result<Cli> {
    let matches = Cli::command().get_matches_from(&words);
    if let Some((name, given)) = matches.subcommand()
        && let Ok(Some(false)) = given.try_get_one::<bool>("no_config")
        && let Some(file) = given.get_one("config").cloned().or_else(usual_file)
    {
        let taken = match name {
            "run" => flags_of::<run::Args>(),
            "init" => flags_of::<ConnectionArgs>(),
            _ => flags_of::<TargetArgs>(),
        };
        for (key, flags) in read(&file, &read_text(&file)?)? {
            let is_wanted = |flag: &Arg| {
                flag.get_long() == Some(&key)
                    && given.value_source(flag.get_id().as_str()) != Some(ValueSource::CommandLine)
            };
            if taken.get_arguments().any(is_wanted) {
                // After the program's name and the subcommand's.
                words.splice(2..2, flags.into_iter().map(OsString::from));
            }
        }
    }
    Ok(Cli::parse_from(words))
}

fn usual_file() -> Option<PathBuf> {
    Some(PathBuf::from(USUAL_FILE)).filter(|file| file.exists())
}

fn flags_of<A: Args>() -> clap::Command {
    A::augment_args(clap::Command::new("run").no_binary_name(true).disable_help_flag(true))
}

/// Each key of the file, with the flags that it stands for.
fn read(file: &Path, text: &str) -> anyhow::Result<Vec<(String, Vec<String>)>> {
    let table: std::collections::BTreeMap<Spanned<String>, Value> =
        toml::from_str(text).with_context(|| format!("{} is not valid TOML", file.display()))?;
    let (formats, settings): (Vec<_>, Vec<_>) =
        table.into_iter().partition(|(key, _)| key.get_ref() == "format");
    if let Some((_, format)) = formats.first().filter(|(_, format)| format.as_integer() != Some(FORMAT)) {
        bail!("{} has format {format}, and this version of sealcheck reads format {FORMAT}", file.display());
    }
    let setting = |(key, value): (Spanned<String>, Value)| {
        let line = text[..key.span().start].matches('\n').count() + 1;
        let flags = as_flags(key.get_ref(), value, file.parent().unwrap_or(file));
        Ok((key.into_inner(), flags.with_context(|| format!("{}:{line}", file.display()))?))
    };
    settings.into_iter().map(setting).collect()
}

fn as_flags(key: &str, value: Value, folder: &Path) -> anyhow::Result<Vec<String>> {
    let command = flags_of::<run::Args>();
    let keys = command.get_arguments().filter_map(Arg::get_long).filter(|long| !NOT_KEYS.contains(long));
    let keys: Vec<_> = keys.collect();
    ensure!(keys.contains(&key), "`{key}` is not a key; the nearest is `{}`", nearest(key, keys));
    let flag = command.get_arguments().find(|flag| flag.get_long() == Some(key)).expect("each key is a flag");

    let values = match (flag.get_action(), value) {
        (ArgAction::SetTrue, Value::Boolean(on)) => {
            return Ok(Vec::from_iter(on.then(|| format!("--{key}"))));
        }
        (ArgAction::SetTrue, _) => bail!("`{key}` takes true or false"),
        (ArgAction::Append, Value::Array(values)) => values,
        (_, value) => vec![value],
    };
    let as_flag = |value| match value {
        Value::String(path) if flag.get_value_hint() == ValueHint::AnyPath => {
            Ok(format!("--{key}={}", folder.join(path).display()))
        }
        Value::String(text) => Ok(format!("--{key}={text}")),
        Value::Integer(number) => Ok(format!("--{key}={number}")),
        other => Err(anyhow!("`{key}` takes text in quotes, and this is of type {}", other.type_str())),
    };
    let flags = values.into_iter().map(as_flag).collect::<anyhow::Result<Vec<_>>>()?;
    if let Err(error) = command.clone().try_get_matches_from(&flags)
        && let Some(reason) = std::error::Error::source(&error)
    {
        bail!("`{key}` is not valid: {reason}");
    }
    Ok(flags)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn flags(text: &str) -> Result<String, String> {
        match read(Path::new("ci/sealcheck.toml"), text) {
            Ok(keys) => Ok(keys.into_iter().flat_map(|(_, flags)| flags).collect::<Vec<_>>().join(" ")),
            Err(error) => Err(format!("{error:#}")),
        }
    }

    #[test]
    fn keys_become_flags_however_the_file_is_saved() {
        let text =
            "format = 1\nbinding = 'b.toml'\nonly = ['NS-*', 'x']\nquick = false\nseed = 7\nstrict = true\n";
        let expected = "--binding=ci/b.toml --only=NS-* --only=x --seed=7 --strict";
        assert_eq!(flags(text).unwrap(), expected);
        assert_eq!(flags(&format!("\u{feff}{}", text.replace('\n', "\r\n"))).unwrap(), expected);
    }

    #[test]
    fn a_mistake_gets_its_line_and_its_cause() {
        for (text, message) in [
            (
                "\nnotebook_sever = 'x'",
                "ci/sealcheck.toml:2: `notebook_sever` is not a key; the nearest is `notebook-server`",
            ),
            ("strict = 'yes'", "ci/sealcheck.toml:1: `strict` takes true or false"),
            (
                "op-deadline = 30",
                "ci/sealcheck.toml:1: `op-deadline` is not valid: give a time with its unit",
            ),
            ("notebook-client = ['a']", "ci/sealcheck.toml:1: `notebook-client` takes text in quotes"),
            ("a-new-key = 1\nformat = 2", "ci/sealcheck.toml has format 2"),
        ] {
            let error = flags(text).unwrap_err();
            assert!(error.starts_with(message), "{error}");
        }
    }
}
