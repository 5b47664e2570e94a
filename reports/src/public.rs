//! Takes out of a finding what belongs to the user's machine, since a finding is made to be posted.

use std::collections::BTreeSet;

use crate::{Finding, Mask, Role};

/// What stands for the target in the command that runs a case again.
const YOUR_TARGET: &str = "YOUR COMMAND";

/// The flags of that command that say something about the finding, and nothing about the user.
const SWITCHES: [&str; 3] = ["--disposable", "--quick", "--strict"];
const VALUED: [&str; 7] =
    ["--fuzz", "--jobs", "--only", "--op-deadline", "--request-deadline", "--seed", "--start-deadline"];

/// A shorter value, such as `1` or `true`, would take much else with it.
const SHORTEST_SETTING: usize = 6;

const SCRIPT_ENDINGS: [&str; 11] = ["cjs", "dll", "exs", "jar", "js", "mjs", "php", "py", "rb", "sh", "ts"];

/// A path under one of these folders is a file's, and not a URL's.
const USUAL_ROOTS: [&str; 12] =
    ["Users", "builds", "github", "home", "mnt", "opt", "private", "root", "srv", "tmp", "var", "workspace"];

impl Finding {
    /// Names the target without its settings, and each file without its folders.
    pub(crate) fn fit_to_post(mut self) -> Self {
        let command = shlex::split(&self.target.target).unwrap_or_default();
        let own = command.first().into_iter().chain([&self.binding.name]).map(String::as_str);
        let scripts = command.iter().map(String::as_str).filter(|word| is_script(word));
        let roots: BTreeSet<_> =
            own.chain(scripts).filter_map(root).chain(USUAL_ROOTS).map(str::to_owned).collect();

        let case = &mut self.case;
        let details = case.transcript.iter_mut().flat_map(|step| &mut step.detail);
        let remarks = [&mut case.expected, &mut case.received, &mut case.diagnosis, &mut self.target.name];
        for text in details.chain(remarks.into_iter().flatten()).chain([&mut case.message]) {
            *text = without_folders(text, |root| roots.contains(root));
        }
        // A target may log its settings, and any of them may be a secret whose name does not say so.
        let settings =
            command.iter().flat_map(|word| word.split(' ')).filter_map(|word| word.split_once('='));
        let values: Mask =
            settings.map(|(_, value)| value).filter(|value| value.len() >= SHORTEST_SETTING).collect();
        case.stderr
            .iter_mut()
            .for_each(|line| *line = values.apply(&without_folders(line, |_| true)).into_owned());
        self.binding.name = file_name(&self.binding.name).to_owned();
        if self.target.recorded {
            let words = shlex::split(&case.rerun).unwrap_or_default();
            case.rerun = quoted(words.iter().map(|word| file_name(word)));
        } else {
            case.rerun = rerun(&case.rerun, self.target.role);
            self.target.target = name(&self.target.target);
        }
        self
    }
}

/// A URL's origin, or a command's program with the scripts that it runs.
fn name(target: &str) -> String {
    if let Some((scheme @ ("http" | "https"), rest)) = target.split_once("://") {
        return format!("{scheme}://{}", rest.split('/').next().unwrap_or_default());
    }
    let words = shlex::split(target).unwrap_or_default();
    let mut words =
        words.iter().map(String::as_str).filter(|word| !word.contains(['=', ' ']) || is_script(word));
    let program = words.by_ref().map(file_name).find(|word| *word != "env" && !word.starts_with('-'));
    let rest: Vec<_> = words.collect();
    let mut kept = Vec::from_iter(program);
    if let (Some("sealcheck"), ["reference", _, flags @ ..]) = (program, &rest[..]) {
        let modes = flags.windows(2).filter(|pair| ["--defect", "--variant", "--dialect"].contains(&pair[0]));
        kept.extend(rest[..2].iter().chain(modes.flatten()));
    } else {
        kept.extend(rest.into_iter().filter(|word| is_script(word)).map(file_name));
    }
    kept.join(" ")
}

