//! A key that the host swaps in the middle of a handshake.

use sealcheck_protocol::encoding::to_base64;
use sealcheck_protocol::handshake::call::{KeyChange, Reply, Route};
use sealcheck_protocol::handshake::sealed::PublicKey;

use super::incoming::{Incoming, Interceptor};

#[derive(Clone, Copy, Debug)]
pub struct Swap {
    pub shown: Shown,
    /// How many look-ups still get the truth after the first key has been served.
    pub spared: usize,
}

/// Where the host shows the second key.
#[derive(Clone, Copy, Debug)]
pub enum Shown {
    /// As the current key, and at the end of the history.
    Openly,
    /// As the current key, and as the only one in the history.
    AsAlwaysSo,
    AsKeyOnly,
}

impl Shown {
    pub const ALL: [Self; 3] = [Self::Openly, Self::AsAlwaysSo, Self::AsKeyOnly];
}

impl Swap {
    /// Each way of showing the second key, before each of so many look-ups.
    pub fn before_each(look_ups: usize) -> Vec<Self> {
        (0..look_ups.max(1)).flat_map(|spared| Shown::ALL.map(|shown| Self { shown, spared })).collect()
    }

    pub fn to(self, second_key: PublicKey) -> impl Interceptor {
        let Self { shown, mut spared } = self;
        let (key, mut has_served_first) = (to_base64(second_key), false);
        move |incoming: &mut Incoming| {
            if !incoming.is_look_up() {
                return None;
            } else if !has_served_first {
                has_served_first = incoming.route() == Route::Key;
                return None;
            } else if spared > 0 {
                spared -= 1;
                return None;
            } else if matches!((shown, incoming.route()), (Shown::AsKeyOnly, Route::History)) {
                return None;
            }
            Some(incoming.rewrite(|reply| match reply {
                Reply::Key(current) => current.key.clone_from(&key),
                Reply::History(history) => {
                    let published_at = history.changes.last().and_then(|change| change.published_at);
                    history.changes.retain(|_| matches!(shown, Shown::Openly));
                    history.changes.push(KeyChange { key: key.clone(), published_at });
                }
                _ => {}
            }))
        }
    }
}
