//! Shows the progress of `test`. A terminal gets a live line for each job, and a log gets a line for each step.

use std::collections::HashMap;
use std::time::Instant;

use indicatif::ProgressBar;

use super::console::{Console, FAINT, paint};
use super::summary::cell_line;
use crate::execute::{Job, Progress, RunNews, Task};
use crate::plan::Cell;
use crate::results::visible;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Verbosity {
    Live,
    Steps,
    /// Shows the steps, and also everything that the containers print.
    Output,
}

pub struct Watcher<'a> {
    console: &'a Console,
    verbosity: Verbosity,
    started: Instant,
    lines: HashMap<Task, ProgressBar>,
}

impl<'a> Watcher<'a> {
    pub fn new(console: &'a Console, verbosity: Verbosity) -> Self {
        Self {
            console,
            verbosity,
            started: Instant::now(),
            lines: HashMap::new(),
        }
    }

    pub fn show(&mut self, event: RunNews<'_>) {
        match event {
            RunNews::Began(_) => {}
            RunNews::Finished(result, done, all) => {
                let count = paint(FAINT, format!("[{done} of {all}]"));
                self.log(&format!("{} {count}", cell_line(result)));
            }
            RunNews::Progress(task, job, progress) => self.show_progress(task, job, progress),
        }
    }

    fn show_progress(&mut self, task: Task, job: &Job, progress: Progress) {
        match (progress, self.verbosity) {
            (Progress::Ended, _) => drop(self.lines.remove(&task)),
            (Progress::Step(text) | Progress::Detail(text), Verbosity::Live) => {
                let start = || self.console.live_line(name(task, job));
                let line = self.lines.entry(task).or_insert_with(start);
                line.set_message(visible(&text).into_owned());
            }
            (Progress::Step(text), _) => {
                self.log(&format!("{}: {}", name(task, job), visible(&text)));
            }
            (Progress::Output(line), Verbosity::Output) => {
                let text = String::from_utf8_lossy(&line);
                self.console.progress(visible(text.trim_end()));
            }
            (Progress::Detail(_) | Progress::Output(_), _) => {}
        }
    }

    fn log(&self, text: &str) {
        let seconds = self.started.elapsed().as_secs();
        let clock = paint(FAINT, format!("[{:3}:{:02}]", seconds / 60, seconds % 60));
        self.console.progress(format_args!("{clock} {text}"));
    }
}

fn name(task: Task, job: &Job) -> String {
    let gpu = match task {
        Task::Build(_) => None,
        Task::Test(_) => job.cell.gpu,
    };
    Cell {
        gpu,
        ..job.cell.clone()
    }
    .to_string()
}
