//! A symbolic model of the handshake, searched exhaustively within bounds. It knows the six steps, and no attack.

mod attacker;
mod checker;
mod claims;
mod model;
mod script;
mod search;
mod setting;
mod story;
mod terms;
mod text;

pub use checker::Limits;
pub use claims::Claim;
pub use search::{Attack, Cell, Fall, Outcome, Results, search};
pub use setting::{Attacker, Bounds, Dialect, Hardening, Hardenings, Part, Setting};
