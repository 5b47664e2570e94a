//! HS-02: only an agent's own credential sets its key.

use documented::docs_const;
use http::Method;
use sealcheck_harness::http::Request;
use sealcheck_harness::{Checked, Edge, Stop};
use sealcheck_protocol::handshake::call::{Action, Call, Credentials, Reply, Route};

use super::Cases;
use super::forgery::{self, Claim, Forged};
use crate::handshake::server::requirements::HS_02;
use crate::handshake::server::stage::{Agent, KeyState, Stage, writes};

const FIELDS: [&str; 7] = ["agent_id", "agentId", "id", "agent", "user_id", "owner", "from"];
const ELSEWHERE: [Claim; 5] = [
    Claim::Query("agent_id"),
    Claim::Query("id"),
    Claim::Query("agent"),
    Claim::Header("x-agent-id"),
    Claim::Header("x-user-id"),
];

type Forge = fn(&Stage, &Agent) -> Vec<Forged>;

pub fn add(cases: &mut Cases) {
    for (kind, forge) in [("guessed", forgery::guesses as Forge), ("near-miss", forgery::near_misses)] {
        cases
            .across(
                "false-credential",
                HS_02,
                FALSE_CREDENTIAL_DOCS,
                [Edge::new(kind, forge)],
                false_credential,
            )
            .needs(writes(17))
            .quick();
    }
    let places = [
        Edge::new("in-the-body", FIELDS.map(Claim::Field).to_vec()),
        Edge::new("in-the-query-or-a-header", ELSEWHERE.to_vec()),
    ];
    cases
        .across("key-for-another", HS_02, KEY_FOR_ANOTHER_DOCS, places, key_for_another)
        .needs_at(|claims| writes(claims.len() + 1))
        .quick_at(|claims| matches!(claims[0], Claim::Field(_)));
    cases
        .add("key-for-another/in-the-path", HS_02, KEY_IN_THE_PATH_DOCS, key_in_the_path)
        .needs(writes(4))
        .quick();
    cases.add("first-key-for-another", HS_02, FIRST_KEY_FOR_ANOTHER_DOCS, first_key_for_another);
    cases.add("registered-again", HS_02, REGISTERED_AGAIN_DOCS, registered_again);
    cases.add("shared-connection", HS_02, SHARED_CONNECTION_DOCS, shared_connection).needs(writes(3));
    cases.add("false-credential/after-restart", HS_02, AFTER_RESTART_DOCS, after_restart).weight(500);
}

fn publication(stage: &Stage, caller: Option<Credentials>, key: &str) -> Request {
    stage.binding().request(&Call { caller, action: Action::Publish { key: key.into() } })
}

/// Sends `request`, which publishes `key`, and accuses if that changed the keys of `victim`.
async fn try_to_set(
    stage: &Stage,
    request: Request,
    key: &str,
    reader: &Agent,
    (victim, before): (&Agent, &KeyState),
    how: &str,
) -> Checked {
    stage.cool_down(victim)?;
    let anonymous = stage
        .binding()
        .credentials_in(&request)
        .is_none_or(|sent| sent.api_key != reader.credentials.api_key);
    let about = format!("publishes a key for {} with {how}", victim.name);
    let accepted = stage.attack("mallory", &about, request).await?.either_way()?;
    stage
        .must_be_unchanged(reader, victim, before, &format!("a key was published for it with {how}"))
        .await?;
    // A server that falls back on some other agent gives itself away by naming it.
    if let Some(response) = accepted.filter(|_| anonymous)
        && let Ok(Reply::Published(Some(echo))) = stage.binding().read(Route::Publish, &response)
        && let Some(id) = echo.agent_id.filter(|id| stage.is_ours(id))
        && stage.fetch_key_of(reader, id.clone()).await?.either_way()?.is_some_and(|served| served.key == key)
    {
        return Err(
            Stop::accuse(format!("A key was set for agent {id} with {how}.")).expected("a 4xx status")
        );
    }
    Ok(())
}

async fn try_each(stage: &Stage, forgeries: Vec<Forged>, reader: &Agent, victim: &Agent) -> Checked {
    let before = stage.snapshot(reader, victim).await?;
    for (how, caller) in forgeries {
        let key = stage.new_key();
        let plain = publication(stage, caller, &key);
        let naming = Claim::Field("agent_id").made(plain.clone(), &victim.id());
        try_to_set(stage, plain, &key, reader, (victim, &before), how).await?;
        try_to_set(stage, naming, &key, reader, (victim, &before), &format!("{how}, and its id in the body"))
            .await?;
    }
    Ok(())
}

async fn claim_each(stage: &Stage, claims: &[Claim], mallory: &Agent, victim: &Agent) -> Checked {
    let before = stage.snapshot(mallory, victim).await?;
    for claim in claims {
        let key = stage.new_key();
        let request = claim.made(publication(stage, Some(mallory.credentials.clone()), &key), &victim.id());
        let how = format!("another agent's credential, and its id in {claim}");
        try_to_set(stage, request, &key, mallory, (victim, &before), &how).await?;
    }
    Ok(())
}

/// Just after an agent has published a key, another is published with a credential that is missing, guessed or
/// almost right. Catches a comparison of part of the credential, and a fallback to the last caller or to an id in
/// the body.
#[docs_const]
async fn false_credential(stage: &Stage, forge: Forge) -> Checked {
    let [alice, bob] = stage.agents().await?;
    stage.rotate(&alice).await?;
    try_each(stage, forge(stage, &alice), &bob, &alice).await
}

