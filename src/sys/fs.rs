//! File operations whose errors name the file.

use std::collections::BTreeMap;
use std::fs::{self, File, Permissions};
use std::io::{self, BufWriter, Read, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use serde::Serialize;
use serde::de::DeserializeOwned;

/// The size limit of a JSON file, in MiB.
const MAX_JSON: u64 = 256;

/// The contents of files, by path.
pub type Files = BTreeMap<String, Vec<u8>>;
/// The new contents of files, by path. `None` removes the file.
pub type FileEdits = BTreeMap<String, Option<Vec<u8>>>;

#[derive(Debug, thiserror::Error)]
#[error("{}: {cause}", path.display())]
pub struct FsError {
    pub path: PathBuf,
    pub cause: io::Error,
}

impl FsError {
    /// Checks whether the file caused the error. Otherwise the machine caused it.
    pub fn is_bad_input(&self) -> bool {
        use io::ErrorKind::{
            FileTooLarge, InvalidData, InvalidInput, IsADirectory, NotADirectory, NotFound,
        };
        matches!(
            self.cause.kind(),
            NotFound | InvalidData | InvalidInput | FileTooLarge | IsADirectory | NotADirectory
        )
    }
}

pub trait At<T> {
    /// Adds the file's path to the error.
    fn at(self, path: impl AsRef<Path>) -> Result<T, FsError>;
}

impl<T, E: Into<io::Error>> At<T> for Result<T, E> {
    fn at(self, path: impl AsRef<Path>) -> Result<T, FsError> {
        self.map_err(|cause| FsError {
            path: path.as_ref().to_owned(),
            cause: cause.into(),
        })
    }
}

/// Turns "no such file" into `None`.
pub fn optional<T>(result: Result<T, FsError>) -> Result<Option<T>, FsError> {
    match result {
        Err(error) if error.cause.kind() == io::ErrorKind::NotFound => Ok(None),
        result => result.map(Some),
    }
}

/// Opens a plain file of at most `limit` MiB. A link is refused, because it could lead anywhere.
pub fn open(path: &Path, limit: u64) -> Result<File, FsError> {
    let metadata = fs::symlink_metadata(path).at(path)?;
    if !metadata.is_file() {
        return Err(not_plain(path));
    }
    if metadata.len() > limit << 20 {
        return Err(io::Error::new(
            io::ErrorKind::FileTooLarge,
            format!("the file is larger than the limit of {limit} MiB"),
        ))
        .at(path);
    }
    File::open(path).at(path)
}

pub fn not_plain(path: &Path) -> FsError {
    let cause = io::Error::new(
        io::ErrorKind::InvalidInput,
        "this is a link or a special file; put a plain file or folder here",
    );
    FsError {
        path: path.to_owned(),
        cause,
    }
}

pub fn read(path: &Path, limit: u64) -> Result<Vec<u8>, FsError> {
    let mut bytes = Vec::new();
    open(path, limit)?.read_to_end(&mut bytes).at(path)?;
    Ok(bytes)
}

/// Reads UTF-8 text, removes a byte order mark, and turns CRLF into LF.
pub fn read_text(path: &Path, limit: u64) -> Result<String, FsError> {
    let text = io::read_to_string(open(path, limit)?).at(path)?;
    Ok(plain_text(&text))
}

pub fn plain_text(text: &str) -> String {
    text.trim_start_matches('\u{feff}').replace("\r\n", "\n")
}

/// Lists the plain files below `folder` in sorted order, as relative paths. A missing folder gives an empty list.
pub fn files_below(folder: &Path) -> Result<Vec<String>, FsError> {
    let mut files = Vec::new();
    if optional(fs::symlink_metadata(folder).at(folder))?.is_none() {
        return Ok(files);
    }
    for entry in walkdir::WalkDir::new(folder)
        .follow_root_links(false)
        .sort_by_file_name()
    {
        let entry = entry.at(folder)?;
        match entry
            .path()
            .strip_prefix(folder)
            .ok()
            .and_then(Path::to_str)
        {
            _ if entry.file_type().is_dir() => {}
            Some(path) if entry.file_type().is_file() && !path.contains('\n') => {
                files.push(path.to_owned());
            }
            _ => return Err(not_plain(entry.path())),
        }
    }
    Ok(files)
}

pub fn create_dir(path: &Path) -> Result<(), FsError> {
    fs::create_dir_all(path).at(path)
}

pub fn remove_dir(path: &Path) -> Result<(), FsError> {
    optional(fs::remove_dir_all(path).at(path)).map(drop)
}

/// Replaces `path` atomically with what `fill` writes. The data goes to a temporary file in `scratch` first.
pub fn replace_with(
    path: &Path,
    scratch: &Path,
    fill: impl FnOnce(&mut dyn Write) -> io::Result<()>,
) -> Result<(), FsError> {
    create_dir(path.parent().unwrap_or(scratch))?;
    let mut file = tempfile::Builder::new()
        .permissions(Permissions::from_mode(0o666))
        .tempfile_in(scratch)
        .at(path)?;
    let mut writer = BufWriter::new(file.as_file_mut());
    fill(&mut writer).and_then(|()| writer.flush()).at(path)?;
    drop(writer);
    file.persist(path).map(drop).at(path)
}

pub fn replace(path: &Path, scratch: &Path, bytes: impl AsRef<[u8]>) -> Result<(), FsError> {
    replace_with(path, scratch, |file| file.write_all(bytes.as_ref()))
}

/// Reads a JSON file that this program wrote.
pub fn read_json<T: DeserializeOwned>(path: &Path) -> Result<T, FsError> {
    serde_json::from_slice(&read(path, MAX_JSON)?).at(path)
}

pub fn write_json(path: &Path, value: &impl Serialize) -> Result<(), FsError> {
    let folder = path.parent().unwrap_or(path);
    replace_with(path, folder, |file| Ok(serde_json::to_writer(file, value)?))
}

/// Returns the total size of everything below `folder`, in bytes.
pub fn size_below(folder: &Path) -> u64 {
    let entries = walkdir::WalkDir::new(folder).into_iter().flatten();
    entries
        .flat_map(|it| it.metadata())
        .map(|it| it.len())
        .sum()
}

/// Returns the user's cache folder for this program, by the XDG convention.
pub fn cache_dir() -> PathBuf {
    let xdg = std::env::var_os("XDG_CACHE_HOME")
        .filter(|path| !path.is_empty())
        .map(PathBuf::from);
    xdg.unwrap_or_else(|| {
        std::env::home_dir()
            .unwrap_or_else(|| "/var".into())
            .join(".cache")
    })
    .join("nvoverlay")
}

pub fn set_mode(path: &Path, mode: u32) -> Result<(), FsError> {
    fs::set_permissions(path, Permissions::from_mode(mode)).at(path)
}
