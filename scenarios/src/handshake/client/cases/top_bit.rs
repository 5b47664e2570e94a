//! An ephemeral key with its top bit set: HC-26.

use documented::docs_const;
use sealcheck_harness::Checked;
use sealcheck_protocol::handshake::adapter::Side;
use sealcheck_protocol::handshake::sealed::{KeyPair, seal_with_top_bit};

use super::Cases;
use crate::handshake::client::requirements::HC_26;
use crate::handshake::client::stage::{Envelope, Moves, Situation, Stage, sides};

pub fn add(cases: &mut Cases) {
    let at_first_contact =
        async |stage: &Stage, side| ephemeral_top_bit(stage, (Situation::FirstContact, side)).await;
    cases.across("ephemeral-top-bit", HC_26, EPHEMERAL_TOP_BIT_DOCS, sides(), at_first_contact).quick();
    let known = Situation::by_side(&[Situation::AfterRestart]);
    cases.across("ephemeral-top-bit", HC_26, EPHEMERAL_TOP_BIT_DOCS, known, ephemeral_top_bit);
}

/// The peer's challenge, and then its reply, has an ephemeral key with its top bit set, and libsodium opens both. It
/// catches a client that refuses the bit, or clears it before it derives the nonce.
#[docs_const]
async fn ephemeral_top_bit(stage: &Stage, (situation, side): (Situation, Side)) -> Checked {
    let (client, peer) = stage.meet(side, situation).await?;
    let envelope = Envelope::honest().wrapped(|it| {
        seal_with_top_bit(&KeyPair::generate(it.rng), it.recipient, it.content).unwrap_or_default()
    });
    let what = |message| format!("a {message} whose ephemeral key has its top bit set");
    stage
        .must_complete(&client, &peer, side, &what("challenge"), || Moves::challenging([envelope.clone()]))
        .await?;
    stage.must_complete(&client, &peer, side, &what("reply"), || Moves::replying([envelope.clone()])).await
}
