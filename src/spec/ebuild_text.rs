//! What an ebuild's text says of its slot, keywords, flags and dependencies. No bash is run, so no container is needed.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::sync::LazyLock;

use regex::{Captures, Regex};

use super::Dependency;
use super::bash_words::{split, substitution_length};
use super::text::expand;
use crate::gentoo::{Atom, DepTree, Name, PackageName, UseFlag, Version};

const DEPENDENCY_VARIABLES: [&str; 5] = ["RDEPEND", "DEPEND", "BDEPEND", "IDEPEND", "PDEPEND"];

/// The variables that an ebuild or an eclass sets, in their order.
pub struct Script(Vec<Assignment>);

struct Assignment {
    name: String,
    value: String,
    appends: bool,
    /// The assignment is indented or follows a command, so bash may never reach it.
    is_conditional: bool,
}

#[derive(Debug, Default)]
pub struct Declared {
    /// The slot is `None` if only bash can work it out.
    pub slot: Option<String>,
    /// The keywords are `None` if only bash can work them out.
    pub keywords: Option<Vec<String>>,
    /// Each flag comes with its default.
    pub flags: BTreeMap<UseFlag, bool>,
    /// The dependencies that the ebuild certainly has.
    pub depends: DepTree<Atom>,
    /// Other atoms that it may depend on, such as those in a call, a branch or an eclass.
    pub possible: Vec<Atom>,
    /// The packages that it depends on in a version or slot that only bash can work out.
    pub unread: BTreeSet<PackageName>,
}

impl Script {
    pub fn parse(bytes: &[u8]) -> Self {
        static START: LazyLock<Regex> = LazyLock::new(|| {
            Regex::new(r"(?m-u)(^|[ \t;&|])(?:#(?u:.*)|(\w+)(\+?)=)").expect("a valid pattern")
        });
        let text = String::from_utf8_lossy(bytes).replace("\\\n", "");
        let mut assignments = Vec::new();
        let mut place = 0;
        while let Some(start) = START.captures_at(&text, place) {
            place = start.get_match().end();
            let Some(name) = start.get(2) else { continue };
            let (value, length) = unquote(&text[place..]);
            place += length;
            assignments.push(Assignment {
                name: name.as_str().to_owned(),
                value,
                appends: !start[3].is_empty(),
                is_conditional: !start[1].is_empty(),
            });
        }
        Self(assignments)
    }
}

/// Returns the word or array that `text` starts with, without its quotes, and how many bytes it takes up.
fn unquote(text: &str) -> (String, usize) {
    let mut value = String::new();
    let mut closer = None;
    let mut rest = text;
    while let Some(next) = rest.chars().next() {
        let substitution = substitution_length(rest).ok().flatten();
        let substitution = substitution.filter(|_| closer != Some('\''));
        let (piece, after) = match next {
            '\\' if closer != Some('\'') => rest.split_at(rest.ceil_char_boundary(2)),
            _ => rest.split_at(substitution.unwrap_or(next.len_utf8())),
        };
        match (closer, next) {
            (None, ' ' | '\t' | '\r' | '\n' | ';' | '&' | '|') => break,
            (None, '"' | '\'') => closer = Some(next),
            (None, '(') => closer = Some(')'),
            (Some(wanted), _) if next == wanted => closer = None,
            (Some(')'), '"' | '\'') => {}
            _ => value += piece,
        }
        rest = after;
    }
    (value, text.len() - rest.len())
}

impl Declared {
    pub fn read(
        ebuild: &Script,
        eclasses: &[&Script],
        package: &PackageName,
        version: &Version,
    ) -> Self {
        let mut variables = Variables::new(package, version);
        let mut declared = Self::default();
        for assignment in &ebuild.0 {
            let value = variables.expand(&assignment.value);
            declared.note_atoms(&value);
            // An ebuild that also serves as the live one sets its keywords in a branch.
            if assignment.name == "KEYWORDS" && !value.contains('$') {
                declared.keywords = Some(value.split_whitespace().map(str::to_owned).collect());
            }
            variables.assign(assignment, value);
        }
        for assignment in eclasses.iter().flat_map(|eclass| &eclass.0) {
            if assignment.value.contains('/') {
                declared.note_atoms(&variables.expand(&assignment.value));
            }
        }

        for name in DEPENDENCY_VARIABLES {
            let tree = split(variables.get(name)).and_then(DepTree::from_words);
            declared.add_dependencies(&tree.unwrap_or_default());
        }
        let slot = variables.get("SLOT").split('/').next().unwrap_or_default();
        declared.slot = slot.parse::<Name>().ok().map(|_| slot.to_owned());
        for word in variables.get("IUSE").split_whitespace() {
            let flag = word.trim_start_matches(['+', '-']).parse().ok();
            let default = word.starts_with('+');
            declared.flags.extend(flag.map(|flag| (flag, default)));
        }
        declared
    }

    /// Adds the atoms that are certain. A blocker that has a part in bash may block less than its known part does.
    pub fn add_dependencies(&mut self, tree: &DepTree<Dependency>) {
        let certain = tree.known(|dependency| match dependency {
            Dependency::Partial(_, atom) if atom.is_blocker() => None,
            dependency => dependency.atom().cloned(),
        });
        self.possible
            .retain(|atom| certain.leaves().all(|leaf| leaf != atom));
        for dep in certain.0 {
            if !self.depends.0.contains(&dep) {
                self.depends.0.push(dep);
            }
        }
    }

