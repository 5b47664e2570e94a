//! Testing a notebook server.

use sealcheck_harness::{Case, Checked, Context, Stop, Subject};
use sealcheck_reports::Role;

use crate::{Setup, Tested};

pub struct NotebookServer;

impl Tested for NotebookServer {
    const REQUIREMENTS: &'static str = "requirement = []";

    fn new(_setup: Setup) -> Checked<Self> {
        Ok(Self)
    }
}

impl Subject for NotebookServer {
    const ROLE: Role = Role::NotebookServer;
    const BREAKDOWN: &'static str = "NS-21";
    type Stage = ();
    type Needs = ();

    fn cases() -> Vec<Case<Self>> {
        Vec::new()
    }

    fn width(&self) -> usize {
        1
    }

    async fn walk(&self, _cx: &Context) -> Checked {
        Err(Stop::wiring("This role has no cases yet."))
    }

    async fn stage(&self, _cx: &Context, (): &()) -> Checked {
        Ok(())
    }
}
