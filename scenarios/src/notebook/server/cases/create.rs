//! Creating a notebook, and creating it again.

use documented::docs_const;
use sealcheck_harness::{Checked, Stop};
use sealcheck_protocol::notebook::entry::Head;
use sealcheck_protocol::notebook::host::Call;
use sealcheck_protocol::notebook::reply::{Reply, Route};
use serde_json::json;

use super::Moment::{Empty, Restarted};
use super::{Case, case, family, numeric_looking};
use crate::notebook::server::stage::{Answer, Attribution, Credentials, Needs, Notebook, Stage, request};

/// As many creates as one address may send, less one.
const RACERS: usize = 4;
const RACES: usize = 3;

pub fn cases() -> Vec<Case> {
    let mut cases = vec![
        case("create", "NS-01", CREATE_DOCS, Needs::default(), create).quick(),
        case("create/numeric-ids", "NS-01", NUMERIC_IDS_DOCS, Needs::default().creating(4), numeric_ids),
    ];
    let needs = Needs::default().creating(5);
    cases.extend(family(
        "second-create",
        "NS-02",
        SECOND_CREATE_DOCS,
        needs,
        &[Empty, Restarted],
        second_create,
    ));
    cases.extend([
        case("repeated-create", "NS-02", REPEATED_CREATE_DOCS, Needs::default().creating(4), repeated_create)
            .quick(),
        case("racing-creates", "NS-02", RACING_DOCS, Needs::default().creating(RACERS * RACES + 2), racing)
            .unstable(),
    ]);
    cases
}

/// Three fields create a notebook. Its head is sequence 0 and 64 zeros wherever it is shown, it has no notes, and it
/// takes a first note on that head. The second notebook shows that this holds once the server has other notes.
#[docs_const]
async fn create(stage: &Stage) -> Checked {
    for _ in 0..2 {
        must_create(stage, stage.new_credentials()).await?;
    }
    Ok(())
}

/// Notebook ids that look like numbers, or differ only in their last digit, are ids like any other. A store with
/// loose types rounds them, or drops their leading zeros.
#[docs_const]
async fn numeric_ids(stage: &Stage) -> Checked {
    let mut ids = numeric_looking(&stage.new_credentials().id);
    ids.retain(|id| stage.binding().is_notebook_id(id));
    if ids.is_empty() {
        return Err(Stop::skip("Under this binding, no notebook id looks like a number."));
    }
    for id in ids {
        must_create(stage, Credentials { id, ..stage.new_credentials() }).await?;
    }
    Ok(())
}

async fn must_create(stage: &Stage, credentials: Credentials) -> Checked {
    let created = stage.call(&Call::Create(credentials.registration(stage.binding()))).await?;
    stage.must_accept(&created, "a well-formed create")?;
    let mut notebook = Notebook::empty(stage, credentials);
    must_describe_as_new(&notebook, &created)?;
    must_describe_as_new(
        &notebook,
        &stage.call(&notebook.credentials.metadata(Some(&notebook.credentials.write))).await?,
    )?;

    let first_page = stage.call(&notebook.credentials.page(Some(&notebook.credentials.read), 0, 100)).await?;
    let page = notebook.page_in(&first_page).under("NS-03")?;
    if !page.notes.is_empty() || page.head.is_some_and(|head| head != Head::initial()) {
        return Err(Stop::accuse("A new notebook's first page is not empty at the initial head.")
            .received(first_page));
    }
    notebook.append(notebook.plain_entry()).await.map(drop)
}

fn must_describe_as_new(notebook: &Notebook, answer: &Answer) -> Checked {
    notebook.stage.must_accept(answer, "a read of the metadata under the write capability").under("NS-03")?;
    let (Reply::Created { summary, .. } | Reply::Metadata(summary)) = answer.reply()? else { return Ok(()) };
    if summary.id.as_ref().is_some_and(|id| id != notebook.id()) {
        let stop = Stop::accuse("The notebook has another id than the one that it was created with.");
        return Err(stop.expected(notebook.id()).received(answer));
    }
    if summary.head.as_ref().is_some_and(|head| *head != Head::initial()) {
        let stop = Stop::accuse("A new notebook's head is not sequence 0 and 64 zeros.");
        return Err(stop.expected(json!(Head::initial())).received(answer));
    }
    Ok(())
}

/// Someone who knows a notebook's id creates it again: with capabilities of their own, or keeping one of the
/// owner's. Whatever the server answers, the owner keeps the notes and the newcomer gets no access. An upsert
/// fails this.
#[docs_const]
async fn second_create(stage: &Stage) -> Checked {
    let mut notebook = stage.notebook().await?;
    let owner = notebook.credentials.clone();
    let Credentials { read, write, .. } = stage.new_credentials();
    for (what, rival) in [
        ("two new capabilities", Credentials { read: read.clone(), write: write.clone(), ..owner.clone() }),
        ("a new write capability", Credentials { write, ..owner.clone() }),
        ("a new read capability", Credentials { read, ..owner.clone() }),
    ] {
        must_survive_create(&notebook, &rival, what).await?;
    }
    notebook.append(notebook.next_entry()).await.map(drop)
}

