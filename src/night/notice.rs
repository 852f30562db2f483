//! Runs the user's command that notifies a person about a night. The command gets the night's summary on its standard
//! input.

use std::process::Command;

use super::NightError;
use crate::report::markdown;
use crate::results::{Run, visible};
use crate::sys::{At, child};

/// The limit on a headline's length, in characters. GitHub refuses an issue whose title has over 256 characters, and
/// the user's command may add some words.
const MAX_HEADLINE: usize = 200;

/// The user's command, as a line for `sh`.
pub struct Notifier<'a>(pub &'a str);

impl Notifier<'_> {
    pub(super) fn tell_of(&self, run: &Run) -> Result<(), NightError> {
        self.send(&run.headline(), &markdown(run))
    }

    /// Reports a night that could not start. Such a night has no folder and no report, so this notice is especially
    /// important.
    pub fn tell_of_no_start(&self, error: &str) -> Result<(), NightError> {
        let headline = "The night could not start";
        let lines = visible(error)
            .lines()
            .map(|line| format!("    {line}\n"))
            .collect::<String>();
        self.send(headline, &format!("# {headline}\n\n{lines}"))
    }

    /// Runs the command. Text from feeds and tests reaches the command only on standard input or in a variable, so the
    /// shell never runs that text as code.
    fn send(&self, headline: &str, markdown: &str) -> Result<(), NightError> {
        let temporary = std::env::temp_dir();
        let folder = tempfile::tempdir_in(&temporary).at(&temporary)?;
        let [input, output] = ["summary.md", "output"].map(|name| folder.path().join(name));
        std::fs::write(&input, markdown).at(&input)?;
        let headline = String::from_iter(visible(headline).chars().take(MAX_HEADLINE));
        // The output goes to a file, because a mailer that stays in the background would keep a pipe open.
        let script =
            r#"sh -c "$0" <"$1" >"$2" 2>&1 || { status=$?; tail -n 20 "$2"; exit "${status}"; }"#;
        let mut command = Command::new("sh");
        command.args(["-c", script, self.0]).args([input, output]);
        child::output(command.env("NVOVERLAY_HEADLINE", headline)).map_err(NightError::Notify)?;
        Ok(())
    }
}
