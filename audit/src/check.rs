//! A check is a case that only looks. The judge of live runs gives it its verdict.

use std::cell::Cell;
use std::time::Instant;

use sealcheck_harness::run::{Rules, result};
use sealcheck_harness::{CaseInfo, Checked, Context, RequirementId, Stop};
use sealcheck_reports::text::counted;
use sealcheck_reports::{CaseResult, Mark, Role};
use sealcheck_scenarios::suite;

use crate::Audit;
use crate::moment::Moment;

pub struct Check<Seen> {
    /// The case's id, after `<protocol>/<role>/audit/`.
    pub name: &'static str,
    pub requirement: RequirementId,
    pub about: &'static str,
    /// What it looks at, as one of them is called.
    pub subject: &'static str,
    pub run: fn(&Look, &Seen) -> Checked,
}

/// An exchange that can be put into a transcript with nothing private in it.
pub trait Told {
    fn moment(&self) -> Moment<'_>;
    /// The call's name, and its safe values.
    fn request(&self) -> (String, String);
    /// The safe values of the reply.
    fn reply(&self) -> String;
    /// Whether the binding reads the reply as a success, if it reads it at all.
    fn is_a_success(&self) -> Option<bool>;
}

/// One check at work.
pub struct Look {
    pub cx: Context,
    role: Role,
    subjects: Cell<usize>,
}

impl Look {
    /// Counts one subject as judged. If it is wrong, the transcript gets `story`, whose last exchange is to blame.
    pub fn at<T: Told>(&self, story: &[&T], outcome: Checked) -> Checked {
        self.subjects.update(|count| count + 1);
        self.cx.checked(outcome).map_err(|stop| self.tell(story, stop))
    }

    pub fn expect<T: Told>(&self, story: &[&T], holds: bool, accusation: impl FnOnce() -> Stop) -> Checked {
        self.at(story, if holds { Ok(()) } else { Err(accusation()) })
    }

    /// Stops the check if `calls`, which are all on `route`, have successes of which the binding reads none.
    pub fn must_read_one<'a, T: Told + 'a>(
        &self,
        route: &str,
        calls: impl Iterator<Item = &'a T>,
    ) -> Checked {
        let mut unread = None;
        for call in calls {
            match call.is_a_success() {
                Some(true) => return Ok(()),
                None if unread.is_none() && call.moment().is_a_json_success() => unread = Some(call),
                _ => {}
            }
        }
        unread.map_or(Ok(()), |call| Err(self.tell(&[call], other_dialect(route))))
    }

    /// Counts subjects that were judged together, and held.
    pub fn count(&self, subjects: usize) {
        self.subjects.update(|count| count + subjects);
    }

    /// Writes `story` into the transcript, and says in `stop` where it ends.
    pub fn tell<T: Told>(&self, story: &[&T], stop: Stop) -> Stop {
        let mut story = story.to_vec();
        story.dedup_by(|later, earlier| std::ptr::eq(*later, *earlier));
        let mut last = None;
        for told in story {
            let (moment, (call, values)) = (told.moment(), told.request());
            let request = self.cx.say("client", "server", &format!("{call} ({moment})"), &values);
            let status = moment.status().map_or("no reply".into(), |status| status.to_string());
            let reply = self.cx.say("server", "client", &status, &told.reply());
            last = Some((moment, if self.role.is_server() { reply } else { request }));
        }
        let Some((moment, step)) = last else { return stop };
        self.cx.mark(step, Mark::Wrong);
        let stop = stop.reworded(|said| format!("{said} See {moment}."));
        // After its first line, a diagnosis shows the bytes.
        match stop.diagnosis.as_ref().and_then(|diagnosis| diagnosis.lines().next()).map(str::to_owned) {
            Some(cause) => stop.diagnosis(cause),
            None => stop,
        }
    }
}

/// The verdict of each check on `role`.
pub fn judge<Seen>(audit: &Audit, role: Role, checks: &[Check<Seen>], seen: &Seen) -> Vec<CaseResult> {
    let requirements = suite(role).requirements();
    let rules = Rules { role, breakdown: suite(role).breakdown, requirements: &requirements };
    let judge = |check: &Check<Seen>| {
        let case = CaseInfo {
            id: format!("{}audit/{}", role.case_prefix(), check.name),
            requirement: check.requirement.into(),
            about: Vec::from_iter(check.about.split_whitespace()).join(" "),
            weight: 0,
            quick: false,
            unstable: false,
        };
        let look = Look { cx: Context::new(audit.options, &case.id, false), role, subjects: Cell::new(0) };
        let started = Instant::now();
        let outcome = (check.run)(&look, seen).and_then(|()| match look.subjects.get() {
            0 => Err(Stop::skip(format!("The files show no {}.", check.subject))),
            subjects => {
                look.cx.summarise(format!(
                    "It held in {}, one for each {}.",
                    counted(subjects, "check"),
                    check.subject
                ));
                look.cx.checked(Ok(()))
            }
        });
        let milliseconds = started.elapsed().as_millis().try_into().unwrap_or(u64::MAX);
        CaseResult { milliseconds, ..result(&look.cx, &rules, &case, outcome.err()) }
    };
    checks.iter().map(judge).collect()
}

/// The stop for a route of which the binding reads no success at all.
fn other_dialect(route: &str) -> Stop {
    Stop::inconclusive(format!("No `{route}` reply is as the binding has it, so those were not judged.")).diagnosis(
        "The protocol leaves this shape open. Draft a binding with `sealcheck init --from FILE`, and pass it with \
         `--binding`.",
    )
}
