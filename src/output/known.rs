//! A baseline that `--write-baseline` brings up to date, and whose comments it keeps.

use std::path::{Path, PathBuf};

use anyhow::Result;
use sealcheck_reports::text::counted;
use sealcheck_reports::{Baseline, Known, Report};
use toml_edit::{DocumentMut, Table};

use crate::gate::{self, print};
use crate::targets::read_text;

pub struct BaselineFile(PathBuf);

impl BaselineFile {
    /// A file that is not a baseline is never replaced.
    pub fn prepare(path: &Path) -> Result<Self> {
        let file = Self(path.to_owned());
        file.read()?;
        gate::probe(path)?;
        Ok(file)
    }

    fn read(&self) -> Result<(Baseline, String)> {
        let has_content = self.0.metadata().is_ok_and(|file| !file.is_file() || file.len() > 0);
        Ok(if has_content { (Baseline::load(&self.0)?, read_text(&self.0)?) } else { Default::default() })
    }

    pub fn update(&self, report: &Report) -> Result<()> {
        // Read again, since it may have been edited while the run lasted.
        let (earlier, text) = self.read()?;
        let baseline = earlier.updated(report);
        gate::write_back(&self.0, &edited(&text, &baseline).unwrap_or_else(|| baseline.to_toml()))?;
        let entries = counted(baseline.known.len(), "known failure");
        print(&format!("Wrote {entries} to {}. Pass it to --baseline from now on.\n", self.0.display()));
        Ok(())
    }
}

/// `text` with the entries of `baseline`: those that it has stay as they are written, and new ones follow them.
fn edited(text: &str, baseline: &Baseline) -> Option<String> {
    let mut document: DocumentMut = text.parse().ok().filter(|_| !text.is_empty())?;
    let is = |table: &Table, entry: &Known| {
        let field = |name| table.get(name).and_then(|value| value.as_str());
        field("case") == Some(&entry.case) && field("requirement") == Some(&entry.requirement)
    };
    let mut tables =
        document.remove("known").and_then(|known| known.into_array_of_tables().ok()).unwrap_or_default();
    tables.retain(|table| baseline.known.iter().any(|entry| is(table, entry)));
    let added: Vec<_> =
        baseline.known.iter().filter(|entry| !tables.iter().any(|table| is(table, entry))).collect();
    for Known { case, requirement, reason } in added {
        tables.push(Table::from_iter([("case", case), ("requirement", requirement), ("reason", reason)]));
    }
    document.insert("known", tables.into());
    Some(document.to_string())
}
