//! Picks out the secrets in what a user gives us: commands, URLs, bindings and the environment.
//!
//! A value is a secret if its name says so, if it is the password of a URL, or if it looks random.

use std::path::Path;

use toml::Value;

use super::SHORTEST_IN_TEXT;

/// A name that has one of these words, or a word that ends in one, is that of a secret.
const SECRET_WORDS: [&str; 16] = [
    "auth",
    "authorization",
    "cookie",
    "credential",
    "credentials",
    "dsn",
    "key",
    "keys",
    "pass",
    "passphrase",
    "passwd",
    "password",
    "pepper",
    "pwd",
    "secret",
    "token",
];

/// Unless it ends in one of these, as `--key-file` does.
const HARMLESS_ENDINGS: [&str; 9] = ["dir", "file", "id", "mode", "path", "ttl", "type", "url", "user"];

/// The headers whose values are no credentials.
const PLAIN_HEADERS: [&str; 5] = ["accept", "content-type", "host", "origin", "user-agent"];

const SCHEMES: [&str; 4] = ["apikey", "basic", "bearer", "token"];

/// The secrets in the environment, which every target inherits and may log.
pub fn in_environment() -> Vec<String> {
    let mut found = Vec::new();
    for (name, value) in std::env::vars_os() {
        let (name, value) = (name.to_string_lossy(), value.to_string_lossy());
        if value.contains("://") {
            found.extend(url_passwords(&value));
        } else if is_secret_name(&name) {
            found.extend(secret(&format!("{name}="), &value));
        }
    }
    found
}

/// The secrets in a command, a URL or a template.
pub fn in_text(text: &str) -> Vec<String> {
    let mut found: Vec<_> = url_passwords(text).chain(named_values(text)).chain(random_words(text)).collect();
    let words = shlex::split(text).filter(|words| words.len() > 1).unwrap_or_default();
    for (before, word) in words.iter().zip(words.iter().skip(1)) {
        let is_script = before.starts_with('-') && before.ends_with('c');
        if let Some((name, value)) =
            word.split_once('=').filter(|(name, _)| !is_script && is_secret_name(name))
        {
            found.extend(secret(&format!("{name}="), value));
        } else if before.starts_with('-') && is_secret_name(before) && !word.starts_with('-') {
            found.extend(secret(&format!("{before} "), word));
        }
    }
    found.extend(words.iter().filter(|word| word.contains([' ', '='])).flat_map(|word| in_text(word)));
    found
}

/// The secrets in the value of `key` in a binding or a config file.
pub fn in_setting(key: &str, value: &Value) -> Vec<String> {
    match value {
        Value::Table(table) => table.iter().flat_map(|(key, value)| in_setting(key, value)).collect(),
        Value::Array(items) => items.iter().flat_map(|item| in_setting(key, item)).collect(),
        Value::String(line) if matches!(key, "credential" | "headers") => in_header(line),
        Value::String(text) => in_text(text),
        _ => Vec::new(),
    }
}

/// A header is in a binding because some gateway asks for it, so its fixed text is taken for a credential.
fn in_header(line: &str) -> Vec<String> {
    let Some((name, value)) = line.split_once(':') else { return Vec::new() };
    let name = name.trim();
    if PLAIN_HEADERS.contains(&name.to_lowercase().as_str()) {
        return Vec::new();
    }
    let is_fixed = |piece: &&str| !piece.contains('$') && !SCHEMES.contains(&piece.to_lowercase().as_str());
    let pieces = value.split([' ', ';', ',']).filter(|piece| !piece.is_empty()).filter(is_fixed);
    pieces.flat_map(|piece| secret(&format!("{name}: "), piece)).chain(in_text(value)).collect()
}

fn is_name_character(character: char) -> bool {
    character.is_ascii_alphanumeric() || "-_.".contains(character)
}

fn is_secret_name(name: &str) -> bool {
    let name = name.to_lowercase();
    let words: Vec<_> = name.split(['-', '_', '.']).collect();
    name.chars().all(is_name_character)
        && words.iter().any(|word| SECRET_WORDS.iter().any(|telling| word.ends_with(telling)))
        && !words.last().is_some_and(|last| HARMLESS_ENDINGS.contains(last))
}

/// `value`, unless it stands for something else. A short one is masked only after its `label`.
fn secret(label: &str, value: &str) -> Option<String> {
    let is_hole =
        value.starts_with('$') || ["{port}", "{dir}", "{clock}"].iter().any(|hole| value.contains(hole));
    if value.is_empty() || is_hole || (value.contains(['/', '.']) && Path::new(value).exists()) {
        return None;
    }
    Some(if value.len() < SHORTEST_IN_TEXT { format!("{label}{value}") } else { value.to_owned() })
}

