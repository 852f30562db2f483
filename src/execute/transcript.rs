//! The log and the events of a build or a test, which each of its containers appends to.

use std::fs::File;
use std::io::{BufRead, BufReader, Read, Seek, SeekFrom, Take, Write};
use std::path::{Path, PathBuf};

use crate::judge::Event;
use crate::sys::{At, FsError, fs};

pub const BUILD: &str = "build";
pub const TEST: &str = "test";
/// In bytes, for one container. A thousand packages take about one MiB.
const MAX_EVENTS: u64 = 64 << 20;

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

    /// A line of our own among those of the containers.
    pub fn remark(&self, text: &str) -> Result<(), FsError> {
        writeln!(self.open_log()?, "nvoverlay: {text}").at(&self.log)
    }

    pub fn copy_to(&self, other: &Self) -> Result<(), FsError> {
        for (from, to) in [(&self.log, &other.log), (&self.events, &other.events)] {
            fs::create_dir(to.parent().unwrap_or(to))?;
            fs::optional(std::fs::copy(from, to).at(to))?;
        }
        Ok(())
    }
}

fn append_to(path: &Path) -> Result<File, FsError> {
    fs::create_dir(path.parent().unwrap_or(path))?;
    File::options()
        .create(true)
        .append(true)
        .open(path)
        .at(path)
}

/// The events of one container, read as they come.
pub struct NewEvents<'a> {
    path: &'a Path,
    reader: Take<BufReader<File>>,
    unfinished: Vec<u8>,
    events: Vec<Event>,
}

impl<'a> NewEvents<'a> {
    pub fn follow(transcript: &'a Transcript) -> Result<Self, FsError> {
        let path = &transcript.events;
        append_to(path)?;
        // The build user has an id of the container's choosing.
        fs::set_mode(path, 0o666)?;
        let mut file = File::open(path).at(path)?;
        file.seek(SeekFrom::End(0)).at(path)?;
        Ok(Self {
            path,
            reader: BufReader::new(file).take(MAX_EVENTS),
            unfinished: Vec::new(),
            events: Vec::new(),
        })
    }

    pub fn read(&mut self) -> &[Event] {
        let known = self.events.len();
        while self.reader.read_until(b'\n', &mut self.unfinished).is_ok()
            && self.unfinished.ends_with(b"\n")
        {
            self.events.extend(Event::parse(&self.unfinished));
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
        fs::set_mode(self.path, 0o644)?;
        Ok(self.events)
    }
}
