//! What a running cell has to tell whoever watches.

use crate::judge::{Event, MergeType};
use crate::report::Phase;

#[derive(Debug)]
pub enum Progress {
    /// Such as `compile dev-libs/demo-1.0`.
    Phase(String),
    /// A line of a container's output.
    Output(Vec<u8>),
}

impl Progress {
    /// `None` for an event that is not worth a line.
    pub(super) fn of(event: &Event) -> Option<Self> {
        let text = match event {
            Event::Stage { phase } => phase.to_string(),
            Event::Began {
                ebuild,
                phase,
                merge_type,
            } => {
                let word = match phase {
                    Phase::Setup if *merge_type == MergeType::Binary => "cached".to_owned(),
                    Phase::Setup => "emerge".to_owned(),
                    Phase::Preinst | Phase::Postinst => return None,
                    phase => phase.to_string(),
                };
                format!("{word} {}", ebuild.package)
            }
            _ => return None,
        };
        Some(Self::Phase(text))
    }
}
