//! A script's text, and the header that makes a case of it.

use sealcheck_harness::CaseInfo;
use sealcheck_reports::{Level, Requirement, Role};
use sealcheck_scenarios::suite;
use serde::de::DeserializeOwned;
use toml::{Table, Value};

use crate::limits;
use crate::mistake::unknown;

const FORMAT: i64 = 1;
const HEADER: &str = "//!";
const KEYS: [&str; 5] = ["format", "role", "requirement", "uses", "writes"];
/// The keys that declare a requirement of the script's own.
const OWN_KEYS: [&str; 4] = ["title", "level", "impact", "fix"];

#[derive(Clone, Debug)]
pub struct Script {
    /// The stem of its file.
    pub name: String,
    pub source: String,
    pub role: Role,
    pub requirement: Requirement,
    pub uses: Uses,
    about: String,
}

/// What a script asks of a server, which has to be known before it runs.
#[derive(Clone, Copy, Debug, Default)]
pub struct Uses {
    pub clock: bool,
    pub restart: bool,
    /// Without this the script does not run against a server that has a budget.
    pub writes: Option<usize>,
}

/// Why a text cannot be made a case.
#[derive(Debug, thiserror::Error)]
#[error("{line}: {cause}")]
pub struct HeaderError {
    line: usize,
    cause: String,
}

impl Script {
    /// Reads the header alone. A mistake further down shows when the case runs.
    pub fn new(name: &str, text: &str) -> Result<Self, HeaderError> {
        let at_the_top = |cause: String| HeaderError { line: 1, cause };
        if text.len() > limits::SOURCE_BYTES {
            return Err(at_the_top(format!(
                "it is larger than the limit of {} KiB",
                limits::SOURCE_BYTES >> 10
            )));
        }
        let is_plain = |byte: u8| byte.is_ascii_alphanumeric() || b"-_.".contains(&byte);
        if !(1..=80).contains(&name.len()) || !name.bytes().all(is_plain) {
            return Err(at_the_top(
                "its name goes into a case id, so use only letters, digits, `-` and `_`".into(),
            ));
        }
        let source = text.trim_start_matches('\u{feff}').replace("\r\n", "\n");
        let header = Header::of(&source)?;
        let role = header.choice("role", &Role::ALL, Role::name)?;
        let (requirement, uses) = (header.requirement(role)?, header.uses(role)?);
        let about = first_comment(&source).unwrap_or_else(|| format!("The script {name}.rhai."));
        Ok(Self { name: name.into(), role, requirement, uses, about, source })
    }

    pub fn id(&self) -> String {
        format!("{}own/{}", self.role.case_prefix(), self.name)
    }

    pub fn file_name(&self) -> String {
        format!("{}.rhai", self.name)
    }

    pub fn case(&self) -> CaseInfo {
        let (requirement, about) = (self.requirement.id.clone(), self.about.clone());
        CaseInfo { id: self.id(), requirement, about, weight: 0, quick: true, unstable: false }
    }
}

/// The lines before the first statement.
fn opening(source: &str) -> impl Iterator<Item = &str> {
    source.lines().map(str::trim).take_while(|line| line.is_empty() || line.starts_with("//"))
}

fn first_comment(source: &str) -> Option<String> {
    let is_comment = |line: &&str| !line.is_empty() && !line.starts_with(HEADER);
    let lines = opening(source).skip_while(|line| !is_comment(line)).take_while(is_comment);
    let words: Vec<_> = lines.flat_map(|line| line.trim_start_matches('/').split_whitespace()).collect();
    (!words.is_empty()).then(|| words.join(" "))
}

struct Header {
    /// The header as TOML, with each line where it is in the script.
    text: String,
    table: Table,
}

impl Header {
    fn of(source: &str) -> Result<Self, HeaderError> {
        let lines = opening(source).map(|line| line.strip_prefix(HEADER).unwrap_or_default().trim());
        let text = Vec::from_iter(lines).join("\n");
        let table = toml::from_str(&text).map_err(|error| HeaderError {
            line: text.bytes().take(error.span().unwrap_or_default().start).filter(|it| *it == b'\n').count()
                + 1,
            cause: format!("the header is not valid TOML: {}", error.message()),
        })?;
        let header = Self { text, table };
        let format: i64 = header.required("format", "1")?;
        if format != FORMAT {
            let cause =
                format!("it has format {format}, and this version of sealcheck reads format {FORMAT}");
            return Err(header.error("format", cause));
        }
        let keys = || KEYS.into_iter().chain(OWN_KEYS);
        match header.table.keys().find(|key| keys().all(|known| known != *key)) {
            Some(odd) => Err(header.error(odd, unknown(odd, "a key of the header", keys()))),
            None => Ok(header),
        }
    }

    fn error(&self, key: &str, cause: String) -> HeaderError {
        let has_key = |line: &str| line.split('=').next().is_some_and(|first| first.trim() == key);
        HeaderError { line: self.text.lines().position(has_key).unwrap_or(0) + 1, cause }
    }

    fn optional<T: DeserializeOwned>(&self, key: &str, example: &str) -> Result<Option<T>, HeaderError> {
        let value = self.table.get(key).cloned().map(Value::try_into).transpose();
        value.map_err(|_| self.error(key, format!("`{key}` takes a value such as {example}")))
    }

    fn required<T: DeserializeOwned>(&self, key: &str, example: &str) -> Result<T, HeaderError> {
        let cause = format!("the header lacks a line such as `{HEADER} {key} = {example}`");
        self.optional(key, example)?.ok_or_else(|| self.error(key, cause))
    }

