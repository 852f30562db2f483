//! Reads a download to its end, in the format that its name suggests. Nothing is unpacked to the disk.

use std::cell::Cell;
use std::collections::BTreeSet;
use std::fs::File;
use std::io::{self, BufRead, BufReader, Read};
use std::path::{Component, Path};

/// The size limit of an archive's unpacked contents, in GiB.
const MAX_CONTENT: u64 = 64;
const MAX_MEMBERS: u64 = 1_000_000;
/// The size limit, in bytes, of one member's long names and other headers. The tar library keeps them in memory.
const MAX_HEADERS: u64 = 1 << 20;
/// The size limit of all members that are read as text together, in MiB.
const MAX_TEXT: u64 = 16;
/// A decoder's window has at most 2 to the power of this number bytes.
const MAX_WINDOW_LOG: u32 = 31;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Compression {
    None,
    Gzip,
    Bzip2,
    Xz,
    Zstd,
}

#[derive(Clone, Copy)]
enum Format {
    Tar(Compression),
    Zip,
    OneFile(Compression),
}

/// The format for each file extension. The first extension that matches is used.
const EXTENSIONS: [(&str, Format); 17] = [
    (".tar", Format::Tar(Compression::None)),
    (".tar.gz", Format::Tar(Compression::Gzip)),
    (".tgz", Format::Tar(Compression::Gzip)),
    (".crate", Format::Tar(Compression::Gzip)),
    (".tar.bz2", Format::Tar(Compression::Bzip2)),
    (".tbz2", Format::Tar(Compression::Bzip2)),
    (".tbz", Format::Tar(Compression::Bzip2)),
    (".tar.xz", Format::Tar(Compression::Xz)),
    (".txz", Format::Tar(Compression::Xz)),
    (".tar.zst", Format::Tar(Compression::Zstd)),
    (".zip", Format::Zip),
    (".whl", Format::Zip),
    (".jar", Format::Zip),
    (".gz", Format::OneFile(Compression::Gzip)),
    (".bz2", Format::OneFile(Compression::Bzip2)),
    (".xz", Format::OneFile(Compression::Xz)),
    (".zst", Format::OneFile(Compression::Zstd)),
];

fn format_of(name: &str) -> Option<Format> {
    let name = name.to_ascii_lowercase();
    let fitting = EXTENSIONS.iter().find(|(end, _)| name.ends_with(end));
    fitting.map(|(_, format)| *format)
}

/// Checks whether `inspect` would notice that a file with this name is truncated.
pub fn shows_its_end(name: &str) -> bool {
    format_of(name).is_some()
}

pub fn is_archive(name: &str) -> bool {
    matches!(format_of(name), Some(Format::Tar(_) | Format::Zip))
}

/// Checks that the file is complete. For an archive, returns the top folder that contains all of its members, or `.`
/// if there is no single top folder.
pub fn inspect(name: &str, path: &Path) -> io::Result<Option<String>> {
    let mut file = BufReader::new(File::open(path)?);
    let start = file.fill_buf()?;
    if start.is_empty() {
        return Err(io::Error::other("the file is empty"));
    }
    if is_web_page(start) && !name.ends_with(".html") {
        return Err(io::Error::other("the file is a web page"));
    }
    match format_of(name) {
        Some(Format::Tar(compression)) => read_tar(file, compression, &mut |_, _| Ok(()))?
            .folder()
            .map(Some),
        Some(Format::Zip) => read_zip(file)?.folder().map(Some),
        Some(Format::OneFile(compression)) => drain(decoder(file, compression)?).map(|_| None),
        None => Ok(None),
    }
}

/// A text file in an archive. `name` is the file's path below the top `folder`.
pub struct TextMember {
    pub folder: String,
    pub name: String,
    pub text: String,
}

/// Reads the members that `is_wanted` picks by their folder and name.
pub fn read_members(
    name: &str,
    path: &Path,
    is_wanted: &dyn Fn(&str, &str) -> bool,
) -> io::Result<Vec<TextMember>> {
    let mut found = Vec::new();
    let mut left = MAX_TEXT << 20;
    let mut read = |path: &Path, content: &mut dyn Read| {
        let path = path.to_string_lossy();
        let parts = path.trim_start_matches("./").split_once('/');
        if let Some((folder, name)) = parts.filter(|(folder, name)| is_wanted(folder, name)) {
            let mut bytes = Vec::new();
            left -= content.take(left).read_to_end(&mut bytes)? as u64;
            found.push(TextMember {
                folder: folder.to_owned(),
                name: name.to_owned(),
                text: String::from_utf8_lossy(&bytes).into_owned(),
            });
        }
        match left {
            0 => Err(io::Error::other(format!(
                "the archive's metadata exceeds the limit of {MAX_TEXT} MiB"
            ))),
            _ => Ok(()),
        }
    };
    let file = BufReader::new(File::open(path)?);
    if let Some(Format::Tar(compression)) = format_of(name) {
        read_tar(file, compression, &mut read)?;
    } else {
        let mut archive = zip::ZipArchive::new(file)?;
        for index in 0..archive.len() {
            let mut member = archive.by_index(index)?;
            read(&member.enclosed_name().unwrap_or_default(), &mut member)?;
        }
    }
    Ok(found)
}