/// `password=…`, `Authorization: Bearer …` and `"token": "…"`.
fn named_values(text: &str) -> impl Iterator<Item = String> {
    text.match_indices(['=', ':']).filter_map(|(at, _)| {
        let before = text[..at].trim_end_matches(['"', '\'']);
        let name = before
            .rsplit(|character| !is_name_character(character))
            .next()
            .filter(|name| is_secret_name(name))?;
        let mut rest = text[at + 1..].trim_start();
        if let Some((_, after)) =
            rest.split_once(' ').filter(|(word, _)| SCHEMES.contains(&&*word.to_lowercase()))
        {
            rest = after;
        }
        let (rest, ends) = match rest.strip_prefix(['"', '\'']) {
            Some(quoted) => (quoted, &rest[..1]),
            None => (rest, " \t\n&;,'\"}"),
        };
        let value = rest
            .split(|character| ends.contains(character))
            .next()
            .filter(|value| !value.starts_with('{'))?;
        secret(&text[before.len() - name.len()..text.len() - rest.len()], value)
    })
}

fn url_passwords(text: &str) -> impl Iterator<Item = String> {
    text.split("://").skip(1).filter_map(|rest| {
        let (user_info, _) = rest.split(['/', ' ']).next()?.rsplit_once('@')?;
        let (user, password) = user_info.split_once(':')?;
        secret(&format!("{user}:"), password)
    })
}

/// Long words in which digits, capitals and small letters take turns, but for those in the path of a file that exists.
fn random_words(text: &str) -> impl Iterator<Item = String> {
    let looks_random = |word: &&str| {
        let length = word.bytes().filter(u8::is_ascii_alphanumeric).count();
        let pairs = word.as_bytes().windows(2).filter(|pair| pair.iter().all(u8::is_ascii_alphanumeric));
        let turns = |is: fn(&u8) -> bool| pairs.clone().filter(|pair| is(&pair[0]) != is(&pair[1])).count();
        length >= 16 && (turns(u8::is_ascii_digit) >= 5 || turns(u8::is_ascii_lowercase) * 5 >= length * 2)
    };
    let is_in_a_real_folder =
        |piece: &str| piece.contains('/') && Path::new(piece).parent().is_some_and(Path::exists);
    let pieces = text.split([' ', '=', '"', '\'']).filter(move |piece| !is_in_a_real_folder(piece));
    let words = pieces.flat_map(|piece| piece.split(|character| !is_name_character(character)));
    words.filter(looks_random).map(str::to_owned)
}

#[cfg(test)]
mod tests {
    use sealcheck_reports::Mask;

    use super::*;

    #[test]
    fn a_command_loses_its_secrets_and_nothing_else() {
        for (command, secret) in [
            ("env DB_PASSWORD=§ NODE_ENV=production ./serve {port}", "letmein"),
            ("env 'PGPASSWORD=§' ./serve --key-file server.pem", "correct horse & battery"),
            ("sh -c 'API_TOKEN=§ exec ./serve --port {port}'", "letmein"),
            ("./serve --admin-token § --auth-mode gateway", "letmein"),
            ("./serve --secret=§ --key {dir}/key", "letmein"),
            ("./serve --database postgres://app:§@localhost/notes", "let@mein"),
            ("./serve 'Server=db;Password=§;Timeout=30'", "letmein"),
            ("./serve -H 'Authorization: Bearer §'", "letmein"),
            (r#"./serve --settings '{"password": "§", "user": "someone"}'"#, "let me in"),
            ("./serve § target/x86_64-unknown-linux-gnu/debug", "4f9a1c77-e0b2-4d58-a3c1-0b6d2e7f9a10"),
            ("./serve --defect crosses-9-to-10-and-99-to-100 NotebookServerMain §", "qZxWvBnRtKpLmYhGfD"),
            ("http://127.0.0.1:8000/§/stray-agents", "t0k3n4f9a1c77e0b24d58"),
        ] {
            let typed = command.replace('§', secret);
            assert_eq!(Mask::from_iter(in_text(&typed)).apply(&typed), command.replace('§', "[masked]"));
        }
    }

    #[test]
    fn a_short_secret_is_masked_only_after_its_name() {
        let mask = Mask::from_iter(in_text("env PASSWORD=test ./serve --pass abc"));
        assert_eq!(
            mask.apply("the latest abc: PASSWORD=test --pass abc"),
            "the latest abc: [masked] [masked]"
        );
    }

    #[test]
    fn a_binding_gives_its_fixed_headers_and_fields_and_none_of_its_holes() {
        let binding = r#"
            [handshake]
            credential = ["Authorization: Bearer $api_key", "X-Gateway: opensesame", "Accept: application/json"]
            [handshake.register]
            call = "POST /agents?invite_token=comeonin"
            request = '{"name": "$name", "password": "swordfish", "api_key": "$secret"}'
        "#;
        let found = std::collections::BTreeSet::from_iter(in_setting("", &toml::from_str(binding).unwrap()));
        assert_eq!(Vec::from_iter(found), ["comeonin", "opensesame", "swordfish"]);
    }
}
