//! Cases, and the one way to list them: a story, its requirement, the edges that it is crossed with, and its cost.

use std::rc::Rc;

use futures_util::future::LocalBoxFuture;

use crate::{Checked, RequirementId, Suite};

/// What is known about a case without running it.
#[derive(Clone, Debug)]
pub struct CaseInfo {
    pub id: String,
    pub requirement: String,
    /// What the case does, and which mistake it catches.
    pub about: String,
    /// Roughly how many milliseconds it takes. Heavy cases start first.
    pub weight: u32,
    pub quick: bool,
    pub unstable: bool,
}

type Story<Stage> = Rc<dyn for<'a> Fn(&'a Stage) -> LocalBoxFuture<'a, Checked>>;

/// A scripted scenario, a row of a vector file or a generated run.
pub struct Case<S: Suite> {
    pub info: CaseInfo,
    pub needs: S::Needs,
    pub(crate) story: Story<S::Stage>,
}

/// One of the places where a mistake may hide, such as the hundredth entry or the second peer.
#[derive(Clone)]
pub struct Edge<T> {
    name: String,
    opening: String,
    closing: String,
    value: T,
}

impl<T> Edge<T> {
    /// `name` goes into the case's id, and `value` to its story.
    pub fn new(name: impl Into<String>, value: T) -> Self {
        Self { name: name.into(), opening: String::new(), closing: String::new(), value }
    }

    /// A sentence to stand before the story's own description.
    pub fn opening(self, sentence: impl Into<String>) -> Self {
        Self { opening: sentence.into(), ..self }
    }

    /// A sentence to stand after the story's own description.
    pub fn closing(self, sentence: impl Into<String>) -> Self {
        Self { closing: sentence.into(), ..self }
    }

    /// The edge's name stands for `{}` in the family's, or else follows it after a slash.
    fn id_in(&self, family: &str) -> String {
        match family.contains("{}") {
            true => family.replace("{}", &self.name),
            false => format!("{family}/{}", self.name),
        }
    }

    fn around(&self, about: &str) -> String {
        one_line(&format!("{} {about} {}", self.opening, self.closing))
    }
}

/// Every pair of edges, with `outer` changing slowest. `name` makes the pair's name of the two.
pub fn cross<A: Clone, B: Clone>(
    outer: impl IntoIterator<Item = Edge<A>>,
    inner: impl IntoIterator<Item = Edge<B>>,
    name: impl Fn(&str, &str) -> String,
) -> Vec<Edge<(A, B)>> {
    let inner: Vec<_> = inner.into_iter().collect();
    let pair = |a: &Edge<A>, b: &Edge<B>| Edge {
        name: name(&a.name, &b.name),
        opening: format!("{} {}", a.opening, b.opening),
        closing: format!("{} {}", a.closing, b.closing),
        value: (a.value.clone(), b.value.clone()),
    };
    outer.into_iter().flat_map(|a| Vec::from_iter(inner.iter().map(|b| pair(&a, b)))).collect()
}

/// A role's cases, in the order in which they were added.
pub struct Cases<S: Suite>(Vec<Case<S>>);

impl<S: Suite> Cases<S> {
    /// The cases that each of `topics` adds.
    pub fn of(topics: &[fn(&mut Self)]) -> Vec<Case<S>> {
        let mut cases = Self(Vec::new());
        topics.iter().for_each(|add| add(&mut cases));
        cases.0
    }

    /// One case. `name` is its id without `<protocol>/<role>/`, and `about` is usually the story's doc comment.
    pub fn add(
        &mut self,
        name: impl AsRef<str>,
        requirement: RequirementId,
        about: &str,
        story: impl AsyncFn(&S::Stage) -> Checked + 'static,
    ) -> Family<'_, S, ()> {
        let (id, requirement) = (S::ROLE.case_prefix() + name.as_ref(), requirement.into());
        let info =
            CaseInfo { id, requirement, about: one_line(about), weight: 0, quick: false, unstable: false };
        self.0.push(Case::of(info, S::Needs::default(), story));
        Family { cases: &mut self.0, edges: vec![()] }
    }

    /// A case for each edge, whose value the story is given.
    pub fn across<T: Clone + 'static>(
        &mut self,
        name: &str,
        requirement: RequirementId,
        about: &str,
        edges: impl IntoIterator<Item = Edge<T>>,
        story: impl AsyncFn(&S::Stage, T) -> Checked + 'static,
    ) -> Family<'_, S, T> {
        let (story, mut values) = (Rc::new(story), Vec::new());
        for edge in edges {
            let (story, value) = (Rc::clone(&story), edge.value.clone());
            let at_edge = async move |stage: &S::Stage| story(stage, value.clone()).await;
            self.add(edge.id_in(name), requirement, &edge.around(about), at_edge);
            values.push(edge.value);
        }
        Family { cases: &mut self.0, edges: values }
    }
}

