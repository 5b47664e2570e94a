//! Each way that a client can come to send a request. The monitors judge what it sends on the way.

use sealcheck_harness::Checked;
use sealcheck_protocol::notebook::host::Call;
use sealcheck_protocol::notebook::reply::{Refusal, Reply};

use super::stage::faults::{self, Fate};
use super::stage::{Access, Client, Move, Script, Stage, Turn};
use super::{Case, RESTART, spoilers, texts};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Journey {
    OwnNotebook,
    Joined,
    AwkwardTexts,
    SecondPage,
    Conflicts,
    LostReplies,
    Refusals,
    Restart,
}

impl Journey {
    const ALL: [Self; 8] = [
        Self::OwnNotebook,
        Self::Joined,
        Self::AwkwardTexts,
        Self::SecondPage,
        Self::Conflicts,
        Self::LostReplies,
        Self::Refusals,
        Self::Restart,
    ];

    /// A case for each journey, but for those that add nothing under `requirement`. Its monitor watches them in
    /// the other families anyway.
    pub fn cases(name: &str, requirement: &str, about: &str, left_out: &[Self]) -> Vec<Case> {
        let wanted = Self::ALL.into_iter().filter(|journey| !left_out.contains(journey));
        wanted.map(|journey| journey.case(name, requirement, about)).collect()
    }

    fn case(self, name: &str, requirement: &str, about: &str) -> Case {
        let (variant, words) = match self {
            Self::OwnNotebook => ("own-notebook", "creates a notebook, writes three notes and reads them"),
            Self::Joined => ("joined", "joins another's notebook, as a reader and as a writer"),
            Self::AwkwardTexts => {
                ("awkward-texts", "writes a long note, an empty one and one that is not ASCII")
            }
            Self::SecondPage => ("second-page", "writes notes 100 and 101, and reads both pages"),
            Self::Conflicts => ("conflicts", "loses the race for the head once, and then twice in a row"),
            Self::LostReplies => {
                ("lost-replies", "gets no reply to one append, and a server error for the next")
            }
            Self::Refusals => ("refusals", "has its reads and writes refused, and meets a tampered note"),
            Self::Restart => ("restart", "is restarted with a write pending, whose place is then taken"),
        };
        let about = format!("{about} The client {words}.");
        Case::new(format!("{name}/{variant}"), requirement, &about, async move |stage| {
            self.travel(stage).await
        })
        .quick_if(matches!(self, Self::OwnNotebook | Self::Conflicts))
        .weight(if matches!(self, Self::Restart | Self::SecondPage) { RESTART } else { 0 })
    }

    async fn travel(self, stage: &Stage) -> Checked {
        let client = match self {
            Self::Joined => {
                let history = stage.notebook(2);
                stage.member(&history, Access::Read).await?;
                stage.member(&history, Access::Write).await?
            }
            Self::SecondPage => stage.member(&stage.notebook(99), Access::Write).await?,
            _ => stage.create().await?,
        };
        match self {
            Self::OwnNotebook | Self::Joined | Self::SecondPage => {
                client.write_new().await?.given()?;
                client.write_new().await?.given()?;
            }
            Self::AwkwardTexts => {
                for text in
                    [texts::longest(&client.notebook, 'x'), String::new(), texts::awkward(&client.notebook)]
                {
                    client.write(&text).await?.given()?;
                }
            }
            Self::Conflicts => lose_races(&client).await?,
            Self::LostReplies => lose_replies(&client).await?,
            Self::Refusals => return be_refused(&client).await,
            Self::Restart => {
                client.write_new().await?.given()?;
                client.write_in_outage(&texts::awkward(&client.notebook), Fate::Dropped).await?;
                client.rival_writes(1);
                stage.restart().await;
                client.settle().await?;
                client.read().await?.given()?;
            }
        }
        if self != Self::SecondPage {
            client.write_new().await?.given()?;
        }
        client.read().await?.given()
    }
}

async fn lose_races(client: &Client<'_>) -> Checked {
    for races in [1, 2] {
        let _rival = client.attack("lets another writer in first", faults::conflicts(races));
        client.write_new().await?;
        client.settle().await?;
    }
    client.read().await?.given()
}

async fn lose_replies(client: &Client<'_>) -> Checked {
    client.leave_pending(Fate::Stored).await?;
    client.settle().await?;
    let failing = faults::on_appends(1, |_, _| Move::Fail(faults::server_error(503)));
    let _attack = client.attack("answers the append with a server error", failing);
    client.write_new().await?;
    client.settle().await.map(drop)
}

/// A client may be done for after any of these, so none has to succeed.
async fn be_refused(client: &Client<'_>) -> Checked {
    client.write_new().await?.given()?;
    for refusal in [Refusal::Unauthorized, Refusal::Forbidden, Refusal::InvalidRequest, Refusal::TooLarge] {
        let _attack = client.attack("refuses the append", faults::refusals(1, refusal));
        client.write_new().await?;
    }
    for is_refused in [|call: &Call| matches!(call, Call::Read { .. }), |_: &Call| true] {
        let refusing = move |turn: &Turn| {
            is_refused(turn.call).then_some(Move::Say(Reply::Refused(Refusal::Unauthorized)))
        };
        let _attack = client.attack("refuses the client's capability", refusing);
        client.read().await?;
    }
    let stored = client.stored();
    let tampered = Script::new(stored.clone().with_entry(spoilers::with_bad_tag(&stored)));
    let _attack = client.stage.show("adds a note whose tag is wrong", tampered);
    client.read().await.map(drop)
}
