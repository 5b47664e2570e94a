//! HS-24: an unread envelope survives other senders and races.

use documented::docs_const;
use futures_util::future::join;
use sealcheck_harness::{Checked, Edge, Stop};

use super::Cases;
use crate::handshake::server::requirements::HS_24;
use crate::handshake::server::stage::{Fate, Stage, is_taken, writes};

const RACERS: usize = 8;
const ROUNDS: usize = 5;

pub fn add(cases: &mut Cases) {
    cases.add("several-senders", HS_24, SEVERAL_SENDERS_DOCS, several_senders).needs(writes(7)).quick();
    cases.add("crossing-posts", HS_24, CROSSING_POSTS_DOCS, crossing_posts).needs(writes(3));
    cases.add("busy-neighbour", HS_24, BUSY_NEIGHBOUR_DOCS, busy_neighbour).weight(300);
    let senders = [Edge::new("one-sender", 1), Edge::new("two-senders", 2)];
    cases.across("racing-posts", HS_24, RACING_POSTS_DOCS, senders, racing_posts).unstable().weight(400);
    cases.add("busy-server", HS_24, BUSY_SERVER_DOCS, busy_server).weight(900);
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
            if is_taken(&stage.call(sender, room.post(&bob, &envelope)).await?)? {
                envelopes.push(envelope);
            }
        }
        if envelopes.len() < 2 {
            return Err(Stop::skip(
                "The server refuses a second sender's envelope while one is unread, as it may.",
            ));
        }
        stage.must_deliver(&bob, &room, &envelopes).await?;
    }
    Ok(())
}

/// Two members post to each other before either reads. Catches a room that holds only its latest post.
#[docs_const]
async fn crossing_posts(stage: &Stage) -> Checked {
    let [alice, bob] = stage.agents().await?;
    let room = stage.room(&alice, &[&bob]).await?;
    let (for_bob, for_alice) =
        (stage.post(&alice, &bob, &room).await?, stage.post(&bob, &alice, &room).await?);
    stage.must_deliver(&bob, &room, &[for_bob]).await?;
    stage.must_deliver(&alice, &room, &[for_alice]).await
}

/// An envelope waits while another member posts 110 times to the same recipient. Catches a full inbox that makes
/// room by dropping what is unread.
#[docs_const]
async fn busy_neighbour(stage: &Stage) -> Checked {
    let [alice, bob, carol] = stage.agents().await?;
    let room = stage.room(&alice, &[&bob, &carol]).await?;
    let waiting = stage.post(&alice, &bob, &room).await?;
    for _ in 0..110 {
        if !is_taken(&stage.call(&carol, room.post(&bob, &stage.new_envelope())).await?)? {
            break;
        }
    }
    stage.must_deliver(&bob, &room, &[waiting]).await
}

/// Eight posts to one recipient are released together, five times over, the last time while it reads. Catches a
/// lost update, and two envelopes filed under one number.
#[docs_const]
async fn racing_posts(stage: &Stage, senders: usize) -> Checked {
    let [alice, bob, carol] = stage.agents().await?;
    let senders = &[&alice, &carol][..senders];
    for round in 1..=ROUNDS {
        let room = stage.room(&bob, senders).await?;
        let envelopes = [(); RACERS].map(|()| stage.new_envelope());
        let posts = envelopes.iter().zip(senders.iter().cycle());
        let requests =
            posts.map(|(envelope, sender)| stage.request(sender, room.post(&bob, envelope))).collect();
        let reads = async {
            for _ in 0..if round == ROUNDS { RACERS } else { 0 } {
                // What a read shows in the middle of a race is kept, but it need not be whole.
                let _ = stage.poll(&bob, &room).await;
                stage.forget_place(&bob, &room);
            }
        };
        let fates = join(stage.race_for_a_winner(requests), reads).await.0?;
        let with_fate = |wanted| -> Vec<String> {
            envelopes
                .iter()
                .zip(&fates)
                .filter(|(_, fate)| **fate == wanted)
                .map(|(sent, _)| sent.clone())
                .collect()
        };
        stage.must_deliver(&bob, &room, &with_fate(Fate::Accepted)).await?;
        for refused in with_fate(Fate::Refused) {
            stage.must_not_deliver(&bob, &room, &refused, "a racing post").await?;
        }
    }
    Ok(())
}

/// An envelope waits while 300 others pass through another room. Catches one buffer for all rooms, which anybody can
/// flush.
#[docs_const]
async fn busy_server(stage: &Stage) -> Checked {
    let [alice, bob, carol] = stage.agents().await?;
    let (quiet, busy) = (stage.room(&alice, &[&bob]).await?, stage.room(&carol, &[&alice]).await?);
    let waiting = stage.post(&alice, &bob, &quiet).await?;
    for done in 0..300 {
        if !is_taken(&stage.try_post(&carol, &alice, &busy, &stage.new_envelope()).await?)? {
            stage.cx.summarise(format!("The server took {done} envelopes in the other room."));
            break;
        }
    }
    stage.must_deliver(&bob, &quiet, &[waiting]).await
}
