//! Testing a handshake server.

use sealcheck_harness::{Case, Checked, Context, Stop, Subject};
use sealcheck_reports::Role;

use crate::{Setup, Tested};

pub struct HandshakeServer;

impl Tested for HandshakeServer {
    const REQUIREMENTS: &'static str = "requirement = []";

    fn new(_setup: Setup) -> Checked<Self> {
        Ok(Self)
    }
}

impl Subject for HandshakeServer {
    const ROLE: Role = Role::HandshakeServer;
    const BREAKDOWN: &'static str = "HS-26";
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
