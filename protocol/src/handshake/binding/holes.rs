//! The holes that each call and each reply may use.
//!
//! Ids are of any type, since they may be text or numbers.

use crate::binding::Hole;
use crate::handshake::call::Route;

const AGENT: Hole = Hole::any("agent_id");
const ROOM: Hole = Hole::any("room_id");
const CODE: Hole = Hole::any("code");
const NAME: Hole = Hole::text("name");
const CALLER: Hole = Hole::any("caller").echo();
const COUNT: Hole = Hole::number("count");

pub(super) const REFUSAL: &[Hole] = &[CODE, Hole::number("status").echo()];

/// The call and the request body of a route that the protocol publishes.
pub(super) fn published(route: Route) -> Option<(&'static str, &'static str)> {
    match route {
        Route::Publish => Some(("POST /api/v1/agents/key", r#"{"key": "$key"}"#)),
        Route::Key => Some(("GET /api/v1/agents/$agent_id/key", "")),
        Route::History => Some(("GET /api/v1/agents/$agent_id/key/history", "")),
        Route::Trust => Some(("GET /api/v1/agents/$agent_id/trust", "")),
        Route::Post => {
            Some(("POST /api/v1/rooms/$room_id/envelope", r#"{"envelopes": "$envelopes", "from?": "$from"}"#))
        }
        Route::Register | Route::CreateRoom | Route::Invite | Route::Join | Route::Inbox => None,
    }
}

/// For the path, the query and the body of a request.
pub(super) fn of_request(route: Route) -> &'static [Hole] {
    match route {
        Route::Register => const { &[NAME, Hole::text("secret")] },
        Route::Publish => const { &[Hole::text("key")] },
        Route::Key | Route::History | Route::Trust => &[AGENT],
        Route::CreateRoom => const { &[Hole::list("members", const { &[AGENT.required()] }), NAME, CALLER] },
        Route::Invite => &[ROOM, AGENT, CALLER],
        Route::Join => &[ROOM, CODE, CALLER],
        Route::Post => const { &[ROOM, Hole::any("envelopes"), Hole::any("from")] },
        Route::Inbox => {
            const {
                &[
                    ROOM,
                    CALLER,
                    Hole::any("after"),
                    Hole::any("cursor"),
                    Hole::any("offset"),
                    Hole::any("page"),
                ]
            }
        }
    }
}

const CHANGE: &[Hole] = &[
    Hole::text("key").required(),
    Hole::any("published_at"),
    Hole::any("replaced_at").echo(),
    AGENT.echo(),
    Hole::text("kind").echo(),
    Hole::number("number").echo(),
    Hole::boolean("is_current").echo(),
];

const HISTORY: &[Hole] = &[
    AGENT,
    Hole::list("history", CHANGE).required(),
    Hole::text("key"),
    Hole::any("published_at"),
    COUNT.echo(),
];

const CHECK: &[Hole] = &[NAME.required(), Hole::any("passed").required(), Hole::any("fact").required()];

const TRUST: &[Hole] = &[
    AGENT,
    Hole::list("checks", CHECK),
    Hole::any("key_published"),
    Hole::any("key_published_fact"),
    Hole::any("key_kept_30_days"),
    Hole::any("key_kept_30_days_fact"),
    Hole::any("passed_the_pit"),
    Hole::any("passed_the_pit_fact"),
    Hole::any("clean_month"),
    Hole::any("clean_month_fact"),
];

const ENVELOPE: &[Hole] =
    &[Hole::text("envelope").required(), Hole::number("seq"), Hole::any("from"), Hole::any("to"), ROOM];

const INBOX: &[Hole] =
    &[Hole::list("envelopes", ENVELOPE).required(), Hole::any("cursor"), ROOM.echo(), COUNT.echo()];

/// For the body of a successful reply.
pub(super) fn of_reply(route: Route) -> &'static [Hole] {
    match route {
        Route::Register => const { &[AGENT, Hole::text("api_key").required(), NAME.echo()] },
        Route::Publish => const { &[AGENT, Hole::text("key"), Hole::text("kind")] },
        Route::Key => const { &[AGENT, Hole::text("key").required(), Hole::text("kind")] },
        Route::History => HISTORY,
        Route::Trust => TRUST,
        Route::CreateRoom => const { &[ROOM.required(), CODE, NAME.echo()] },
        Route::Invite => const { &[CODE, ROOM.echo(), AGENT.echo()] },
        Route::Join => const { &[ROOM.echo()] },
        Route::Post => const { &[COUNT, ROOM.echo(), Hole::any("recipients").echo()] },
        Route::Inbox => INBOX,
    }
}
