//! What a target said to one call or op, and what a case may make of that.

use crate::{Checked, Context, Kind, Stop};

/// The facts, as a stage reports them. Only the first two say anything about the question that was asked.
#[derive(Clone, Debug)]
pub enum Said<T> {
    Accepted(T),
    /// With the status and the body, or the client's error.
    Refused(String),
    /// A rate limit or a quota stood in the way.
    Throttled(String),
    /// A crash, a hang or a server error.
    BrokeDown(Stop),
    /// The call may or may not have taken effect, for this reason.
    Unknown(String),
}

#[must_use]
#[derive(Clone)]
pub struct Answer<T = ()> {
    cx: Context,
    by: &'static str,
    said: Said<T>,
}

impl<T> Answer<T> {
    pub fn of_server(cx: &Context, said: Said<T>) -> Self {
        Self { cx: cx.clone(), by: "server", said }
    }

    pub fn of_client(cx: &Context, said: Said<T>) -> Self {
        Self { cx: cx.clone(), by: "client", said }
    }

    /// The call only sets the case up, so a refusal leaves it unjudged. `what` completes "The server refused".
    ///
    /// Success is the case's control: it shows that the target does not refuse everything.
    pub fn given(self, what: &str) -> Checked<T> {
        let by = self.by;
        self.or_stop(|| Stop::inconclusive(format!("The {by} refused {what}, so the case could not go on.")))
    }

    /// The case's requirement says that the call must succeed.
    pub fn demanded(self, what: &str) -> Checked<T> {
        let (cx, by) = (self.cx.clone(), self.by);
        cx.checked(self.or_stop(|| Stop::accuse(format!("The {by} refused {what}.")).expected("success")))
    }

    /// The target may refuse the call by a policy of its own, and then the case does not apply to it.
    pub fn permitted(self, what: &str) -> Checked<T> {
        let by = self.by;
        self.or_stop(|| Stop::skip(format!("The {by} refuses {what}, as it may.")))
    }

    /// The case's requirement says that the call must not succeed. `what` completes "The server accepted".
    pub fn forbidden(self, what: &str) -> Checked {
        let accusation = || Stop::accuse(format!("The {} accepted {what}.", self.by)).expected("a refusal");
        self.cx.expect(!self.is_accepted()?, accusation)
    }

    /// For a call that may go either way: the value, or `None` after a refusal.
    pub fn either_way(self) -> Checked<Option<T>> {
        Ok(self.decided()?.ok())
    }

    /// Whether the target said yes, as long as it said yes or no.
    pub fn is_accepted(&self) -> Checked<bool> {
        self.as_ref().decided().map(|decided| decided.is_ok())
    }

    pub fn said(&self) -> &Said<T> {
        &self.said
    }

    pub fn as_ref(&self) -> Answer<&T> {
        let said = match &self.said {
            Said::Accepted(value) => Said::Accepted(value),
            Said::Refused(text) => Said::Refused(text.clone()),
            Said::Throttled(text) => Said::Throttled(text.clone()),
            Said::BrokeDown(stop) => Said::BrokeDown(stop.clone()),
            Said::Unknown(why) => Said::Unknown(why.clone()),
        };
        Answer { cx: self.cx.clone(), by: self.by, said }
    }

    /// The same answer, with its value read as another type.
    pub fn try_map<U>(self, read: impl FnOnce(T) -> Checked<U>) -> Checked<Answer<U>> {
        let said = match self.said {
            Said::Accepted(value) => Said::Accepted(read(value)?),
            Said::Refused(text) => Said::Refused(text),
            Said::Throttled(text) => Said::Throttled(text),
            Said::BrokeDown(stop) => Said::BrokeDown(stop),
            Said::Unknown(why) => Said::Unknown(why),
        };
        Ok(Answer { cx: self.cx, by: self.by, said })
    }

    pub fn map<U>(self, read: impl FnOnce(T) -> U) -> Answer<U> {
        self.try_map(|value| Ok(read(value))).expect("nothing can fail")
    }

    fn or_stop(self, refused: impl FnOnce() -> Stop) -> Checked<T> {
        let cx = self.cx.clone();
        let value = self.decided()?.map_err(|refusal| refused().received(refusal))?;
        cx.control_held();
        Ok(value)
    }

    /// The value or the refusal. Anything else is no answer, and stops the case.
    fn decided(self) -> Checked<Result<T, String>> {
        match self.said {
            Said::Accepted(value) => Ok(Ok(value)),
            Said::Refused(refusal) => Ok(Err(refusal)),
            Said::Throttled(reply) => {
                let message = format!("A limit of the {}'s own kept the case from its answer.", self.by);
                let advice = "Raise its limits for the test, or try again when they have reset.";
                Err(Stop::new(Kind::Throttled, message).received(reply).diagnosis(advice))
            }
            Said::BrokeDown(stop) => Err(stop),
            Said::Unknown(why) => {
                Err(Stop::inconclusive(format!("What the {} made of a call is unknown: {why}.", self.by)))
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use std::sync::Arc;

    use super::*;

    #[test]
    fn only_yes_and_no_answer_a_question() {
        use Kind::{Accusation, Breakdown, Inconclusive, Skip, Throttled};
        let table = [
            // given, demanded, permitted, forbidden
            (Said::Accepted(()), [None, None, None, Some(Accusation)]),
            (Said::Refused("403".into()), [Some(Inconclusive), Some(Accusation), Some(Skip), None]),
            (Said::Throttled("429".into()), [Some(Throttled); 4]),
            (Said::BrokeDown(Stop::breakdown("500")), [Some(Breakdown); 4]),
            (Said::Unknown("no reply".into()), [Some(Inconclusive); 4]),
        ];
        let cx = Context::new(&Arc::default(), "case", false);
        for (said, kinds) in table {
            let uses = [Answer::given, Answer::demanded, Answer::permitted, Answer::forbidden];
            let ends = uses.map(|using| using(Answer::of_server(&cx, said.clone()), "it").err());
            assert_eq!(ends.map(|stop| stop.map(|stop| stop.kind)), kinds, "{said:?}");
        }
    }
}
