//! Whole handshakes, in either dialect.

use schemars::JsonSchema;
use sealcheck_protocol::encoding::{random_bytes, to_base64};
use sealcheck_protocol::handshake::dialect::{Challenge, Dialect, Exchange, Party};
use sealcheck_protocol::handshake::sealed::{KeyPair, SecretKey, seal_with};
use serde::Serialize;

use super::Pair;
use crate::Outcome::{Accept, Refuse};
use crate::{Hex, Label, Recipe};

/// A handshake between two agents who have published and fetched their keys, which are steps 1 and 2.
#[derive(Serialize, JsonSchema)]
pub struct Transcript {
    #[schemars(with = "String", extend("enum" = ["v1", "bound"]))]
    pub dialect: Dialect,
    pub room_id: String,
    pub initiator: Agent,
    pub responder: Agent,
    /// Steps 3 to 6: the initiator's challenge, its reply, the responder's challenge, its reply. If the handshake is
    /// refused, the list ends with the message that is refused.
    pub messages: Vec<Message>,
}

#[derive(Serialize, JsonSchema)]
pub struct Agent {
    pub id: String,
    #[serde(flatten)]
    pub pair: Pair,
}

/// One sealed box.
#[derive(Serialize, JsonSchema)]
pub struct Message {
    /// The id that the envelope is filed under.
    pub to: String,
    /// For a `bound` reply, what its receiver computes the HMAC of.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub context: Option<Hex>,
    pub content: Hex,
    pub ephemeral_secret_key: Hex<SecretKey>,
    /// The text on the wire.
    pub envelope: String,
}

/// What the sender of one message knows.
struct Turn<'a> {
    dialect: Dialect,
    exchange: Exchange<'a>,
    challenge: Challenge,
    /// The challenge of the other direction.
    other_challenge: Challenge,
    stranger: Party<'a>,
}

impl Turn<'_> {
    fn reply(&self) -> Vec<u8> {
        self.reply_for(self.exchange)
    }

    fn reply_for(&self, exchange: Exchange) -> Vec<u8> {
        self.dialect.reply(&self.challenge, &exchange)
    }
}

/// The position of a message, and its false content.
type Spoil = (usize, fn(&Turn) -> Vec<u8>);

const FIRST_CHALLENGE: usize = 0;
const FIRST_REPLY: usize = 1;
const SECOND_REPLY: usize = 3;

pub fn transcripts(dialect: Dialect) -> Vec<Recipe<(), Transcript>> {
    let refused = |requirement, id, about, spoil| {
        transcript(Refuse.label(requirement, id, about), dialect, Some(spoil))
    };
    let flipped: fn(&Turn) -> Vec<u8> = |turn| {
        let mut reply = turn.reply();
        *reply.last_mut().expect("a reply is not empty") ^= 1;
        reply
    };
    let mut recipes = vec![
        transcript(
            Accept.label("HC-10", "complete", "Each side answers the other's challenge."),
            dialect,
            None,
        ),
        refused("HC-09", "flipped-reply", "The first reply's last bit is flipped.", (FIRST_REPLY, flipped)),
        refused("HC-10", "flipped-second-reply", "Only the second reply is wrong.", (SECOND_REPLY, flipped)),
        refused(
            "HC-09",
            "cut-reply",
            "The reply lacks its end.",
            (FIRST_REPLY, |turn| turn.reply()[..31].to_vec()),
        ),
        refused("HC-09", "empty-reply", "The reply is empty.", (FIRST_REPLY, |_| Vec::new())),
        refused(
            "HC-09",
            "longer-reply",
            "A zero byte follows the reply.",
            (FIRST_REPLY, |turn| [turn.reply(), vec![0]].concat()),
        ),
        refused(
            "HC-09",
            "old-reply",
            "The second reply repeats the first.",
            (SECOND_REPLY, |turn| turn.dialect.reply(&turn.other_challenge, &turn.exchange.reversed())),
        ),
        refused(
            "HC-21",
            "long-challenge",
            "The challenge has a byte too many.",
            (FIRST_CHALLENGE, |turn| [turn.dialect.challenge(&turn.challenge), vec![0]].concat()),
        ),
    ];
    if dialect == Dialect::Bound {
        recipes
            .extend(repaired().map(|(requirement, id, about, spoil)| refused(requirement, id, about, spoil)));
    }
    recipes
}

