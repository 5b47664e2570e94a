//! What changed between two runs.

use std::collections::{BTreeMap, HashMap};

use crate::text::counted;
use crate::{CaseResult, Report, Verdict};

/// Two runs, case by case. Baselines play no part: a known failure is a failure here.
pub struct Comparison<'a> {
    old: &'a Report,
    new: &'a Report,
    /// The cases that changed, by how, and then by requirement.
    changes: BTreeMap<Change, BTreeMap<&'a str, Vec<Changed<'a>>>>,
}

/// From best to worst.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Change {
    Mended,
    Lost,
    Broken,
}

impl Change {
    pub fn heading(self) -> &'static str {
        match self {
            Self::Mended => "Mended",
            Self::Lost => "No longer judged",
            Self::Broken => "Newly failing",
        }
    }
}

/// One case, in either run or in both.
#[derive(Clone, Copy)]
pub(crate) struct Changed<'a> {
    pub id: &'a str,
    old: Option<&'a CaseResult>,
    new: Option<&'a CaseResult>,
}

impl<'a> Changed<'a> {
    /// How the case changed, and the requirement to list it under.
    fn change(self) -> Option<(Change, &'a str)> {
        let old = self.old.filter(|old| old.verdict.is_judged());
        let Some(new) = self.new.filter(|new| new.verdict.is_judged()) else {
            return old.map(|old| (Change::Lost, old.family.as_str()));
        };
        match old {
            Some(old) if old.verdict == new.verdict && new.unjudged && !old.unjudged => {
                Some((Change::Lost, &new.family))
            }
            Some(old) if (old.verdict, &old.requirement) == (new.verdict, &new.requirement) => None,
            _ if matches!(new.verdict, Verdict::Fail | Verdict::Warn) => {
                Some((Change::Broken, &new.requirement))
            }
            Some(old) if new.verdict < old.verdict => Some((Change::Mended, &old.requirement)),
            // An attack on the protocol that used to be withstood.
            Some(old) if new.verdict > old.verdict => Some((Change::Broken, &new.requirement)),
            _ => None,
        }
    }

    /// `pass, now fail`.
    pub fn transition(self) -> String {
        let is_moved = self.old.zip(self.new).is_some_and(|(old, new)| old.requirement != new.requirement);
        let [old, new] = [self.old, self.new].map(|case| match case {
            Some(case) if is_moved && case.verdict.is_breach() => {
                format!("{} {}", case.verdict, case.requirement)
            }
            Some(case) => case.verdict.to_string(),
            None => "not run".to_owned(),
        });
        let is_unstable = self.old.into_iter().chain(self.new).any(|case| case.unstable);
        format!("was {old}, now {new}{}", if is_unstable { "; may vary from run to run" } else { "" })
    }

    /// What the new run says of the case, unless it passed.
    pub fn message(self) -> Option<&'a str> {
        self.new.filter(|new| new.verdict != Verdict::Pass).map(|new| new.message.as_str())
    }
}

/// The cases of one requirement that changed in one way.
pub(crate) struct Group<'a> {
    pub heading: String,
    pub cases: &'a [Changed<'a>],
}

impl<'a> Comparison<'a> {
    pub fn of(old: &'a Report, new: &'a Report) -> Self {
        let mut cases = BTreeMap::new();
        for case in &old.cases {
            cases.insert(&case.id, Changed { id: &case.id, old: Some(case), new: None });
        }
        for case in &new.cases {
            cases.entry(&case.id).or_insert(Changed { id: &case.id, old: None, new: None }).new = Some(case);
        }
        let mut changes: BTreeMap<_, BTreeMap<_, Vec<_>>> = BTreeMap::new();
        for case in cases.into_values() {
            if let Some((change, requirement)) = case.change() {
                changes.entry(change).or_default().entry(requirement).or_default().push(case);
            }
        }
        Self { old, new, changes }
    }

    /// Whether any case newly fails, or is no longer judged.
    pub fn is_worse(&self) -> bool {
        self.changes.keys().any(|&change| change != Change::Mended)
    }

    /// Each kind of change that occurs, from best to worst.
    pub(crate) fn sections(&self) -> Vec<(Change, Vec<Group<'_>>)> {
        let requirements = self.old.requirements.iter().chain(&self.new.requirements);
        let titles: HashMap<_, _> = requirements.map(|it| (it.id.as_str(), it.title.as_str())).collect();
        let sections = self.changes.iter().map(|(&change, groups)| {
            let groups = groups.iter().map(|(id, cases)| {
                let title = titles.get(id).copied().unwrap_or_default();
                Group { heading: format!("{id} {title} ({})", counted(cases.len(), "case")), cases }
            });
            (change, groups.collect())
        });
        sections.collect()
    }

    pub(crate) fn outcome(&self) -> &'static str {
        match self.changes.keys().next_back() {
            None => "same",
            Some(Change::Mended) => "better",
            Some(_) => "worse",
        }
    }

    pub(crate) fn headline(&self) -> String {
        let clause = |(change, groups): (&Change, &BTreeMap<_, Vec<_>>)| {
            let cases = counted(groups.values().map(Vec::len).sum(), "case");
            format!("{cases} {}", change.heading().to_lowercase())
        };
        match self.changes.iter().rev().map(clause).collect::<Vec<_>>().join("; ") {
            none if none.is_empty() => "No case newly fails, is mended or is no longer judged.".to_owned(),
            clauses => clauses + ".",
        }
    }

    /// What else differs between the runs, and so may be the cause of a change.
    pub(crate) fn caveats(&self) -> Vec<String> {
        let (old, new) = (self.old, self.new);
        let differences = [
            (old.version != new.version, "version of sealcheck"),
            (old.seed != new.seed, "seed"),
            (old.binding.sha256 != new.binding.sha256, "binding"),
            (old.selection != new.selection, "selection of cases"),
        ];
        let differences: Vec<_> =
            differences.iter().filter(|(differs, _)| *differs).map(|(_, what)| *what).collect();
        let differ =
            (!differences.is_empty()).then(|| format!("The runs differ in: {}.", differences.join(", ")));
        let results =
            format!("The old run's result is {}, and the new run's is {}.", old.outcome(), new.outcome());
        differ.into_iter().chain([results]).collect()
    }
}
