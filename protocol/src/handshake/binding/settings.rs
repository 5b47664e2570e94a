//! From the `[handshake]` tables of a binding file to a binding.

use http::StatusCode;

use super::address::Address;
use super::headers::{CREDENTIAL_HOLES, Headers};
use super::trust::TrustWords;
use super::{Endpoint, HandshakeBinding, HistoryForm, InboxForm, RefusalForm, holes};
use crate::binding::{BindingError, Section, Template};
use crate::handshake::call::{Credentials, Refusal, Route};

type Loaded<T> = Result<T, BindingError>;

const REFUSALS: [(&str, Refusal); 6] = [
    ("invalid_request", Refusal::InvalidRequest),
    ("unauthorized", Refusal::Unauthorized),
    ("forbidden", Refusal::Forbidden),
    ("not_found", Refusal::NotFound),
    ("key_in_use", Refusal::KeyInUse),
    ("rate_limited", Refusal::RateLimited),
];

impl HandshakeBinding {
    pub(crate) fn from_section(section: &Section) -> Loaded<Self> {
        let [register, history, inbox, refusals] =
            ["register", "history", "inbox", "refusals"].map(|name| section.table(name));
        let (register, history, inbox, refusals) = (register?, history?, inbox?, refusals?);
        let agents: Vec<Credentials> = section
            .get("agents")
            .map_err(|_| section.error("agents", r#"is a list of `{ agent_id = "…", api_key = "…" }`"#))?;
        let implicit_rooms = section.table("create_room")?.get("implicit")?;
        let is_replaced = |route| match route {
            Route::Register => !agents.is_empty() && !section.is_overridden("register"),
            Route::CreateRoom => implicit_rooms,
            _ => false,
        };
        let endpoints = Route::ALL.into_iter().map(|route| {
            let mut endpoint = endpoint(&section.table(route.name())?, route)?;
            endpoint.address.take_if(|_| is_replaced(route));
            Ok((route, endpoint))
        });
        let binding = Self {
            settings: section.settings().clone(),
            endpoints: endpoints.collect::<Loaded<_>>()?,
            base_path: base_path(section)?,
            credential: headers(section, "credential", CREDENTIAL_HOLES)?,
            agents,
            agent_ids: section.get("agent_ids")?,
            room_ids: section.get("room_ids")?,
            register_headers: headers(&register, "headers", &["secret"])?,
            register_secret: register.optional("secret")?,
            implicit_rooms,
            history: HistoryForm {
                order: history.get("order")?,
                lists_current_key: history.get("lists_current_key")?,
                times: history.get("times")?,
            },
            trust: TrustWords::from_section(&section.table("trust")?)?,
            inbox: InboxForm {
                order: inbox.get("order")?,
                emptied_by_reading: inbox.get("emptied_by_reading")?,
                first_page: inbox.get("first_page")?,
                last_page_has_cursor: inbox.get("last_page_has_cursor")?,
            },
            refusal_body: refusals.template("body", holes::REFUSAL)?,
            refusals: REFUSALS
                .iter()
                .map(|(name, why)| refusal(&refusals, name, *why))
                .collect::<Loaded<_>>()?,
        };
        match binding.contradiction() {
            Some((key, message)) => Err(section.error(key, message)),
            None => Ok(binding),
        }
    }

    /// The first setting that cannot work with the others, and why.
    fn contradiction(&self) -> Option<(&'static str, &'static str)> {
        let inbox_lacks = |sent, read| self.sends(Route::Inbox, sent) && !self.carries(Route::Inbox, read);
        let has_code = self.carries(Route::CreateRoom, "code") || self.carries(Route::Invite, "code");
        let admits =
            self.sends(Route::CreateRoom, "members") || self.has(Route::Invite) || self.has(Route::Join);
        let names_room = self.sends(Route::Inbox, "room_id") || self.carries(Route::Inbox, "room_id");
        let sends_secret = self.register_headers.has("secret") || self.sends(Route::Register, "secret");
        let shares_a_key = |(index, agent): (usize, &Credentials)| {
            self.agents[..index]
                .iter()
                .any(|other| other.agent_id == agent.agent_id || other.api_key == agent.api_key)
        };
        let problems = [
            (
                !self.credential.has("api_key") && !self.credential.has("basic"),
                "credential",
                "needs `$api_key` or `$basic`",
            ),
            (
                self.agents.iter().enumerate().any(shares_a_key),
                "agents",
                "two agents have the same id or key",
            ),
            (
                sends_secret && self.register_secret.is_none(),
                "register",
                "uses `$secret`, but sets no `secret`",
            ),
            (inbox_lacks("after", "seq"), "inbox", "`call` sends `$after`, so `body` needs `$seq`"),
            (inbox_lacks("cursor", "cursor"), "inbox", "`call` sends `$cursor`, so `body` needs `$cursor`"),
            (
                self.has(Route::Inbox) && !names_room,
                "inbox",
                "needs `$room_id` in `call`, or in each envelope",
            ),
            (self.sends(Route::Join, "code") && !has_code, "join", "sends `$code`, which no reply supplies"),
            (
                self.has(Route::CreateRoom) && !admits,
                "create_room",
                "needs `$members`, or an `invite` or `join` call",
            ),
            (
                !self.has_place_for_each_check(),
                "trust",
                "needs `$checks`, or a hole for each check and each fact",
            ),
        ];
        problems.into_iter().find(|(holds, ..)| *holds).map(|(_, key, message)| (key, message))
    }
}

fn endpoint(table: &Section, route: Route) -> Loaded<Endpoint> {
    let holes = holes::of_request(route);
    let (call, request) = match holes::published(route) {
        Some((call, request)) => {
            if let Some(key) = ["call", "request"].into_iter().find(|key| table.is_overridden(key)) {
                return Err(
                    table.error(key, format!("the protocol publishes `{call}`, so no binding changes it"))
                );
            }
            (call.to_owned(), Template::parse(request, holes).expect("a published request is a template"))
        }
        None => (table.get("call")?, table.template("request", holes)?),
    };
    let address = (!call.is_empty()).then(|| Address::parse(&call, holes)).transpose();
    Ok(Endpoint {
        address: address.map_err(|message| table.error("call", message))?,
        request: Some(request).filter(|request| !request.source().is_empty()),
        status: status(table, StatusCode::is_success, "a success is a status from 200 to 299")?,
        body: table.template("body", holes::of_reply(route))?,
    })
}

fn refusal(refusals: &Section, name: &str, refusal: Refusal) -> Loaded<RefusalForm> {
    let table = refusals.table(name)?;
    let fits = |status: &StatusCode| status.is_success() || status.is_client_error();
    Ok(RefusalForm {
        refusal,
        status: status(&table, fits, "a refusal is a 4xx status, or a 2xx whose body has a `$code`")?,
        code: table.optional("code")?.unwrap_or_else(|| name.into()),
    })
}

fn status(table: &Section, fits: fn(&StatusCode) -> bool, rule: &str) -> Loaded<StatusCode> {
    StatusCode::from_u16(table.get("status")?).ok().filter(fits).ok_or_else(|| table.error("status", rule))
}

fn headers(table: &Section, key: &str, holes: &[&'static str]) -> Loaded<Headers> {
    Headers::parse(table.get(key)?, holes).map_err(|message| table.error(key, message))
}

fn base_path(section: &Section) -> Loaded<String> {
    let path: String = section.get("base_path")?;
    let is_path = path.starts_with('/') && path.parse::<http::Uri>().is_ok_and(|uri| uri.path() == path);
    if path.is_empty() || is_path {
        Ok(path.trim_end_matches('/').into())
    } else {
        Err(section.error("base_path", "is empty, or a path that starts with `/`"))
    }
}
