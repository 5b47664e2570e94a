//! Writes a draft into a binding file, and leaves the rest of that file as its user wrote it.

use toml::Value;
use toml_edit::{DocumentMut, Item, Table, TableLike, TomlError};

use super::{Draft, FILL_IN, OPTIONS, is_remark, is_same};

const BYTE_ORDER_MARK: &str = "\u{feff}";

/// Settings that are never copied into a file, each with what stands in for it there.
const CREDENTIALS: [(&str, &str, &str); 2] = [(OPTIONS, "agents", "[]"), ("register", "secret", r#""""#)];

/// Lists that only a user fills, so that an empty one in a draft is no finding.
const GIVEN_BY_THE_USER: [&str; 2] = ["agents", "headers"];

impl Draft {
    /// `file`, with this protocol's settings and remarks brought up to date. All that is new passes through `mask`.
    pub fn write_into(&mut self, file: &str, mask: &dyn Fn(&str) -> String) -> Result<String, TomlError> {
        let text = file.trim_start_matches(BYTE_ORDER_MARK).replace("\r\n", "\n");
        let mut document: DocumentMut = self.without_remarks(&text).parse()?;
        let protocol = with_a_header(&mut document, self.protocol, self.tables[0].1);
        for &(table, about) in self.tables {
            for (key, value) in self.settings.get(table).cloned().unwrap_or_default() {
                let path =
                    Vec::from_iter([table].into_iter().filter(|it| *it != OPTIONS).chain(key.split('.')));
                let Some(value) = value else {
                    remove(protocol, &path);
                    continue;
                };
                if let Some(spelling) = self.change(table, &key, &value, value_at(protocol, &path), mask) {
                    open_table(protocol, table, about);
                    put(protocol, &path, spelling.parse()?);
                }
            }
            // With `agents`, an empty `register` table would turn registration back on.
            if self.remarks.contains_key(table) && table != "register" {
                open_table(protocol, table, about);
            }
        }
        let text = self.with_remarks(&document.to_string(), mask);
        let mark = if file.starts_with(BYTE_ORDER_MARK) { BYTE_ORDER_MARK } else { "" };
        Ok(mark.to_owned() + &if file.contains("\r\n") { text.replace('\n', "\r\n") } else { text })
    }

    /// The TOML to write for `key`, unless what is `in_file` can stay.
    fn change(
        &mut self,
        table: &'static str,
        key: &str,
        value: &Value,
        in_file: Option<Value>,
        mask: &dyn Fn(&str) -> String,
    ) -> Option<String> {
        let is_as_it_was = match &in_file {
            Some(in_file) => in_file == value || (is_same(in_file, value) && is_same(value, in_file)),
            None => self.default_of(table, key) == Some(value),
        };
        if is_as_it_was || (GIVEN_BY_THE_USER.contains(&key) && value.as_array().is_some_and(Vec::is_empty)) {
            return None;
        }
        let credential = CREDENTIALS.iter().find(|(of, name, _)| (*of, *name) == (table, key));
        let masked = masked(value, mask);
        let is_the_users = credential.is_some() || (masked != *value && key != "body");
        if is_the_users {
            self.remark(table, FILL_IN, &format!("`{key}` again, since `init` copies no credential"));
        }
        let spelling = credential.map_or_else(|| masked.to_string(), |(.., stand_in)| (*stand_in).into());
        (!is_the_users || in_file.is_none()).then_some(spelling)
    }

    /// `text` without what an earlier `init` remarked on this protocol.
    fn without_remarks(&self, text: &str) -> String {
        let (mut kept, mut is_ours, mut is_after_a_gap) = (String::new(), false, false);
        let defaults = self.shown_defaults();
        for line in text.lines() {
            if let Some(protocol) = ["notebook", "handshake"].into_iter().find(|it| starts_table_of(line, it))
            {
                is_ours = protocol == self.protocol;
            }
            let comment = line.strip_prefix("# ").filter(|_| is_ours).unwrap_or_default();
            let is_shown_default = is_after_a_gap && defaults.iter().any(|default| default == comment);
            is_after_a_gap = is_shown_default || comment.starts_with(FILL_IN);
            if !is_shown_default && !is_remark(comment) {
                kept += &format!("{line}\n");
            }
        }
        kept
    }

    /// Every line that [`Self::fill_in`] may put under its remark.
    fn shown_defaults(&self) -> Vec<String> {
        let tables = self.default.as_table().into_iter().flat_map(|all| all.values()).chain([&self.default]);
        let settings =
            tables.filter_map(Value::as_table).flatten().map(|(key, value)| format!("{key} = {value}"));
        settings.flat_map(|setting| Vec::from_iter(setting.lines().map(String::from))).collect()
    }

    /// Puts each remark under its table's header or, where that table is written inline, under the protocol's.
    fn with_remarks(&self, text: &str, mask: &dyn Fn(&str) -> String) -> String {
        let mut lines: Vec<String> = text.lines().map(Into::into).collect();
        for (table, remarks) in
            self.tables.iter().rev().filter_map(|(table, _)| self.remarks.get_key_value(table))
        {
            let find = |header: String| lines.iter().position(|line| line.trim_start().starts_with(&header));
            let own = find(self.header(table));
            let below = own.or(find(self.header(OPTIONS))).map_or(lines.len(), |header| header + 1);
            let comment = |remark: &String| match own {
                None if is_remark(remark) => format!("# {} (in `{table}`)", mask(remark)),
                _ => format!("# {}", mask(remark)),
            };
            lines.splice(below..below, Vec::from_iter(remarks.iter().map(comment)));
        }
        lines.join("\n") + "\n"
    }
}

fn starts_table_of(line: &str, protocol: &str) -> bool {
    line.trim_start().trim_start_matches('[').starts_with(protocol) && line.trim_start().starts_with('[')
}

fn masked(value: &Value, mask: &dyn Fn(&str) -> String) -> Value {
    match value {
        Value::String(text) => mask(text).into(),
        Value::Array(items) => Value::Array(items.iter().map(|item| masked(item, mask)).collect()),
        other => other.clone(),
    }
}

/// The table `name`, under a `[header]` however it was written before.
fn with_a_header<'a>(document: &'a mut DocumentMut, name: &str, about: &str) -> &'a mut Table {
    let has_header = |table: &Table| !table.is_implicit() && !table.is_dotted();
    if !document.get(name).and_then(Item::as_table).is_some_and(has_header) {
        let (key, item) = document.remove_entry(name).unzip();
        let comments = key.as_ref().and_then(|key| key.leaf_decor().prefix()?.as_str()).unwrap_or_default();
        let after = item.as_ref().and_then(|item| item.as_value()?.decor().suffix().cloned());
        let mut table = item.and_then(|item| item.into_table().ok()).unwrap_or_default();
        table.set_implicit(false);
        table.set_dotted(false);
        table.decor_mut().set_prefix(format!("{comments}\n# {about}\n"));
        table.decor_mut().set_suffix(after.unwrap_or_default());
        document.insert(name, table.into());
    }
    document[name].as_table_mut().expect("it has just been made a table")
}

