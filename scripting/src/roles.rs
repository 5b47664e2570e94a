//! Each role's suite, with scripts among its cases.

use std::rc::Rc;

use sealcheck_harness::run::AnySuite;
use sealcheck_harness::{Case, Checked, Context, Suite};
use sealcheck_reports::Role;
use sealcheck_scenarios::Setup;
use sealcheck_scenarios::handshake::client::HandshakeClient;
use sealcheck_scenarios::handshake::server::HandshakeServer;
use sealcheck_scenarios::notebook::client::NotebookClient;
use sealcheck_scenarios::notebook::server::NotebookServer;

use crate::script::{Script, Uses};
use crate::story;
use crate::vocabulary::{Function, table};
use crate::words::{common, faults, requests};

/// What a role brings to its scripts.
pub trait Scriptable: Suite {
    fn context(stage: &Self::Stage) -> &Context;

    /// The functions that only this role has.
    fn own_functions() -> Vec<Function<Self::Stage>>;

    fn needs(_uses: Uses) -> Self::Needs {
        Self::Needs::default()
    }

    /// Runs before the script does.
    async fn prepare(_stage: &Self::Stage, _uses: Uses) -> Checked {
        Ok(())
    }
}

/// The role's cases and `scripts`, which are all of that role, bound to a target.
pub fn open(role: Role, setup: Setup, scripts: &[Script]) -> Checked<Box<dyn AnySuite>> {
    match role {
        Role::NotebookServer => Ok(with_scripts(NotebookServer::new(setup)?, scripts)),
        Role::NotebookClient => Ok(with_scripts(NotebookClient::new(setup)?, scripts)),
        Role::HandshakeServer => Ok(with_scripts(HandshakeServer::new(setup)?, scripts)),
        Role::HandshakeClient => Ok(with_scripts(HandshakeClient::new(setup)?, scripts)),
    }
}

fn with_scripts<S: Scriptable>(suite: S, scripts: &[Script]) -> Box<dyn AnySuite> {
    let of_its_side = if S::ROLE.is_server() { requests::functions() } else { faults::functions() };
    let functions: Rc<[_]> =
        [common::functions(), of_its_side, S::own_functions()].into_iter().flatten().collect();
    let case = |script: &Script| {
        let (script, functions) = (script.clone(), Rc::clone(&functions));
        Case::of(script.case(), S::needs(script.uses), async move |stage: &S::Stage| {
            S::prepare(stage, script.uses).await?;
            story::tell(&script, &functions, stage, S::context(stage)).await
        })
    };
    <dyn AnySuite>::with(suite, scripts.iter().map(case).collect())
}

/// A script for the role that works as it stands, and says how to go on.
pub fn starter(role: Role) -> &'static str {
    match role {
        Role::NotebookServer => include_str!("../starters/notebook-server.rhai"),
        Role::NotebookClient => include_str!("../starters/notebook-client.rhai"),
        Role::HandshakeServer => include_str!("../starters/handshake-server.rhai"),
        Role::HandshakeClient => include_str!("../starters/handshake-client.rhai"),
    }
}

/// Every function that scripts of these roles can call, in Markdown.
pub fn function_list(roles: &[Role]) -> String {
    let own = |role| match role {
        Role::NotebookServer => table(&NotebookServer::own_functions()),
        Role::NotebookClient => table(&NotebookClient::own_functions()),
        Role::HandshakeServer => table(&HandshakeServer::own_functions()),
        Role::HandshakeClient => table(&HandshakeClient::own_functions()),
    };
    let mut sections = vec![("Every role".to_owned(), table(&common::functions::<()>()))];
    for (is_server, title, shared) in [
        (false, "Both clients", table(&faults::functions::<()>())),
        (true, "Both servers", table(&requests::functions::<()>())),
    ] {
        let of_this_side = Vec::from_iter(roles.iter().filter(|role| role.is_server() == is_server));
        sections.extend((!of_this_side.is_empty()).then(|| (title.to_owned(), shared)));
        sections.extend(of_this_side.into_iter().map(|role| (format!("`{role}`"), own(*role))));
    }
    Vec::from_iter(sections.into_iter().map(|(title, table)| format!("### {title}\n\n{table}"))).join("\n")
}
