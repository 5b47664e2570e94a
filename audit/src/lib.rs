//! `sealcheck audit`: judges what was recorded, and sends nothing.
//!
//! A recording may lack any exchange, so no check accuses for what is absent where one gap could explain it. No body
//! is ever quoted: a transcript is made of the few values that are safe to show.

mod check;
mod file;
mod handshake;
mod keys;
mod moment;
mod notebook;
mod shown;

use std::sync::Arc;

use sealcheck_harness::Options;
use sealcheck_protocol::binding::Binding;
use sealcheck_reports::{CaseResult, Obstacle, Report, Role, TargetUsed, Verdict};
use sealcheck_scenarios::suite;

pub use self::file::{Error, File};
pub use self::keys::Keys;

/// What the reviewer gave.
pub struct Audit<'a> {
    pub files: &'a [File],
    pub binding: &'a Binding,
    pub keys: &'a Keys,
    /// The ids of the notebooks whose saved pages do not name them.
    pub notebook_ids: &'a [String],
    /// Its secrets get every credential that the files hold.
    pub options: &'a Arc<Options>,
}

impl Audit<'_> {
    /// Adds a target, its requirements and its cases for each role that the files show. Returns the names of the
    /// files that show none.
    pub fn fill(&self, report: &mut Report) -> Vec<String> {
        self.keys.spellings().for_each(|key| self.options.secrets.add(key));
        let (notebooks, handshakes) = (notebook::Seen::of(self), handshake::Seen::of(self));
        self.add(report, &notebooks.files(), &notebooks.traits(), notebook::judge(self, &notebooks));
        self.add(report, &handshakes.files(), &handshakes.traits(), handshake::judge(self, &handshakes));

        let is_key_idle = !self.keys.is_empty() && !notebooks.has_a_key() && !handshakes.has_a_key();
        if let Some(last) = report.targets.last().filter(|_| is_key_idle) {
            report.obstacles.push(Obstacle {
                role: last.role,
                message: "The key that was given opens nothing in these files.".into(),
                expected: None,
                received: None,
                advice: Some(
                    "Give the key of this notebook, or the private key of an agent that was sent a box. Saved pages \
                     may need `--notebook-id`."
                        .into(),
                ),
                stderr: Vec::new(),
            });
        }
        let used = [notebooks.files(), handshakes.files()].concat();
        self.files
            .iter()
            .map(|file| file.name.clone())
            .filter(|name| !used.contains(&name.as_str()))
            .collect()
    }

    fn add(&self, report: &mut Report, files: &[&str], traits: &[String], cases: Vec<CaseResult>) {
        for role in Role::ALL {
            let of_role = || cases.iter().filter(|case| Role::of_case(&case.id) == Some(role));
            if of_role().any(|case| case.verdict != Verdict::Skip) {
                let (target, traits) = (files.join(", "), traits.to_vec());
                report.targets.push(TargetUsed {
                    role,
                    target,
                    name: None,
                    dialect: None,
                    traits,
                    recorded: true,
                });
                report.requirements.extend(suite(role).requirements());
                report.cases.extend(of_role().cloned());
            }
        }
    }
}
