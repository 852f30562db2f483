//! Writes, bumps and GPU-tests a Gentoo overlay for the NVIDIA stack, from YAML specs.
//!
//! The supported interface is the command line. `docs/architecture.md` describes the modules.

mod bump;
mod cli;
mod cuda;
mod execute;
mod fetch;
mod follow;
mod gate;
mod gentoo;
mod git;
mod inventory;
mod judge;
mod lock;
mod night;
mod overlay;
#[cfg(test)]
mod parser_properties;
mod plan;
mod project;
mod python;
mod render;
mod report;
mod resolve;
mod results;
#[cfg(test)]
mod sample;
mod spec;
mod sys;
mod text_type;
mod upstream;

pub use cli::run;
