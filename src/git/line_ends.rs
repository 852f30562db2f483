//! Undoes the CRLF line ends that git puts into checked-out files because of `core.autocrlf` or `.gitattributes`.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use super::ask_git;

pub struct LineEnds {
    root: PathBuf,
    /// The files that git converts. Git is asked only when a file has CRLF, and most projects have no such file.
    converted: OnceLock<BTreeSet<String>>,
}

impl LineEnds {
    pub fn of(root: &Path) -> Self {
        Self {
            root: root.to_owned(),
            converted: OnceLock::new(),
        }
    }

    /// Returns the file's bytes as a commit has them, or would get them. `path` is relative to the project's root.
    pub fn as_committed(&self, path: &str, bytes: Vec<u8>) -> Vec<u8> {
        let has_crlf = bytes.contains(&b'\r') && bytes.windows(2).any(|pair| pair == b"\r\n");
        if has_crlf && self.converted.get_or_init(|| self.list()).contains(path) {
            without_crlf(&bytes)
        } else {
            bytes
        }
    }

    /// Lists the files whose line ends git converts. Outside a repository, the list is empty.
    fn list(&self) -> BTreeSet<String> {
        let ask = |arguments: &[&str]| ask_git(&self.root, arguments).unwrap_or_default();
        let autocrlf = ask(&["config", "--type=bool-or-str", "core.autocrlf"]);
        let has_autocrlf = !matches!(autocrlf.trim(), "" | "false");
        let listing = ask(&[
            "ls-files",
            "--eol",
            "-z",
            "--cached",
            "--others",
            "--exclude-standard",
        ]);
        let files = listing.split('\0').filter_map(|line| line.split_once('\t'));
        let converted = files.filter(|(facts, _)| is_converted(facts, has_autocrlf));
        converted.map(|(_, path)| path.to_owned()).collect()
    }
}

/// Checks whether git converts a file. `facts` comes from `git ls-files --eol`, such as
/// `i/lf w/crlf attr/text=auto eol=crlf`. Its words describe the index, the working tree and the attributes.
fn is_converted(facts: &str, has_autocrlf: bool) -> bool {
    let [index, disk, attribute, ..] = Vec::from_iter(facts.split_whitespace())[..] else {
        return false;
    };
    let comes_from_lf = match index {
        "i/lf" | "i/none" => disk != "w/-text",
        // A new file with mixed line ends, such as a patch for a DOS file, cannot be a copy of a converted file.
        "i/" => disk == "w/crlf",
        _ => false,
    };
    match attribute {
        // A file that was committed with CRLF keeps it.
        "attr/text" => !matches!(index, "i/crlf" | "i/mixed"),
        "attr/text=auto" => comes_from_lf,
        "attr/" => comes_from_lf && has_autocrlf,
        _ => false,
    }
}

pub fn without_crlf(bytes: &[u8]) -> Vec<u8> {
    let mut plain = Vec::with_capacity(bytes.len());
    for line in bytes.split_inclusive(|byte| *byte == b'\n') {
        match line.strip_suffix(b"\r\n") {
            Some(text) => plain.extend(text.iter().chain(b"\n")),
            None => plain.extend(line),
        }
    }
    plain
}
