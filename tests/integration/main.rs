//! The program, used as people use it. Tests marked `ignore` need the rig that `tests/run` sets up.

mod blame;
mod bump;
mod choose_stack;
mod compilers;
mod containers;
mod faults;
mod feeds;
mod frameworks;
mod gate;
mod generate;
mod git;
mod hosts;
mod install;
mod layers;
mod linking;
mod manual;
mod nightly;
mod plan;
mod portage;
mod report;
mod small_sources;
mod specs;
mod stack;
mod support;
mod true_distfiles;
mod verdicts;
