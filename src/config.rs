//! `sealcheck.toml`: the flags of `sealcheck run`, kept in a file.
//!
//! Each key is turned into its flag, so the two cannot drift apart.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use anyhow::{Context, anyhow, bail, ensure};
use clap::parser::ValueSource;
use clap::{Arg, ArgAction, ArgMatches, Args, CommandFactory, Parser, ValueHint};
use sealcheck_harness::Target;
use sealcheck_reports::Role;
use toml::de::DeTable;
use toml::{Spanned, Value};

use crate::commands::{Cli, init, nearest, run};
use crate::controls;
use crate::gate::{self, credentials};
use crate::targets::{ConnectionArgs, TargetArgs, read_text};

const USUAL_FILE: &str = "sealcheck.toml";
const FORMAT: i64 = 1;

/// Flags that make sense only on a command line.
const NOT_KEYS: [&str; 5] = ["config", "no-config", "dry-run", "rerun", "write-baseline"];

/// Like a server's controls, this key speaks of the servers that the file names, and so of no other.
const DISPOSABLE: &str = "disposable";

/// Each key of a file, with the flags that it stands for.
type Settings = Vec<(String, Vec<String>)>;

/// Parses a command line, taking from the config file each flag that it lacks, and conceals the secrets in both.
///
/// Bad usage, and a request for help, are a [`clap::Error`].
pub fn parse(mut words: Vec<OsString>) -> anyhow::Result<Cli> {
    gate::conceal(credentials::in_environment());
    words.iter().skip(1).for_each(|word| gate::conceal(credentials::in_text(&word.to_string_lossy())));
    let matches = Cli::command().try_get_matches_from(&words)?;
    if let Some((name, given)) = matches.subcommand()
        && let Ok(Some(false)) = given.try_get_one::<bool>("no_config")
        && let Some(file) = given.get_one("config").cloned().or_else(usual_file)
    {
        let taken = match name {
            "run" => flags_of::<run::Args>(),
            "init" if init::names_a_target(given) => flags_of::<ConnectionArgs>(),
            "init" => flags_of::<init::Args>(),
            _ => flags_of::<TargetArgs>(),
        };
        let mut settings = read(&file, &read_text(&file)?)?;
        ensure!(
            !matches!(name, "run" | "doctor")
                || Role::ALL
                    .iter()
                    .any(|&role| typed_target(given, role).or(target(&settings, role)).is_some()),
            "{} names no target. Add one, such as `notebook-server = \"…\"`, or pass --no-config to test the built-in \
             reference",
            file.display()
        );
        keep_to_their_servers(&mut settings, given, name != "init")?;
        if name == "init" {
            write_the_binding(&mut settings);
        }
        for (key, flags) in settings {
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
    Ok(Cli::try_parse_from(words)?)
}

fn typed_target(given: &ArgMatches, role: Role) -> Option<&str> {
    given.try_get_one::<String>(&role.name().replace('-', "_")).ok()?.map(String::as_str)
}

fn target(settings: &Settings, role: Role) -> Option<&str> {
    let (_, flags) = settings.iter().find(|(key, _)| key == role.name())?;
    Some(flags.first()?.split_once('=')?.1)
}

/// What the file says of its servers does not reach another on the command line, nor the other way round.
fn keep_to_their_servers(
    settings: &mut Settings,
    given: &ArgMatches,
    takes_targets: bool,
) -> anyhow::Result<()> {
    let parsed = |text: Option<&str>| text?.parse::<Target>().ok();
    let is_typed = |key: &str| {
        let id = key.replace('-', "_");
        given.try_contains_id(&id).is_ok() && given.value_source(&id) == Some(ValueSource::CommandLine)
    };
    let (mut foreign, mut has_other_url, mut filed_url) = (Vec::new(), false, None);
    for role in Role::ALL.into_iter().filter(|role| role.is_server()) {
        match (parsed(typed_target(given, role)), parsed(target(settings, role))) {
            (Some(typed), filed)
                if filed.as_ref().is_none_or(|filed| filed.to_string() != typed.to_string()) =>
            {
                foreign.extend(controls::keys_of(role).into_iter().filter(|_| takes_targets));
                has_other_url |= typed.url().is_some();
            }
            (None, Some(Target::Url(_))) if takes_targets => filed_url = Some(role),
            _ => {}
        }
    }
    let is_filed = |key: &str| settings.iter().any(|(filed, flags)| filed == key && !flags.is_empty());
    if has_other_url {
        if let Some(role) = filed_url.filter(|_| is_typed(DISPOSABLE) && !is_filed(DISPOSABLE)) {
            bail!(
                "--{DISPOSABLE} would also reach the {role} in the config file. Pass --no-config, or name that server too"
            );
        }
        foreign.push(DISPOSABLE.to_owned());
    }
    for key in foreign.iter().filter(|key| is_filed(key) && !is_typed(key)) {
        gate::warn(&format!(
            "note: `{key}` in the config file is left out, as it speaks of another server.\n"
        ));
    }
    settings.retain(|(key, _)| !foreign.contains(key));
    Ok(())
}

/// The folder that `run` or `report` is to write, as far as a command line and a file with mistakes in them tell.
pub fn out_folder(words: &[OsString]) -> Option<PathBuf> {
    let has = |flag: &str| words.iter().any(|word| word == flag);
    let value_of = |flag: &str| {
        let apart = words.iter().skip_while(|word| *word != flag).nth(1).map(PathBuf::from);
        apart.or_else(|| {
            words.iter().find_map(|word| Some(word.to_str()?.strip_prefix(flag)?.strip_prefix('=')?.into()))
        })
    };
    match words.get(1)?.to_str()? {
        _ if ["--dry-run", "--help", "-h"].into_iter().any(has) => None,
        "audit" | "report" => value_of("--out"),
        "run" => value_of("--out").or_else(|| {
            let file = value_of("--config").or_else(usual_file).filter(|_| !has("--no-config"))?;
            let text = read_text(&file).ok()?;
            let (settings, _mistakes) = DeTable::parse_recoverable(&text);
            Some(file.parent()?.join(settings.get_ref().get("out")?.get_ref().as_str()?))
        }),
        _ => None,
    }
}

/// The binding that a run reads is the file that `init` writes, and a run's `out` is nothing to it.
fn write_the_binding(settings: &mut Vec<(String, Vec<String>)>) {
    settings.retain(|(key, _)| key != "out");
    for (key, flags) in settings.iter_mut().filter(|(key, _)| key == "binding") {
        *key = "out".into();
        flags.iter_mut().for_each(|flag| *flag = flag.replacen("--binding", "--out", 1));
    }
}

fn usual_file() -> Option<PathBuf> {
    Some(PathBuf::from(USUAL_FILE)).filter(|file| file.exists())
}

fn flags_of<A: Args>() -> clap::Command {
    A::augment_args(clap::Command::new("run").no_binary_name(true).disable_help_flag(true))
}

fn read(file: &Path, text: &str) -> anyhow::Result<Settings> {
    let place = |offset: usize| format!("{}:{}", file.display(), text[..offset].matches('\n').count() + 1);
    // The parser's own account quotes the line, which may hold a password.
    let table: std::collections::BTreeMap<Spanned<String>, Value> =
        toml::from_str(text).map_err(|error| {
            let offset = text.floor_char_boundary(error.span().unwrap_or_default().start);
            anyhow!("{} is not valid TOML: {}", place(offset), error.message())
        })?;
    table.values().for_each(|value| gate::conceal(credentials::in_setting("", value)));
    let (formats, settings): (Vec<_>, Vec<_>) =
        table.into_iter().partition(|(key, _)| key.get_ref() == "format");
    if let Some((_, format)) = formats.first().filter(|(_, format)| format.as_integer() != Some(FORMAT)) {
        bail!("{} has format {format}, and this version of sealcheck reads format {FORMAT}", file.display());
    }
    let setting = |(key, value): (Spanned<String>, Value)| {
        let flags = as_flags(key.get_ref(), value, file.parent().unwrap_or(file));
        Ok((key.get_ref().clone(), flags.with_context(|| place(key.span().start))?))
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
