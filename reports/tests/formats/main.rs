//! Every format and stored file, from reports made up for the purpose.

mod baselines;
mod inputs;
mod merging;
mod safety;
mod sample;
mod snapshots;
