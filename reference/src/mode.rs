//! One row in a role's table of planted defects and legal variants.

/// What is known about a mode without running it.
#[derive(Clone, Copy, Debug)]
pub struct ModeInfo {
    pub name: &'static str,
    /// For a defect, the requirement that must catch it. A legal variant has none.
    pub breaks: Option<&'static str>,
    pub about: &'static str,
    /// For a variant, globs of the cases that need one of its habits, and that the sound reference therefore skips.
    pub judges: &'static [&'static str],
}

impl ModeInfo {
    /// The reference as it is.
    pub const SOUND: Self = Self { name: "sound", breaks: None, about: "", judges: &[] };

    pub fn is_sound(&self) -> bool {
        self.name == Self::SOUND.name
    }
}

/// A change to a role's sound settings: it removes a rule, swaps a collaborator or adds an interceptor.
pub struct Mode<Settings> {
    info: ModeInfo,
    change: fn(&mut Settings),
}

impl<Settings> Mode<Settings> {
    pub fn defect(
        name: &'static str,
        breaks: &'static str,
        about: &'static str,
        change: fn(&mut Settings),
    ) -> Self {
        Self { info: ModeInfo { name, breaks: Some(breaks), about, judges: &[] }, change }
    }

    pub fn variant(name: &'static str, about: &'static str, change: fn(&mut Settings)) -> Self {
        Self { info: ModeInfo { name, breaks: None, about, judges: &[] }, change }
    }

    /// Leaves these cases to this variant. `selftest` lets the sound reference skip no others.
    pub fn judges(mut self, cases: &'static [&'static str]) -> Self {
        self.info.judges = cases;
        self
    }
}

pub fn describe<Settings>(modes: Vec<Mode<Settings>>) -> Vec<ModeInfo> {
    modes.into_iter().map(|mode| mode.info).collect()
}

/// The sound settings, changed by each mode that is named.
pub fn apply<Settings: Default>(modes: Vec<Mode<Settings>>, names: &[String]) -> Settings {
    let mut settings = Settings::default();
    for mode in modes.iter().filter(|mode| names.iter().any(|name| name == mode.info.name)) {
        (mode.change)(&mut settings);
    }
    settings
}
