//! Finding out, once, what the protocol leaves to a server and to the way that it is deployed.

use sealcheck_harness::{Checked, Kind};
use sealcheck_protocol::notebook::entry::Entry;
use sealcheck_protocol::notebook::limits::{CIPHERTEXT_BYTES, NOTEBOOKS_PER_ADDRESS_PER_DAY};

use crate::notebook::server::stage::{Needs, Notebook, Stage};

/// Whether a second copy, on a folder of its own, depends on the one that holds `notebook`.
pub async fn copies_share_state(notebook: &Notebook) -> Checked<bool> {
    let (first, own) = (&notebook.stage, &notebook.credentials);
    let sign = match Stage::new(&first.cx, &first.target, &Needs::default()).await {
        Ok(second) if second.call(&own.metadata(Some(&own.read))).await?.is_turned_away() => {
            return Ok(false);
        }
        Ok(_) => "A second copy of the server has the first one's notebook",
        Err(stop) if stop.kind == Kind::Wiring => {
            "A second copy of the server does not start beside the first"
        }
        Err(stop) => return Err(stop),
    };
    found_shared_state(first, sign);
    Ok(true)
}

pub fn found_shared_state(stage: &Stage, sign: &str) {
    stage.server().retire();
    stage.target.servers.found_shared_state();
    stage.cx.found(format!(
        "{sign}, so its state lies outside `{{dir}}`. Cases take turns within its quotas; with \
         `--notebook-reset`, all of them run."
    ));
}

/// Makes one notebook more than an address may, each from another address. The walk has made the first.
pub async fn find_addresses(stage: &Stage) -> Checked {
    let target = &stage.target;
    for _ in 0..NOTEBOOKS_PER_ADDRESS_PER_DAY {
        if !target.has_addresses || stage.register(&stage.new_credentials()).await?.is_turned_away() {
            target.tells_addresses_apart.set(false);
            stage.server().retire();
            stage.cx.found("All callers count as one address, so the quota on all new notebooks in a day is out of reach.");
            break;
        }
    }
    Ok(())
}

/// What goes wrong here is for the cases to judge.
pub async fn find_policies(notebook: &mut Notebook) {
    if let Ok(sentence) = policies(notebook).await {
        notebook.stage.cx.found(sentence);
    }
}

async fn policies(notebook: &mut Notebook) -> Checked<String> {
    let (stage, own) = (notebook.stage.clone(), notebook.credentials.clone());
    let stranger = stage.call(&own.metadata(Some(&stage.new_credentials().read))).await?.response.status();
    let takes_long_pages = !stage.call(&own.page(Some(&own.read), 0, 101)).await?.is_refused()?;
    let repeated_nonce = Entry { nonce: notebook.last()?.entry.nonce, ..notebook.plain_entry() };
    let takes_repeated_nonces = notebook.try_append(repeated_nonce).await?;
    let counts_bytes = notebook.try_append(notebook.entry_of(CIPHERTEXT_BYTES / 4 * 3 + 1)).await?;

    let verb = |accepts| if accepts { "accepts" } else { "refuses" };
    Ok(format!(
        "The server answers a stranger with {}, {} a `limit` above 100, {} a repeated nonce, and counts a \
         ciphertext in {}.",
        stranger.as_u16(),
        verb(takes_long_pages),
        verb(takes_repeated_nonces),
        if counts_bytes { "bytes" } else { "base64 characters" },
    ))
}
