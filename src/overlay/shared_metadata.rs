//! The elements that nvoverlay adds to a hand-written `metadata.xml`.
//!
//! The elements stand between two comments, so removing them restores the author's file byte for byte.

use std::ops::Range;

use quick_xml::Reader;
use quick_xml::events::{BytesStart, Event};

const BEGIN: &str = "<!-- nvoverlay adds the lines below. Make changes in specs/. -->";
const END: &str = "<!-- End of what nvoverlay adds. -->";
/// The XML groups that a spec can add to, each with the tag of its members.
const GROUPS: [(&str, &str); 2] = [("use", "flag"), ("upstream", "remote-id")];

#[derive(Debug)]
pub struct MetadataShare {
    /// The `metadata.xml` that nvoverlay would write if the author had none. The value is `None` once the spec is gone.
    pub generated: Option<Vec<u8>>,
}

impl MetadataShare {
    /// Adds the missing flags and remote-ids to the author's file. The error says why a file cannot be read.
    pub fn over(&self, file: &[u8]) -> Result<Vec<u8>, String> {
        let mut text = as_text(file)?.to_owned();
        while let Some(block) = find_block(&text) {
            let start = text[..block.start].trim_ascii_end().len();
            text.replace_range(start..block.end, "");
        }
        if let Some(generated) = &self.generated {
            for (group, member) in GROUPS {
                let mut missing = Outline::of(as_text(generated)?, group, member)?.members;
                let theirs = Outline::of(&text, group, member)?;
                missing.retain(|it| theirs.members.iter().all(|other| other.key != it.key));
                if !missing.is_empty() {
                    text = theirs.with(&text, group, &missing);
                }
            }
        }
        Ok(text.into_bytes())
    }
}

fn as_text(file: &[u8]) -> Result<&str, String> {
    str::from_utf8(file).map_err(|error| error.to_string())
}

fn find_block(text: &str) -> Option<Range<usize>> {
    let end = text.find(END)?;
    Some(text[..end].rfind(BEGIN)?..end + END.len())
}

/// Lists the blocks that nvoverlay has added to a file. Indentation is removed, because a person may change it.
pub fn blocks(file: &[u8]) -> Vec<String> {
    let text = String::from_utf8_lossy(file);
    let pieces = text.split_inclusive(END);
    let found = pieces.filter_map(|piece| Some(&piece[find_block(piece)?]));
    found
        .map(|it| it.lines().map(str::trim).collect())
        .collect()
}

/// The members of one group in a file, and the positions where more members can be added.
struct Outline {
    members: Vec<Member>,
    /// The position of the group's closing tag, if the file has the group.
    group_end: Option<usize>,
    root_end: usize,
}

struct Member {
    /// Two members that have the same key mean the same thing.
    key: String,
    text: String,
}

impl Outline {
    fn of(text: &str, group: &str, member: &str) -> Result<Self, String> {
        let body = text.trim_start_matches('\u{feff}');
        let mut reader = Reader::from_str(body);
        let place =
            |reader: &Reader<_>| text.len() - body.len() + reader.buffer_position() as usize;
        let (mut members, mut group_end) = (Vec::new(), None);
        let (mut depth, mut is_in_group) = (0, false);
        loop {
            let start = place(&reader);
            match reader.read_event().map_err(|error| error.to_string())? {
                Event::Start(tag) if is_in_group => {
                    let inside = reader.read_to_end(tag.name());
                    let inside = inside.map_err(|error| error.to_string())?;
                    let value = &body[inside.start as usize..inside.end as usize];
                    members.extend((tag.name().as_ref() == member.as_bytes()).then(|| Member {
                        key: key(&tag, value),
                        text: text[start..place(&reader)].to_owned(),
                    }));
                }
                Event::Start(tag) => {
                    depth += 1;
                    let is_english = attribute(&tag, "lang").is_none_or(|it| it == "en");
                    is_in_group =
                        depth == 2 && tag.name().as_ref() == group.as_bytes() && is_english;
                }
                Event::End(_) if depth == 1 => {
                    return Ok(Self {
                        members,
                        group_end,
                        root_end: start,
                    });
                }
                Event::End(_) => {
                    depth -= 1;
                    if std::mem::take(&mut is_in_group) {
                        group_end = Some(start);
                    }
                }
                Event::Eof => return Err("the file has no </pkgmetadata>".to_owned()),
                _ => {}
            }
        }
    }

