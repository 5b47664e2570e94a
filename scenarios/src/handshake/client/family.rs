//! Crossing a story with the roles and situations in which it is played.

use sealcheck_harness::{Case, Checked};
use sealcheck_protocol::handshake::adapter::Side;

use super::HandshakeClient;
use super::stage::{Scene, Situation, Stage};

/// The cases of one requirement. Its first story is part of `--quick`, once for each side.
pub struct Family {
    requirement: &'static str,
    cases: Vec<Case<HandshakeClient>>,
    stories: usize,
    weight: u32,
}

impl Family {
    pub fn new(requirement: &'static str) -> Self {
        Self { requirement, cases: Vec::new(), stories: 0, weight: 0 }
    }

    pub fn once(mut self, name: &str, about: &str, story: impl AsyncFn(&Scene) -> Checked + 'static) -> Self {
        self.add(name, about, true, story);
        self.stories += 1;
        self
    }

    /// One case with the client as initiator, and one with it as responder.
    pub fn by_side(
        mut self,
        name: &str,
        about: &str,
        story: impl AsyncFn(&Scene, Side) -> Checked + Clone + 'static,
    ) -> Self {
        for side in Side::BOTH {
            let story = story.clone();
            self.add(&format!("{name}/{side}"), about, true, async move |scene| story(scene, side).await);
        }
        self.stories += 1;
        self
    }

    /// One case for each side in each of `situations`.
    pub fn crossed(
        mut self,
        name: &str,
        about: &str,
        situations: &[Situation],
        story: impl AsyncFn(&Scene, Side, Situation) -> Checked + Copy + 'static,
    ) -> Self {
        for (position, &situation) in situations.iter().enumerate() {
            for side in Side::BOTH {
                let id = format!("{name}/{side}-{}", situation.name());
                self.add(&id, about, position == 0, async move |scene| story(scene, side, situation).await);
            }
        }
        self.stories += 1;
        self
    }

    /// The stories from here on take about this long against a client that polls slowly, so they start early.
    pub fn then_slower(self, milliseconds: u32) -> Self {
        Self { weight: milliseconds, ..self }
    }

    fn add(
        &mut self,
        name: &str,
        about: &str,
        may_be_quick: bool,
        story: impl AsyncFn(&Scene) -> Checked + 'static,
    ) {
        let case =
            Case::new(name, self.requirement, about, async move |stage: &Stage| stage.play(&story).await);
        self.cases.push(case.quick_if(may_be_quick && self.stories == 0).weight(self.weight));
    }
}

impl IntoIterator for Family {
    type Item = Case<HandshakeClient>;
    type IntoIter = std::vec::IntoIter<Self::Item>;

    fn into_iter(self) -> Self::IntoIter {
        self.cases.into_iter()
    }
}
