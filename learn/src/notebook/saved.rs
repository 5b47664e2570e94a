//! What earlier commands left on a running server, so that `init` keeps to the budget that it shares with them.

use std::collections::{BTreeMap, VecDeque};

use sealcheck_harness::{Budget, Checked, Context, StateFile, Stop};
use sealcheck_protocol::Response;
use sealcheck_protocol::binding::Binding;
use sealcheck_protocol::encoding::from_base64;
use sealcheck_protocol::notebook::binding::{CapabilityHash, IdForm, NotebookBinding};
use sealcheck_protocol::notebook::credentials::Credentials;
use sealcheck_protocol::notebook::entry::Head;
use sealcheck_protocol::notebook::host::Call;
use sealcheck_protocol::notebook::reply::{Page, Reply, Route, Summary};
use sealcheck_protocol::notebook::{budget, limits};
use sealcheck_reports::Role;
use serde::{Deserialize, Serialize};
use url::Url;

use super::line::{Line, is_quota};
use super::refusals::{is_refusal, says_no};
use super::replies::Observation;
use crate::{Setup, json};

/// What the last `init` found. A notebook is created once, so the reply to that cannot be asked for again.
#[derive(Default, Serialize, Deserialize)]
pub struct Memory {
    pub binding: String,
    pub creates: Vec<Observation>,
    /// Where each notebook was left, for when no binding came of it that reads its head.
    #[serde(default)]
    pub heads: BTreeMap<String, Head>,
}

pub struct Saved {
    pub memory: Memory,
    budget: Budget<Credentials>,
    file: StateFile,
    /// The slots that are empty, or whose notebook is full.
    free: VecDeque<usize>,
}

impl Saved {
    pub fn open(setup: &Setup, cx: &Context, url: &Url) -> Checked<Self> {
        let budget = Budget::open(cx.options(), Role::NotebookServer, url, budget::NOTEBOOKS)?;
        let file = setup.memory(Role::NotebookServer, url)?;
        let saved = Self { memory: file.load()?, budget, file, free: VecDeque::new() };
        let notebooks = saved.budget.slots().filter_map(|slot| saved.notebook(slot));
        notebooks.for_each(|notebook| notebook.secrets().for_each(|secret| cx.conceal(secret)));
        Ok(saved)
    }

    fn notebook(&self, slot: usize) -> Option<Credentials> {
        self.budget.get(slot).filter(Credentials::is_well_formed)
    }

    /// A saved notebook with room, and its head. `guess` becomes the binding that is the likeliest by now.
    pub async fn reusable(
        &mut self,
        line: &Line,
        guess: &mut NotebookBinding,
    ) -> Checked<Option<(Credentials, Head)>> {
        let remembered =
            Binding::parse("", &self.memory.binding).ok().filter(|_| !self.memory.binding.is_empty());
        let known: Vec<NotebookBinding> =
            remembered.map(|binding| binding.notebook).into_iter().chain([guess.clone()]).collect();
        *guess = known[0].clone();
        for slot in self.budget.slots() {
            let Some(credentials) = self.notebook(slot) else {
                self.free.push_back(slot);
                continue;
            };
            if line.refusal_to_open(&credentials).await?.is_some() {
                match self.ask_again(line, guess, &credentials).await? {
                    Shut::Restored => {}
                    Shut::ForGood => continue,
                    Shut::Gone => {
                        self.free.push_back(slot);
                        continue;
                    }
                }
            }
            let Some((binding, head)) = self.find_head(line, &known, &credentials).await? else { continue };
            if !budget::has_room(&head) {
                self.free.push_back(slot);
                continue;
            }
            if let Some(binding) = binding {
                let hash = guess.capability_hash;
                *guess = binding.clone();
                guess.capability_hash = hash;
            }
            if self.memory.binding.is_empty() {
                guess.capability_hash = hash_in_use(line, guess, &credentials).await?;
            }
            if !guess.notebook_id.accepts(&credentials.id) {
                guess.notebook_id = IdForm::fitting(&[&credentials.id]).unwrap_or(guess.notebook_id.clone());
            }
            return Ok(Some((credentials, head)));
        }
        Ok(None)
    }