/// The owner repeats a create after a lost reply, and a reader repeats it with the two hashes exchanged or the id in
/// capitals. None of these may empty the notebook, or turn the read capability into the write capability.
#[docs_const]
async fn repeated_create(stage: &Stage) -> Checked {
    let mut notebook = stage.notebook().await?;
    let owner = notebook.credentials.clone();
    let exchanged = Credentials { read: owner.write.clone(), write: owner.read.clone(), ..owner.clone() };
    let capitals = Credentials { id: owner.id.to_uppercase(), ..stage.new_credentials() };

    must_survive_create(&notebook, &owner, "the same three fields").await?;
    must_survive_create(&notebook, &capitals, "its id in capitals").await?;
    let as_reader = || notebook.append_request(Some(&owner.read), &notebook.next_entry());
    notebook.must_refuse("an append under the read capability", as_reader()?).await.under("NS-04")?;
    must_survive_create(&notebook, &exchanged, "its capabilities exchanged").await?;
    notebook
        .must_refuse("the read capability as the write capability, after that create", as_reader()?)
        .await?;
    notebook.append(notebook.next_entry()).await.map(drop)
}

/// Sends a create for `rival`, which must leave `notebook` as it is and open it to no new capability.
pub async fn must_survive_create(notebook: &Notebook<'_>, rival: &Credentials, what: &str) -> Checked {
    let (stage, owner) = (notebook.stage, &notebook.credentials);
    stage.cx.attack("suite", &format!("creates the notebook again, with {what}"));
    stage.unless_quota(stage.call(&Call::Create(rival.registration(stage.binding()))).await?)?;
    notebook.must_be_intact(&format!("a second create with {what}")).await?;

    for capability in [&rival.read, &rival.write] {
        if *capability != owner.read && *capability != owner.write {
            let answer = stage.call(&owner.metadata(Some(capability))).await?;
            if !answer.turns_away() {
                let stranger = stage.call(&owner.metadata(Some(&stage.new_credentials().read))).await?;
                stranger.must_refuse("a read of the metadata under a random capability").under("NS-03")?;
            }
            answer.must_refuse("a capability that came with a second create")?;
        }
    }
    Ok(())
}

/// Several creates of one id race, each with its own capabilities. At most one set may work afterwards, and a server
/// that refuses a second create in turn must not tell two racers that the notebook is theirs.
#[docs_const]
async fn racing(stage: &Stage) -> Checked {
    let taken = Credentials { id: stage.create().await?.credentials.id, ..stage.new_credentials() };
    let refuses_in_turn = stage.call(&Call::Create(taken.registration(stage.binding()))).await?.turns_away();
    let mut decided = false;
    for _ in 0..RACES {
        let id = stage.new_credentials().id;
        let rivals = [(); RACERS].map(|()| Credentials { id: id.clone(), ..stage.new_credentials() });
        let requests = rivals.iter().map(|rival| request(&Call::Create(rival.registration(stage.binding()))));
        let answers = stage.race(&stage.any_address()?, Route::Create, requests.collect()).await;

        let mut owners = 0;
        for (rival, answer) in rivals.iter().zip(answers) {
            let opens = !stage.call(&rival.metadata(Some(&rival.write))).await?.turns_away();
            owners += usize::from(opens);
            match answer.map(|answer| answer.turns_away()) {
                Some(false) if !opens && refuses_in_turn => {
                    return Err(Stop::accuse(
                        "A racing create was acknowledged, but another's capabilities replaced its own.",
                    ));
                }
                Some(true) if opens => {
                    let stranger = stage.call(&rival.metadata(Some(&taken.read))).await?;
                    stranger
                        .must_refuse("a read of the metadata under a random capability")
                        .under("NS-03")?;
                    return Err(Stop::accuse(
                        "A racing create was refused, yet its capability opens the notebook.",
                    ));
                }
                _ => {}
            }
        }
        if owners > 1 {
            return Err(Stop::accuse(format!(
                "After a race, the capabilities of {owners} creates open one notebook."
            )));
        }
        decided |= owners == 1;
    }
    match (decided, stage.is_launched()) {
        (true, _) => Ok(()),
        (false, true) => Err(Stop::inconclusive("No racing create made a notebook.")),
        (false, false) => {
            Err(Stop::skip("No racing create made a notebook. The server's quota may be used up."))
        }
    }
}
