//! What a server delivers, and to whom.

use std::collections::HashMap;

use documented::docs_const;
use sealcheck_harness::http::fit_for_a_shared_cache;
use sealcheck_harness::{Checked, Stop};
use sealcheck_protocol::handshake::call::{Reply, Route};
use sealcheck_reports::Mask;
use sealcheck_scenarios::handshake::server::requirements::{HS_05, HS_22, HS_23, HS_26};
use sealcheck_vectors::lenient_base64;

use super::Seen;
use super::boxes::Sealed;
use super::heard::Heard;
use crate::check::{Check, Look};
use crate::shown;

pub fn checks<'a>() -> Vec<Check<Seen<'a>>> {
    let delivery = "box that was both posted and read";
    vec![
        Check {
            name: "deliveries",
            requirement: HS_05,
            about: DELIVERIES_DOCS,
            subject: delivery,
            run: deliveries,
        },
        Check {
            name: "own-envelopes",
            requirement: HS_22,
            about: OWN_ENVELOPES_DOCS,
            subject: "box that a known agent read",
            run: own_envelopes,
        },
        Check {
            name: "labels",
            requirement: HS_23,
            about: LABELS_DOCS,
            subject: "labelled box from a known agent",
            run: labels,
        },
        Check {
            name: "credentials-in-replies",
            requirement: HS_26,
            about: CREDENTIALS_DOCS,
            subject: "reply beside a known credential",
            run: credentials,
        },
    ]
}

/// Calls `check` with each box that was read, the posts of the same bytes, and the exchanges of the first and of it.
fn each_delivery(seen: &Seen, check: impl Fn(&Sealed, &[&Sealed], [&Heard; 2]) -> Checked) -> Checked {
    for host in &seen.hosts {
        let mut posts: HashMap<_, Vec<_>> = HashMap::new();
        let (posted, read): (Vec<_>, Vec<_>) =
            host.boxes.iter().filter(|it| it.is_of_a_handshake).partition(|it| it.is_posted);
        posted.into_iter().for_each(|post| posts.entry(lenient_base64(&post.text)).or_default().push(post));
        for reading in read {
            let Some(posts) = posts.get(&lenient_base64(&reading.text)) else { continue };
            check(reading, posts, [posts[0], reading].map(|sealed| &host.heard[sealed.source]))?;
        }
    }
    Ok(())
}

/// A box is read as it was posted, and in the room that it was posted to.
#[docs_const]
fn deliveries(look: &Look, seen: &Seen) -> Checked {
    each_delivery(seen, |reading, posts, story| {
        let is_in_its_room = reading.room.is_none() || posts.iter().any(|post| post.room == reading.room);
        // A server may put base64 into its standard form.
        let is_standard = |text: &str| sealcheck_protocol::encoding::from_base64(text).is_some();
        let is_unchanged = is_standard(&reading.text) || posts.iter().any(|post| post.text == reading.text);
        look.expect(&story, is_in_its_room && is_unchanged, || match is_unchanged {
            true => Stop::accuse("A box is served in another room than it was posted to."),
            false => Stop::accuse("A box is served in another spelling than it was posted in."),
        })
    })
}

/// An agent reads only the boxes that were posted to it, and no shared cache may keep its inbox.
#[docs_const]
fn own_envelopes(look: &Look, seen: &Seen) -> Checked {
    each_delivery(seen, |reading, posts, story| match &reading.to {
        Some(_) => look.expect(&story, posts.iter().any(|post| post.to == reading.to), || {
            Stop::accuse("An agent reads a box that was posted to another.")
        }),
        None => Ok(()),
    })?;
    for heard in
        seen.heard().filter(|heard| matches!(heard.reply, Some(Reply::Inbox(_))) && heard.caller.is_some())
    {
        if let Some(marking) =
            heard.at.response.as_ref().and_then(|it| fit_for_a_shared_cache(&heard.at.request, it))
        {
            return Err(look.tell(
                &[heard],
                Stop::accuse("An inbox is marked as fit for a shared cache.").received(marking),
            ));
        }
    }
    Ok(())
}

/// The sender that a box is labelled with is the agent whose credential posted it.
#[docs_const]
fn labels(look: &Look, seen: &Seen) -> Checked {
    each_delivery(seen, |reading, posts, story| {
        let senders = posts.iter().map(|post| post.from.as_ref()).collect::<Option<Vec<_>>>();
        let Some((label, senders)) = reading.from.as_ref().zip(senders) else { return Ok(()) };
        look.expect(&story, senders.contains(&label), || {
            let stop = Stop::accuse("A box is labelled with another sender than the agent who posted it.");
            stop.expected(shown::id(senders[0])).received(shown::id(label))
        })
    })
}

/// No reply holds the credential of another agent than the caller.
#[docs_const]
fn credentials(look: &Look, seen: &Seen) -> Checked {
    for host in seen.hosts.iter().filter(|host| !host.credentials().is_empty()) {
        let all = host.credentials();
        let sieve: Mask = all.iter().collect();
        // Where the request shows no credential, the recorder may have taken out the very one.
        for heard in
            host.heard.iter().filter(|it| it.action.route() != Route::Register && it.caller.is_some())
        {
            let reply = String::from_utf8_lossy(&heard.at.reply_bytes()).into_owned();
            let own = heard.credential().unwrap_or_default();
            let is_leaked =
                sieve.apply(&reply) != reply && all.iter().any(|it| !own.contains(it) && reply.contains(it));
            look.expect(&[heard], !is_leaked, || {
                Stop::accuse("A reply holds the credential of another agent.")
            })?;
        }
    }
    Ok(())
}
