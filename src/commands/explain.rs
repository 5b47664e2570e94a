//! `sealcheck explain`.

use anyhow::bail;
use sealcheck_reports::{Role, terminal};
use sealcheck_scenarios::suite;

use super::{nearest, print};

const EXAMPLES: &str = "\
Examples:
  sealcheck explain NS-10
  sealcheck explain notebook/server/late-retry";

/// Say what a case does, or what a requirement asks and why
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// A case's id or a requirement's, as `sealcheck list` shows them
    id: String,
}

pub fn run(Args { id }: Args) -> anyhow::Result<u8> {
    let cases: Vec<_> = Role::ALL.into_iter().flat_map(|role| suite(role).cases()).collect();
    let requirements: Vec<_> = Role::ALL.into_iter().flat_map(|role| suite(role).requirements()).collect();
    let case = cases.iter().find(|case| case.id == id);
    let wanted = case.map_or(&id, |case| &case.requirement);
    let Some(requirement) =
        requirements.iter().find(|requirement| requirement.id.eq_ignore_ascii_case(wanted))
    else {
        let ids =
            cases.iter().map(|case| &case.id).chain(requirements.iter().map(|requirement| &requirement.id));
        bail!(
            "`{id}` is no case and no requirement; the nearest is `{}`",
            nearest(&id, ids.map(String::as_str))
        );
    };

    if let Some(case) = case {
        print(&format!("{id}\n{}\n\n", textwrap::indent(&textwrap::fill(&case.about, 96), "  ")));
    }
    print(&terminal::explain(requirement));
    if case.is_none() {
        print("\nCases\n");
        for case in cases.iter().filter(|case| case.requirement == requirement.id) {
            print(&format!("  {}\n", case.id));
        }
    }
    Ok(0)
}
