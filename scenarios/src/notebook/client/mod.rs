//! Testing a notebook client.

use sealcheck_harness::{Case, Checked, Context, Stop, Subject};
use sealcheck_reports::Role;

use crate::{Setup, Tested};

pub struct NotebookClient;

impl Tested for NotebookClient {
    const REQUIREMENTS: &'static str = "requirement = []";

    fn new(_setup: Setup) -> Checked<Self> {
        Ok(Self)
    }
}

impl Subject for NotebookClient {
    const ROLE: Role = Role::NotebookClient;
    const BREAKDOWN: &'static str = "NC-25";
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
