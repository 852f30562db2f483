//! The lines that nvoverlay writes in the Manifest of a package that also has hand-written ebuilds.

use std::collections::BTreeSet;

use crate::gentoo::Manifest;

/// The lines to add to a Manifest and to remove from it. The lines are stored without line ends.
#[derive(Debug)]
pub struct ManifestShare {
    /// The lines that the generated ebuilds need. If the author has a line for the same distfile, that line stays.
    pub wanted: Vec<String>,
    pub unwanted: BTreeSet<String>,
}

impl ManifestShare {
    /// Returns a change that removes the lines of the `unused` distfiles from `file`, and adds the lines of `added`.
    pub fn replacing(file: &[u8], unused: &BTreeSet<&str>, added: &Manifest) -> Self {
        let is_unused = |line: &String| distfile(line).is_some_and(|it| unused.contains(it));
        Self {
            wanted: lines(added.to_string().as_bytes()),
            unwanted: lines(file).into_iter().filter(is_unused).collect(),
        }
    }

    /// Applies the change to a Manifest. Returns `None` if no line is left.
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

/// Says how the two lines differ, if they are for the same distfile and cannot both be true.
pub fn conflict(theirs: &str, ours: &str) -> Option<String> {
    let name = distfile(ours).filter(|name| distfile(theirs) == Some(name))?;
    let entry = |line: &str| line.parse::<Manifest>().ok()?.0.into_values().next();
    let difference = match entry(theirs) {
        Some(theirs) => format!("{} by the lock", theirs.conflict(&entry(ours)?)?),
        None => "your line cannot be read".to_owned(),
    };
    Some(format!("{name}: {difference}"))
}
