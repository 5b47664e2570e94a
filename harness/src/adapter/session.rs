//! One running adapter process.

use std::path::Path;
use std::process::Stdio;
use std::time::{Duration, Instant};

use serde::Deserialize;
use serde_json::{Value, json};
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::process::{ChildStdin, ChildStdout, Command};
use tokio::time::sleep;

use super::{Hello, Reply};
use crate::process::{Logs, Process};
use crate::{Checked, CommandLine, Context, Kind, Stop};

/// The most bytes of one reply.
const LINE_BYTES: u64 = 16 << 20;

/// After a bad reply, the time that the log gets to catch up.
const LOG_GRACE: Duration = Duration::from_millis(20);

const ADAPTER_PROTOCOL: u64 = 1;

/// Where the usual HTTP libraries look for the authorities to trust.
const AUTHORITY_VARIABLES: [&str; 4] =
    ["SSL_CERT_FILE", "REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE", "NODE_EXTRA_CA_CERTS"];

pub(super) struct Session {
    pub process: Process,
    requests: ChildStdin,
    replies: BufReader<ChildStdout>,
    pub logs: Logs,
}

impl Session {
    /// Starts a process, and waits for its answer to `hello`.
    pub async fn start(cx: &Context, command: &CommandLine, authority: &Path) -> Checked<(Self, Hello)> {
        let logs = Logs::default();
        let mut launch = Command::new(&command.program);
        launch.envs(AUTHORITY_VARIABLES.map(|name| (name, authority)));
        let mut process =
            Process::spawn_adapter(launch.args(&command.arguments).stdin(Stdio::piped()), &logs)?;
        let requests = process.child.stdin.take().expect("standard input is piped");
        let replies = BufReader::new(process.child.stdout.take().expect("standard output is piped"));
        let mut session = Self { process, requests, replies, logs };

        let (started, deadline) = (Instant::now(), cx.options().deadlines.start);
        let answer = session.ask(&json!({"op": "hello"}), sleep(deadline), "--start-deadline").await;
        cx.timing().took(started.elapsed(), deadline);
        let hello: Hello = answer
            .and_then(|answer| answer.typed()?.given("`hello`"))
            .map_err(|stop| stop.as_kind(Kind::Wiring))?;
        if hello.protocol != ADAPTER_PROTOCOL {
            return Err(Stop::wiring("The adapter speaks another version of the adapter protocol.")
                .expected(ADAPTER_PROTOCOL)
                .received(hello.protocol));
        }
        Ok((session, hello))
    }

    /// Sends one request and reads its reply, unless `hang` ends first. After an error the process is in an unknown state.
    pub async fn ask(&mut self, request: &Value, hang: impl Future, deadline_flag: &str) -> Checked<Reply> {
        let op = request["op"].as_str().unwrap_or_default();
        let mut line = Vec::new();
        let exchange = async {
            self.requests.write_all(as_line(request).as_bytes()).await?;
            (&mut self.replies).take(LINE_BYTES).read_until(b'\n', &mut line).await
        };
        let started = Instant::now();
        let exchanged = tokio::select! {
            biased;
            exchanged = exchange => Ok(exchanged),
            _ = hang => Err(started.elapsed()),
        };
        let answer = match exchanged {
            Err(waited) => Err(Stop::new(
                Kind::Hang,
                format!("The adapter did not answer `{op}` within {waited:.0?}."),
            )
            .diagnosis(format!(
                "End each reply with a newline, and flush standard output after it. If the client is only \
                     slow, raise `{deadline_flag}`."
            ))),
            Ok(_) if line.ends_with(b"\n") => read_reply(op, &line),
            Ok(_) if line.len() as u64 == LINE_BYTES => Err(Stop::breakdown(format!(
                "The adapter's reply to `{op}` went on past {} MiB.",
                LINE_BYTES >> 20
            ))),
            Ok(_) => Err(Stop::breakdown(match self.process.last_status().await {
                Some(status) => format!("The adapter exited ({status}) without answering `{op}`."),
                None => format!("The adapter closed its input or output without answering `{op}`."),
            })
            .diagnosis(
                r#"Its standard error may say why. An adapter reports its client's errors as `{"ok": false}`."#,
            )),
        };
        if answer.is_err() {
            sleep(LOG_GRACE).await;
        }
        answer.map_err(|stop| stop.stderr(self.logs.last_lines()))
    }
}

/// Some line readers also split at Unicode's own line ends, which JSON lets stand unescaped.
fn as_line(request: &Value) -> String {
    let escape = |line: String, end: char| line.replace(end, &format!("\\u{:04x}", u32::from(end)));
    ['\u{85}', '\u{2028}', '\u{2029}'].into_iter().fold(format!("{request}\n"), escape)
}

fn read_reply(op: &str, line: &[u8]) -> Checked<Reply> {
    /// Read apart from the rest, since an error's text may quote a hostile host and not be valid Unicode.
    #[derive(Deserialize)]
    struct Outcome {
        ok: bool,
    }
    let text = String::from_utf8_lossy(line);
    let text = text.trim();
    let outcome = serde_json::from_str(text).ok().filter(|_| text.starts_with('{'));
    match (outcome, serde_json::from_str::<Value>(text)) {
        (Some(Outcome { ok: true }), Ok(reply)) => Ok(Reply::Ok(reply)),
        (Some(Outcome { ok: false }), reply) => {
            let error = reply.as_ref().ok().and_then(|reply| reply["error"].as_str());
            Ok(Reply::Refused(error.unwrap_or(text).to_owned()))
        }
        _ => Err(Stop::inconclusive(format!("The adapter answered `{op}` with a line that is not a reply."))
            .expected(r#"one JSON object on one line, with "ok": true or "ok": false"#)
            .received(text)
            .diagnosis("Standard output is for replies alone. Send logs to standard error.")),
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    #[test]
    fn a_request_is_one_line_to_any_reader() {
        assert_eq!(as_line(&json!("\n\u{85}\u{2028}\u{2029}é")), "\"\\n\\u0085\\u2028\\u2029é\"\n");
    }

    #[test]
    fn only_an_object_with_ok_is_a_reply() {
        assert!(read_reply("read", b" {\"ok\": true}\r\n").unwrap().is_ok());
        assert_eq!(
            read_reply("read", br#"{"ok": false, "error": "no"}"#).unwrap(),
            Reply::Refused("no".into())
        );
        assert!(!read_reply("read", br#"{"ok": false, "error": "\ud800"}"#).unwrap().is_ok());
        for line in ["starting", "[true]", r#"{"ok": 1}"#, r#"{"level": "info"}"#, "\n"] {
            assert_eq!(read_reply("read", line.as_bytes()).unwrap_err().kind, Kind::Inconclusive, "{line}");
        }
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

        #[test]
        fn any_error_text_comes_back_whole(error: String) {
            let line = json!({"error": error, "ok": false}).to_string();
            prop_assert_eq!(read_reply("read", line.as_bytes()).unwrap(), Reply::Refused(error));
        }

        #[test]
        fn noise_is_never_a_success(line: Vec<u8>) {
            prop_assert!(!read_reply("read", &line).is_ok_and(|answer| answer.is_ok()));
        }
    }
}