    fn note_atoms(&mut self, value: &str) {
        for word in split(value).unwrap_or_default() {
            if let Some(call) = word.strip_prefix("$(").and_then(|it| it.strip_suffix(')')) {
                self.note_atoms(&call.replace(['"', '\'', '\\'], " "));
            } else if word.contains('/')
                && let Ok(dependency) = word.parse::<Dependency>()
                && let Some(atom) = dependency.atom().filter(|atom| !atom.is_blocker())
            {
                if dependency.has_unknown_version() {
                    self.unread.insert(atom.package().clone());
                }
                if !self.possible.contains(atom) {
                    self.possible.push(atom.clone());
                }
            }
        }
    }
}

/// The variables whose values are known so far.
struct Variables(HashMap<String, String>);

impl Variables {
    fn new(package: &PackageName, version: &Version) -> Self {
        let name = package.name();
        let upstream = version.with_revision(0);
        let given = [
            ("CATEGORY", package.category().to_owned()),
            ("PN", name.to_owned()),
            ("PV", upstream.to_string()),
            ("PVR", version.to_string()),
            ("P", format!("{name}-{upstream}")),
            ("PF", format!("{name}-{version}")),
        ];
        Self(given.map(|(name, value)| (name.to_owned(), value)).into())
    }

    fn get(&self, name: &str) -> &str {
        self.0.get(name).map_or("", String::as_str)
    }

    /// An unknown variable stays in the text.
    fn expand(&self, text: &str) -> String {
        static VARIABLE: LazyLock<Regex> =
            LazyLock::new(|| Regex::new(r"(?-u)\$(?:\{(\w+)\}|(\w+))").expect("a valid pattern"));
        if !text.contains('$') {
            return text.to_owned();
        }
        let known = VARIABLE.replace_all(text, |found: &Captures<'_>| {
            let name = found.get(1).or(found.get(2)).map_or("", |it| it.as_str());
            let value = self.0.get(name).cloned();
            value.unwrap_or_else(|| format!("${{{name}}}"))
        });
        expand(&known, self.get("PN"), self.get("PV"))
    }

    fn assign(&mut self, assignment: &Assignment, value: String) {
        let name = assignment.name.clone();
        match (assignment.is_conditional, assignment.appends) {
            (false, false) => drop(self.0.insert(name, value)),
            (false, true) => *self.0.entry(name).or_default() += &value,
            (true, false) => drop(self.0.remove(&name)),
            (true, true) => {}
        }
    }
}

#[cfg(test)]
mod tests {
    use itertools::join;

    use super::*;

    fn read(text: &str) -> Declared {
        let eclass = Script::parse(b"_setup() {\n\tlocal tool=sys-apps/true\n}");
        let eclasses = Vec::from_iter(text.contains("inherit").then_some(&eclass));
        let (package, version) = ("a/b".parse().unwrap(), "1.2.3-r1".parse().unwrap());
        Declared::read(
            &Script::parse(text.as_bytes()),
            &eclasses,
            &package,
            &version,
        )
    }

    #[test]
    fn dependencies_are_certain_possible_or_unread() {
        for (text, expected) in [
            (
                "RDEPEND=\"~a/c-${PV}\"\nDEPEND=\"${RDEPEND}\"",
                "~a/c-1.2.3;;",
            ),
            ("RDEPEND=a/c\r\nRDEPEND+=' x? ( a/d )'", "a/c x? ( a/d );;"),
            ("V=2\nBDEPEND=\"\n\t<a/c-$V \\\n\ta/d\n\"", "<a/c-2 a/d;;"),
            ("DEPEND=\"=a/c-$(ver_cut 1-2)*\"", "=a/c-1.2*;;"),
            ("# RDEPEND=\"a/x\nRDEPEND=a/c # it's \"a=b", "a/c;;"),
            ("if x; then\n\tRDEPEND=\"~a/c-1\"\nfi", ";~a/c-1;"),
            (
                "RDEPEND=a/c\n[[ x ]] && RDEPEND+=\" <a/d-2\"",
                "a/c;<a/d-2;",
            ),
            (
                "RDEPEND=\"$(f '\n<a/c-2[${X}]\n' \"y\") a/d\"",
                "a/d;<a/c-2;",
            ),
            ("RDEPEND=\"|| ( <a/c-2 ${X} )\"", ";<a/c-2;"),
            ("RDEPEND=\"~a/c-${PV%.*} !<a/d-${X}\"", "a/c;;a/c"),
            (
                "inherit x\nif has_version '<a/c-2'; then :; fi",
                ";sys-apps/true;",
            ),
        ] {
            let it = read(text);
            let (possible, unread) = (join(it.possible, " "), join(it.unread, " "));
            assert_eq!(
                format!("{};{possible};{unread}", it.depends),
                expected,
                "{text}"
            );
        }
    }

    #[test]
    fn the_slot_keywords_and_flags_are_read_where_they_are_plain() {
        let plain = read(
            "SLOT=\"$(ver_cut 1)/${X}\"\nif x; then\n\tKEYWORDS=\"~amd64\"\nfi\nIUSE=\"+a b ${C}\"",
        );
        assert_eq!(plain.slot.unwrap(), "1");
        assert_eq!(plain.keywords.unwrap(), ["~amd64"]);
        let flags = plain.flags.iter().map(|(flag, on)| format!("{flag}={on}"));
        assert_eq!(join(flags, " "), "a=true b=false");

        let unknown = read("SLOT=${PV%.*}\nKEYWORDS=\"${X}\"");
        assert_eq!((unknown.slot, unknown.keywords), (None, None));
    }
}
