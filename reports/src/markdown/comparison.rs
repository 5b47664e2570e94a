//! What `compare` has to say, for a pull request. The worst news comes first.

use super::{Document, code, prose};
use crate::Comparison;
use crate::comparison::Group;
use crate::text::{counted, shorten};

/// These keep the text within the 65,536 characters of a comment on GitHub.
const GROUPS_SHOWN: usize = 20;
const CASES_SHOWN: usize = 3;
const MESSAGE_CHARACTERS: usize = 300;

pub fn comparison(comparison: &Comparison) -> String {
    let mut document = Document(vec![format!("# sealcheck: {}", comparison.outcome())]);
    document.push(format!("**{}** {}", comparison.headline(), comparison.caveats().join(" ")));
    for (change, groups) in comparison.sections().into_iter().rev() {
        document.push(format!("## {}", change.heading()));
        let rest = groups.len().saturating_sub(GROUPS_SHOWN);
        let rest = (rest > 0).then(|| format!("and {}", counted(rest, "more requirement")));
        document.list(groups.iter().take(GROUPS_SHOWN).map(item).chain(rest));
    }
    document.finish()
}

fn item(group: &Group) -> String {
    let mut lines = vec![prose(&group.heading)];
    for (index, case) in group.cases.iter().take(CASES_SHOWN).enumerate() {
        let message = case.message().filter(|_| index == 0);
        let message = message.map(|text| format!(": {}", code(&shorten(text, MESSAGE_CHARACTERS))));
        lines.push(format!(
            "  - {} {}{}",
            code(case.id),
            prose(&case.transition()),
            message.unwrap_or_default()
        ));
    }
    let rest = group.cases.len().saturating_sub(CASES_SHOWN);
    lines.extend((rest > 0).then(|| format!("  - and {}", counted(rest, "more case"))));
    lines.join("\n")
}
