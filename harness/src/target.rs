//! What the user named as an implementation: a command, or the URL of a running server.

use std::fmt;
use std::str::FromStr;

use url::{Host, Url};

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Target {
    Command(CommandLine),
    Url(Url),
}

impl Target {
    pub fn url(&self) -> Option<&Url> {
        match self {
            Self::Command(_) => None,
            Self::Url(url) => Some(url),
        }
    }

    /// Whether the target is on another machine, where a run is paced and sends no floods.
    pub fn is_remote(&self) -> bool {
        self.url().is_some_and(|url| !is_loopback(url))
    }

    /// Refuses a host that is neither loopback nor named in `allowed`.
    pub fn permit(&self, allowed: &[String]) -> Result<(), String> {
        let Some(host) = self.url().filter(|url| !is_loopback(url)).and_then(Url::host) else {
            return Ok(());
        };
        if allowed.iter().any(|name| Host::parse(name).is_ok_and(|name| name == host.to_owned())) {
            return Ok(());
        }
        Err(format!(
            "{host} is not this machine. A run sends hostile input and stores data that cannot be deleted. \
             If the server is yours to test, add `--allow-remote {host}`"
        ))
    }
}

pub(crate) fn is_loopback(url: &Url) -> bool {
    match url.host() {
        Some(Host::Ipv4(address)) => address.is_loopback(),
        Some(Host::Ipv6(address)) => address.to_canonical().is_loopback(),
        Some(Host::Domain(name)) => name == "localhost",
        None => false,
    }
}

impl FromStr for Target {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        if !text.starts_with("http://") && !text.starts_with("https://") {
            return text.parse().map(Self::Command);
        }
        let url = Url::parse(text).map_err(|error| format!("the URL is not valid: {error}"))?;
        if !url.username().is_empty()
            || url.password().is_some()
            || url.query().is_some()
            || url.fragment().is_some()
        {
            return Err("a base URL cannot hold a user name, a password, a query or a fragment".into());
        }
        Ok(Self::Url(url))
    }
}

impl fmt::Display for Target {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Command(command) => command.fmt(f),
            Self::Url(url) => f.write_str(url.as_str().trim_end_matches('/')),
        }
    }
}

/// A command, split into words as a shell would split it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct CommandLine {
    text: String,
    pub(crate) program: String,
    pub(crate) arguments: Vec<String>,
}

impl CommandLine {
    /// The same command as users see it, run by another program.
    pub fn run_by(self, program: String) -> Self {
        Self { program, ..self }
    }

    /// Whether the command takes the file that moves a server's clock.
    pub fn has_clock(&self) -> bool {
        self.text.contains("{clock}")
    }
}

impl FromStr for CommandLine {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let mut words = shlex::split(text).ok_or("the command has an unclosed quote")?.into_iter();
        let program = words.next().ok_or("the command is empty")?;
        Ok(Self { text: text.to_owned(), program, arguments: words.collect() })
    }
}

impl fmt::Display for CommandLine {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.text)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn permitted(url: &str, allowed: &[&str]) -> bool {
        let allowed: Vec<String> = allowed.iter().map(ToString::to_string).collect();
        url.parse::<Target>().is_ok_and(|target| target.permit(&allowed).is_ok())
    }

    #[test]
    fn loopback_needs_no_permission() {
        for url in ["http://127.0.0.1:8", "http://127.9.9.9/x", "https://LOCALHOST", "http://[::1]:8"] {
            assert!(permitted(url, &[]), "{url}");
        }
    }

    #[test]
    fn hosts_that_only_look_like_loopback_are_refused() {
        for url in [
            "http://127.0.0.1.example",
            "http://localhost.example",
            "http://0.0.0.0",
            "http://localhost@a.example",
        ] {
            assert!(!permitted(url, &[]), "{url}");
        }
    }

    #[test]
    fn permission_covers_the_named_host_alone() {
        assert!(permitted("https://notes.example/x", &["Notes.Example"]));
        assert!(permitted("http://192.0.2.1:8", &["192.0.2.1"]));
        assert!(!permitted("https://a.notes.example", &["notes.example", "*"]));
    }

    #[test]
    fn commands_split_as_in_a_shell() {
        let command: CommandLine = r#"run "two words" --port={port}"#.parse().unwrap();
        assert_eq!(command.arguments, ["two words", "--port={port}"]);
        assert!("run 'open".parse::<CommandLine>().is_err());
        assert!(" ".parse::<CommandLine>().is_err());
    }
}
