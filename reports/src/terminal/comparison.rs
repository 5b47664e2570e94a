//! What `compare` prints. The worst news comes last.

use super::page::{BOLD, DIM, PLAIN, Page, colour};
use crate::comparison::Change;
use crate::text::{counted, shorten};
use crate::{Comparison, Verdict};

const CASES_SHOWN: usize = 5;
const MESSAGE_CHARACTERS: usize = 400;

pub fn comparison(comparison: &Comparison) -> String {
    let mut page = Page::default();
    for (change, groups) in comparison.sections() {
        let tone = match change {
            Change::Mended => Verdict::Pass,
            Change::Lost => Verdict::Inconclusive,
            Change::Broken => Verdict::Fail,
        };
        page.line(&[(colour(tone).bold(), change.heading())]);
        for group in groups {
            page.paragraph(2, BOLD, &group.heading);
            for case in group.cases.iter().take(CASES_SHOWN) {
                page.line(&[
                    (PLAIN, &format!("    {}", case.id)),
                    (DIM, &format!("  {}", case.transition())),
                ]);
                if let Some(message) = case.message().filter(|_| case.id == group.cases[0].id) {
                    page.paragraph(6, DIM, &shorten(message, MESSAGE_CHARACTERS));
                }
            }
            if group.cases.len() > CASES_SHOWN {
                page.paragraph(
                    4,
                    DIM,
                    &format!("and {}", counted(group.cases.len() - CASES_SHOWN, "more case")),
                );
            }
        }
        page.blank();
    }
    comparison.caveats().iter().for_each(|caveat| page.paragraph(0, PLAIN, caveat));
    let tone = colour(if comparison.is_worse() { Verdict::Fail } else { Verdict::Pass }).bold();
    page.line(&[
        (tone, &comparison.outcome().to_uppercase()),
        (BOLD, &format!(" {}", comparison.headline())),
    ]);
    page.finish()
}
