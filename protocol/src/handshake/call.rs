//! What agents ask of a host and what it answers, apart from how a binding spells it.
