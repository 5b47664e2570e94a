//! The handshake server's planted defects.

mod connections;
mod credentials;
mod delivery;
mod history;
mod input;
mod keys;
mod members;
mod parts;
mod refusals;

type Row = crate::Mode<super::Settings>;

pub fn all() -> Vec<Row> {
    let kinds = [
        keys::all(),
        credentials::all(),
        history::all(),
        delivery::all(),
        members::all(),
        input::all(),
        connections::all(),
        refusals::all(),
    ];
    kinds.into_iter().flatten().collect()
}
