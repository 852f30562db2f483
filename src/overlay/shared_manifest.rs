//! Our lines in the Manifest of a package that also has hand-written ebuilds.

use std::collections::BTreeSet;

use crate::gentoo::Manifest;

/// A line has no line end.
#[derive(Debug)]
pub struct ManifestShare {
    /// The generated ebuilds need these. Where the author has a line for the same distfile, the author's stays.
    pub wanted: Vec<String>,
    pub unwanted: BTreeSet<String>,
}

impl ManifestShare {
    /// Takes the lines of the `unused` distfiles out of `file`, and puts the `added` ones in.
    pub fn replacing(file: &[u8], unused: &BTreeSet<&str>, added: &Manifest) -> Self {
        let is_unused = |line: &String| distfile(line).is_some_and(|it| unused.contains(it));
        Self {
            wanted: lines(added.to_string().as_bytes()),
            unwanted: lines(file).into_iter().filter(is_unused).collect(),
        }
    }

    /// Returns `None` if no line is left.
    pub fn over(&self, file: &[u8]) -> Option<Vec<u8>> {
        let before = lines(file);
        let mut after = before.clone();
        after.retain(|line| !self.unwanted.contains(line));
        for line in &self.wanted {
            if after.iter().all(|other| distfile(other) != distfile(line)) {
                // Portage sorts the lines by the distfile's name.
                let place = after.iter().position(|it| distfile(it) > distfile(line));
                after.insert(place.unwrap_or(after.len()), line.clone());
            }
        }
        if after.is_empty() {
            None
        } else if after == before {
            Some(file.to_vec())
        } else {
            Some((after.join("\n") + "\n").into_bytes())
        }
    }
}

pub fn lines(file: &[u8]) -> Vec<String> {
    let text = String::from_utf8_lossy(file);
    text.lines().map(str::to_owned).collect()
}

pub fn distfile(line: &str) -> Option<&str> {
    line.split_whitespace().nth(1)
}

/// Says how the two lines differ, if they are for one distfile and cannot both be true.
pub fn conflict(theirs: &str, ours: &str) -> Option<String> {
    let name = distfile(ours).filter(|name| distfile(theirs) == Some(name))?;
    let entry = |line: &str| line.parse::<Manifest>().ok()?.0.into_values().next();
    let difference = match entry(theirs) {
        Some(theirs) => theirs.conflict(&entry(ours)?)?,
        None => "its line cannot be read".to_owned(),
    };
    Some(format!("{name}: {difference}"))
}
