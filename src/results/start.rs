//! The start of a run, by which a report says when something began.

use std::fmt;

use serde::{Deserialize, Serialize};

use super::time::day;

/// The time at which a run started, with the run's name if the run was a night.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct RunStart {
    /// The time is in RFC 3339.
    #[serde(rename = "since")]
    pub time: String,
    /// A run of `nvoverlay test` has no name, and older results do not record the name.
    #[serde(
        rename = "since_night",
        default,
        skip_serializing_if = "Option::is_none"
    )]
    pub night: Option<String>,
}

impl fmt::Display for RunStart {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.night.as_deref().unwrap_or(day(&self.time)))
    }
}

/// Stores a start under the two keys that a cell has for it in `results.json`.
pub(super) mod as_failing_since {
    use serde::{Deserialize, Deserializer, Serialize, Serializer};

    use super::RunStart;

    #[derive(Serialize, Deserialize)]
    struct Keys {
        #[serde(default, skip_serializing_if = "Option::is_none")]
        failing_since: Option<String>,
        #[serde(default, skip_serializing_if = "Option::is_none")]
        failing_since_night: Option<String>,
    }

    pub fn serialize<S: Serializer>(start: &Option<RunStart>, out: S) -> Result<S::Ok, S::Error> {
        let keys = Keys {
            failing_since: start.as_ref().map(|it| it.time.clone()),
            failing_since_night: start.as_ref().and_then(|it| it.night.clone()),
        };
        keys.serialize(out)
    }

    pub fn deserialize<'de, D: Deserializer<'de>>(from: D) -> Result<Option<RunStart>, D::Error> {
        let keys = Keys::deserialize(from)?;
        let night = keys.failing_since_night;
        Ok(keys.failing_since.map(|time| RunStart { time, night }))
    }
}
