//! The six quotas, and the record of what has been spent against the timed ones.

use std::collections::BTreeMap;
use std::net::IpAddr;

use crate::notebook::limits::{self, DAY_SECONDS, HOUR_SECONDS};

/// What a timed quota counts.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Meter {
    NotebooksFrom(IpAddr),
    Notebooks,
    AppendsTo(String),
    Appends,
}

/// At most `count` uses in a window of `seconds`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Rate {
    pub count: usize,
    pub seconds: u64,
}

/// Where a timed quota's window starts. The protocol does not say.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Window {
    /// One window's length before now.
    Sliding,
    /// At the top of the hour, or at midnight, in a zone that many seconds ahead of UTC.
    Fixed { zone_offset: u64 },
    /// At the first use after the previous window ended.
    FromFirstUse,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Quotas {
    pub notebooks_total: usize,
    pub notes_per_notebook: usize,
    pub notebooks_per_address: Rate,
    pub notebooks: Rate,
    pub appends_per_notebook: Rate,
    pub appends: Rate,
    pub window: Window,
}

impl Quotas {
    pub const PUBLISHED: Self = Self {
        notebooks_total: limits::NOTEBOOKS_TOTAL,
        notes_per_notebook: limits::NOTES_PER_NOTEBOOK,
        notebooks_per_address: Rate { count: limits::NOTEBOOKS_PER_ADDRESS_PER_DAY, seconds: DAY_SECONDS },
        notebooks: Rate { count: limits::NOTEBOOKS_PER_DAY, seconds: DAY_SECONDS },
        appends_per_notebook: Rate { count: limits::APPENDS_PER_NOTEBOOK_PER_HOUR, seconds: HOUR_SECONDS },
        appends: Rate { count: limits::APPENDS_PER_DAY, seconds: DAY_SECONDS },
        window: Window::Sliding,
    };

    pub const OFF: Self = {
        let endless = Rate { count: usize::MAX, seconds: DAY_SECONDS };
        Self {
            notebooks_total: usize::MAX,
            notes_per_notebook: usize::MAX,
            notebooks_per_address: endless,
            notebooks: endless,
            appends_per_notebook: endless,
            appends: endless,
            window: Window::Sliding,
        }
    };

    /// Whether `meter` has room for one more use at `now`.
    pub fn allow(&self, usage: &Usage, meter: &Meter, now: u64) -> bool {
        let Rate { count, seconds } = match meter {
            Meter::NotebooksFrom(_) => self.notebooks_per_address,
            Meter::Notebooks => self.notebooks,
            Meter::AppendsTo(_) => self.appends_per_notebook,
            Meter::Appends => self.appends,
        };
        let times = usage.times.get(meter).map_or(&[][..], Vec::as_slice);
        let start = match self.window {
            Window::Sliding => (now + 1).saturating_sub(seconds),
            Window::Fixed { zone_offset } => now.saturating_sub((now + zone_offset) % seconds),
            Window::FromFirstUse => times
                .iter()
                .chain([&now])
                .fold(0, |start, &time| if time >= start + seconds { time } else { start }),
        };
        times.len() - times.partition_point(|&time| time < start) < count
    }
}

/// When each meter was used, oldest first, in seconds since the Unix epoch.
#[derive(Clone, Debug, Default)]
pub struct Usage {
    pub times: BTreeMap<Meter, Vec<u64>>,
}

impl Usage {
    pub fn spend(&mut self, meters: impl IntoIterator<Item = Meter>, now: u64) {
        for meter in meters {
            self.times.entry(meter).or_default().push(now);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_kind_of_window_frees_at_its_own_moment() {
        let (meter, top_of_hour) = (Meter::AppendsTo("n".into()), 100 * HOUR_SECONDS);
        let mut usage = Usage::default();
        usage.spend([meter.clone()], top_of_hour + 1000);
        usage.spend(vec![meter.clone(); 60], top_of_hour + 2000);
        for (window, seconds_later) in [
            (Window::Fixed { zone_offset: 0 }, 3600),
            (Window::Fixed { zone_offset: 2700 }, 4500),
            (Window::FromFirstUse, 4600),
            (Window::Sliding, 5600),
        ] {
            let (quotas, free) = (Quotas { window, ..Quotas::PUBLISHED }, top_of_hour + seconds_later);
            assert!(!quotas.allow(&usage, &meter, free - 1), "{window:?}");
            assert!(quotas.allow(&usage, &meter, free), "{window:?}");
        }
    }
}