fn is_web_page(start: &[u8]) -> bool {
    let text = String::from_utf8_lossy(start).to_ascii_lowercase();
    let text = text.trim_start_matches('\u{feff}').trim_start();
    text.starts_with("<!doctype html") || text.starts_with("<html")
}

fn decoder(file: BufReader<File>, compression: Compression) -> io::Result<Box<dyn Read>> {
    Ok(match compression {
        Compression::None => Box::new(file),
        Compression::Gzip => Box::new(flate2::bufread::MultiGzDecoder::new(file)),
        Compression::Bzip2 => Box::new(bzip2::bufread::MultiBzDecoder::new(file)),
        Compression::Xz => {
            let flags = liblzma::stream::CONCATENATED;
            let stream = liblzma::stream::Stream::new_stream_decoder(1 << MAX_WINDOW_LOG, flags)?;
            Box::new(liblzma::bufread::XzDecoder::new_stream(file, stream))
        }
        Compression::Zstd => {
            let mut decoder = zstd::Decoder::with_buffer(file)?;
            decoder.window_log_max(MAX_WINDOW_LOG)?;
            Box::new(decoder)
        }
    })
}

/// Reads to the end, which makes a decoder verify its checksum. Returns the number of bytes.
fn drain(content: impl Read) -> io::Result<u64> {
    let size = io::copy(&mut content.take((MAX_CONTENT << 30) + 1), &mut io::sink())?;
    within_limit(size).map(|()| size)
}

fn within_limit(size: u64) -> io::Result<()> {
    if size > MAX_CONTENT << 30 {
        return Err(io::Error::other(format!(
            "the file unpacks to more than the limit of {MAX_CONTENT} GiB"
        )));
    }
    Ok(())
}

/// A summary of the archive members that were read so far.
#[derive(Default)]
struct Members {
    count: u64,
    size: u64,
    /// The first two different names at the archive's top level. `.` stands for any plain file.
    tops: BTreeSet<String>,
}

impl Members {
    fn add(&mut self, path: &Path, is_folder: bool, size: u64) -> io::Result<()> {
        self.count += 1;
        self.size = self.size.saturating_add(size);
        if self.count > MAX_MEMBERS {
            return Err(io::Error::other(format!(
                "the archive has more than the limit of {MAX_MEMBERS} members"
            )));
        }
        let mut parts = path
            .components()
            .filter(|part| matches!(part, Component::Normal(_)));
        if let Some(top) = parts.next().filter(|_| self.tops.len() < 2) {
            let is_top_a_folder = is_folder || parts.next().is_some();
            let name = top.as_os_str().to_str().filter(|_| is_top_a_folder);
            self.tops.insert(name.unwrap_or(".").to_owned());
        }
        within_limit(self.size)
    }

    fn folder(mut self) -> io::Result<String> {
        let first = self.tops.pop_first();
        let first = first.ok_or_else(|| io::Error::other("the archive contains no file"))?;
        Ok(if self.tops.is_empty() {
            first
        } else {
            ".".to_owned()
        })
    }
}

/// A reader whose limit can be set while the tar library owns it.
struct Rationed<'a> {
    content: Box<dyn Read>,
    ration: &'a Cell<u64>,
}

impl Read for Rationed<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let length = self.content.read(buffer)?;
        let left = self.ration.get().checked_sub(length as u64);
        self.ration
            .set(left.ok_or_else(|| io::Error::other("a member's headers are too long"))?);
        Ok(length)
    }
}

/// Reads a whole tar archive. `visit` may read each member, and the rest of the member is then read and discarded.
fn read_tar(
    file: BufReader<File>,
    compression: Compression,
    visit: &mut dyn FnMut(&Path, &mut dyn Read) -> io::Result<()>,
) -> io::Result<Members> {
    let ration = Cell::new(MAX_HEADERS);
    let mut archive = tar::Archive::new(Rationed {
        content: decoder(file, compression)?,
        ration: &ration,
    });
    let mut members = Members::default();
    for member in archive.entries()? {
        let mut member = member?;
        let kind = member.header().entry_type();
        // `git archive` puts the commit's id in a global pax header. That header has a name, but is not a file.
        let path = if kind.is_pax_global_extensions() {
            "".into()
        } else {
            member.path()?.into_owned()
        };
        members.add(&path, kind.is_dir(), member.size())?;
        ration.set(member.size());
        visit(&path, &mut member)?;
        drain(member)?;
        ration.set(MAX_HEADERS);
    }
    // An uncompressed tar file has no overall checksum. It ends with two empty blocks, and the library reads only one.
    let rest = drain(archive.into_inner().content)?;
    if compression == Compression::None && rest < 512 {
        return Err(io::Error::other("the archive's end is missing"));
    }
    Ok(members)
}

fn read_zip(file: BufReader<File>) -> io::Result<Members> {
    let mut archive = zip::ZipArchive::new(file)?;
    let mut members = Members::default();
    for index in 0..archive.len() {
        let member = archive.by_index(index)?;
        let path = member.enclosed_name().unwrap_or_default();
        let is_folder = member.is_dir();
        members.add(&path, is_folder, drain(member)?)?;
    }
    Ok(members)
}