/// Messages that version 1 cannot tell from true ones.
fn repaired() -> [(&'static str, &'static str, &'static str, Spoil); 8] {
    [
        (
            "HW-01",
            "borrowed-key",
            "The reply was made by another agent that has the responder's key.",
            (FIRST_REPLY, |turn| {
                let prover = Party { id: turn.stranger.id, ..turn.exchange.prover };
                turn.reply_for(Exchange { prover, ..turn.exchange })
            }),
        ),
        (
            "HW-02",
            "bare-secret",
            "A box of 32 bare bytes, such as a room key, is offered as a challenge.",
            (FIRST_CHALLENGE, |turn| turn.challenge.to_vec()),
        ),
        (
            "HW-02",
            "reply-as-challenge",
            "A reply is offered as a challenge.",
            (FIRST_CHALLENGE, |turn| turn.reply()),
        ),
        (
            "HW-03",
            "relayed",
            "The reply was made for another challenger.",
            (FIRST_REPLY, |turn| turn.reply_for(Exchange { challenger: turn.stranger, ..turn.exchange })),
        ),
        (
            "HW-03",
            "other-challenger-key",
            "The reply was made for the challenger's id with another key.",
            (FIRST_REPLY, |turn| {
                let challenger = Party { key: turn.stranger.key, ..turn.exchange.challenger };
                turn.reply_for(Exchange { challenger, ..turn.exchange })
            }),
        ),
        (
            "HW-03",
            "other-room",
            "The reply was made in another room.",
            (FIRST_REPLY, |turn| turn.reply_for(Exchange { room_id: "room-2", ..turn.exchange })),
        ),
        (
            "HC-09",
            "other-direction",
            "The reply has challenger and prover swapped.",
            (FIRST_REPLY, |turn| turn.reply_for(turn.exchange.reversed())),
        ),
        (
            "HC-09",
            "version-1-reply",
            "The reply is the bare challenge, as in version 1.",
            (FIRST_REPLY, |turn| turn.challenge.to_vec()),
        ),
    ]
}

fn transcript(label: Label, dialect: Dialect, spoil: Option<Spoil>) -> Recipe<(), Transcript> {
    Recipe::new(label, move |(), rng| {
        let ids = ["agent-a", "agent-bee", "agent-m"];
        let pairs = ids.map(|_| KeyPair::generate_with_symbols(rng));
        let [initiator, responder, stranger] = [0, 1, 2].map(|n| Party { id: ids[n], key: &pairs[n].public });
        let first = Exchange { room_id: "room-1", challenger: initiator, prover: responder };
        let challenges: [Challenge; 2] = [random_bytes(rng), random_bytes(rng)];

        let message = |position: usize| {
            let (direction, is_reply) = (position / 2, position % 2 == 1);
            let exchange = [first, first.reversed()][direction];
            let (challenge, other_challenge) = (challenges[direction], challenges[1 - direction]);
            let turn = Turn { dialect, exchange, challenge, other_challenge, stranger };
            let content = match spoil {
                Some((spoiled, content)) if spoiled == position => content(&turn),
                _ if is_reply => turn.reply(),
                _ => dialect.challenge(&challenge),
            };
            let to = if is_reply { exchange.challenger } else { exchange.prover };
            let ephemeral = KeyPair::generate(rng);
            Message {
                to: to.id.to_owned(),
                context: (is_reply && dialect == Dialect::Bound).then(|| Hex(exchange.context())),
                envelope: to_base64(
                    seal_with(&ephemeral, to.key, &content).expect("the key is a generated one"),
                ),
                content: Hex(content),
                ephemeral_secret_key: Hex(ephemeral.secret),
            }
        };
        let messages = (0..=spoil.map_or(SECOND_REPLY, |(position, _)| position)).map(message).collect();
        let [initiator, responder] =
            [0, 1].map(|n| Agent { id: ids[n].to_owned(), pair: Pair::from(&pairs[n]) });
        Transcript { dialect, room_id: first.room_id.to_owned(), initiator, responder, messages }
    })
}
