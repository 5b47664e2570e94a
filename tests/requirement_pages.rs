//! The requirement pages under `docs/` are generated from the code. `UPDATE_DOCS=1` writes them again.

use std::fmt::Write;
use std::path::Path;

use sealcheck_reports::{Level, Requirement, Role};
use sealcheck_scenarios::suite;

fn page(title: &str, roles: [Role; 2]) -> String {
    let mut page = format!(
        "# {title}\n\n\
         <!-- Generated from scenarios/src by `UPDATE_DOCS=1 cargo test --test requirement_pages`. -->\n\n\
         What sealcheck judges, and how it reads each point that the document leaves open. Sources are JSON\n\
         pointers into {}. [The command line](command-line.md#verdicts) explains the levels, and\n\
         `sealcheck explain ID` gives the harm, the fix and the cases of each.\n",
        roles[0].document()
    );
    for role in roles {
        let heading = if role.is_server() { "Servers" } else { "Clients" };
        writeln!(page, "\n## {heading}").unwrap();
        suite(role).requirements().iter().for_each(|requirement| section(&mut page, requirement));
    }
    page
}

fn section(page: &mut String, requirement: &Requirement) {
    let sources: Vec<_> = requirement.sources.iter().map(|pointer| format!("`{pointer}`")).collect();
    let relation = match requirement.level {
        _ if sources.is_empty() => "",
        Level::Weakness if requirement.conceded => ", conceded at ",
        Level::Weakness => ", bearing on ",
        _ => ", from ",
    };
    let Requirement { id, title, text, level, .. } = requirement;
    writeln!(
        page,
        "\n### {id}: {title}\n\nA {}{relation}{}.\n\n{}",
        level.name(),
        sources.join(", "),
        text.trim()
    )
    .unwrap();
    if !requirement.readings.is_empty() {
        page.push('\n');
    }
    for reading in &requirement.readings {
        writeln!(page, "- {}", reading.trim()).unwrap();
    }
}

#[test]
fn the_requirement_pages_are_current() {
    for (name, page) in [
        ("notebook", page("Notebook requirements", [Role::NotebookServer, Role::NotebookClient])),
        ("handshake", page("Handshake requirements", [Role::HandshakeServer, Role::HandshakeClient])),
    ] {
        let path = Path::new(env!("CARGO_MANIFEST_DIR")).join(format!("docs/{name}-requirements.md"));
        if std::env::var_os("UPDATE_DOCS").is_some() {
            std::fs::write(&path, &page).unwrap();
        }
        let committed = std::fs::read_to_string(&path).unwrap();
        assert!(
            committed.lines().eq(page.lines()),
            "{} is stale; run this test with UPDATE_DOCS=1",
            path.display()
        );
    }
}