    /// Sends the create of a notebook that does not open once more. That brings back one that the server lost, and
    /// spends nothing if the server has it. In that case, `guess` moves away from the hash that it was made with.
    async fn ask_again(
        &self,
        line: &Line,
        guess: &mut NotebookBinding,
        saved: &Credentials,
    ) -> Checked<Shut> {
        let reply = line.send(&Call::Create(saved.registration(guess))).await?;
        if is_quota(&reply) {
            return Err(line.refused(Route::Create, &reply, "", ""));
        }
        if says_no(&reply) {
            let is_no_clash = matches!(reply.status().as_u16(), 400 | 404 | 422);
            return Ok(if is_no_clash && !guess.notebook_id.accepts(&saved.id) {
                Shut::Gone
            } else {
                Shut::ForGood
            });
        }
        if line.refusal_to_open(saved).await?.is_none() {
            return Ok(Shut::Restored);
        }
        guess.capability_hash = other_than(guess.capability_hash);
        Ok(Shut::ForGood)
    }

    /// The head, and the binding that read it, if it took one.
    async fn find_head<'b>(
        &self,
        line: &Line,
        known: &'b [NotebookBinding],
        credentials: &Credentials,
    ) -> Checked<Option<(Option<&'b NotebookBinding>, Head)>> {
        for binding in known {
            if let Some(head) = read_head(line, binding, credentials).await? {
                return Ok(Some((Some(binding), head)));
            }
        }
        let left_at = self.memory.heads.get(&credentials.id).cloned().unwrap_or_else(Head::initial);
        let page = line.send(&credentials.page(Some(&credentials.read), left_at.sequence, 1)).await?;
        let page = json::as_literal(page.body()).filter(|_| !says_no(&page));
        let is_nonce = |(_, text): &(String, &str)| from_base64(text).is_some_and(|bytes| bytes.len() == 12);
        Ok(page.filter(|page| !json::texts(page).iter().any(is_nonce)).map(|_| (None, left_at)))
    }

    /// Sends `create`, which makes the notebook of `credentials`, at the budget's expense.
    pub async fn spend(
        &mut self,
        credentials: &Credentials,
        create: impl Future<Output = Checked<Response>>,
    ) -> Checked<Response> {
        let slot = *self.free.front().ok_or_else(|| {
            Stop::inconclusive("The budget's notebooks are spent, and `init` can use none of them.").diagnosis(
                "If a binding reads them, pass it with `--binding`. To spend more, give a new `--state-dir`, or pass \
                 `--disposable` if the server can be thrown away.",
            )
        })?;
        let reply = self.budget.spend(slot, credentials, create, is_refusal).await?;
        if !is_refusal(&reply) {
            self.free.pop_front();
        }
        Ok(reply)
    }

    pub fn keep_memory(&self) -> Checked {
        self.file.save(&self.memory)
    }
}

/// What became of a saved notebook that did not open.
enum Shut {
    /// The server had lost it, and has made it again.
    Restored,
    /// The server has it, under hashes that our capabilities do not give.
    ForGood,
    /// Another server stands at this URL, and wants other ids.
    Gone,
}

fn other_than(hash: CapabilityHash) -> CapabilityHash {
    CapabilityHash::ALL.into_iter().find(|other| *other != hash).unwrap_or(hash)
}

/// The hash that an open notebook was made with: only that one makes its create a repeat.
async fn hash_in_use(
    line: &Line,
    likely: &NotebookBinding,
    credentials: &Credentials,
) -> Checked<CapabilityHash> {
    let mut binding = likely.clone();
    for hash in [likely.capability_hash, other_than(likely.capability_hash)] {
        binding.capability_hash = hash;
        if !says_no(&line.send(&Call::Create(credentials.registration(&binding))).await?) {
            return Ok(hash);
        }
    }
    Ok(likely.capability_hash)
}

async fn read_head(
    line: &Line,
    binding: &NotebookBinding,
    credentials: &Credentials,
) -> Checked<Option<Head>> {
    let capability = Some(credentials.read.as_str());
    if let Ok(Reply::Metadata(Summary { head: Some(head), .. })) =
        binding.read(Route::Metadata, &line.send(&credentials.metadata(capability)).await?)
    {
        return Ok(Some(head));
    }
    // The dialect may have no head at all. Each page but the last has a note, which bounds the walk.
    let mut head = Head::initial();
    for _ in 0..=limits::NOTES_PER_NOTEBOOK {
        let page = line.send(&credentials.page(capability, head.sequence, limits::PAGE as u64)).await?;
        let Ok(Reply::Page(Page { notes, .. })) = binding.read(Route::Read, &page) else { break };
        match notes.last() {
            Some(last) if last.entry.sequence > head.sequence => head = last.entry.head(&credentials.id),
            Some(_) => break,
            None => return Ok(Some(head)),
        }
    }
    Ok(None)
}
