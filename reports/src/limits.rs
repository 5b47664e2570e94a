//! What a run does not show. Every format tells this beside the result.

use crate::overview::some_of;
use crate::text::counted;
use crate::{Level, Report, Role, RunResult};

impl Report {
    /// The ids of the requirements that no case judged.
    pub(crate) fn unjudged(&self) -> Vec<&str> {
        self.unjudged_of(|_| true)
    }

    fn unjudged_of(&self, is_wanted: impl Fn(Level) -> bool) -> Vec<&str> {
        let standings = Role::ALL.into_iter().flat_map(|role| self.standings(role));
        standings
            .filter(|standing| is_wanted(standing.requirement.level) && !standing.is_judged())
            .map(|standing| standing.requirement.id.as_str())
            .collect()
    }

    /// A sentence that names every rule which no case judged, unless there is none or nothing was judged at all.
    pub(crate) fn unjudged_rules(&self) -> Option<String> {
        let rules = self.unjudged_of(|level| level == Level::Rule);
        (!rules.is_empty() && self.cases.iter().any(|case| case.verdict.is_judged()))
            .then(|| format!("Rules not judged: {}.", ranges(&rules)))
    }

    /// The result in a word or two. A pass that leaves out cases or rules says so.
    pub(crate) fn outcome(&self) -> &'static str {
        match self.result {
            RunResult::Pass
                if self.selection.is_partial() || self.unjudged_rules().is_some() || self.is_audit() =>
            {
                "partial pass"
            }
            result => result.verdict().name(),
        }
    }

    /// Whether recordings stood in for a target.
    pub fn is_audit(&self) -> bool {
        self.targets.iter().any(|target| target.recorded)
    }

    /// How much was judged.
    pub(crate) fn coverage(&self) -> String {
        let judged = self.requirements.len() - self.unjudged().len();
        let requirements = counted(self.requirements.len(), "requirement");
        format!("Judged {judged} of {requirements} in {}", counted(self.cases.len(), "case"))
    }

    /// What no case can show about these targets, however many run.
    pub(crate) fn out_of_reach(&self) -> String {
        let randomness = match self.targets.iter().any(|target| target.role.is_server()) {
            true => ", and the quality of a server's own randomness",
            false => "",
        };
        format!("a missing `fsync`, which only a power cut shows{randomness}")
    }

    /// What keeps the result from being a claim of conformance.
    pub(crate) fn caveats(&self) -> Vec<String> {
        let mut caveats = Vec::new();
        if !self.complete {
            caveats.push("This run is incomplete: some of the selected cases did not run.".to_owned());
        }
        if self.is_audit() {
            caveats.push(
                "This is an audit of what was recorded. It made no attack, so it does not show conformance."
                    .to_owned(),
            );
        }
        caveats.extend(self.unmet_caveat());
        caveats.extend(self.separate_runs.iter().map(ToString::to_string));
        if self.selection.is_partial() {
            let mut flags: Vec<_> = self.selection.only.iter().map(|glob| format!("--only {glob}")).collect();
            if flags.len() > 4 {
                flags = vec![format!("--only, {} times", flags.len())];
            }
            flags.extend(self.selection.quick.then(|| "--quick".to_owned()));
            flags
                .extend(self.selection.shard.map(|shard| format!("--shard {}/{}", shard.index, shard.count)));
            caveats
                .push(format!("This run is partial ({}), so it does not show conformance.", flags.join(" ")));
        }
        let unfinished = self.cases.iter().filter(|case| case.unjudged);
        let unfinished: Vec<_> = unfinished.map(|case| case.id.as_str()).collect();
        if !unfinished.is_empty() {
            let (cases, ids) = (counted(unfinished.len(), "case"), some_of(&unfinished, "more"));
            caveats.push(format!("{cases} gave a warning and could not be judged past it: {ids}."));
        }
        for target in &self.targets {
            caveats.extend(target.dialect.as_ref().map(|dialect| {
                let role = target.role;
                format!("The {role} speaks the dialect \"{dialect}\". This report claims no version 1 conformance for it.")
            }));
        }
        caveats
    }
}

/// `NC-01 to NC-03, NC-05, NC-06`.
fn ranges(ids: &[&str]) -> String {
    let follows = |one: &&str, next: &&str| {
        let (prefix, number) = one.split_once('-').unwrap_or_default();
        number.parse().is_ok_and(|number: u8| *next == format!("{prefix}-{:02}", u16::from(number) + 1))
    };
    let range = |run: &[&str]| match run {
        [first, _, .., last] => format!("{first} to {last}"),
        few => few.join(", "),
    };
    ids.chunk_by(follows).map(range).collect::<Vec<_>>().join(", ")
}

#[cfg(test)]
mod tests {
    #[test]
    fn only_ids_in_a_row_become_a_range() {
        let ids = ["NC-08", "NC-09", "NC-10", "NC-12", "NC-13", "NS-14"];
        assert_eq!(super::ranges(&ids), "NC-08 to NC-10, NC-12, NC-13, NS-14");
    }
}
