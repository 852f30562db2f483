//! Runs other programs: short commands whose output is needed, and long commands that are followed until a deadline.

use std::io::{self, BufRead, BufReader, Read};
use std::os::unix::process::CommandExt;
use std::process::{Child, Command, ExitStatus, Stdio};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::{Duration, Instant};

use itertools::join;
use rustix::process::{Pid, Signal, kill_process_group};

use super::interrupt;
use super::secrets::hide_credentials;

const POLL: Duration = Duration::from_millis(50);
/// A short command that takes longer than this counts as stuck.
const ANSWER_LIMIT: Duration = Duration::from_secs(120);
/// A line with more bytes than this arrives in pieces, so that output without a newline cannot fill the memory.
const MAX_LINE: u64 = 64 << 10;

#[derive(Debug, thiserror::Error)]
pub enum ChildError {
    #[error("cannot run {program}: {cause}")]
    Start { program: String, cause: io::Error },
    #[error("{program} failed ({status}): {}", if output.is_empty() { "it printed nothing" } else { output })]
    Failed {
        program: String,
        status: ExitStatus,
        output: String,
    },
    #[error("{program} gave no answer in {} s", ANSWER_LIMIT.as_secs())]
    Stuck { program: String },
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum ChildEnd {
    Exited(ExitStatus),
    TimedOut,
    Interrupted,
}

fn program(command: &Command) -> String {
    command.get_program().to_string_lossy().into_owned()
}

/// Starts the command in its own process group. Ctrl-C then reaches only nvoverlay, and a kill reaches the whole group.
fn spawn(command: &mut Command) -> Result<Child, ChildError> {
    command
        .process_group(0)
        .spawn()
        .map_err(|cause| ChildError::Start {
            program: program(command),
            cause,
        })
}

fn kill(child: &mut Child) {
    let _ = kill_process_group(Pid::from_child(child), Signal::KILL);
    let _ = child.wait();
}

/// Runs the command, and returns its stdout if it succeeds.
pub fn output(command: &mut Command) -> Result<String, ChildError> {
    let child = spawn(
        command
            .stdin(Stdio::null())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped()),
    )?;
    let group = Pid::from_child(&child);
    let program = program(command);
    let (sender, receiver) = mpsc::channel();
    std::thread::spawn(move || sender.send(child.wait_with_output()));
    match receiver.recv_timeout(ANSWER_LIMIT) {
        Ok(Ok(output)) if output.status.success() => {
            Ok(String::from_utf8_lossy(&output.stdout).into_owned())
        }
        Ok(Ok(output)) => {
            let text = if output.stderr.is_empty() {
                output.stdout
            } else {
                output.stderr
            };
            let text = hide_credentials(String::from_utf8_lossy(&text).trim());
            Err(ChildError::Failed {
                program,
                status: output.status,
                output: text,
            })
        }
        Ok(Err(cause)) => Err(ChildError::Start { program, cause }),
        Err(_) => {
            let _ = kill_process_group(group, Signal::KILL);
            Err(ChildError::Stuck { program })
        }
    }
}

/// Runs the command on the user's terminal.
pub fn attend(command: &mut Command) -> Result<ExitStatus, ChildError> {
    command.status().map_err(|cause| ChildError::Start {
        program: program(command),
        cause,
    })
}

/// Passes each line of stdout and stderr to `on_line`. The command is killed at `deadline` or on an interrupt.
pub fn follow(
    mut command: Command,
    deadline: Instant,
    mut on_line: impl FnMut(&[u8]),
) -> Result<ChildEnd, ChildError> {
    let program = program(&command);
    let failed = |cause| ChildError::Start {
        program: program.clone(),
        cause,
    };
    let (reader, writer) = io::pipe().map_err(failed)?;
    let mut child = spawn(
        command
            .stdin(Stdio::null())
            .stdout(writer.try_clone().map_err(failed)?)
            .stderr(writer),
    )?;
    // `command` still has the writing end of the pipe. Unless it is dropped, the reader never sees the end.
    drop(command);

    let (sender, receiver) = mpsc::sync_channel(256);
    std::thread::spawn(move || {
        let mut lines = lines(BufReader::new(reader), MAX_LINE).map_while(Result::ok);
        lines.try_for_each(|line| sender.send(line))
    });
    loop {
        if interrupt::requested() || Instant::now() >= deadline {
            kill(&mut child);
            return Ok(if interrupt::requested() {
                ChildEnd::Interrupted
            } else {
                ChildEnd::TimedOut
            });
        }
        match receiver.recv_timeout(POLL) {
            Ok(line) => on_line(&line),
            Err(RecvTimeoutError::Timeout) => {}
            Err(RecvTimeoutError::Disconnected) => match child.try_wait().map_err(failed)? {
                Some(status) => return Ok(ChildEnd::Exited(status)),
                None => std::thread::sleep(POLL / 10),
            },
        }
    }
}

/// Returns each line with its newline. A line of more than `limit` bytes comes in pieces.
/// A piece ends between words if possible, because half of a secret would not be recognised and hidden.
pub fn lines(mut reader: impl BufRead, limit: u64) -> impl Iterator<Item = io::Result<Vec<u8>>> {
    let mut rest = Vec::new();
    std::iter::from_fn(move || {
        let mut line = std::mem::take(&mut rest);
        let room = limit - line.len() as u64;
        if let Err(error) = reader.by_ref().take(room).read_until(b'\n', &mut line) {
            return Some(Err(error));
        }
        if line.len() as u64 == limit
            && let Some(space) = line.iter().rposition(u8::is_ascii_whitespace)
        {
            rest = line.split_off(space + 1);
        }
        (!line.is_empty()).then_some(Ok(line))
    })
}

/// Quotes the words, and joins them into one line for a POSIX shell.
pub fn shell_line(words: impl IntoIterator<Item = impl AsRef<str>>) -> String {
    let quote = |word: &str| shell_escape::unix::escape(word.into()).into_owned();
    join(words.into_iter().map(|word| quote(word.as_ref())), " ")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_long_line_is_cut_between_words_and_loses_nothing() {
        let pieces = lines("a\nb secret\n0123456789 c".as_bytes(), 8);
        let pieces = Vec::from_iter(pieces.map(|it| String::from_utf8(it.unwrap()).unwrap()));
        assert_eq!(pieces, ["a\n", "b ", "secret\n", "01234567", "89 c"]);
    }
}
