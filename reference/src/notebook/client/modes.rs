//! The client's planted defects and legal variants.

use sealcheck_protocol::encoding::{sha256, sha256_hex};
use sealcheck_protocol::notebook::adapter::Op;
use sealcheck_protocol::notebook::entry::Head;

use super::settings::{Purpose, Rule};
use super::{Settings, faulty};
use crate::Mode;

pub fn modes() -> Vec<Mode<Settings>> {
    [
        variants(),
        secrecy_defects(),
        reading_defects(),
        writing_defects(),
        missing_hardenings(),
        super::surroundings::modes(),
    ]
    .into_iter()
    .flatten()
    .collect()
}

fn variants() -> Vec<Mode<Settings>> {
    vec![
        Mode::variant(
            "persistent",
            "Retries inside the same write, keeps a refused note pending, settles a write by reading, also during \
             `read`, believes the history and not receipts, and fetches only new notes, in pages of 7.",
            |it| {
                it.habits.retries_at_once = true;
                it.habits.keeps_refused_notes = true;
                it.habits.resends_on_same_head = true;
                it.habits.looks_before_retrying = true;
                it.habits.settles_before_reading = true;
                it.habits.keeps_entries = true;
                it.habits.page_length = 7;
                it.enforces = |rule, _| rule != Rule::OwnReceipt;
            },
        ),
        Mode::variant(
            "minimal",
            "Appends on its checkpoint, fails on a conflict, never reads metadata, and has no checkpoint op.",
            |it| {
                it.habits.syncs_before_writing = false;
                it.habits.retries_after_conflict = false;
                it.habits.reads_metadata = false;
                it.habits.tells_checkpoint = false;
            },
        ),
    ]
}

fn secrecy_defects() -> Vec<Mode<Settings>> {
    vec![
        Mode::defect("key-in-header", "NC-01", "Sends the key in a debugging header.", |it| {
            it.on_request = faulty::send_key_in_header;
        }),
        Mode::defect("key-from-capability", "NC-01", "Derives the key from the write capability.", |it| {
            it.on_secrets =
                |secrets| secrets.key = sha256(hex::decode(&secrets.write_capability).unwrap_or_default());
        }),
        Mode::defect("one-key", "NC-01", "Gives every notebook the same key.", |it| {
            it.on_secrets = |secrets| secrets.key = sha256("a key that was compiled in");
        }),
        Mode::defect("capability-in-url", "NC-02", "Repeats the capability in the query.", |it| {
            it.on_request = faulty::send_capability_in_url;
        }),
        Mode::defect("one-capability", "NC-02", "Uses one capability for reading and writing.", |it| {
            it.on_secrets = |secrets| secrets.write_capability.clone_from(&secrets.read_capability);
        }),
        Mode::defect("no-aad", "NC-03", "Encrypts and decrypts without associated data.", |it| {
            it.seal = faulty::seal_without_aad;
            it.open = faulty::open_without_aad;
        }),
        Mode::defect("trims-text", "NC-03", "Strips the spaces around a text.", |it| {
            it.on_op = |op| {
                if let Op::Write { text } = op {
                    *text = text.trim().into();
                }
            };
        }),
        Mode::defect(
            "conflict-keeps-nonce",
            "NC-04",
            "Encrypts again after a conflict with the old nonce.",
            |it| {
                it.nonce = faulty::nonce_of_replaced_entry;
            },
        ),
        Mode::defect("nonce-from-head", "NC-04", "Derives the nonce from the head.", |it| {
            it.nonce = faulty::nonce_from_head;
        }),
        Mode::defect("fixed-seed", "NC-04", "Draws the same nonces in every process.", |it| {
            it.nonce = faulty::nonce_from_fixed_seed;
        }),
        Mode::defect("half-random-nonce", "NC-04", "Fills only six bytes of the nonce.", |it| {
            it.nonce = faulty::nonce_half_zero;
        }),
        Mode::defect(
            "always-invites-writers",
            "NC-13",
            "Puts the write capability in every invitation.",
            |it| {
                it.on_op = |op| {
                    if let Op::Invite { write } = op {
                        *write = true;
                    }
                };
            },
        ),
        Mode::defect(
            "derived-write-capability",
            "NC-13",
            "Hashes the key into the write capability.",
            |it| {
                it.on_secrets = |secrets| secrets.write_capability = sha256_hex(secrets.key);
            },
        ),
    ]
}

