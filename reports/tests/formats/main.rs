//! Every format and stored file, from reports made up for the purpose.

mod baselines;
mod comparisons;
mod inputs;
mod limits;
mod merging;
mod safety;
mod sample;
mod scale;
mod snapshots;
mod stories;
