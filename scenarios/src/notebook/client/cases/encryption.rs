//! NC-03: notes are encrypted as published.

use documented::docs_const;
use sealcheck_harness::Checked;

use super::Case;
use super::journeys::Journey;
use super::stage::Stage;
use super::texts::{self, Texts};

const ANY_NOTE: &str = "Each note that the client sends is opened with its key and the published AAD. This catches a \
                        wrong or missing AAD, a misplaced tag, a nonce of another length and base64 of another kind.";

pub fn cases() -> Vec<Case> {
    let mut cases =
        Journey::cases("encryption", "NC-03", ANY_NOTE, &[Journey::AwkwardTexts, Journey::Refusals]);
    for texts in texts::ALL {
        let about = format!("{EXACT_TEXT_DOCS} The texts are {}.", texts.about);
        let case = Case::new(format!("exact-text/{}", texts.name), "NC-03", &about, async move |stage| {
            exact_text(stage, texts).await
        });
        cases.push(case.quick_if(matches!(texts.name, "white-space" | "unicode" | "longest")));
    }
    cases
}

/// The client writes awkward texts, and each note must open to exactly the text that it was given.
#[docs_const]
async fn exact_text(stage: &Stage, texts: &Texts) -> Checked {
    let client = stage.create().await?;
    for text in (texts.make)(&client.notebook) {
        let outcome = client.write(&text).await?;
        // The monitor opens whatever was sent. Whether the client can read it back is another requirement's matter.
        if outcome.appends(|_| ()).is_empty() {
            outcome.given()?;
        }
    }
    Ok(())
}
