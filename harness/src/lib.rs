//! Runs cases against real processes and real HTTP
