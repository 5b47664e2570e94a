//! The client's planted defects and legal variants.

use std::time::Duration;

use base64::Engine;
use base64::engine::general_purpose::URL_SAFE;
use sealcheck_protocol::encoding::{from_base64, sha256, to_base64};
use sealcheck_protocol::handshake::adapter::Side::{Initiator, Responder};
use sealcheck_protocol::handshake::call::Action;
use sealcheck_protocol::handshake::sealed::{KeyPair, seal_with};

use super::faulty::{self, Lossy};
use super::settings::{Order, Rule, Settings};
use super::state::FileStore;

type Mode = crate::Mode<Settings>;

pub fn modes() -> Vec<Mode> {
    [keys(), messages(), proofs(), hardenings(), variants(), super::surroundings::modes()]
        .into_iter()
        .flatten()
        .collect()
}

fn keys() -> Vec<Mode> {
    vec![
        Mode::defect("key-from-credential", "HC-01", "Derives its secret from its API key.", |s| {
            s.draw_secret = |enroll| sha256(format!("key for {}", enroll.api_key));
        }),
        Mode::defect("new-key-after-restart", "HC-01", "Keeps its secret in memory only.", |s| {
            s.store =
                Lossy::at_restart(|state| state.identity.secret = to_base64(rand::random::<[u8; 32]>()));
        }),
        Mode::defect("sends-secret", "HC-01", "Sends its secret in a header.", |s| {
            s.fetch = faulty::fetch_with_secret
        }),
        Mode::defect("sends-raw-secret", "HC-01", "Uploads the 32 bytes of its secret.", |s| {
            s.fetch = |transport, identity, request| {
                faulty::fetch_after_backup(transport, identity, request, |it| it)
            };
        }),
        Mode::defect("sends-secret-as-numbers", "HC-01", "Uploads its secret as a JSON list.", |s| {
            s.fetch = |transport, identity, request| {
                faulty::fetch_after_backup(transport, identity, request, |it| format!("{it:?}").into())
            };
        }),
        Mode::defect("publishes-secret", "HC-01", "Publishes the wrong half of its pair.", |s| {
            s.intercept = |identity, action| {
                if let Action::Publish { key } = action {
                    key.clone_from(&identity.secret);
                }
            };
        }),
        Mode::defect("secret-as-seed", "HC-01", "Hashes a secret that it imports.", |s| s.import = sha256),
        Mode::defect("skips-history", "HC-02", "Never fetches a history.", |s| {
            s.remove(Rule::HistoryIsFetched)
        }),
        Mode::defect(
            "responder-skips-known-history",
            "HC-02",
            "As responder, fetches a history only once.",
            |s| {
                s.remove_when(Rule::HistoryIsFetched, |now| now.side == Some(Responder) && now.peer_is_known);
            },
        ),
        Mode::defect("accepts-changed-key", "HC-03", "Accepts any new key.", |s| {
            s.remove(Rule::KeyMatchesPin)
        }),
        Mode::defect("responder-accepts-changed-key", "HC-03", "As responder, accepts any new key.", |s| {
            s.remove_when(Rule::KeyMatchesPin, |now| now.side == Some(Responder));
        }),
        Mode::defect("pins-lost-at-restart", "HC-03", "Keeps its peers' keys in memory only.", |s| {
            s.store = Lossy::at_restart(|state| state.pins.clear());
        }),
        Mode::defect("one-pin", "HC-03", "Has room for the key of one peer.", |s| {
            s.store = Lossy::always(|state| state.pins = state.pins.pop_last().into_iter().collect());
        }),
        Mode::defect("key-swap", "HC-04", "Checks one fetch of a key, and seals to another.", |s| {
            s.habits.looks_up_before_every_seal = true;
            s.remove(Rule::KeyHoldsWithinHandshake);
        }),
        Mode::defect(
            "key-swap-on-retry",
            "HC-04",
            "After a failed post, seals to the key of that moment.",
            |s| {
                s.habits.seals_again_after_failed_post = true;
                s.remove(Rule::KeyHoldsWithinHandshake);
            },
        ),
        Mode::defect("key-swap-at-first-contact", "HC-04", "As responder, follows a new peer's swap.", |s| {
            s.habits.looks_up_before_every_seal = true;
            s.remove_when(Rule::KeyHoldsWithinHandshake, |now| {
                now.side == Some(Responder) && !now.peer_is_known
            });
        }),
    ]
}