/// The cases that were just added, for saying what they need and cost.
pub struct Family<'a, S: Suite, T> {
    cases: &'a mut Vec<Case<S>>,
    /// The value of each case's edge. These cases are the last of the list.
    edges: Vec<T>,
}

impl<S: Suite, T: Clone> Family<'_, S, T> {
    fn each(self, change: impl Fn(&mut Case<S>, &T)) -> Self {
        let first = self.cases.len() - self.edges.len();
        self.cases[first..].iter_mut().zip(&self.edges).for_each(|(case, edge)| change(case, edge));
        self
    }

    pub fn needs(self, needs: S::Needs) -> Self {
        self.needs_at(|_| needs.clone())
    }

    pub fn needs_at(self, needs: impl Fn(&T) -> S::Needs) -> Self {
        self.each(|case, edge| case.needs = needs(edge))
    }

    /// Roughly how many milliseconds each case takes.
    pub fn weight(self, milliseconds: u32) -> Self {
        self.weight_at(|_| milliseconds)
    }

    pub fn weight_at(self, milliseconds: impl Fn(&T) -> u32) -> Self {
        self.each(|case, edge| case.info.weight = milliseconds(edge))
    }

    /// Makes the cases part of `--quick`.
    pub fn quick(self) -> Self {
        self.quick_at(|_| true)
    }

    pub fn quick_at(self, is_quick: impl Fn(&T) -> bool) -> Self {
        self.each(|case, edge| case.info.quick = is_quick(edge))
    }

    /// Marks generated or racing cases, whose verdict on a faulty target may vary between runs.
    pub fn unstable(self) -> Self {
        self.each(|case, _| case.info.unstable = true)
    }

    /// Tells each story again at edges that the stage sets up, such as after a restart. An edge's value makes the
    /// new case's needs from the old one's. The new cases are not part of `--quick`.
    pub fn also_at<F: Fn(&S::Needs) -> S::Needs>(mut self, edges: impl IntoIterator<Item = Edge<F>>) -> Self {
        let (first, count) = (self.cases.len() - self.edges.len(), self.edges.len());
        for edge in edges {
            for index in 0..count {
                let Case { info, needs, story } = &self.cases[first + index];
                let (id, about) = (edge.id_in(&info.id), edge.around(&info.about));
                let info = CaseInfo { id, about, quick: false, ..info.clone() };
                self.cases.push(Case { info, needs: (edge.value)(needs), story: Rc::clone(story) });
                self.edges.push(self.edges[index].clone());
            }
        }
        self
    }
}

fn one_line(text: &str) -> String {
    text.split_whitespace().collect::<Vec<_>>().join(" ")
}

impl<S: Suite> Case<S> {
    /// A case whose facts come from elsewhere, as a script's do. A role's own are listed with [`Cases`].
    pub fn of(info: CaseInfo, needs: S::Needs, story: impl AsyncFn(&S::Stage) -> Checked + 'static) -> Self {
        let story = Rc::new(story);
        let boxed: Story<S::Stage> = Rc::new(move |stage| {
            let story = Rc::clone(&story);
            Box::pin(async move { story(stage).await })
        });
        Self { info, needs, story: boxed }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn crossed_edges_name_and_describe_their_case() {
        let forks = [Edge::new("fork", 1).opening("It forks."), Edge::new("rollback", 2)];
        let ops = [Edge::new("read", 'r'), Edge::new("write", 'w').closing("It writes.")];
        let edges = cross(forks, ops, |attack, op| format!("{attack}-on-{op}"));
        assert_eq!(
            Vec::from_iter(edges.iter().map(|edge| edge.value)),
            [(1, 'r'), (1, 'w'), (2, 'r'), (2, 'w')]
        );
        assert_eq!(edges[1].id_in("attack"), "attack/fork-on-write");
        assert_eq!(edges[1].id_in("{}/again"), "fork-on-write/again");
        assert_eq!(edges[1].around("A\n story."), "It forks. A story. It writes.");
    }
}
