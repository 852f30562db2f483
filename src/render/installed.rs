//! Whether a change to an ebuild reaches people who have installed it, and so calls for a new revision.

use std::collections::BTreeMap;

use super::Tree;

/// Variables and functions that change neither the installed files nor the run-time dependencies.
const HARMLESS: [&str; 23] = [
    "BASE_URI=",
    "BDEPEND=",
    "CUDA_LIBRARY_BUILDS=",
    "DEPEND=",
    "DESCRIPTION=",
    "EGIT_MIN_CLONE_TYPE=",
    "GPU_TEST_SANDBOX_ONLY=",
    "HOMEPAGE=",
    "KEYWORDS=",
    "LICENSE=",
    "NVIDIA_DOWNLOAD_MIB=",
    "NVIDIA_GPUS=",
    "NVIDIA_HEADERS=",
    "NVIDIA_LIBRARIES=",
    "NVIDIA_MAX_DRIVER=",
    "NVIDIA_MIN_DRIVER=",
    "NVIDIA_PROGRAMS=",
    "QA_PREBUILT=",
    "REQUIRED_USE=",
    "REQUIRES_EXCLUDE+=",
    "SRC_URI=",
    "pkg_pretend()",
    "src_test()",
];

/// What adding tests to a package brings with it.
const FOR_TESTS: [&str; 2] = ["gpu-test", "test"];

/// The eclasses that `scripts` inherit, directly or not, among those that `eclass` knows.
pub fn inherited<'a, 'b>(
    scripts: impl IntoIterator<Item = &'a [u8]>,
    eclass: impl Fn(&str) -> Option<&'b [u8]>,
) -> BTreeMap<String, &'b [u8]> {
    fn names(script: &[u8]) -> impl Iterator<Item = &str> {
        let lines = str::from_utf8(script).unwrap_or_default().lines();
        lines
            .filter_map(|line| line.strip_prefix("inherit "))
            .flat_map(str::split_whitespace)
    }

    let mut pending: Vec<_> = scripts
        .into_iter()
        .flat_map(names)
        .map(str::to_owned)
        .collect();
    let mut found = BTreeMap::new();
    while let Some(name) = pending.pop() {
        if let Some(text) = eclass(&name).filter(|_| !found.contains_key(&name)) {
            pending.extend(names(text).map(str::to_owned));
            found.insert(name, text);
        }
    }
    found
}

/// Compares the ebuild at `path`, with its eclasses and files, in two overlays that both have it.
pub fn installs_differently(path: &str, old: &Tree, new: &Tree) -> bool {
    substance(path, old) != substance(path, new)
}

fn substance<'a>(path: &str, tree: &'a Tree) -> (Vec<String>, Vec<&'a [u8]>) {
    let ebuild = tree[path].as_slice();
    let eclass = |name: &str| {
        tree.get(&format!("eclass/{name}.eclass"))
            .filter(|_| !FOR_TESTS.contains(&name))
    };
    let eclasses = inherited([ebuild], |name| eclass(name).map(Vec::as_slice));
    let code: Vec<_> = [ebuild]
        .into_iter()
        .chain(eclasses.into_values())
        .flat_map(statements)
        .collect();

    let (folder, file) = path.rsplit_once('/').unwrap_or_default();
    let name = folder.rsplit('/').next().unwrap_or_default();
    let version = file
        .trim_start_matches(name)
        .trim_start_matches('-')
        .trim_end_matches(".ebuild");
    let version = version.split("-r").next().unwrap_or_default();
    let text = code
        .join("\n")
        .replace("${P}", "${PN}-${PV}")
        .replace("${PN}", name)
        .replace("${PV}", version);
    let files = format!("{folder}/files/");
    let own = tree
        .range(files.clone()..)
        .map_while(|(path, bytes)| Some((path.strip_prefix(&files)?, bytes)));
    // A name that bash works out could be any file's.
    let uses_any = text.split("FILESDIR").skip(1).any(|rest| {
        rest.split_whitespace()
            .next()
            .is_some_and(|word| word.contains(['$', '*']))
    });
    (
        code,
        own.filter(|(name, _)| uses_any || text.contains(name))
            .map(|(_, bytes)| bytes.as_slice())
            .collect(),
    )
}

/// The lines of a script that matter to what it installs.
fn statements(script: &[u8]) -> Vec<String> {
    let text = String::from_utf8_lossy(script);
    let mut lines = text.lines().filter(|line| {
        !line.trim().is_empty() && !line.trim_start().starts_with("# ") && *line != "#"
    });
    let mut kept = Vec::new();
    while let Some(line) = lines.next() {
        if HARMLESS.iter().any(|start| line.starts_with(start)) {
            let end = [("=\"", "\""), ("=(", ")"), ("{", "}")]
                .into_iter()
                .find(|(open, _)| line.ends_with(open));
            if let Some((_, close)) = end {
                lines.find(|line| *line == close);
            }
        } else if ["inherit ", "IUSE=", "RESTRICT="]
            .iter()
            .any(|start| line.starts_with(start))
        {
            let line = line.replace("!test? ( test )", "");
            let words = line
                .split([' ', '"'])
                .skip(1)
                .filter(|word| !word.is_empty() && !FOR_TESTS.contains(word));
            kept.extend(words.map(str::to_owned));
        } else {
            kept.push(line.to_owned());
        }
    }
    kept
}
