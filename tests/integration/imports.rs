//! Tests that the imports in the source follow `docs/architecture.md`, and form no cycle.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use regex::Regex;

use crate::support::{Project, repository};

#[test]
fn modules_import_only_what_the_architecture_page_allows() {
    let table = std::fs::read_to_string(repository().join("docs/architecture.md")).unwrap();
    let import = Regex::new(r"crate::(\w+|\{[^}]*\})").unwrap();
    for (path, source) in Project::files_of(&repository().join("src")) {
        let module = path
            .with_extension("")
            .iter()
            .next()
            .unwrap()
            .to_str()
            .unwrap()
            .to_owned();
        if ["lib", "main", "cli", "parser_properties", "sample"].contains(&module.as_str()) {
            continue;
        }
        let row = table
            .lines()
            .find(|row| row.starts_with(&format!("| `{module}` |")))
            .expect(&module);
        let allowed: BTreeSet<_> = row
            .split('|')
            .nth(3)
            .unwrap()
            .split(',')
            .map(str::trim)
            .chain([module.as_str(), "sample"])
            .collect();
        for found in import.captures_iter(&String::from_utf8_lossy(&source)) {
            let names = found[1].trim_matches(['{', '}']).split(',').map(str::trim);
            assert_eq!(
                names
                    .filter(|name| !allowed.contains(name))
                    .collect::<Vec<_>>(),
                [""; 0],
                "{}",
                path.display()
            );
        }
    }
}

/// The code of each source file, without its tests.
struct Sources(BTreeMap<PathBuf, String>);

impl Sources {
    fn read() -> Self {
        let files = Project::files_of(&repository().join("src")).into_iter();
        let rust = files.filter(|(path, _)| path.extension().is_some_and(|it| it == "rs"));
        let code = |bytes| {
            let text = String::from_utf8(bytes).unwrap();
            let code = text.split("#[cfg(test)]\n").next().unwrap();
            code.to_owned()
        };
        let whole = |bytes| String::from_utf8(bytes).unwrap();
        Self(
            rust.map(|(path, bytes)| match path.ends_with("mod.rs") {
                true => (path, whole(bytes)),
                false => (path, code(bytes)),
            })
            .collect(),
        )
    }

    /// Returns the file that defines an item such as `git/Repo`.
    /// If a `mod.rs` re-exports the item, the result is the item's own file.
    fn home_of(&self, item: &Path) -> Option<PathBuf> {
        let mut files = item
            .ancestors()
            .flat_map(|it| [it.with_extension("rs"), it.join("mod.rs")]);
        let file = files.find(|file| self.0.contains_key(file))?;
        let name = item.file_name()?.to_str()?;
        static EXPORT: LazyLock<Regex> =
            LazyLock::new(|| Regex::new(r"use (\w+)::([^;]*);").unwrap());
        let has_name = |names: &str| names.split(['{', '}', ',']).any(|it| it.trim() == name);
        let export = EXPORT
            .captures_iter(&self.0[&file])
            .find(|found| has_name(&found[2]));
        let source = export.map(|found| file.with_file_name(&found[1]));
        match source.filter(|it| file.ends_with("mod.rs") && !item.starts_with(it)) {
            Some(source) => self.home_of(&source.join(name)),
            None => Some(file),
        }
    }

    /// Lists the files that each file imports.
    /// The imports of a `mod.rs` do not count, because it ties its module together.
    fn imports(&self) -> BTreeMap<&PathBuf, BTreeSet<PathBuf>> {
        let import = Regex::new(r"\b(super|crate)::((?:\w+::)*)(\w+|\{[^}]*\})").unwrap();
        let mut imports = BTreeMap::<_, BTreeSet<_>>::new();
        for (path, code) in self.0.iter().filter(|it| !it.0.ends_with("mod.rs")) {
            for found in import.captures_iter(code) {
                let start = match &found[1] {
                    "super" => path.parent().unwrap(),
                    _ => Path::new(""),
                };
                let folder = start.join(found[2].replace("::", "/"));
                let names = found[3].trim_matches(['{', '}']).split(',').map(str::trim);
                let homes = names.filter_map(|name| self.home_of(&folder.join(name)));
                let others = homes.filter(|home| home != path);
                imports.entry(path).or_default().extend(others);
            }
        }
        imports
    }
}

#[test]
fn no_files_import_each_other_in_a_circle() {
    let sources = Sources::read();
    let mut imports = sources.imports();
    let of_a_cell = &imports[&PathBuf::from("execute/cell.rs")];
    assert!(of_a_cell.contains(Path::new("execute/job.rs")));
    assert!(of_a_cell.contains(Path::new("results/cell_result.rs")));

    // A file in a cycle imports a remaining file, and a remaining file imports it. All other files are removed.
    loop {
        let before = imports.clone();
        imports.retain(|path, files| {
            files.iter().any(|file| before.contains_key(file))
                && before.values().any(|others| others.contains(*path))
        });
        if imports.len() == before.len() {
            break;
        }
    }
    assert!(imports.is_empty(), "{:?}", imports.keys());
}
