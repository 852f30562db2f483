//! The shared files of an adopted overlay. nvoverlay writes some of their lines, and the author writes the rest.

use std::ops::Range;

use super::Ledger;
use super::shared_manifest::ManifestShare;
use super::shared_metadata::{self, MetadataShare};

/// In this file, nvoverlay puts no markers around its lines, because pkgcheck would read a comment as a category.
pub const CATEGORIES: &str = "profiles/categories";
pub const FILES: [&str; 3] = [
    CATEGORIES,
    "profiles/license_groups",
    "profiles/package.mask",
];

const BEGIN: &str = "# nvoverlay writes the lines below. Make changes in specs/.";
const END: &str = "# End of what nvoverlay writes.";

/// The part of one shared file that nvoverlay writes.
#[derive(Debug)]
pub enum Share {
    /// The text between the two markers. `None` means that the file should have no such block.
    Block(Option<Vec<u8>>),
    Lines {
        wanted: Vec<String>,
        unwanted: Vec<String>,
    },
    Manifest(ManifestShare),
    Metadata(MetadataShare),
    /// The whole file belongs to the author, even if a spec would write exactly the same contents.
    Nothing,
}

impl Share {
    /// Returns the file with nvoverlay's part brought up to date. `None` means that there is no file.
    pub fn over(&self, file: Option<&[u8]>) -> Option<Vec<u8>> {
        match self {
            Self::Block(block) => with_block(file, block.as_deref()),
            Self::Lines { wanted, unwanted } => {
                Some(with_lines(file.unwrap_or_default(), wanted, unwanted))
            }
            Self::Manifest(share) => share.over(file.unwrap_or_default()),
            Self::Metadata(share) => file.map(|it| share.over(it).unwrap_or_else(|_| it.to_vec())),
            Self::Nothing => file.map(<[u8]>::to_vec),
        }
    }

    /// Checks whether a person has edited a part that `over` would replace.
    pub fn is_edited(&self, path: &str, file: &[u8], ledger: &Ledger) -> bool {
        match self {
            Self::Block(_) => block(file).is_some_and(|block| !ledger.vouches_for(path, &block)),
            Self::Metadata(_) => {
                let mut blocks = shared_metadata::blocks(file).into_iter();
                blocks.any(|block| !ledger.vouches_for_part(path, &block))
            }
            Self::Lines { .. } | Self::Manifest(_) | Self::Nothing => false,
        }
    }
}

fn with_lines(file: &[u8], wanted: &[String], unwanted: &[String]) -> Vec<u8> {
    let is = |line: &[u8], name: &String| line.trim_ascii() == name.as_bytes();
    let mut lines = Vec::from_iter(file.split_inclusive(|byte| *byte == b'\n'));
    lines.retain(|line| !unwanted.iter().any(|name| is(line, name)));
    let mut text = lines.concat();
    for name in wanted
        .iter()
        .filter(|name| !lines.iter().any(|line| is(line, name)))
    {
        if text.last().is_some_and(|byte| *byte != b'\n') {
            text.push(b'\n');
        }
        text.extend(format!("{name}\n").bytes());
    }
    text
}

/// Finds the byte range of the block, including its markers.
fn find(file: &[u8]) -> Option<Range<usize>> {
    let mut start = None;
    let mut offset = 0;
    for line in file.split_inclusive(|byte| *byte == b'\n') {
        if line.trim_ascii_end() == BEGIN.as_bytes() {
            start = Some(offset);
        }
        offset += line.len();
        if let Some(start) = start.filter(|_| line.trim_ascii_end() == END.as_bytes()) {
            return Some(start..offset);
        }
    }
    None
}

/// Returns the text between the markers.
fn block(file: &[u8]) -> Option<Vec<u8>> {
    let marked = String::from_utf8_lossy(&file[find(file)?]).replace("\r\n", "\n");
    let lines = marked.trim_end().strip_prefix(BEGIN)?.strip_suffix(END)?;
    Some(format!("{}\n", lines.trim()).into_bytes())
}

/// Returns the file with the `new` block in place of any old block. `None` means no block, or no file.
fn with_block(file: Option<&[u8]>, new: Option<&[u8]>) -> Option<Vec<u8>> {
    let Some(new) = new else {
        return without_block(file?);
    };
    let text = file.unwrap_or_default();
    if block(text).as_deref() == Some(new) {
        return Some(text.to_vec());
    }

    // The blank lines keep Portage from reading a marker as the reason for a mask.
    let marked = [
        BEGIN.as_bytes(),
        b"\n\n",
        new.trim_ascii(),
        b"\n\n",
        END.as_bytes(),
        b"\n",
    ]
    .concat();
    Some(match find(text) {
        Some(old) => [&text[..old.start], &marked, &text[old.end..]].concat(),
        None if text.is_empty() => marked,
        None if text.ends_with(b"\n") => [text, b"\n", &marked].concat(),
        None => [text, b"\n\n", &marked].concat(),
    })
}

/// Removes the block and the blank line before it. Returns `None` if the file had nothing else.
fn without_block(file: &[u8]) -> Option<Vec<u8>> {
    let Some(old) = find(file) else {
        return Some(file.to_vec());
    };
    let gap = usize::from(file[..old.start].ends_with(b"\n\n"));
    let rest = [&file[..old.start - gap], &file[old.end..]].concat();
    (!rest.is_empty()).then_some(rest)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_block_comes_changes_and_goes_without_touching_the_rest() {
        for own in [None, Some(&b"# caf\xe9\na/b\n"[..]), Some(b"a/b\n\n")] {
            let added = with_block(own, Some(b"c/d\n")).unwrap();
            assert!(added.starts_with(own.unwrap_or_default()));
            let changed = with_block(Some(&added), Some(b"# why\ne/f\n")).unwrap();
            assert_eq!(block(&changed).unwrap(), b"# why\ne/f\n");
            assert_eq!(with_block(Some(&changed), None).as_deref(), own);

            let extended = [&changed, &b"g/h\n"[..]].concat();
            assert!(
                with_block(Some(&extended), Some(b"i/j\n"))
                    .unwrap()
                    .ends_with(b"writes.\ng/h\n")
            );
        }
    }
}
