//! Creating a notebook, and creating it again.

use documented::docs_const;
use sealcheck_harness::{Checked, Kind, Stop, Under};
use sealcheck_protocol::notebook::entry::Head;
use sealcheck_protocol::notebook::host::Call;
use sealcheck_protocol::notebook::reply::{Reply, Route};
use serde_json::json;

use super::Cases;
use super::moments::Moment::{Empty, Restarted};
use super::moments::moments;
use crate::notebook::server::requirements::{NS_01, NS_02, NS_03, NS_04};
use crate::notebook::server::stage::{
    Credentials, Exchange, Needs, Notebook, Stage, numeric_looking, request,
};

/// As many creates as one address may send, less one.
const RACERS: usize = 4;
const RACES: usize = 3;

pub fn add(cases: &mut Cases) {
    cases.add("create", NS_01, CREATE_DOCS, create).quick();
    cases.add("create/numeric-ids", NS_01, NUMERIC_IDS_DOCS, numeric_ids).needs(Needs::default().creating(4));
    // These two go first, so that they find a shared notebook before its first note.
    cases.add("create/as-shown", NS_01, AS_SHOWN_DOCS, as_shown).needs(Needs::unwritten(0)).weight(160);
    cases.add("second-create/once", NS_02, ONCE_DOCS, once).needs(Needs::unwritten(1)).weight(150);
    cases
        .add("second-create", NS_02, SECOND_CREATE_DOCS, second_create)
        .needs(Needs::default().creating(5))
        .also_at(moments([Empty, Restarted]));
    cases
        .add("repeated-create", NS_02, REPEATED_CREATE_DOCS, repeated_create)
        .needs(Needs::default().creating(4))
        .quick();
    cases
        .add("racing-creates", NS_02, RACING_DOCS, racing)
        .needs(Needs::default().creating(RACERS * RACES + 2))
        .unstable();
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

/// A notebook that has just been made shows its id and the initial head, in the reply to its create, its metadata and
/// its first page.
#[docs_const]
async fn as_shown(stage: &Stage) -> Checked {
    let notebook = stage.notebook().await?;
    if notebook.created.is_none() || !notebook.notes.is_empty() {
        return Err(Stop::skip(
            "This needs a new notebook, and the budget has its two. `--disposable` makes more.",
        ));
    }
    must_be_new(&notebook).await
}

async fn must_create(stage: &Stage, credentials: Credentials) -> Checked {
    let mut notebook = stage.create_with(credentials).await?;
    must_be_new(&notebook).await?;
    notebook.append(notebook.plain_entry()).await.map(drop)
}

async fn must_be_new(notebook: &Notebook) -> Checked {
    let (stage, own) = (&notebook.stage, &notebook.credentials);
    let metadata = stage.call(&own.metadata(Some(&own.write))).await?;
    for answer in notebook.created.iter().chain([&metadata]) {
        must_describe_as_new(notebook, answer)?;
    }
    let first_page = stage.call(&own.page(Some(&own.read), 0, 100)).await?;
    let page = notebook.page_in(&first_page).under(NS_03)?;
    stage.cx.expect(page.notes.is_empty() && page.head.is_none_or(|head| head == Head::initial()), || {
        Stop::accuse("A new notebook's first page is not empty at the initial head.").received(first_page)
    })
}

fn must_describe_as_new(notebook: &Notebook, answer: &Exchange) -> Checked {
    answer.demanded("a read of the metadata under the write capability").under(NS_03)?;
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

/// A stranger who knows a notebook's id creates it again with capabilities of their own, which then open nothing.
#[docs_const]
async fn once(stage: &Stage) -> Checked {
    let notebook = stage.notebook().await?;
    let rival = Credentials { id: notebook.id().to_owned(), ..stage.new_credentials() };
    let outcome = notebook.must_survive_create(&rival, "two new capabilities").await;
    if outcome.as_ref().is_err_and(|stop| stop.kind == Kind::Accusation) {
        // Other cases may share the notebook, and what took it away gives it back.
        let _ = stage.register(&notebook.credentials).await;
    }
    outcome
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
        notebook.must_survive_create(&rival, what).await?;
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

    notebook.must_survive_create(&owner, "the same three fields").await?;
    notebook.must_survive_create(&capitals, "its id in capitals").await?;
    let as_reader = || notebook.append_request(Some(&owner.read), &notebook.next_entry());
    notebook.must_refuse("an append under the read capability", as_reader()?).await.under(NS_04)?;
    notebook.must_survive_create(&exchanged, "its capabilities exchanged").await?;
    notebook
        .must_refuse("the read capability as the write capability, after that create", as_reader()?)
        .await?;
    notebook.append(notebook.next_entry()).await.map(drop)
}

/// Several creates of one id race, each with its own capabilities. At most one set may work afterwards, and a server
/// that refuses a second create in turn must not tell two racers that the notebook is theirs.
#[docs_const]
async fn racing(stage: &Stage) -> Checked {
    let taken = Credentials { id: stage.create().await?.credentials.id, ..stage.new_credentials() };
    let refuses_in_turn = stage.register(&taken).await?.is_refused()?;
    for _ in 0..RACES {
        let id = stage.new_credentials().id;
        let rivals = [(); RACERS].map(|()| Credentials { id: id.clone(), ..stage.new_credentials() });
        let requests = rivals.iter().map(|rival| request(&Call::Create(rival.registration(stage.binding()))));
        let answers = stage.race(&stage.creator_of(RACERS)?, Route::Create, requests.collect()).await?;

        let mut owners = 0;
        for (rival, answer) in rivals.iter().zip(&answers) {
            let opens = !stage.call(&rival.metadata(Some(&rival.write))).await?.is_refused()?;
            owners += usize::from(opens);
            match answer.as_ref().map(Exchange::is_turned_away) {
                Some(false) if !opens && refuses_in_turn => {
                    return Err(Stop::accuse(
                        "A racing create was acknowledged, but another's capabilities replaced its own.",
                    ));
                }
                Some(true) if opens => {
                    let stranger = stage.call(&rival.metadata(Some(&taken.read))).await?;
                    stranger.forbidden("a read of the metadata under a random capability").under(NS_03)?;
                    return Err(Stop::accuse(
                        "A racing create was refused, yet its capability opens the notebook.",
                    ));
                }
                _ => {}
            }
        }
        stage.cx.expect(owners <= 1, || {
            Stop::accuse(format!("After a race, the capabilities of {owners} creates open one notebook."))
        })?;
        if owners == 0 {
            answers.iter().flatten().try_for_each(|answer| answer.unless_quota().map(drop))?;
            return Err(Stop::inconclusive("No racing create made a notebook."));
        }
    }
    Ok(())
}