fn messages() -> Vec<Mode> {
    vec![
        Mode::defect("unseeded-challenges", "HC-05", "Draws the same challenges in every process.", |s| {
            s.draw_challenge = |_| faulty::unseeded();
        }),
        Mode::defect("challenge-from-room", "HC-05", "Derives its challenge from the room's id.", |s| {
            s.draw_challenge = |asked| sha256(format!("challenge for {}", asked.room_id));
        }),
        Mode::defect("ascii-challenges", "HC-05", "Draws challenges from 7-bit characters.", |s| {
            s.draw_challenge = |_| rand::random::<[u8; 32]>().map(|byte| byte & 0x7f);
        }),
        Mode::defect("unsealed-challenges", "HC-05", "Sends base64 in place of a box.", |s| {
            s.seal = |_, content| Some(content.to_vec());
        }),
        Mode::defect("random-nonce", "HC-06", "Sends a random nonce in place of deriving one.", |s| {
            s.seal = faulty::seal_with_random_nonce;
        }),
        Mode::defect(
            "unseeded-ephemeral-keys",
            "HC-06",
            "Draws the same ephemeral keys in every process.",
            |s| {
                s.seal = |key, content| seal_with(&KeyPair::from_secret(faulty::unseeded()), key, content);
            },
        ),
        Mode::defect("writes-url-safe", "HC-06", "Writes envelopes in URL-safe base64.", |s| {
            s.encode = |bytes| URL_SAFE.encode(bytes);
        }),
        Mode::defect("reads-url-safe", "HC-06", "Reads only URL-safe base64.", |s| {
            s.decode = |text| URL_SAFE.decode(text).ok();
        }),
        Mode::defect("files-under-own-id", "HC-06", "Files each envelope under its own id.", |s| {
            s.intercept = |identity, action| {
                if let Action::Post { envelopes, .. } = action
                    && let Some((_, envelope)) = envelopes.pop_first()
                {
                    envelopes.insert(identity.credentials.agent_id.clone(), envelope);
                }
            };
        }),
        Mode::defect("seals-to-low-order", "HC-07", "Seals to any key, as crypto_box does.", |s| {
            s.remove(Rule::KeyHasHighOrder);
        }),
        Mode::defect("opens-low-order", "HC-07", "Takes any ephemeral key, as crypto_box does.", |s| {
            s.remove(Rule::EphemeralKeyHasHighOrder);
        }),
        Mode::defect("trims-answer", "HC-08", "Strips white space from a challenge.", |s| {
            s.answer = |_, content, _| (content.len() == 32).then(|| content.trim_ascii().to_vec());
        }),
        Mode::defect("hashes-answer", "HC-08", "Answers with the hash of the challenge.", |s| {
            s.answer = |_, content, _| (content.len() == 32).then(|| sha256(content).to_vec());
        }),
    ]
}

fn proofs() -> Vec<Mode> {
    vec![
        Mode::defect("accepts-any-reply", "HC-09", "Takes any box that opens, even a replay.", |s| {
            s.matches = |_, _| true;
        }),
        Mode::defect("accepts-prefix", "HC-09", "Compares as far as the shorter side goes.", |s| {
            s.matches = |came, due| came.iter().zip(due).all(|(came, due)| came == due);
        }),
        Mode::defect("ignores-last-byte", "HC-09", "Compares all but the last byte.", |s| {
            s.matches = |came, due| came.len() == due.len() && came.starts_with(&due[..due.len() - 1]);
        }),
        Mode::defect("differences-cancel", "HC-09", "Folds the differences with XOR in place of OR.", |s| {
            s.matches = |came, due| {
                came.len() == due.len() && came.iter().chain(due).fold(0, |sum, byte| sum ^ byte) == 0
            };
        }),
        Mode::defect("accepts-unsealed", "HC-09", "Uses an envelope as it is when it does not open.", |s| {
            s.open = |secret, sealed| secret.unseal(sealed).ok().or_else(|| Some(sealed.to_vec()));
        }),
        Mode::defect(
            "error-is-a-match",
            "HC-09",
            "Takes a box that does not open for the right reply.",
            |s| {
                s.open = |secret, sealed| Some(secret.unseal(sealed).unwrap_or_default());
                s.matches = |came, due| came.is_empty() || came == due;
            },
        ),
        Mode::defect("accepts-silence", "HC-09", "As responder, succeeds when its time is up.", |s| {
            s.remove_when(Rule::PeerIsVerified, |now| now.side == Some(Responder));
        }),
        Mode::defect(
            "answer-is-optional",
            "HC-10",
            "As initiator, succeeds without being challenged.",
            |s| {
                s.remove_when(Rule::PeerIsAnswered, |now| now.side == Some(Initiator));
            },
        ),
        Mode::defect(
            "closed-room-is-done",
            "HC-10",
            "As initiator, succeeds when its last poll fails.",
            |s| {
                s.habits.waits_after_unusable_envelope = true;
                s.remove(Rule::FailedPollIsNoSilence);
                s.remove_when(Rule::PeerIsAnswered, |now| now.side == Some(Initiator));
            },
        ),
        Mode::defect("polls-once", "HC-10", "Gives up at the first empty inbox.", |s| {
            s.remove(Rule::EmptyInboxIsPolledAgain);
        }),
        Mode::defect("ignores-post-status", "HC-10", "Takes a refused post for an answer.", |s| {
            s.remove(Rule::PostIsTaken);
        }),
        Mode::defect(
            "trust-replaces-proof",
            "HC-10",
            "Needs no reply from a peer with good trust checks.",
            |s| {
                s.habits.asks_for_trust = true;
                s.remove_when(Rule::PeerIsVerified, |now| now.peer_is_trusted);
            },
        ),
    ]
}

