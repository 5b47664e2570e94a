//! NC-03: notes are encrypted as published.

use documented::docs_const;
use sealcheck_harness::Checked;

use super::super::requirements::NC_03;
use super::super::stage::Stage;
use super::super::stage::texts::{self, Texts};
use super::{Cases, journeys};

const ANY_NOTE: &str = "Each note that the client sends is opened with its key and the published AAD. This catches a \
                        wrong or missing AAD, a misplaced tag, a nonce of another length and base64 of another kind.";

pub fn add(cases: &mut Cases) {
    journeys::add(cases, "encryption", NC_03, ANY_NOTE, &["awkward-texts", "refusals"]);
    cases
        .across("exact-text", NC_03, EXACT_TEXT_DOCS, texts::edges(), exact_text)
        .quick_at(|texts| matches!(texts.name, "white-space" | "unicode" | "longest"));
}

/// The client writes awkward texts, and each note must open to exactly the text that it was given.
#[docs_const]
async fn exact_text(stage: &Stage, texts: Texts) -> Checked {
    let client = stage.create().await?;
    for text in (texts.make)(&client.notebook) {
        let outcome = client.write(&text).await?;
        // The monitor opens whatever was sent. Whether the client can read it back is another requirement's matter.
        if !outcome.sent_an_append() {
            outcome.given_unless_declined()?;
        }
    }
    Ok(())
}
