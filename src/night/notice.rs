//! The user's command that tells a person about a night.

use std::io::{Seek, Write};
use std::process::Command;

use super::NightError;
use crate::report::markdown;
use crate::results::{Run, visible};
use crate::sys::{At, child};

/// GitHub refuses an issue whose title has over 256 characters, and the user may add some words.
const MAX_HEADLINE: usize = 200;

/// This holds a line for `sh`.
pub struct Notifier<'a>(pub &'a str);

impl Notifier<'_> {
    pub(super) fn tell_of(&self, run: &Run) -> Result<(), NightError> {
        self.send(&run.headline(), &markdown(run))
    }

    /// A night that stops before it has a folder has no report, and a person must hear of that most of all.
    pub fn tell_of_no_start(&self, error: &str) -> Result<(), NightError> {
        let headline = "The night could not start";
        let lines = visible(error)
            .lines()
            .map(|line| format!("    {line}\n"))
            .collect::<String>();
        self.send(headline, &format!("# {headline}\n\n{lines}"))
    }

    /// Text from feeds and tests reaches the command only as its input or in a variable, so it stays text.
    fn send(&self, headline: &str, markdown: &str) -> Result<(), NightError> {
        let folder = std::env::temp_dir();
        let mut input = tempfile::tempfile_in(&folder).at(&folder)?;
        input.write_all(markdown.as_bytes()).at(&folder)?;
        input.rewind().at(&folder)?;
        let headline = String::from_iter(visible(headline).chars().take(MAX_HEADLINE));
        let mut command = Command::new("sh");
        command
            .args(["-c", self.0])
            .env("NVOVERLAY_HEADLINE", headline);
        child::output_for(&mut command, input.into()).map_err(NightError::Notify)?;
        Ok(())
    }
}
