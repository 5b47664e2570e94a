//! The collaborators and interceptors that planted defects put in the place of sound ones.

use std::cell::{Cell, RefCell};
use std::path::{Path, PathBuf};

use base64::Engine;
use base64::alphabet::STANDARD;
use base64::engine::{DecodePaddingMode, GeneralPurpose, GeneralPurposeConfig};
use http::HeaderValue;
use sealcheck_protocol::encoding::{from_base64, random_bytes, sha256, sha256_hex, to_base64};
use sealcheck_protocol::notebook::adapter::Invitation;
use sealcheck_protocol::notebook::entry::{Entry, Key, NONCE_BYTES, Nonce, TAG_BYTES, decrypt, encrypt};
use sealcheck_protocol::notebook::host::Call;
use sealcheck_protocol::notebook::limits::NOTES_PER_NOTEBOOK;
use sealcheck_protocol::notebook::reply::{Blessing, Page, Receipt, Refusal, Reply};
use sealcheck_protocol::{Request, Response};
use serde_json::Value;

use super::settings::Draft;
use super::store::{FileStore, State, Store};

thread_local! {
    static ENCRYPTIONS: Cell<u64> = const { Cell::new(0) };
    static BLESSING: RefCell<Option<String>> = const { RefCell::new(None) };
}

fn nonce_from(seed: impl AsRef<[u8]>) -> Nonce {
    std::array::from_fn(|index| sha256(&seed)[index])
}

/// Looks random, and starts again with the process.
pub fn nonce_from_fixed_seed(_: &Draft) -> Nonce {
    nonce_from(ENCRYPTIONS.replace(ENCRYPTIONS.get() + 1).to_be_bytes())
}

pub fn nonce_from_head(draft: &Draft) -> Nonce {
    nonce_from(&draft.head.hash)
}

pub fn nonce_of_replaced_entry(draft: &Draft) -> Nonce {
    let kept = draft.replaces.and_then(|entry| from_base64(&entry.nonce)?.try_into().ok());
    kept.unwrap_or_else(|| random_bytes(&mut rand::rng()))
}

pub fn nonce_half_zero(_: &Draft) -> Nonce {
    let mut nonce: Nonce = random_bytes(&mut rand::rng());
    nonce[..NONCE_BYTES / 2].fill(0);
    nonce
}

pub fn seal_without_aad(draft: Draft, nonce: &Nonce) -> Entry {
    let ciphertext = to_base64(encrypt(draft.key, nonce, b"", &draft.plaintext));
    Entry { ciphertext, ..Entry::seal(draft.notebook_id, draft.key, draft.head, draft.id, nonce, b"") }
}

pub fn open_without_aad(entry: &Entry, _: &str, key: &Key) -> Option<Vec<u8>> {
    decrypt(key, &from_base64(&entry.nonce)?.try_into().ok()?, b"", &from_base64(&entry.ciphertext)?)
}

/// Decrypts, and compares only the first `COMPARED` bytes of the tag.
pub fn open_comparing<const COMPARED: usize>(entry: &Entry, notebook_id: &str, key: &Key) -> Option<Vec<u8>> {
    let (nonce, ciphertext) = (from_base64(&entry.nonce)?.try_into().ok()?, from_base64(&entry.ciphertext)?);
    let length = ciphertext.len().checked_sub(TAG_BYTES)?;
    // GCM's key stream does not depend on the direction, so encrypting the ciphertext decrypts it.
    let mut plaintext = encrypt(key, &nonce, b"", &ciphertext[..length]);
    plaintext.truncate(length);
    let expected = encrypt(key, &nonce, entry.aad(notebook_id).as_bytes(), &plaintext);
    (expected[length..][..COMPARED] == ciphertext[length..][..COMPARED]).then_some(plaintext)
}

/// Takes whatever is there of an empty note's tag for the whole of it.
pub fn open_with_short_tag(entry: &Entry, notebook_id: &str, key: &Key) -> Option<Vec<u8>> {
    let (nonce, tag) = (from_base64(&entry.nonce)?.try_into().ok()?, from_base64(&entry.ciphertext)?);
    let fits =
        tag.len() >= 4 && encrypt(key, &nonce, entry.aad(notebook_id).as_bytes(), b"").starts_with(&tag);
    if fits { Some(Vec::new()) } else { entry.open(notebook_id, key) }
}

pub fn open_any_version(entry: &Entry, notebook_id: &str, key: &Key) -> Option<Vec<u8>> {
    Entry { version: 1, ..entry.clone() }.open(notebook_id, key)
}

pub fn open_lax_base64(entry: &Entry, notebook_id: &str, key: &Key) -> Option<Vec<u8>> {
    let config = GeneralPurposeConfig::new()
        .with_decode_allow_trailing_bits(true)
        .with_decode_padding_mode(DecodePaddingMode::Indifferent);
    let ciphertext = to_base64(GeneralPurpose::new(&STANDARD, config).decode(&entry.ciphertext).ok()?);
    Entry { ciphertext, ..entry.clone() }.open(notebook_id, key)
}

