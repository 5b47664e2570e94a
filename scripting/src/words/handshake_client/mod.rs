//! The functions of a script that tests a handshake client.

mod agents;
mod handshakes;
mod host;

use sealcheck_harness::Context;
use sealcheck_scenarios::handshake::client::HandshakeClient;
use sealcheck_scenarios::handshake::client::stage::Stage;

use crate::roles::Scriptable;
use crate::vocabulary::Function;

impl Scriptable for HandshakeClient {
    fn context(stage: &Stage) -> &Context {
        &stage.cx
    }

    fn own_functions() -> Vec<Function<Stage>> {
        [agents::functions(), handshakes::functions(), host::functions()].into_iter().flatten().collect()
    }
}
