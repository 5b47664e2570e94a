//! The four roles, side by side.

use sealcheck_harness::{CaseInfo, RequirementId, Suite};
use sealcheck_reports::{Requirement, Role};
use serde::Deserialize;

use crate::{handshake, notebook};

/// One role's requirements and cases.
pub struct Catalog {
    pub breakdown: RequirementId,
    requirements: &'static str,
    cases: fn() -> Vec<CaseInfo>,
}

pub fn suite(role: Role) -> Catalog {
    match role {
        Role::NotebookServer => Catalog::of::<notebook::server::NotebookServer>(),
        Role::NotebookClient => Catalog::of::<notebook::client::NotebookClient>(),
        Role::HandshakeServer => Catalog::of::<handshake::server::HandshakeServer>(),
        Role::HandshakeClient => Catalog::of::<handshake::client::HandshakeClient>(),
    }
}

impl Catalog {
    fn of<T: Suite>() -> Self {
        Self {
            breakdown: T::BREAKDOWN,
            requirements: T::REQUIREMENTS,
            cases: || T::cases().into_iter().map(|case| case.info).collect(),
        }
    }

    pub fn requirements(&self) -> Vec<Requirement> {
        #[derive(Deserialize)]
        struct File {
            requirement: Vec<Requirement>,
        }
        toml::from_str::<File>(self.requirements).expect("the built-in requirements are valid").requirement
    }

    pub fn cases(&self) -> Vec<CaseInfo> {
        (self.cases)()
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use super::*;

    #[test]
    fn every_requirement_has_a_case_and_every_case_a_requirement() {
        for role in Role::ALL {
            let requirements = suite(role).requirements();
            assert!(requirements.iter().all(|requirement| requirement.role == role), "{role}");
            let listed: BTreeSet<_> = requirements.into_iter().map(|requirement| requirement.id).collect();
            let tested: BTreeSet<_> = suite(role).cases().into_iter().map(|case| case.requirement).collect();
            assert_eq!(listed, tested, "{role}");
        }
    }

    #[test]
    fn every_requirement_has_a_constant() {
        let constants = [
            notebook::server::requirements::ALL,
            notebook::client::requirements::ALL,
            handshake::server::requirements::ALL,
            handshake::client::requirements::ALL,
        ];
        for (role, constants) in Role::ALL.into_iter().zip(constants) {
            let listed: BTreeSet<_> = suite(role).requirements().into_iter().map(|it| it.id).collect();
            assert_eq!(listed, constants.iter().map(ToString::to_string).collect(), "{role}");
        }
    }

    #[test]
    fn case_ids_are_unique_and_need_no_quoting() {
        let mut seen = BTreeSet::new();
        for case in Role::ALL.into_iter().flat_map(|role| suite(role).cases()) {
            assert!(
                case.id.bytes().all(|byte| matches!(byte, b'a'..=b'z' | b'0'..=b'9' | b'-' | b'/')),
                "{}",
                case.id
            );
            assert!(!case.about.is_empty(), "{}", case.id);
            assert!(seen.insert(case.id.clone()), "{} is there twice", case.id);
        }
    }
}