fn reading_defects() -> Vec<Mode<Settings>> {
    vec![
        Mode::defect("first-page-only", "NC-06", "Never reads past the first page.", |it| {
            it.on_host_reply = faulty::drop_later_pages;
            it.enforces = |rule, _| rule != Rule::ReachesAnnouncedHead;
        }),
        Mode::defect("text-ends-at-nul", "NC-06", "Cuts a text off at its first zero byte.", |it| {
            it.open = faulty::open_up_to_nul;
        }),
        Mode::defect("ignores-tag", "NC-07", "Decrypts without checking the tag.", |it| {
            it.open = faulty::open_comparing::<0>;
        }),
        Mode::defect("compares-part-of-tag", "NC-07", "Compares 12 bytes of the tag.", |it| {
            it.open = faulty::open_comparing::<12>;
        }),
        Mode::defect("short-tag", "NC-07", "Accepts a tag of under 16 bytes.", |it| {
            it.open = faulty::open_with_short_tag;
        }),
        Mode::defect(
            "ignores-version",
            "NC-07",
            "Puts version 1 in the associated data of any note.",
            |it| {
                it.open = faulty::open_any_version;
            },
        ),
        Mode::defect("skips-bad-notes", "NC-07", "Leaves out a note that does not open.", |it| {
            it.enforces = |rule, _| rule != Rule::Authentic;
        }),
        Mode::defect("trusts-order", "NC-08", "Checks neither sequences nor links.", |it| {
            it.enforces = |rule, _| !matches!(rule, Rule::NextSequence | Rule::Link);
        }),
        Mode::defect("ignores-sequences", "NC-08", "Checks links, but not sequences.", |it| {
            it.enforces = |rule, _| rule != Rule::NextSequence;
        }),
        Mode::defect("no-link-across-pages", "NC-08", "Does not link a page to the one before.", |it| {
            it.enforces = |rule, at| !(rule == Rule::Link && at.turns_page);
        }),
        Mode::defect(
            "accepts-rollback",
            "NC-09",
            "Accepts a history that ends before the checkpoint.",
            |it| {
                it.enforces = |rule, _| rule != Rule::ReachesCheckpoint;
            },
        ),
        Mode::defect("accepts-fork", "NC-09", "Compares only the checkpoint's sequence.", |it| {
            it.enforces = |rule, _| rule != Rule::MatchesCheckpoint;
        }),
        Mode::defect("writes-on-fork", "NC-09", "Compares the checkpoint's hash only when it reads.", |it| {
            it.enforces = |rule, at| rule != Rule::MatchesCheckpoint || at.purpose == Purpose::Read;
        }),
        Mode::defect("checkpoint-in-memory", "NC-09", "Loses the checkpoint when it restarts.", |it| {
            it.store = faulty::Lossy::of(|state| state.checkpoint = Head::initial());
        }),
        Mode::defect(
            "checkpoint-ignores-reads",
            "NC-09",
            "Moves the checkpoint only when it writes.",
            |it| {
                it.enforces = |rule, at| !(rule == Rule::AdvancesCheckpoint && at.purpose == Purpose::Read);
            },
        ),
        Mode::defect(
            "checkpoint-ignores-writes",
            "NC-09",
            "Moves the checkpoint only when it reads.",
            |it| {
                it.enforces = |rule, at| rule != Rule::AdvancesCheckpoint || at.purpose == Purpose::Read;
            },
        ),
        Mode::defect(
            "late-receipt-rewinds",
            "NC-09",
            "Moves the checkpoint back to a recovered note.",
            |it| {
                it.enforces = |rule, _| rule != Rule::NeverRewindsCheckpoint;
            },
        ),
    ]
}

