//! The four timed quotas, and the means to spend each while keeping clear of the other five limits.

use futures_util::future::try_join_all;
use sealcheck_harness::http::{Caller, Request};
use sealcheck_harness::{Checked, Stop};
use sealcheck_protocol::notebook::host::Call;
use sealcheck_protocol::notebook::limits::{self, DAY_SECONDS, HOUR_SECONDS};
use sealcheck_protocol::notebook::reply::Route;

use super::{Bulk, Notebook, Stage, request};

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

pub struct Spender<'s> {
    stage: &'s Stage,
    quota: Quota,
    /// Where appends go, for the quotas that count them.
    pub notebooks: Vec<Notebook<'s>>,
    /// Where creates come from, for the quota on one address.
    pub caller: Caller,
    /// How many appends may be under way at once.
    pub lanes: usize,
}

impl<'s> Spender<'s> {
    pub async fn new(stage: &'s Stage, quota: Quota) -> Checked<Self> {
        let mut spender = Self::at(stage, quota, stage.caller().clone());
        match quota {
            Quota::HourlyAppends => spender.notebooks.push(stage.create().await?),
            Quota::AddressNotebooks => spender.caller = stage.new_address()?,
            Quota::DailyNotebooks => {}
            Quota::DailyAppends => {
                stage.new_address()?;
                for created in 1..=NOTEBOOKS_FOR_A_DAY {
                    spender.notebooks.push(stage.create().await?);
                    if created % CREATES_PER_DAY == 0 {
                        stage.pass(Quota::DailyNotebooks.clearance())?;
                    }
                }
            }
        }
        Ok(spender)
    }

    /// A spender of creates, which sends them as `caller` if the quota is on one address.
    pub fn at(stage: &'s Stage, quota: Quota, caller: Caller) -> Self {
        Self { stage, quota, notebooks: Vec::new(), caller, lanes: 1 }
    }

    /// Spends until a refusal or until `most` are accepted, and says how many were.
    pub async fn up_to(&mut self, most: usize) -> Checked<usize> {
        if self.notebooks.is_empty() {
            let mut accepted = 0;
            while accepted < most && self.try_create().await? {
                accepted += 1;
            }
            return Ok(accepted);
        }
        let bulk = Bulk::new(self.stage)?;
        let (lanes, per_lane) = (self.lanes, self.notebooks.len().div_ceil(self.lanes));
        let lanes = (self.notebooks.chunks_mut(per_lane).enumerate()).map(|(lane, notebooks)| {
            append_in_turn(&bulk, notebooks, most / lanes + usize::from(lane < most % lanes))
        });
        Ok(try_join_all(lanes).await?.into_iter().sum())
    }

    /// Spends until a refusal, across a fixed window's boundary if need be, and says whether one came.
    pub async fn exhaust(&mut self) -> Checked<bool> {
        let two_windows = 2 * self.quota.limit();
        Ok(self.up_to(two_windows + 1).await? <= two_windows)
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
            _ => self.stage.new_address()?,
        };
        self.stage.try_create_from(&caller).await
    }
}

async fn append_in_turn(bulk: &Bulk<'_>, notebooks: &mut [Notebook<'_>], most: usize) -> Checked<usize> {
    for accepted in 0..most {
        if !bulk.try_add(&mut notebooks[accepted % notebooks.len()]).await? {
            return Ok(accepted);
        }
    }
    Ok(most)
}

impl Stage {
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
            return answer.reply().map(|_| true);
        }
        let metadata = self.call(&credentials.metadata(Some(&credentials.read))).await?;
        metadata.must_refuse("a read of a notebook that it had refused to create").map(|()| false)
    }
}
