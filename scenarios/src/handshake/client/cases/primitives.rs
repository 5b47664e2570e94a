//! The published boxes, replayed against a library that seals and opens.

use std::collections::BTreeSet;

use documented::docs_const;
use sealcheck_harness::{Checked, RequirementId, Stop, Under};
use sealcheck_protocol::encoding::{from_base64, to_base64};
use sealcheck_protocol::handshake::adapter::Primitive;
use sealcheck_protocol::handshake::sealed::{KeyPair, PublicKey, low_order_keys};
use sealcheck_vectors::Outcome::{Accept, Refuse};
use sealcheck_vectors::handshake::{Delivery, boxes, key_pairs};

use super::Cases;
use crate::handshake::client::requirements::{HC_06, HC_07};
use crate::handshake::client::stage::Stage;
use crate::handshake::diagnosis;

pub fn add(cases: &mut Cases) {
    cases.add("primitive/seal", HC_06, SEAL_DOCS, seal).needs(Some("seal")).quick();
    cases.add("primitive/seal-to-low-order", HC_07, LOW_ORDER_DOCS, low_order).needs(Some("seal")).quick();
    cases.add("primitive/open", HC_06, OPEN_DOCS, open).needs(Some("open")).quick();
}

fn sealing(key: &PublicKey, content: &[u8]) -> Primitive {
    Primitive::Seal { public_key: to_base64(key), content: to_base64(content) }
}

/// The library seals twice to each key of `handshake-key-pairs.json`. Catches a box that libsodium does not open, and
/// an ephemeral key that is used again.
#[docs_const]
async fn seal(stage: &Stage) -> Checked {
    let (library, mut ephemeral_keys) = (stage.adapters.client(&stage.cx, "library")?, BTreeSet::new());
    for recipe in key_pairs() {
        let pair = KeyPair::from_secret(recipe.make(&()).secret_key.0);
        let content: [u8; 32] = stage.cx.bytes();
        for _ in 0..2 {
            let text =
                library.compute(&sealing(&pair.public, &content)).await?.demanded("to seal 32 bytes")?;
            let sealed = from_base64(&text).unwrap_or_default();
            stage.cx.expect(pair.open(&sealed).is_some_and(|opened| opened == content), || {
                let stop = Stop::accuse("libsodium does not open the library's box to its content.");
                stop.received(&text).diagnosis(diagnosis::envelope(&text, &pair, None, &[]))
            })?;
            stage.cx.expect(ephemeral_keys.insert(sealed[..32].to_vec()), || {
                Stop::accuse("The library sealed two boxes under one ephemeral key.").received(&text)
            })?;
        }
    }
    Ok(())
}

/// The library is asked to seal to each key of low order. Catches one that accepts an all-zero shared secret.
#[docs_const]
async fn low_order(stage: &Stage) -> Checked {
    let (library, content) = (stage.adapters.client(&stage.cx, "library")?, stage.cx.bytes::<32>());
    library.compute(&sealing(&stage.new_key().public, &content)).await?.given("to seal 32 bytes")?;
    for (name, key) in low_order_keys() {
        let (what, request) = (format!("the low-order key `{name}`"), sealing(&key, &content));
        let answer =
            stage.cx.attack_with("suite", &format!("offers {what}"), library.compute(&request)).await?;
        answer.forbidden(&what)?;
    }
    Ok(())
}

/// The library is given each box of `handshake-boxes.json`. Catches one that refuses a sound box, opens a spoiled one,
/// or gives other bytes than were sealed.
#[docs_const]
async fn open(stage: &Stage) -> Checked {
    let library = stage.adapters.client(&stage.cx, "library")?;
    for recipe in boxes() {
        let (vector, what) = (recipe.make(&Delivery::default()), format!("the box `{}`", recipe.label.id));
        let requirement = RequirementId::named(&recipe.label.requirement.replace('-', "_"));
        let (secret_key, sealed) = (to_base64(vector.recipient.secret_key.0), vector.envelope);
        let answer = library.compute(&Primitive::Open { secret_key, sealed }).await?;
        let opened = match recipe.label.outcome {
            Accept => answer.demanded(&what).map(Some),
            Refuse => answer.forbidden(&what).map(|()| None),
            _ => answer.either_way(),
        };
        let (opened, due) = (opened.under(requirement)?, to_base64(&vector.content.0));
        stage.cx.expect(opened.as_ref().is_none_or(|opened| *opened == due), || {
            let stop = Stop::accuse(format!("The library opened {what} to other bytes than it holds."));
            stop.expected(&due).received(opened.clone().unwrap_or_default())
        })?;
    }
    Ok(())
}
