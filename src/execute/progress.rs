//! The progress reports of a running build or test.

use crate::judge::{Event, MergeType};
use crate::results::Phase;

#[derive(Debug)]
pub enum Progress {
    /// An event that deserves a line in a log, such as `compile dev-libs/demo-1.0`.
    Step(String),
    /// A detail to show only until the next report, such as the phase of a dependency.
    Detail(String),
    /// A line of a container's output.
    Output(Vec<u8>),
    Ended,
}

impl Progress {
    pub(super) fn of(event: &Event, subject: &str) -> Option<Self> {
        match event {
            Event::Stage {
                phase: phase @ (Phase::Resolve | Phase::Fetch),
            } => Some(Self::Step(phase.to_string())),
            Event::Began {
                ebuild,
                phase,
                merge_type,
            } => {
                let package = &ebuild.package;
                let is_binary = *merge_type == MergeType::Binary;
                Some(match phase {
                    Phase::Setup if is_binary => Self::Step(format!("cached {package}")),
                    Phase::Unpack => Self::Step(format!("emerge {package}")),
                    Phase::Configure | Phase::Compile | Phase::Install | Phase::Test
                        if package == subject =>
                    {
                        Self::Step(format!("{phase} {package}"))
                    }
                    _ => Self::Detail(format!("{phase} {package}")),
                })
            }
            _ => None,
        }
    }
}