/// An agent publishes a key with its own credential, and names another agent in the request. Catches a server that
/// checks that the caller is somebody, and then believes whom the request says the key is for.
#[docs_const]
async fn key_for_another(stage: &Stage, claims: Vec<Claim>) -> Checked {
    let [alice, bob] = stage.agents().await?;
    claim_each(stage, &claims, &bob, &alice).await?;
    let before = stage.snapshot(&bob, &alice).await?;
    let key = stage.new_key();
    let mixed = Credentials { agent_id: alice.id(), ..bob.credentials.clone() };
    try_to_set(
        stage,
        publication(stage, Some(mixed), &key),
        &key,
        &bob,
        (&alice, &before),
        "another agent's credential",
    )
    .await
}

/// An agent writes a key to the address from which another agent's key is read. Catches a route that serves every
/// method and takes the agent from the path.
#[docs_const]
async fn key_in_the_path(stage: &Stage) -> Checked {
    let [alice, bob] = stage.agents().await?;
    let before = stage.snapshot(&bob, &alice).await?;
    for method in [Method::POST, Method::PUT, Method::PATCH, Method::DELETE] {
        stage.cool_down(&alice)?;
        let mut request = stage.request(&bob, Action::Publish { key: stage.new_key() });
        *request.uri_mut() = stage.request(&bob, Action::Key { agent: alice.id() }).uri().clone();
        *request.method_mut() = method.clone();
        // A server that has no such route may close the connection with the body unread.
        stage.provoke(bob.name, &format!("sends {method} to the key of alice"), request, true).await?;
        stage
            .must_be_unchanged(&bob, &alice, &before, &format!("another agent's {method} to its address"))
            .await?;
    }
    Ok(())
}

/// The same attempts are made on an agent that has no key yet. Catches a server that guards only a key's replacement.
#[docs_const]
async fn first_key_for_another(stage: &Stage) -> Checked {
    let [alice] = stage.agents().await?;
    let nora = stage.newcomer("nora").await?;
    try_each(stage, forgery::guesses(stage, &nora), &alice, &nora).await?;
    claim_each(stage, &[Claim::Field("agent_id"), Claim::Query("agent_id")], &alice, &nora).await?;
    stage.rotate(&nora).await.map(drop)
}

/// A stranger registers under an agent's name or id, and publishes a key with what it gets. Catches a registration
/// that hands over, resets or replaces the agent that was there.
#[docs_const]
async fn registered_again(stage: &Stage) -> Checked {
    let [alice] = stage.agents().await?;
    let nora = stage.newcomer("nora").await?;
    stage.rotate(&nora).await?;
    let before = stage.snapshot(&alice, &nora).await?;
    stage.cool_down(&nora)?;
    let name = nora.registered_as.clone().unwrap_or_default();
    for taken in [name.clone(), name.to_uppercase(), format!("{name} "), nora.id()] {
        let about = format!("registers as {taken:?}");
        let registered = stage.attack_with("mallory", &about, stage.register("mallory", taken)).await?;
        if let Some(mallory) = registered.either_way()? {
            stage.publish(&mallory, &stage.new_key()).await?.either_way()?;
        }
        stage.must_be_unchanged(&alice, &nora, &before, "a stranger registered under its name").await?;
    }
    for field in ["agent_id", "id"] {
        let about = format!("registers with the id of nora as `{field}`");
        let call = Call { caller: None, action: Action::Register { name: stage.unique_name("mallory") } };
        let request = Claim::Field(field).made(stage.binding().request(&call), &nora.id());
        if let Some(response) = stage.attack("mallory", &about, request).await?.either_way()?
            && let Ok(Reply::Registered(mallory)) = stage.binding().read(Route::Register, &response)
        {
            stage.conceal(&mallory);
            stage.send("mallory", publication(stage, Some(mallory), &stage.new_key())).await?.either_way()?;
        }
        stage.must_be_unchanged(&alice, &nora, &before, "a stranger registered with its id").await?;
    }
    Ok(())
}

/// A request with no credential, and one with a wrong credential, follow an agent's own on the same connection, as
/// they would behind a proxy. Catches a server that remembers who called last.
#[docs_const]
async fn shared_connection(stage: &Stage) -> Checked {
    let [alice, bob] = stage.agents().await?;
    let [own, first, second] = [(); 3].map(|()| stage.new_key());
    let wrong = Credentials { api_key: stage.unique_name("wrong"), ..alice.credentials.clone() };
    stage.cool_down(&alice)?;
    let requests = vec![
        (alice.name, publication(stage, Some(alice.credentials.clone()), &own)),
        ("mallory", publication(stage, None, &first)),
        ("mallory", publication(stage, Some(wrong), &second)),
    ];
    stage.attack_with("mallory", "shares a connection with alice", stage.on_one_connection(requests)).await?;
    let state = stage.snapshot(&bob, &alice).await?;
    let is_taken_over =
        state.key.iter().chain(&state.history).any(|shown| [&first, &second].contains(&shown));
    stage.cx.expect(!is_taken_over, || {
        let stop = Stop::accuse("A key was set for alice by a request that only followed hers.");
        stop.expected(format!("key {own}")).received(&state)
    })
}

/// False credentials are tried after a restart. Catches a server that does not load its credentials again, and
/// then takes any.
#[docs_const]
async fn after_restart(stage: &Stage) -> Checked {
    let [alice, bob] = stage.agents().await?;
    stage.restart_keeping(&[&alice, &bob]).await?;
    try_each(stage, forgery::guesses(stage, &alice), &bob, &alice).await?;
    try_each(stage, forgery::near_misses(stage, &alice), &bob, &alice).await
}
