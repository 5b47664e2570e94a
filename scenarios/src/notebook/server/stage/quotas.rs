//! The four timed quotas, and the means to spend each while keeping clear of the other five limits.

use futures_util::future::try_join_all;
use sealcheck_harness::http::{Caller, Request};
use sealcheck_harness::{Checked, Stop};
use sealcheck_protocol::notebook::host::Call;
use sealcheck_protocol::notebook::limits::{self, DAY_SECONDS, HOUR_SECONDS};
use sealcheck_protocol::notebook::reply::Route;

use super::bulk::Bulk;
use super::calls::{Stage, request};
use super::notebook::Notebook;

/// Over this many notebooks, a day's appends leave room in each one's hourly quota.
const NOTEBOOKS_FOR_A_DAY: usize = 200;
const CREATES_PER_DAY: usize = 40;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Quota {
    HourlyAppends,
    AddressNotebooks,
    DailyNotebooks,
    DailyAppends,
}

impl Quota {
    /// The quota's part of a case id.
    pub fn name(self) -> &'static str {
        match self {
            Self::HourlyAppends => "hourly-appends",
            Self::AddressNotebooks => "address-notebooks",
            Self::DailyNotebooks => "daily-notebooks",
            Self::DailyAppends => "daily-appends",
        }
    }

    /// What the quota counts, to follow a number.
    pub fn unit(self) -> &'static str {
        match self {
            Self::HourlyAppends => "appends to one notebook in an hour",
            Self::AddressNotebooks => "new notebooks from one address in a day",
            Self::DailyNotebooks => "new notebooks in a day",
            Self::DailyAppends => "appends in a day",
        }
    }

    pub fn limit(self) -> usize {
        match self {
            Self::HourlyAppends => limits::APPENDS_PER_NOTEBOOK_PER_HOUR,
            Self::AddressNotebooks => limits::NOTEBOOKS_PER_ADDRESS_PER_DAY,
            Self::DailyNotebooks => limits::NOTEBOOKS_PER_DAY,
            Self::DailyAppends => limits::APPENDS_PER_DAY,
        }
    }

    pub fn window(self) -> u64 {
        if self == Self::HourlyAppends { HOUR_SECONDS } else { DAY_SECONDS }
    }

    /// After this many seconds nothing spent counts any more, even where the previous window is weighed in.
    pub fn clearance(self) -> u64 {
        2 * self.window() + 60
    }
}

/// One quota, and what a case spends it on.
pub struct Usage {
    stage: Stage,
    pub quota: Quota,
    /// Where appends go, for the quotas that count them.
    pub notebooks: Vec<Notebook>,
    /// Where creates come from, for the quota on one address.
    pub caller: Caller,
    /// How many appends may be under way at once.
    pub lanes: usize,
}

impl Usage {
    /// Spends until a refusal or until `most` are accepted, and says how many were.
    pub async fn spend(&mut self, most: usize) -> Checked<usize> {
        if self.notebooks.is_empty() {
            let mut accepted = 0;
            while accepted < most && self.try_create().await? {
                accepted += 1;
            }
            return Ok(accepted);
        }
        let bulk = Bulk::new(&self.stage)?;
        let (lanes, per_lane) = (self.lanes, self.notebooks.len().div_ceil(self.lanes));
        let lanes = (self.notebooks.chunks_mut(per_lane).enumerate()).map(|(lane, notebooks)| {
            append_in_turn(&bulk, notebooks, most / lanes + usize::from(lane < most % lanes))
        });
        Ok(try_join_all(lanes).await?.into_iter().sum())
    }

    /// Spends until a refusal, across a fixed window's boundary if need be, and says whether one came and
    /// lasted. One that passes by itself is no quota.
    pub async fn exhaust(&mut self) -> Checked<bool> {
        let two_windows = 2 * self.quota.limit();
        let mut accepted = 0;
        loop {
            let more = self.spend(two_windows + 1 - accepted).await?;
            if more == 0 || accepted + more > two_windows {
                return Ok(more == 0);
            }
            accepted += more;
        }
    }

    /// Spends until a refusal, for a case that has nothing to judge unless one comes.
    pub async fn use_up(&mut self) -> Checked {
        if self.exhaust().await? {
            return Ok(());
        }
        let message =
            format!("The server sets no limit on {}, so there is no quota to test here.", self.quota.unit());
        Err(Stop::inconclusive(message).diagnosis("NS-15 judges the limit itself."))
    }

    async fn try_create(&self) -> Checked<bool> {
        let caller = match self.quota {
            Quota::AddressNotebooks => self.caller.clone(),
            _ => self.stage.other_caller()?,
        };
        self.stage.try_create_from(&caller).await
    }
}

async fn append_in_turn(bulk: &Bulk, notebooks: &mut [Notebook], most: usize) -> Checked<usize> {
    for accepted in 0..most {
        if !bulk.try_add(&mut notebooks[accepted % notebooks.len()]).await? {
            return Ok(accepted);
        }
    }
    Ok(most)
}

impl Stage {
    /// Gets ready to spend `quota`, none of which has been spent yet.
    pub async fn usage_of(&self, quota: Quota) -> Checked<Usage> {
        let mut usage =
            Usage { stage: self.clone(), quota, notebooks: Vec::new(), caller: self.caller(), lanes: 1 };
        match quota {
            Quota::HourlyAppends => usage.notebooks.push(self.create().await?),
            Quota::AddressNotebooks => usage.caller = self.creator_with_whole_quota().await?,
            Quota::DailyNotebooks => {}
            Quota::DailyAppends => {
                for created in 1..=NOTEBOOKS_FOR_A_DAY {
                    usage.notebooks.push(self.create().await?);
                    if created % CREATES_PER_DAY == 0 {
                        self.advance_clock(Quota::DailyNotebooks.clearance())?;
                    }
                }
            }
        }
        Ok(usage)
    }

    /// Where all callers count as one address, that takes a copy of the server on which nothing was created.
    async fn creator_with_whole_quota(&self) -> Checked<Caller> {
        if !self.target.tells_addresses_apart.get() && self.server().memory.creates_today.get() > 0 {
            self.take_an_unused_server().await?;
        }
        self.other_caller()
    }

    /// A request that creates a notebook which the case has no further use for.
    pub fn create_request(&self) -> Request {
        request(&Call::Create(self.new_credentials().registration(self.binding())))
    }

    /// Creates a notebook where a quota may stand in the way, and says whether it was accepted.
    pub async fn try_create_from(&self, caller: &Caller) -> Checked<bool> {
        let credentials = self.new_credentials();
        let create = request(&Call::Create(credentials.registration(self.binding())));
        let answer = self.send_from(caller, Route::Create, create).await?;
        if answer.refusal().is_none() {
            return answer.given("a create").map(|_| true);
        }
        let metadata = self.call(&credentials.metadata(Some(&credentials.read))).await?;
        metadata.forbidden("a read of a notebook that it had refused to create").map(|()| false)
    }
}
