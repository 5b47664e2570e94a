//! HS-24: an unread envelope survives other senders and races.

use documented::docs_const;
use futures_util::future::join;
use sealcheck_harness::{Checked, Stop};

use super::stage::{Agent, Fate, Room, Stage};
use super::{Case, writes};

const RACERS: usize = 8;
const ROUNDS: usize = 5;

pub fn cases() -> Vec<Case> {
    let racing = |name, senders| {
        let script = async move |stage: &Stage| racing_posts(stage, senders).await;
        Case::new(format!("racing-posts/{name}"), "HS-24", RACING_POSTS_DOCS, script).unstable().weight(400)
    };
    vec![
        Case::new("several-senders", "HS-24", SEVERAL_SENDERS_DOCS, several_senders).needs(writes(7)).quick(),
        Case::new("crossing-posts", "HS-24", CROSSING_POSTS_DOCS, crossing_posts).needs(writes(3)),
        Case::new("busy-neighbour", "HS-24", BUSY_NEIGHBOUR_DOCS, busy_neighbour).weight(300),
        racing("one-sender", 1),
        racing("two-senders", 2),
    ]
}

/// Two senders post to one recipient in turn before it reads, and again after. Catches an inbox that holds one
/// sender's envelopes at a time, which lets any member wipe out a challenge.
#[docs_const]
async fn several_senders(stage: &Stage) -> Checked {
    let [alice, bob, carol] = stage.agents().await?;
    let room = stage.room(&alice, &[&bob, &carol]).await?;
    for senders in [&[&alice, &carol][..], &[&carol, &alice, &carol, &alice]] {
        let mut envelopes = Vec::new();
        for sender in senders {
            let envelope = stage.new_envelope();
            if stage.ask(sender, room.post(&bob, &envelope)).await?.is_accepted() {
                envelopes.push(envelope);
            }
        }
        stage.expect_delivered(&bob, &room, &some(envelopes)?).await?;
    }
    Ok(())
}

/// Two members post to each other before either reads. Catches a room that holds only its latest post.
#[docs_const]
async fn crossing_posts(stage: &Stage) -> Checked {
    let [alice, bob] = stage.agents().await?;
    let room = stage.room(&alice, &[&bob]).await?;
    let (for_bob, for_alice) =
        (stage.send(&alice, &bob, &room).await?, stage.send(&bob, &alice, &room).await?);
    stage.expect_delivered(&bob, &room, &[for_bob]).await?;
    stage.expect_delivered(&alice, &room, &[for_alice]).await
}

/// An envelope waits while another member posts 110 times to the same recipient. Catches a full inbox that makes
/// room by dropping what is unread.
#[docs_const]
async fn busy_neighbour(stage: &Stage) -> Checked {
    let [alice, bob, carol] = stage.agents().await?;
    let room = stage.room(&alice, &[&bob, &carol]).await?;
    let waiting = stage.send(&alice, &bob, &room).await?;
    for _ in 0..110 {
        if !stage.ask(&carol, room.post(&bob, &stage.new_envelope())).await?.is_accepted() {
            break;
        }
    }
    stage.expect_delivered(&bob, &room, &[waiting]).await
}

/// Eight posts to one recipient are released together, five times over, the last time while it reads. Catches a
/// lost update, and two envelopes filed under one number.
#[docs_const]
async fn racing_posts(stage: &Stage, senders: usize) -> Checked {
    let [alice, bob, carol] = stage.agents().await?;
    let senders = &[&alice, &carol][..senders];
    for round in 1..=ROUNDS {
        let room = stage.room(&bob, senders).await?;
        let accepted = race(stage, senders, &bob, &room, round == ROUNDS).await?;
        stage.expect_delivered(&bob, &room, &accepted).await?;
    }
    Ok(())
}

async fn race(
    stage: &Stage,
    senders: &[&Agent],
    to: &Agent,
    room: &Room,
    reading: bool,
) -> Checked<Vec<String>> {
    let envelopes = [(); RACERS].map(|()| stage.new_envelope());
    let posts = envelopes.iter().zip(senders.iter().cycle());
    let requests = posts.map(|(envelope, sender)| stage.request(sender, room.post(to, envelope))).collect();
    let reads = async {
        for _ in 0..if reading { RACERS } else { 0 } {
            // What a read shows in the middle of a race is kept, but it need not be whole.
            let _ = stage.poll(to, room).await;
            to.start_reading_again(room);
        }
    };
    let (fates, ()) = join(stage.race(requests), reads).await;
    some(
        envelopes
            .into_iter()
            .zip(fates?)
            .filter(|(_, fate)| *fate == Fate::Accepted)
            .map(|(sent, _)| sent)
            .collect(),
    )
}

fn some(accepted: Vec<String>) -> Checked<Vec<String>> {
    if accepted.is_empty() {
        Err(Stop::inconclusive("The server accepted none of the posts."))
    } else {
        Ok(accepted)
    }
}
