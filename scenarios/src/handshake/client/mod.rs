//! Testing a handshake client.

use sealcheck_harness::{Case, Checked, Context, Stop, Subject};
use sealcheck_reports::Role;

use crate::{Setup, Tested};

pub struct HandshakeClient;

impl Tested for HandshakeClient {
    const REQUIREMENTS: &'static str = "requirement = []";

    fn new(_setup: Setup) -> Checked<Self> {
        Ok(Self)
    }
}

impl Subject for HandshakeClient {
    const ROLE: Role = Role::HandshakeClient;
    const BREAKDOWN: &'static str = "HC-25";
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