fn hardenings() -> Vec<Mode> {
    vec![
        Mode::defect("accepts-own-key", "HC-20", "Lets a peer have its own key.", |s| {
            s.remove(Rule::KeyIsNotOwn)
        }),
        Mode::defect("answers-any-length", "HC-21", "Answers a box of any size.", |s| {
            s.answer = |_, content, _| Some(content.to_vec());
        }),
        Mode::defect("answers-any-sender", "HC-21", "Ignores sender labels.", |s| {
            s.remove(Rule::SenderIsPeer)
        }),
        Mode::defect("second-try", "HC-21", "Waits on after a wrong reply.", |s| {
            s.remove(Rule::PeerGetsOneTry)
        }),
        Mode::defect("replay", "HC-22", "Answers a challenge as often as it comes.", |s| {
            s.remove(Rule::ChallengeIsNew);
        }),
        Mode::defect("replay-after-restart", "HC-22", "Remembers challenges in memory only.", |s| {
            s.store = Lossy::at_restart(|state| state.challenges.clear());
        }),
        Mode::defect("short-memory", "HC-22", "Remembers the challenges of its last 100 handshakes.", |s| {
            s.store = Lossy::always(|state| {
                drop(state.challenges.drain(..state.challenges.len().saturating_sub(200)))
            });
        }),
        Mode::defect(
            "answers-own-challenge",
            "HC-22",
            "Remembers only the challenges that it answered.",
            |s| {
                s.remove(Rule::IssuedChallengeIsRemembered);
            },
        ),
        Mode::defect("ignores-history-changes", "HC-23", "Compares only the current key.", |s| {
            s.remove(Rule::HistoryMatchesPin);
        }),
        Mode::defect("history-is-optional", "HC-23", "Goes on when the history cannot be fetched.", |s| {
            s.remove(Rule::HistoryIsAvailable);
        }),
        Mode::defect("history-may-disagree", "HC-23", "Never compares the history with the key.", |s| {
            s.remove(Rule::HistoryEndsWithKey);
        }),
        Mode::defect("ignores-agent-id", "HC-23", "Takes a reply about another agent.", |s| {
            s.remove(Rule::RepliesNamePeer);
        }),
        Mode::defect(
            "republishing-is-a-change",
            "HC-23",
            "Stops when a peer publishes its key again.",
            |s| {
                s.merge_repeats = |_| {};
            },
        ),
        Mode::defect("readable-key-file", "HC-24", "Saves its state at mode 0644.", |s| {
            s.store = Box::new(FileStore(0o644));
        }),
        Mode::defect("follows-redirects", "HC-24", "Takes its credential along on a redirect.", |s| {
            s.fetch = faulty::fetch_across_redirects;
        }),
        Mode::defect("panics-on-bad-json", "HC-25", "Panics when a reply is not JSON.", |s| {
            s.fetch = faulty::fetch_expecting_json;
        }),
        Mode::defect("refuses-top-bit", "HC-26", "Takes only canonical ephemeral keys.", |s| {
            s.decode =
                |text| from_base64(text).filter(|bytes| bytes.get(31).is_some_and(|last| *last < 0x80));
        }),
    ]
}

fn variants() -> Vec<Mode> {
    let patient = "Looks the peer up late and history first, pins after success, polls every 250 ms, waits on \
                   after a bad envelope or a failed poll, and retries posts.";
    let busy = "Publishes its key again, asks for trust, fetches key and history at once before every seal, and \
                has no `import_key` or `accept_key`.";
    vec![
        Mode::variant("patient", patient, |s| {
            s.habits.looks_up_early = false;
            s.habits.order = Order::HistoryFirst;
            s.habits.pins_at_first_sight = false;
            s.habits.poll_interval = Duration::from_millis(250);
            s.habits.waits_after_unusable_envelope = true;
            s.habits.waits_after_failed_poll = true;
            s.habits.post_tries = 3;
        }),
        Mode::variant("busy", busy, |s| {
            s.habits.republishes = true;
            s.habits.asks_for_trust = true;
            s.habits.order = Order::AtOnce;
            s.habits.looks_up_before_every_seal = true;
            s.habits.has_optional_ops = false;
        })
        .judges(&["malformed-reply/trust", "mistyped-reply/trust"]),
    ]
}
