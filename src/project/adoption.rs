//! Reads the settings of an existing overlay from that overlay's own files.

use std::collections::BTreeMap;
use std::path::Path;

use itertools::join;

use crate::gentoo::Name;
use crate::spec::Problem;
use crate::sys::fs;

const LAYOUT: &str = "metadata/layout.conf";
/// The size limit of a settings file, in MiB.
const MAX_FILE: u64 = 1;
/// An overlay that names no hashes inherits these hashes from ::gentoo.
const GENTOOS_HASHES: &str = "BLAKE2B SHA512";
const KNOWN_HASHES: [&str; 3] = ["BLAKE2B", "SHA256", "SHA512"];

/// Returns the `overlay.yaml` text in `usual`, changed to have the name, masters and hashes of the overlay at `root`.
pub fn settings(root: &Path, usual: &str) -> Result<String, Problem> {
    let layout = read(root, LAYOUT)?;
    let layout = assignments(&layout);
    let problem = |message: &str| Problem::in_file(root.join(LAYOUT).display(), message);
    let words = |text: &str| {
        let names: Result<Vec<Name>, _> = text.split_whitespace().map(str::parse).collect();
        names.map_err(|error| problem(&error.to_string()))
    };

    if !layout
        .get("thin-manifests")
        .is_some_and(|value| value.eq_ignore_ascii_case("true"))
    {
        let help = "set `thin-manifests = true`, as overlays in git do, and update your Manifests";
        return Err(problem("nvoverlay writes only thin Manifests").help(help));
    }
    let name = match layout.get("repo-name") {
        Some(name) => words(name)?,
        None => words(
            read(root, "profiles/repo_name")?
                .lines()
                .next()
                .unwrap_or_default(),
        )?,
    };
    let masters = words(layout.get("masters").unwrap_or(&"gentoo"))?;
    let hashes = words(
        &layout
            .get("manifest-hashes")
            .unwrap_or(&GENTOOS_HASHES)
            .to_uppercase(),
    )?;
    if let Some(hash) = hashes
        .iter()
        .find(|hash| !KNOWN_HASHES.contains(&&hash[..]))
    {
        let help = format!(
            "remove {hash} from manifest-hashes; the supported hashes are {}",
            KNOWN_HASHES.join(", ")
        );
        return Err(problem(&format!("nvoverlay cannot compute {hash}")).help(help));
    }

    let own = format!(
        "# The name, masters and hashes come from {LAYOUT} and profiles/repo_name.\nname: {}\nmasters: [{}]\nhashes: [{}]\nadopted: true\n",
        join(name, " "),
        join(masters, ", "),
        join(hashes, ", ")
    );
    let schema = usual.lines().next().unwrap_or_default();
    let rest = &usual[usual
        .find("arches:")
        .expect("the built-in settings have arches")..];
    Ok(format!("{schema}\n{own}{rest}"))
}

fn read(root: &Path, file: &str) -> Result<String, Problem> {
    let path = root.join(file);
    let missing = || {
        let problem = Problem::in_file(
            path.display(),
            "this file does not exist, so the folder is not an overlay",
        );
        problem.help("name the overlay's root, or leave out --adopt to start a new overlay")
    };
    fs::optional(fs::read_text(&path, MAX_FILE))?.ok_or_else(missing)
}

/// Parses `key = value` lines. A comment after a value is part of the value, because Portage reads the file that way.
fn assignments(text: &str) -> BTreeMap<&str, &str> {
    let pairs = text.lines().filter_map(|line| line.split_once('='));
    pairs
        .map(|(key, value)| (key.trim(), value.trim().trim_matches(['"', '\''])))
        .collect()
}
