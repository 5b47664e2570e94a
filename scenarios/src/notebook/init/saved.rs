//! What earlier commands left on a running server, so that `init` spends no notebook twice.

use sealcheck_harness::{Checked, Context, StateFile};
use sealcheck_protocol::binding::Binding;
use sealcheck_protocol::notebook::binding::{CapabilityHash, NotebookBinding};
use sealcheck_protocol::notebook::entry::Head;
use sealcheck_protocol::notebook::host::Call;
use sealcheck_protocol::notebook::limits;
use sealcheck_protocol::notebook::reply::{Page, Reply, Route, Summary};
use sealcheck_reports::Role;
use serde::{Deserialize, Serialize};
use url::Url;

use super::line::Line;
use super::opening::refusal_to_open;
use super::replies::Observation;
use crate::notebook::server::{Credentials, SHELF_APPENDS, SHELF_NOTEBOOKS, SavedNotebooks};

/// What the last `init` found. A notebook is created once, so the reply to that cannot be asked for again.
#[derive(Default, Serialize, Deserialize)]
pub struct Memory {
    pub binding: String,
    pub creates: Vec<Observation>,
}

pub struct Saved {
    pub memory: Memory,
    notebooks: SavedNotebooks,
    file: StateFile,
    /// Where a new notebook goes: the first slot that is empty or of no use, or else the last.
    spare_slot: usize,
}

impl Saved {
    pub fn open(cx: &Context, url: &Url) -> Checked<Self> {
        let notebooks = SavedNotebooks::open(cx, url)?;
        let mut name = url.clone();
        name.set_path(url.path().trim_end_matches('/'));
        name.set_fragment(Some("init"));
        let file = StateFile::new(cx.options(), Role::NotebookServer, &name)?;
        Ok(Self { memory: file.load()?, notebooks, file, spare_slot: SHELF_NOTEBOOKS - 1 })
    }

    /// A saved notebook with room, whose head a known binding can read; that binding replaces `guess`.
    ///
    /// Otherwise, a saved notebook that its capabilities do not open shows which hash not to try first.
    pub async fn reusable(
        &mut self,
        line: &Line,
        guess: &mut NotebookBinding,
    ) -> Checked<Option<(Credentials, Head)>> {
        let is_first_init = self.memory.binding.is_empty();
        let remembered = Binding::parse("", &self.memory.binding).ok().filter(|_| !is_first_init);
        let known: Vec<NotebookBinding> =
            remembered.map(|binding| binding.notebook).into_iter().chain([guess.clone()]).collect();
        let (mut any_opened, mut any_shut) = (false, false);
        for slot in 0..SHELF_NOTEBOOKS {
            let Some(credentials) = self.notebooks.get(slot) else {
                self.spare_slot = self.spare_slot.min(slot);
                continue;
            };
            if refusal_to_open(line, &credentials).await?.is_some() {
                (any_shut, self.spare_slot) = (true, self.spare_slot.min(slot));
                continue;
            }
            any_opened = true;
            for binding in &known {
                let head = head_of(line, binding, &credentials).await?;
                if let Some(head) =
                    head.filter(|head| head.sequence <= (limits::NOTES_PER_NOTEBOOK - SHELF_APPENDS) as u64)
                {
                    *guess = binding.clone();
                    return Ok(Some((credentials, head)));
                }
            }
        }
        if is_first_init && any_shut && !any_opened {
            guess.capability_hash = CapabilityHash::Bytes;
        } else if let Some(binding) = known.into_iter().next() {
            *guess = binding;
        }
        Ok(None)
    }

    pub fn keep_notebook(&mut self, credentials: &Credentials) -> Checked {
        self.notebooks.put(self.spare_slot, credentials)
    }

    pub fn keep_memory(&self) -> Checked {
        self.file.save(&self.memory)
    }
}

async fn head_of(line: &Line, binding: &NotebookBinding, credentials: &Credentials) -> Checked<Option<Head>> {
    let (notebook_id, capability) = (credentials.id.clone(), Some(credentials.read.clone()));
    let metadata = Call::Metadata { notebook_id: notebook_id.clone(), capability: capability.clone() };
    if let Ok(Reply::Metadata(Summary { head: Some(head), .. })) =
        binding.read(Route::Metadata, &line.send(&metadata).await?)
    {
        return Ok(Some(head));
    }
    // The dialect may have no head at all. Each page but the last has a note, which bounds the walk.
    let mut head = Head::initial();
    for _ in 0..=limits::NOTES_PER_NOTEBOOK {
        let (after, limit) = (head.sequence, limits::PAGE as u64);
        let call =
            Call::Read { notebook_id: notebook_id.clone(), capability: capability.clone(), after, limit };
        let Ok(Reply::Page(Page { notes, .. })) = binding.read(Route::Read, &line.send(&call).await?) else {
            break;
        };
        match notes.last() {
            Some(last) if last.entry.sequence > after => head = last.entry.head(&notebook_id),
            Some(_) => break,
            None => return Ok(Some(head)),
        }
    }
    Ok(None)
}
