//! `sealcheck search`.

use std::path::PathBuf;
use std::time::Duration;

use clap::builder::RangedI64ValueParser;
use sealcheck_search::{Attacker, Bounds, Dialect, Hardening, Limits, Part, Setting, search};

use super::one_of;
use crate::gate::{print, warn};
use crate::output::copies;

const EXAMPLES: &str = "\
Examples:
  sealcheck search --out attacks
  sealcheck run --handshake-client 'python3 adapter.py' --scenario attacks/scenarios --only '*/own/*'
  sealcheck search --attacker agent --with HS-21,HS-22,HC-21
  sealcheck search --dialect bound

It exits with 0 if every claim holds, 1 if one falls, and 2 if the search was cut short.";

/// Search a model of the handshake for attacks, and write each as a script to play against real clients
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// The published version 1, or the proposed repair
    #[arg(long, value_parser = ["v1", "bound"], default_value = "v1")]
    dialect: String,
    /// Who attacks; all three by default
    #[arg(long, value_delimiter = ',', value_parser = one_of(&Attacker::ALL, Attacker::name))]
    attacker: Vec<Attacker>,
    /// The hardenings that the server and the clients have; none by default
    #[arg(long, value_name = "ID", value_delimiter = ',', value_parser = one_of(&Hardening::ALL, Hardening::id))]
    with: Vec<Hardening>,
    /// The folder for search.md, and for scenarios/ with a script for each attack
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,
    #[command(flatten)]
    size: Size,
}

#[derive(clap::Args)]
#[command(next_help_heading = "Bounds and limits")]
struct Size {
    /// How many honest agents there are
    #[arg(long, value_name = "N", default_value_t = Bounds::default().honest_agents)]
    #[arg(value_parser = between(2, Bounds::LARGEST.honest_agents))]
    agents: u8,
    /// How many ids the attacker has
    #[arg(long, value_name = "N", default_value_t = Bounds::default().attacker_ids)]
    #[arg(value_parser = between(1, Bounds::LARGEST.attacker_ids))]
    attacker_ids: u8,
    /// How many handshakes the honest agents run at once; each agent's end counts as one
    #[arg(long, value_name = "N", default_value_t = Bounds::default().handshakes)]
    #[arg(value_parser = between(2, Bounds::LARGEST.handshakes))]
    handshakes: u8,
    /// Stop after this many states against one attacker; the default fits in 1 GB
    #[arg(long, value_name = "N", default_value_t = Limits::default().states)]
    max_states: usize,
    /// Stop after this long in all
    #[arg(long, value_name = "TIME", default_value = "10m", value_parser = humantime::parse_duration)]
    max_time: Duration,
}

pub fn run(Args { dialect, attacker, with, out, size }: Args) -> anyhow::Result<u8> {
    let setting = Setting {
        dialect: if dialect == "bound" { Dialect::Bound(Part::ALL.into()) } else { Dialect::V1 },
        hardenings: with.into_iter().collect(),
        bounds: Bounds {
            honest_agents: size.agents,
            attacker_ids: size.attacker_ids,
            handshakes: size.handshakes,
        },
    };
    let attackers = Attacker::ALL.into_iter().filter(|it| attacker.is_empty() || attacker.contains(it));
    let limits = Limits { states: size.max_states, time: size.max_time };
    let progress =
        |attacker: Attacker, states| warn(&format!("Against the {}: {states} states\n", attacker.name()));
    let results = search(&setting, &Vec::from_iter(attackers), limits, &progress);

    let text = results.text();
    print(&text);
    if let Some(out) = out {
        let scripts = results.attacks.iter().map(|it| (format!("scenarios/{}.rhai", it.name), it.script()));
        copies::write(&out, scripts.chain([("search.md".into(), text)]))?;
    }
    Ok(match (results.has_a_fall(), results.is_complete()) {
        (true, _) => 1,
        (false, true) => 0,
        (false, false) => 2,
    })
}

fn between(least: u8, most: u8) -> RangedI64ValueParser<u8> {
    RangedI64ValueParser::new().range(i64::from(least)..=i64::from(most))
}