    fn choice<T: Copy>(
        &self,
        key: &str,
        choices: &[T],
        name: fn(T) -> &'static str,
    ) -> Result<T, HeaderError> {
        let typed: String = self.required(key, &format!("{:?}", name(choices[0])))?;
        let cause = || unknown(&typed, &format!("a {key}"), choices.iter().copied().map(name));
        choices.iter().copied().find(|choice| name(*choice) == typed).ok_or_else(|| self.error(key, cause()))
    }

    fn requirement(&self, role: Role) -> Result<Requirement, HeaderError> {
        let known = suite(role).requirements();
        let id: String = self.required("requirement", &format!("{:?}", known[0].id))?;
        if id.starts_with('X') && Requirement::is_id(&id) {
            return self.own_requirement(id, role);
        }
        let own = "For one of your own, give an id such as `XX-01`, a `title` and a `level`";
        if let Some(key) = OWN_KEYS.into_iter().find(|key| self.table.contains_key(*key)) {
            return Err(
                self.error(key, format!("`{key}` is for a requirement whose id starts with X. {own}"))
            );
        }
        let cause =
            unknown(&id, &format!("a requirement of a {role}"), known.iter().map(|it| it.id.as_str()));
        known
            .into_iter()
            .find(|it| it.id == id)
            .ok_or_else(|| self.error("requirement", format!("{cause}. {own}")))
    }

    fn own_requirement(&self, id: String, role: Role) -> Result<Requirement, HeaderError> {
        let title: String = self.required("title", "\"A few words\"")?;
        let level = self.choice("level", &[Level::Hardening, Level::Rule, Level::Weakness], Level::name)?;
        let prose = |key| {
            let text = self.optional::<String>(key, "\"A sentence.\"")?;
            Ok(text.unwrap_or_else(|| "The script that declares this requirement does not say.".into()))
        };
        Ok(Requirement {
            text: format!("{}.", title.trim_end_matches('.')),
            needs: "What the script does.".into(),
            impact: prose("impact")?,
            fix: prose("fix")?,
            caveat: Some(
                "A script declares this requirement and its level, and sealcheck vouches for neither.".into(),
            ),
            sources: Vec::new(),
            conceded: false,
            claim: None,
            defence: None,
            readings: Vec::new(),
            id,
            role,
            level,
            title,
        })
    }

    fn uses(&self, role: Role) -> Result<Uses, HeaderError> {
        const MEANS: [&str; 2] = ["clock", "restart"];
        if let Some(key) = ["uses", "writes"].into_iter().find(|key| self.table.contains_key(*key))
            && !role.is_server()
        {
            return Err(self.error(key, format!("`{key}` is for a script that tests a server")));
        }
        let uses: Vec<String> = self.optional("uses", r#"["clock", "restart"]"#)?.unwrap_or_default();
        if let Some(odd) = uses.iter().find(|it| !MEANS.contains(&it.as_str())) {
            return Err(self.error("uses", unknown(odd, "something that a script uses", MEANS)));
        }
        let writes = self.optional("writes", "4")?;
        if writes > Some(limits::REQUESTS) {
            return Err(self.error("writes", format!("`writes` may be {} at most", limits::REQUESTS)));
        }
        let [clock, restart] = MEANS.map(|means| uses.iter().any(|it| it == means));
        Ok(Uses { clock, restart, writes })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const HEAD: &str = "//! format = 1\n//! role = \"notebook-server\"\n";

    #[test]
    fn a_script_is_the_same_however_it_is_saved() {
        let text = format!("{HEAD}//! requirement = 'NS-03'\n\n// One\n// story.\n\n// More.\nnotebook();\n");
        for saved in [text.clone(), format!("\u{feff}{}", text.replace('\n', "\r\n"))] {
            let script = Script::new("mine", &saved).unwrap();
            assert_eq!((&*script.id(), &*script.about), ("notebook/server/own/mine", "One story."));
            assert_eq!((script.source, &*script.requirement.id), (text.clone(), "NS-03"));
        }
    }

    #[test]
    fn a_mistake_in_the_header_gets_its_line_and_the_nearest_name() {
        for (text, message) in [
            ("notebook();".into(), "1: the header lacks a line such as `//! format = 1`"),
            ("//! format = 2\n//! new = 1".into(), "1: it has format 2"),
            (
                "//! format = 1\n\n//! role = 'notebook-sever'".into(),
                "3: `notebook-sever` is not a role; the nearest is `notebook-server`",
            ),
            (
                format!("{HEAD}//! requirment = 1"),
                "3: `requirment` is not a key of the header; the nearest is `requirement`",
            ),
            (format!("{HEAD}//! requirement = NS-03"), "3: the header is not valid TOML"),
            (
                format!("{HEAD}//! requirement = 'NC-03'"),
                "3: `NC-03` is not a requirement of a notebook-server; the nearest is `NS-03`",
            ),
            (
                format!("{HEAD}//! requirement = 'NS-03'\n//! level = 'hardening'"),
                "4: `level` is for a requirement whose id",
            ),
            (format!("{HEAD}//! requirement = 'XX-01'"), "1: the header lacks a line such as `//! title"),
            (format!("{HEAD}//! requirement = 'NS-03'\n//! writes = 17"), "4: `writes` may be 16 at most"),
            (" ".repeat(limits::SOURCE_BYTES + 1), "1: it is larger than the limit of 64 KiB"),
        ] {
            let error = Script::new("mine", &text).unwrap_err().to_string();
            assert!(error.starts_with(message), "{error}");
        }
    }
}
