//! The program, used as people use it. Tests marked `ignore` need the rig that `tests/run` sets up.

mod bump;
mod containers;
mod faults;
mod feeds;
mod gate;
mod generate;
mod git;
mod install;
mod manual;
mod nightly;
mod plan;
mod portage;
mod report;
mod specs;
mod stack;
mod support;
mod true_distfiles;
