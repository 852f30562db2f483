//! The log and the events file of a build or a test. Each container of that build or test appends to both.

use std::fs::File;
use std::io::{BufRead, BufReader, Read, Take, Write};
use std::path::{Path, PathBuf};

use rustix::fs::{FallocateFlags, fallocate};

use super::cache::{Cache, unshare};
use super::hiding::hide_in_record;
use crate::judge::Event;
use crate::sys::secrets::Secrets;
use crate::sys::{At, FsError, fs};

pub const BUILD: &str = "build";
pub const TEST: &str = "test";
/// The size limit for the events of one container, in bytes. A thousand packages take about one MiB.
const MAX_EVENTS: u64 = 64 << 20;
/// This many bytes are reserved on the disk for the events of one container.
const RESERVED: u64 = 1 << 20;

#[derive(Debug, Clone)]
pub struct Transcript {
    pub log: PathBuf,
    pub events: PathBuf,
}

impl Transcript {
    pub fn at(folder: &Path, name: &str) -> Self {
        Self {
            log: folder.join(format!("{name}.log")),
            events: folder.join(format!("{name}.events")),
        }
    }

    pub fn open_log(&self) -> Result<File, FsError> {
        append_to(&self.log)
    }

    /// Adds a line from nvoverlay itself to the log, between the lines from the containers.
    pub fn remark(&self, text: &str) -> Result<(), FsError> {
        writeln!(self.open_log()?, "nvoverlay: {text}").at(&self.log)
    }

    pub fn copy_to(&self, other: &Self, cache: Cache<'_>) -> Result<(), FsError> {
        for (from, to) in [(&self.log, &other.log), (&self.events, &other.events)] {
            fs::create_dir(to.parent().unwrap_or(to))?;
            fs::optional(cache.copy(from, to))?;
        }
        Ok(())
    }
}

fn append_to(path: &Path) -> Result<File, FsError> {
    fs::create_dir(path.parent().unwrap_or(path))?;
    unshare(path)?;
    File::options()
        .create(true)
        .append(true)
        .open(path)
        .at(path)
}

/// Reads the events of one container as they arrive, and copies them to the transcript with secrets hidden.
pub struct NewEvents<'a> {
    transcript: &'a Transcript,
    secrets: &'a Secrets,
    reader: Take<BufReader<File>>,
    unfinished: Vec<u8>,
    lines: Vec<u8>,
    events: Vec<Event>,
}

impl<'a> NewEvents<'a> {
    /// Makes the file at `path`, for the container to append to.
    pub fn follow(
        path: &Path,
        transcript: &'a Transcript,
        secrets: &'a Secrets,
    ) -> Result<Self, FsError> {
        // The container must be able to report that it has filled this disk. Not every file system can reserve room.
        let _ = fallocate(append_to(path)?, FallocateFlags::KEEP_SIZE, 0, RESERVED);
        // The container decides the id of the build user, so every user must be able to write here.
        fs::set_mode(path, 0o666)?;
        Ok(Self {
            transcript,
            secrets,
            reader: BufReader::new(File::open(path).at(path)?).take(MAX_EVENTS),
            unfinished: Vec::new(),
            lines: Vec::new(),
            events: Vec::new(),
        })
    }

    pub fn read(&mut self) -> &[Event] {
        let known = self.events.len();
        while self.reader.read_until(b'\n', &mut self.unfinished).is_ok()
            && self.unfinished.ends_with(b"\n")
        {
            let line = hide_in_record(self.secrets, &self.unfinished);
            self.events.extend(Event::parse(&line));
            self.lines.extend(line);
            self.unfinished.clear();
        }
        // Portage reads its bashrc more than once in some phases.
        if self.events.len() > known {
            self.events.dedup();
        }
        &self.events[known..]
    }

    pub fn finish(mut self) -> Result<Vec<Event>, FsError> {
        self.read();
        let path = &self.transcript.events;
        append_to(path)?.write_all(&self.lines).at(path)?;
        Ok(self.events)
    }
}
