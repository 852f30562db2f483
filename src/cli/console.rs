//! Terminal output. Results go to stdout, and progress goes to stderr. Colour depends on the terminal and on NO_COLOR.

use std::fmt::Display;
use std::io::{self, Write};
use std::time::Duration;

use anstyle::{AnsiColor, Style};
use indicatif::{MultiProgress, ProgressBar, ProgressFinish, ProgressStyle};
use serde::Serialize;

use super::exit::{CommandError, Exit};
use crate::fetch::DownloadMeter;
use crate::results::visible;

pub const GOOD: Style = AnsiColor::Green.on_default().bold();
pub const BAD: Style = AnsiColor::Red.on_default().bold();
pub const NOTABLE: Style = AnsiColor::Yellow.on_default().bold();
pub const FAINT: Style = Style::new().dimmed();

pub struct Console {
    json: bool,
    bars: MultiProgress,
}

pub fn paint(style: Style, text: impl Display) -> String {
    format!("{style}{text}{style:#}")
}

/// Turns a failed write into an error. A closed pipe is not an error, because readers such as `head` stop early.
fn delivered(result: io::Result<()>) -> Result<(), CommandError> {
    match result {
        Err(error) if error.kind() != io::ErrorKind::BrokenPipe => {
            Err(Exit::Environment.because(format!("cannot write to stdout: {error}")))
        }
        _ => Ok(()),
    }
}

impl Console {
    pub fn new(json: bool) -> Self {
        Self {
            json,
            bars: MultiProgress::new(),
        }
    }

    /// Prints the command's result: `value` with `--json`, and otherwise `text`. A command calls this only once.
    pub fn result(
        &self,
        value: &impl Serialize,
        text: impl FnOnce() -> String,
    ) -> Result<(), CommandError> {
        if self.json {
            let mut out = io::BufWriter::new(io::stdout().lock());
            let written = serde_json::to_writer_pretty(&mut out, value).map_err(io::Error::from);
            return delivered(
                written
                    .and_then(|()| writeln!(out))
                    .and_then(|()| out.flush()),
            );
        }
        match text().trim_end_matches('\n') {
            "" => Ok(()),
            text => delivered(writeln!(anstream::stdout(), "{text}")),
        }
    }

    pub fn raw(&self, bytes: &[u8]) -> Result<(), CommandError> {
        delivered(io::stdout().write_all(bytes))
    }

    pub fn progress(&self, line: impl Display) {
        let _ = self
            .bars
            .suspend(|| writeln!(anstream::stderr().lock(), "{line}"));
    }

    pub fn is_terminal(&self) -> bool {
        !self.bars.is_hidden()
    }

    /// Adds a status line below all other output. The line disappears when the returned value is dropped.
    pub fn live_line(&self, name: String) -> ProgressBar {
        let style = ProgressStyle::with_template("{elapsed:>8} {prefix}: {wide_msg}");
        let line = ProgressBar::no_length()
            .with_style(style.expect("a valid template"))
            .with_prefix(name)
            .with_finish(ProgressFinish::AndClear);
        let line = self.bars.add(line);
        line.enable_steady_tick(Duration::from_secs(1));
        line
    }

    pub fn error(&self, error: &CommandError) {
        error
            .problems
            .iter()
            .for_each(|problem| self.progress(format_args!("{problem}\n")));
        if error.problems.len() != 1 {
            self.progress(format_args!(
                "{}: {}",
                paint(BAD, "error"),
                visible(&error.message)
            ));
        }
    }
}

impl DownloadMeter for Console {
    fn start(&self, name: &str, size: Option<u64>) -> Box<dyn FnMut(u64)> {
        if self.bars.is_hidden() {
            self.progress(format_args!("downloading {name}"));
        }
        let style = ProgressStyle::with_template(
            "{wide_msg} {bar:24} {bytes:>10} {bytes_per_sec:>12} {eta:>4}",
        );
        let bar = size
            .map_or_else(ProgressBar::no_length, ProgressBar::new)
            .with_style(style.expect("a valid template"));
        let bar = self.bars.add(
            bar.with_message(name.to_owned())
                .with_finish(ProgressFinish::AndClear),
        );
        Box::new(move |position| bar.set_position(position))
    }
}
