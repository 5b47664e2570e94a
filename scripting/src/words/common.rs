//! What a script of any role can call.

use rand::Rng;
use sealcheck_harness::Stop;
use sealcheck_protocol::encoding;

use crate::convert::Bytes;
use crate::limits;
use crate::mistake::{Halt, Played, mistake};
use crate::vocabulary::functions;

functions! {
    pub fn functions<Stage>(stage: Stage, play);

    /// Accuses the target unless `holds`. `accusation` is the sentence that the finding shows.
    fn expect(holds: bool, accusation: String) -> () {
        Ok(play.cx.expect(holds, || Stop::accuse(accusation))?)
    }

    /// The expectation of a script that leaves the judging to the monitors. It passes only if the monitor of its
    /// requirement had traffic to look at.
    fn must_satisfy_monitors() -> () {
        Ok(())
    }

    /// Ends the case as skipped, for a target that it does not apply to.
    fn skip(reason: String) -> () {
        Err(Stop::skip(reason).into())
    }

    /// Adds a line to the transcript, as `print` does.
    fn note(text: String) -> () {
        play.cx.act("script", &text);
        Ok(())
    }

    /// Random bytes that follow the seed.
    fn random_bytes(count: usize) -> Bytes {
        let mut bytes = vec![0; at_most(count, limits::ITEMS, "bytes")?];
        play.cx.secrets().fill_bytes(&mut bytes);
        Ok(Bytes(bytes))
    }

    /// Standard base64, with padding.
    fn to_base64(bytes: Bytes) -> String {
        Ok(encoding::to_base64(bytes.0))
    }

    /// The bytes, if the text is standard base64.
    fn from_base64(text: String) -> Option<Bytes> {
        Ok(encoding::from_base64(&text).map(Bytes))
    }

    /// Lower-case hex.
    fn hex(bytes: Bytes) -> String {
        Ok(hex::encode(bytes.0))
    }

    /// SHA-256, in hex.
    fn sha256(bytes: Bytes) -> String {
        Ok(encoding::sha256_hex(bytes.0))
    }
}

/// `count`, unless it is more than `limit` of `what`.
pub fn at_most(count: usize, limit: usize, what: &str) -> Played<usize> {
    if count <= limit {
        Ok(count)
    } else {
        mistake(format!("it asked for {count} {what}, and the limit is {limit}"))
    }
}

/// A name that can stand for an actor in a transcript.
pub fn actor(name: &str) -> Played<&str> {
    let is_plain =
        (1..=24).contains(&name.len()) && name.chars().all(|it| it.is_alphanumeric() || " -_".contains(it));
    Some(name).filter(|name| is_plain && !["host", "script", "suite"].contains(name)).ok_or_else(|| {
        Halt::Mistake(
            "a name has up to 24 letters, digits and spaces, and is not host, script or suite".into(),
        )
    })
}

/// The stage wants names that last. A script can make only so many, and they are short.
pub fn lasting(name: &str) -> Played<&'static str> {
    Ok(actor(name)?.to_owned().leak())
}

/// A step of the clock, which stays far from where a number of seconds could overflow.
pub fn clock_step(play: &crate::play::Play, seconds: usize) -> Played<u64> {
    play.must_use("clock", play.uses.clock)?;
    Ok(at_most(seconds, limits::CLOCK_SECONDS, "seconds")? as u64)
}