fn open_table(protocol: &mut Table, name: &str, about: &str) {
    if name != OPTIONS && !protocol.contains_key(name) {
        let mut table = Table::new();
        table.decor_mut().set_prefix(format!("\n# {about}\n"));
        protocol.insert(name, table.into());
    }
}

fn value_at(protocol: &Table, path: &[&str]) -> Option<Value> {
    let (first, rest) = path.split_first()?;
    let item = rest.iter().try_fold(protocol.get(first)?, |item, key| item.get(key))?;
    let mut value = item.clone().into_value().ok()?;
    value.decor_mut().clear();
    value.to_string().parse().ok()
}

fn remove(table: &mut dyn TableLike, path: &[&str]) {
    match path {
        [key] => drop(table.remove(key)),
        [key, rest @ ..] => {
            table.get_mut(key).and_then(Item::as_table_like_mut).map_or((), |inner| remove(inner, rest))
        }
        [] => {}
    }
}

/// A value that takes another's place keeps the comments around it.
fn put(table: &mut dyn TableLike, path: &[&str], mut value: toml_edit::Value) {
    match path {
        [key] => match table.get_mut(key).and_then(Item::as_value_mut) {
            Some(earlier) => {
                *value.decor_mut() = earlier.decor().clone();
                *earlier = value;
            }
            None => drop(table.insert(key, value.into())),
        },
        [key, rest @ ..] => {
            let mut dotted = toml_edit::InlineTable::new();
            dotted.set_dotted(true);
            if let Some(inner) = table.entry(key).or_insert(dotted.into()).as_table_like_mut() {
                put(inner, rest, value);
            }
        }
        [] => {}
    }
}

