//! How to make one vector.

use rand::SeedableRng;
use sealcheck_protocol::encoding::sha256;

use crate::format::{Label, Outcome, Vector};

pub type Random = rand_chacha::ChaCha12Rng;

type Build<Setting, Data> = Box<dyn Fn(&Setting, &mut Random) -> Data>;

/// A vector's label, and a way to make its `Data` for a `Setting`, such as a binding.
pub struct Recipe<Setting, Data> {
    pub label: Label,
    build: Build<Setting, Data>,
}

impl<Setting, Data> Recipe<Setting, Data> {
    pub(crate) fn new(label: Label, build: impl Fn(&Setting, &mut Random) -> Data + 'static) -> Self {
        Self { label, build: Box::new(build) }
    }

    /// The vector as published. Its label alone seeds it, so adding a vector changes no other.
    pub fn make(&self, setting: &Setting) -> Data {
        self.make_with(setting, &mut self.label.random())
    }

    /// The same kind of vector with other random values, for a target that may have seen the published ones.
    pub fn make_with(&self, setting: &Setting, rng: &mut Random) -> Data {
        (self.build)(setting, rng)
    }
}

impl Label {
    pub(crate) fn random(&self) -> Random {
        Random::from_seed(sha256(format!("{} {}", self.requirement, self.id)))
    }
}

impl Outcome {
    pub(crate) fn label(
        self,
        requirement: &'static str,
        id: impl Into<String>,
        about: impl Into<String>,
    ) -> Label {
        Label { id: id.into(), about: about.into(), requirement, outcome: self }
    }
}

pub fn make_all<Setting, Data>(recipes: Vec<Recipe<Setting, Data>>, setting: &Setting) -> Vec<Vector<Data>> {
    recipes.into_iter().map(|recipe| Vector { data: recipe.make(setting), label: recipe.label }).collect()
}
