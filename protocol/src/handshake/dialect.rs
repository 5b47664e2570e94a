//! What a challenge and its reply hold, in version 1 and in the proposed repair.
