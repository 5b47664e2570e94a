//! The functions of a script that tests a notebook client.

mod clients;
mod histories;
mod host;

use sealcheck_harness::Context;
use sealcheck_scenarios::notebook::client::NotebookClient;
use sealcheck_scenarios::notebook::client::stage::Stage;

use crate::roles::Scriptable;
use crate::vocabulary::Function;

impl Scriptable for NotebookClient {
    fn context(stage: &Stage) -> &Context {
        &stage.cx
    }

    fn own_functions() -> Vec<Function<Stage>> {
        [clients::functions(), histories::functions(), host::functions()].into_iter().flatten().collect()
    }
}