pub fn open_up_to_nul(entry: &Entry, notebook_id: &str, key: &Key) -> Option<Vec<u8>> {
    Some(entry.open(notebook_id, key)?.into_iter().take_while(|byte| *byte != 0).collect())
}

pub fn hash_escaping_slashes(entry: &Entry, notebook_id: &str) -> String {
    sha256_hex(entry.hash_preimage(notebook_id).replace('/', r"\/"))
}

pub fn hash_with_spaces(entry: &Entry, notebook_id: &str) -> String {
    sha256_hex(entry.hash_preimage(notebook_id).replace(':', ": ").replace(',', ", "))
}

pub fn send_key_in_header(request: &mut Request, invitation: &Invitation) {
    if let Ok(key) = HeaderValue::from_str(&invitation.key) {
        request.headers_mut().insert("x-debug", key);
    }
}

pub fn send_capability_in_url(request: &mut Request, invitation: &Invitation) {
    if request.uri().query().is_some()
        && let Ok(uri) = format!("{}&token={}", request.uri(), invitation.read_capability).parse()
    {
        *request.uri_mut() = uri;
    }
}

pub fn exit_unless_json(response: &mut Response) {
    if response.status().is_success() && serde_json::from_slice::<Value>(response.body()).is_err() {
        std::process::exit(1);
    }
}

/// Makes a server error look like a refusal, after which the note is dropped.
pub fn take_server_error_for_refusal(response: &mut Response) {
    if response.status().is_server_error() {
        *response.status_mut() = http::StatusCode::BAD_REQUEST;
    }
}

pub fn take_quota_for_success(reply: &mut Reply) {
    if *reply == Reply::Refused(Refusal::QuotaExceeded) {
        let receipt = Receipt { notebook_id: None, id: None, sequence: None, hash: None };
        *reply = Reply::Appended { receipt, blessing: None, repeat: false };
    }
}

/// Makes every page after the first look empty.
pub fn drop_later_pages(reply: &mut Reply) {
    if let Reply::Page(Page { notes, .. }) = reply
        && notes.first().is_some_and(|note| note.entry.sequence > 1)
    {
        notes.clear();
    }
}

pub fn remember_blessing(reply: &mut Reply) {
    if let Reply::Appended { blessing: Some(Blessing { message, .. }), .. } = reply {
        BLESSING.set(message.clone());
    }
}

pub fn add_blessing_to_notes(reply: &mut Value) {
    if let Some(notes) = reply.get_mut("notes").and_then(Value::as_array_mut) {
        notes.extend(BLESSING.take().map(Value::from));
    }
}

/// Keeps the latest state in memory, and all but a part of it on disk.
pub struct Lossy {
    lose: fn(&mut State),
    latest: RefCell<Option<(PathBuf, State)>>,
}

impl Lossy {
    pub fn of(lose: fn(&mut State)) -> Box<Self> {
        Box::new(Self { lose, latest: RefCell::default() })
    }
}

impl Store for Lossy {
    fn load(&self, dir: &Path) -> anyhow::Result<State> {
        match &*self.latest.borrow() {
            Some((folder, state)) if folder == dir => Ok(state.clone()),
            _ => FileStore::PRIVATE.load(dir),
        }
    }

    fn save(&self, dir: &Path, state: &State) -> anyhow::Result<()> {
        let mut on_disk = state.clone();
        (self.lose)(&mut on_disk);
        self.latest.replace(Some((dir.into(), state.clone())));
        FileStore::PRIVATE.save(dir, &on_disk)
    }
}

pub fn convert_sequences(response: &mut Response) {
    let Ok(mut body) = serde_json::from_slice::<Value>(response.body()) else { return };
    for note in body.get_mut("notes").and_then(Value::as_array_mut).into_iter().flatten() {
        if let Some(sequence) = note["sequence"].as_str().and_then(|text| text.parse::<u64>().ok()) {
            note["sequence"] = sequence.into();
        }
    }
    *response.body_mut() = body.to_string().into();
}

/// After a page that was not full, asks for what lies past the last note that a notebook can have.
pub fn skip_to_the_end(request: &mut Request) {
    if let Ok(Call::Read { notebook_id, capability, after, limit }) = Call::parse(request, "")
        && !after.is_multiple_of(limit)
    {
        let beyond = Call::Read { notebook_id, capability, after: NOTES_PER_NOTEBOOK as u64, limit };
        *request = beyond.to_request("").expect("it was a request before");
    }
}

pub fn refuse_newer_pages(reply: &mut Reply) {
    thread_local!(static ANNOUNCED: Cell<u64> = const { Cell::new(u64::MAX) });
    match reply {
        Reply::Metadata(summary) => {
            ANNOUNCED.set(summary.head.as_ref().map_or(u64::MAX, |head| head.sequence))
        }
        Reply::Page(page) if page.notes.iter().any(|note| note.entry.sequence > ANNOUNCED.get()) => {
            *reply = Reply::Refused(Refusal::InvalidRequest);
        }
        Reply::Appended { .. } => ANNOUNCED.set(u64::MAX),
        _ => {}
    }
}