#[cfg(test)]
mod tests {
    use sealcheck_protocol::binding::Binding;

    use super::*;

    /// What `init` might find, having started from `guess`.
    fn written(guess: &str, file: &str) -> String {
        let mut draft = crate::handshake::blank();
        draft.start_from(Binding::parse("", guess).unwrap().handshake.settings());
        draft.set("post", "status", 202);
        draft.set("trust", "names.clean_month", "tidy");
        draft.fill_in("inbox", "call", "the call");
        let text = draft.write_into(file, &|text| text.replace("hush", "[masked]")).unwrap();
        let settings = Binding::parse("", &text).expect(&text).handshake.settings().clone();
        assert_eq!(settings["post"]["status"].as_integer(), Some(202), "{text}");
        assert_eq!(settings["trust"]["names"]["clean_month"].as_str(), Some("tidy"), "{text}");
        text
    }

    #[test]
    fn a_file_keeps_its_tables_comments_and_credentials_however_it_is_laid_out() {
        for file in [
            "# one\n[notebook]\n# Seen: two\nbase_path = '/three' # four\n\n[handshake.register]\n# five\nsecret = 'hush'\n\
             headers = ['X-Gate: hush']\n[handshake.post]\n# six\nstatus = 200 # seven\n# eight\n",
            "# one\nhandshake = { agents = [{ agent_id = 'a', api_key = 'hush' }], post.status = 200 } # two\n",
            "# one\nhandshake.credential = 'X-Key: hush.$api_key' # two\n# three\nhandshake.inbox.first_page = 0\n",
            "[handshake]\n# one\ntrust = { names = { key_published = 'k' } } # two\n\
             [[handshake.agents]]\nagent_id = 'a'\napi_key = 'hush' # three\n",
        ] {
            let text = written(file, file);
            let comments = file.lines().filter_map(|line| line.find('#').map(|start| &line[start..]));
            comments.for_each(|comment| assert!(text.contains(comment), "{comment}\n{text}"));
            assert_eq!(text.matches("hush").count(), file.matches("hush").count(), "{text}");
            assert_eq!(text.matches(FILL_IN).count(), 1, "{text}");
            assert_eq!(written(&text, &text), text);

            let from_windows = |text: &str| format!("\u{feff}{}", text.replace('\n', "\r\n"));
            assert_eq!(written(file, &from_windows(file)), from_windows(&text));
            assert_eq!(written("", file).contains("hush"), !file.contains("credential"), "{file}");
        }
    }

    #[test]
    fn no_credential_is_copied_from_another_file() {
        let guess = "[handshake.register]\nsecret = 'open'\nheaders = ['X-Gate: hush', 'X-Admin: $secret']";
        let text = written(guess, "");
        assert!(!text.contains("open") && !text.contains("hush"), "{text}");
        assert!(
            text.contains("FILL IN: `secret` again") && text.contains("FILL IN: `headers` again"),
            "{text}"
        );
    }
}