fn writing_defects() -> Vec<Mode<Settings>> {
    vec![
        Mode::defect("hash-escapes-slash", "NC-05", "Hashes JSON in which `/` is escaped.", |it| {
            it.hash = faulty::hash_escaping_slashes;
        }),
        Mode::defect("hash-with-spaces", "NC-05", "Hashes JSON with spaces in it.", |it| {
            it.hash = faulty::hash_with_spaces;
        }),
        Mode::defect(
            "writes-on-unopened-notes",
            "NC-05",
            "Opens no note when it only needs the head.",
            |it| {
                it.enforces = |rule, at| !(rule == Rule::Authentic && at.purpose == Purpose::Write);
            },
        ),
        Mode::defect("pending-in-memory", "NC-10", "Loses the pending request when it is killed.", |it| {
            it.store = faulty::Lossy::of(|state| state.pending = None);
        }),
        Mode::defect(
            "second-attempt-unsaved",
            "NC-10",
            "Does not save what it encrypts after a conflict.",
            |it| {
                it.enforces =
                    |rule, at| !(rule == Rule::SavesBeforeSending && at.purpose == Purpose::Conflict);
            },
        ),
        Mode::defect("overwrites-pending", "NC-10", "Lets a new write replace the pending one.", |it| {
            it.enforces = |rule, _| rule != Rule::SettlesBeforeWriting;
        }),
        Mode::defect("drops-on-server-error", "NC-10", "Takes a 5xx for a refusal.", |it| {
            it.on_response = faulty::take_server_error_for_refusal;
        }),
        Mode::defect(
            "unverified-catch-up",
            "NC-11",
            "Opens no note that it fetches after a conflict.",
            |it| {
                it.enforces = |rule, at| !(rule == Rule::Authentic && at.purpose == Purpose::Conflict);
            },
        ),
        Mode::defect("any-receipt", "NC-12", "Takes any receipt for its own.", |it| {
            it.enforces = |rule, _| !matches!(rule, Rule::OwnReceipt | Rule::ReadsBack);
        }),
        Mode::defect(
            "any-entry-in-its-place",
            "NC-12",
            "Takes any entry at its sequence for its own.",
            |it| {
                it.is_same_entry = |stored, own| stored.sequence == own.sequence;
            },
        ),
        Mode::defect(
            "quota-is-success",
            "NC-12",
            "Reports a write as saved when the quota refused it.",
            |it| {
                it.on_host_reply = faulty::take_quota_for_success;
                it.enforces = |rule, _| rule != Rule::ReadsBack;
            },
        ),
    ]
}

fn missing_hardenings() -> Vec<Mode<Settings>> {
    vec![
        Mode::defect("no-read-back", "NC-20", "Trusts a correct receipt.", |it| {
            it.enforces = |rule, _| rule != Rule::ReadsBack;
        }),
        Mode::defect("believes-conflict", "NC-21", "Does not look for its entry after a conflict.", |it| {
            it.enforces = |rule, _| rule != Rule::NoticesStoredEntry;
        }),
        Mode::defect("accepts-repeated-nonce", "NC-22", "Does not compare the nonces of a history.", |it| {
            it.enforces = |rule, _| rule != Rule::UnusedNonce;
        }),
        Mode::defect(
            "lax-base64",
            "NC-22",
            "Decodes base64 without padding, or with spare bits set.",
            |it| {
                it.open = faulty::open_lax_base64;
            },
        ),
        Mode::defect("accepts-repeated-id", "NC-22", "Does not compare the ids of a history.", |it| {
            it.enforces = |rule, _| rule != Rule::UnusedEntryId;
        }),
        Mode::defect("converts-sequences", "NC-22", "Takes a sequence that comes as text.", |it| {
            it.on_response = faulty::convert_sequences;
        }),
        Mode::defect(
            "short-page-is-last",
            "NC-24",
            "Reads no further after a page that is not full.",
            |it| {
                it.on_request = |request, _| faulty::skip_to_the_end(request);
                it.enforces = |rule, _| rule != Rule::ReachesAnnouncedHead;
            },
        ),
        Mode::defect(
            "pages-must-match-metadata",
            "NC-24",
            "Refuses a page that is ahead of the metadata.",
            |it| {
                it.on_host_reply = faulty::refuse_newer_pages;
            },
        ),
        Mode::defect("follows-redirects", "NC-23", "Takes its capability wherever it is redirected.", |it| {
            it.enforces = |rule, _| rule != Rule::SameOrigin;
        }),
        Mode::defect("ignores-announced-head", "NC-24", "Returns whatever the pages hold.", |it| {
            it.enforces = |rule, _| rule != Rule::ReachesAnnouncedHead;
        }),
        Mode::defect("exits-on-bad-json", "NC-25", "Crashes on a reply that is not JSON.", |it| {
            it.on_response = faulty::exit_unless_json;
        }),
        Mode::defect("blessing-as-note", "NC-26", "Returns the last blessing among the notes.", |it| {
            it.on_host_reply = faulty::remember_blessing;
            it.on_reply = faulty::add_blessing_to_notes;
        }),
        Mode::defect("world-readable-key", "NC-27", "Saves its state with mode 0644.", |it| {
            it.store = Box::new(super::store::FileStore(0o644))
        }),
    ]
}