    /// Adds a block at the end of the group, and creates the group if needed. The block uses the file's indentation.
    fn with(&self, text: &str, group: &str, members: &[Member]) -> String {
        let step = indentation(text);
        let members = members.iter().map(|it| it.text.clone());
        let (end, depth, lines) = match self.group_end {
            Some(end) => (end, 2, Vec::from_iter(members)),
            None => {
                let mut lines = vec![format!("<{group}>")];
                lines.extend(members.map(|it| format!("{step}{it}")));
                lines.push(format!("</{group}>"));
                (self.root_end, 1, lines)
            }
        };
        let line_end = if text.contains("\r\n") { "\r\n" } else { "\n" };
        let lines = lines.iter().map(String::as_str);
        let lines = [BEGIN].into_iter().chain(lines).chain([END]);
        let block: String = lines
            .map(|line| format!("{line_end}{}{line}", step.repeat(depth)))
            .collect();
        let (before, after) = text.split_at(text[..end].trim_ascii_end().len());
        format!("{before}{block}{after}")
    }
}

/// Returns the file's own indentation, because pkgcheck complains about a file that mixes tabs and spaces.
fn indentation(text: &str) -> &str {
    let starts = text.lines().filter_map(|line| line.split_once('<'));
    let mut starts = starts.map(|(start, _)| start);
    starts
        .find(|start| !start.is_empty() && start.trim_ascii().is_empty())
        .unwrap_or("\t")
}

fn attribute(tag: &BytesStart<'_>, name: &str) -> Option<String> {
    let found = tag.try_get_attribute(name).ok()??;
    Some(String::from_utf8_lossy(&found.value).into_owned())
}

/// Returns the key of a member. A flag's key is its name. A remote-id's key ignores case, as GitHub does. For Python's
/// package index, the key also ignores the difference between `-`, `_` and `.`.
fn key(tag: &BytesStart<'_>, value: &str) -> String {
    let value = value.trim().to_lowercase();
    match attribute(tag, "type") {
        Some(kind) if kind == "pypi" => format!("{kind} {}", value.replace(['_', '.'], "-")),
        Some(kind) => format!("{kind} {value}"),
        None => attribute(tag, "name").unwrap_or_default(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const GENERATED: &str = "<pkgmetadata><maintainer><email>a@b</email></maintainer>\
        <use><flag name=\"f\">F</flag></use>\
        <upstream><remote-id type=\"pypi\">a-b</remote-id></upstream></pkgmetadata>";

    #[test]
    fn only_what_is_missing_is_added_and_it_goes_without_a_trace() {
        let flag = "<flag name=\"f\">F</flag>";
        let id = "<remote-id type=\"pypi\">a-b</remote-id>";
        let both = [
            format!("<use>{flag}</use>"),
            format!("<upstream>{id}</upstream>"),
        ];
        for (inside, added) in [
            ("", &both[..]),
            ("\r\n <!-- <use></use> -->\r\n", &both),
            ("<use lang='de'><flag name='f'>D</flag></use>", &both),
            (
                "<upstream><doc>d</doc></upstream><use><flag name='g'><pkg>a/b</pkg></flag></use>",
                &[id.to_owned(), flag.to_owned()],
            ),
            (
                "<use><flag name='f'>Mine</flag></use><upstream><remote-id type='pypi'>A_b</remote-id></upstream>",
                &[],
            ),
        ] {
            let theirs = format!("\u{feff}<pkgmetadata>{inside}</pkgmetadata>\n").into_bytes();
            let share = MetadataShare {
                generated: Some(GENERATED.into()),
            };
            let merged = share.over(&theirs).unwrap();
            let expected = Vec::from_iter(added.iter().map(|it| format!("{BEGIN}{it}{END}")));
            assert_eq!(blocks(&merged), expected, "{inside}");
            assert_eq!(share.over(&merged).unwrap(), merged);
            assert_eq!(
                MetadataShare { generated: None }.over(&merged).unwrap(),
                theirs
            );
        }
    }
}