fn rerun(command: &str, role: Role) -> String {
    let words = shlex::split(command).unwrap_or_default();
    let mut kept = vec!["sealcheck".to_owned(), "run".to_owned()];
    for (index, flag) in words.iter().enumerate() {
        let value = words.get(index + 1).map_or("", String::as_str);
        let value = match flag.as_str() {
            switch if SWITCHES.contains(&switch) => None,
            valued if VALUED.contains(&valued) => Some(value.to_owned()),
            "--binding" | "--scenario" => Some(file_name(value).to_owned()),
            "--notebook-clock" | "--handshake-clock" => Some(file_name(value).to_owned()),
            "--notebook-restart" | "--notebook-reset" | "--handshake-restart" | "--handshake-reset" => {
                Some(YOUR_TARGET.to_owned())
            }
            _ if *flag != format!("--{role}") => continue,
            _ if name(value).starts_with("sealcheck reference ") => {
                Some(name(value) + if value.contains("{clock}") { " --clock {clock}" } else { "" })
            }
            _ => Some(YOUR_TARGET.to_owned()),
        };
        kept.extend([flag.clone()].into_iter().chain(value));
    }
    quoted(kept.iter().map(String::as_str))
}

fn quoted<'a>(words: impl Iterator<Item = &'a str>) -> String {
    shlex::Quoter::new().allow_nul(true).join(words).unwrap_or_default()
}

fn is_script(word: &str) -> bool {
    !word.contains('=') && word.rsplit_once('.').is_some_and(|(_, ending)| SCRIPT_ENDINGS.contains(&ending))
}

fn file_name(path: &str) -> &str {
    path.rsplit('/').next().unwrap_or(path)
}

/// The first folder of an absolute path.
fn root(path: &str) -> Option<&str> {
    Some(path.strip_prefix('/')?.split_once('/')?.0).filter(|root| !root.is_empty())
}

/// `text` with `…/file` for each absolute path whose first folder `is_private`.
fn without_folders(text: &str, is_private: impl Fn(&str) -> bool) -> String {
    let ends_path = |character: char| character.is_whitespace() || "\"'`()[]<>,;=\\".contains(character);
    let shorten = |piece: &str| match root(piece.strip_prefix("file://").unwrap_or(piece)) {
        Some(root) if is_private(root) && !piece.contains('+') => format!("…/{}", file_name(piece)),
        _ => piece.to_owned(),
    };
    text.split_inclusive(ends_path).map(shorten).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_target_is_named_without_its_settings() {
        for (target, expected) in [
            ("env -i PIN=1234 /home/ann/bin/serve --db notes {port}", "serve"),
            ("python3 -u '/home/ann/my code/adapter.py' hunter", "python3 adapter.py"),
            ("sh -c 'PIN=1234 exec node serve.js'", "sh"),
            ("https://notes.example:8443/tenant/stray-agents", "https://notes.example:8443"),
            (
                "/opt/sealcheck reference notebook-server --dir /home/ann --defect x",
                "sealcheck reference notebook-server --defect x",
            ),
        ] {
            assert_eq!(name(target), expected);
        }
    }

    #[test]
    fn the_command_to_run_again_keeps_only_what_the_finding_needs() {
        let typed = "/home/ann/sealcheck run --notebook-client 'env PIN=1 a' --binding /home/ann/b.toml \
                     --state-dir /home/ann --allow-remote inside.example --strict --seed 7 --only x/y";
        let posted =
            "sealcheck run --notebook-client 'YOUR COMMAND' --binding b.toml --strict --seed 7 --only x/y";
        assert_eq!(rerun(typed, Role::NotebookClient), posted);
    }

    #[test]
    fn files_lose_their_folders_and_urls_do_not() {
        let text =
            r#"File "/home/ann/app/a.py", at (file:///home/ann/b.js:3) in GET /v1/notes http://h/home/x"#;
        let shown = without_folders(text, |root| root == "home");
        assert_eq!(shown, r#"File "…/a.py", at (…/b.js:3) in GET /v1/notes http://h/home/x"#);
    }
}
