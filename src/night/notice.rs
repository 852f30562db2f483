//! The user's command that tells a person about a night.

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
        let temporary = std::env::temp_dir();
        let folder = tempfile::tempdir_in(&temporary).at(&temporary)?;
        let [input, output] = ["summary.md", "output"].map(|name| folder.path().join(name));
        std::fs::write(&input, markdown).at(&input)?;
        let headline = String::from_iter(visible(headline).chars().take(MAX_HEADLINE));
        // The output goes to a file, since a mailer that stays in the background would keep a pipe open.
        let script =
            r#"sh -c "$0" <"$1" >"$2" 2>&1 || { status=$?; tail -n 20 "$2"; exit "${status}"; }"#;
        let mut command = Command::new("sh");
        command.args(["-c", script, self.0]).args([input, output]);
        child::output(command.env("NVOVERLAY_HEADLINE", headline)).map_err(NightError::Notify)?;
        Ok(())
    }
}
