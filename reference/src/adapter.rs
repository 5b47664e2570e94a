//! The adapter's side of the line protocol, and the file in which a client keeps its state.

use std::fs::{self, Permissions};
use std::io::{self, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use anyhow::Context;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

const STATE_FILE: &str = "state.json";
const STATE_FORMAT: u32 = 1;

/// Answers requests until the input ends. `hello` holds `name`, `ops` and any other fields of that reply.
///
/// `handle` gets the client's folder and the request. It returns an object with the reply's fields, or null.
pub async fn serve<Op: DeserializeOwned>(
    mut hello: Value,
    handle: impl AsyncFn(&Path, Op) -> anyhow::Result<Value>,
) -> anyhow::Result<()> {
    hello["protocol"] = 1.into();
    let answer = async |line: &str| {
        let request: Value = serde_json::from_str(line)?;
        if request["op"] == "hello" {
            return Ok(hello.clone());
        }
        let dir = PathBuf::from(request["dir"].as_str().context("the request has no `dir`")?);
        handle(&dir, serde_json::from_value(request)?).await
    };
    // Nothing runs between two requests, so the read may block.
    for line in io::stdin().lines() {
        let (mut reply, ok) = match answer(&line?).await {
            Ok(fields) => (fields, true),
            Err(error) => (json!({"error": format!("{error:#}")}), false),
        };
        reply["ok"] = ok.into();
        io::stdout().write_all(format!("{reply}\n").as_bytes())?;
    }
    Ok(())
}

#[derive(Serialize, Deserialize)]
struct Stored<T> {
    format: u32,
    state: T,
}

pub fn load_state<T: DeserializeOwned>(dir: &Path) -> anyhow::Result<T> {
    let bytes = fs::read(dir.join(STATE_FILE)).context("this folder holds no client yet")?;
    let stored: Stored<Value> = serde_json::from_slice(&bytes)?;
    anyhow::ensure!(
        stored.format == STATE_FORMAT,
        "the state has format {}, which is unknown",
        stored.format
    );
    Ok(serde_json::from_value(stored.state)?)
}

/// Replaces the state in one step, so that a kill leaves the old one or the new one.
pub fn save_state(dir: &Path, state: &impl Serialize, mode: u32) -> anyhow::Result<()> {
    let mut draft = tempfile::Builder::new().permissions(Permissions::from_mode(mode)).tempfile_in(dir)?;
    draft.write_all(&serde_json::to_vec(&Stored { format: STATE_FORMAT, state })?)?;
    draft.persist(dir.join(STATE_FILE))?;
    Ok(())
}

/// A request for the client, or for one of the primitives that it is built on.
#[derive(Deserialize)]
#[serde(untagged, expecting = "an op of this adapter, with its fields")]
pub enum Asked<Op, Primitive> {
    Op(Op),
    Primitive(Primitive),
}
