//! The holes that any template may use, for values that mean nothing to the protocol and must not be constants.

use std::sync::LazyLock;

use jiff::Timestamp;
use serde_json::{Value, json};

use super::{Hole, Values};
use crate::encoding::sha256_hex;

pub const MADE: &[Hole] = &[
    Hole::text("fresh_id").echo(),
    Hole::text("fresh_uuid").echo(),
    Hole::text("now").echo(),
    Hole::number("now_seconds").echo(),
    Hole::number("now_milliseconds").echo(),
];

/// One time for the whole process, so that a message that is rendered twice is the same message.
static NOW: LazyLock<Timestamp> = LazyLock::new(Timestamp::now);

/// `values`, and the made ones. The ids follow from `values`, so an item keeps its id and no other item has it.
pub fn completed(values: &Values) -> Values {
    let hex = sha256_hex(Value::from(values.clone()).to_string());
    let uuid = format!("{}-{}-4{}-8{}-{}", &hex[..8], &hex[8..12], &hex[13..16], &hex[17..20], &hex[20..32]);
    let made = [
        json!(hex[..32]),
        json!(uuid),
        json!(format!("{:.3}", *NOW)),
        json!(NOW.as_second()),
        json!(NOW.as_millisecond()),
    ];
    MADE.iter().map(|hole| hole.name.to_owned()).zip(made).chain(values.clone()).collect()
}
