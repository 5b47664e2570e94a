//! The holes that each notebook template may use.

use crate::binding::Hole;
use crate::notebook::reply::Route;

pub const SUMMARY: &[Hole] = &[
    Hole::text("notebook_id"),
    Hole::number("head_sequence"),
    Hole::text("head_hash"),
    Hole::boolean("is_repeat").echo(),
    Hole::boolean("is_new").echo(),
];

/// There is only one version, so a dialect may leave it out.
pub const NOTE: &[Hole] = &[
    Hole::number("version"),
    Hole::text("id").required(),
    Hole::number("sequence").required(),
    Hole::text("previous_hash").required(),
    Hole::text("nonce").required(),
    Hole::text("ciphertext").required(),
    Hole::text("hash"),
    Hole::text("notebook_id").echo(),
];

pub const PAGE: &[Hole] = &[
    Hole::list("notes", NOTE).required(),
    Hole::number("head_sequence"),
    Hole::text("head_hash"),
    Hole::text("notebook_id").echo(),
    Hole::number("count").echo(),
    Hole::boolean("has_more").echo(),
    Hole::boolean("is_last_page").echo(),
    Hole::number("last_sequence").echo(),
    Hole::text("last_hash").echo(),
    Hole::number("next_after").echo(),
    Hole::number("after").echo(),
    Hole::number("limit").echo(),
];

pub const RECEIPT: &[Hole] = &[
    Hole::text("notebook_id"),
    Hole::text("id"),
    Hole::number("sequence"),
    Hole::text("hash"),
    Hole::text("blessing_kind"),
    Hole::text("blessing_message"),
    Hole::boolean("stored_in_note"),
    Hole::text("previous_hash").echo(),
    Hole::text("nonce").echo(),
    Hole::text("ciphertext").echo(),
    Hole::boolean("is_repeat").echo(),
    Hole::boolean("is_new").echo(),
];

pub const REFUSAL: &[Hole] = &[Hole::text("code"), Hole::number("status").echo()];

pub const PLAINTEXT: &[Hole] = &[Hole::text("text").required()];

/// The holes of a successful reply on `route`.
pub fn of(route: Route) -> &'static [Hole] {
    match route {
        Route::Create | Route::Metadata => SUMMARY,
        Route::Read => PAGE,
        Route::Append => RECEIPT,
    }
}
