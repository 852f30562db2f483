//! Reads the slot, keywords, USE flags and dependencies from the text of an ebuild. No bash runs, so no container is
//! needed.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::LazyLock;

use itertools::Itertools;
use regex::Regex;

use super::Dependency;
use super::bash_variables::Variables;
use super::bash_words::{BashWord, HOLE, split, substitution_length};
use crate::gentoo::{Atom, DepTree, Name, PackageName, UseFlag, Version, split_version};

const DEPENDENCY_VARIABLES: [&str; 5] = ["RDEPEND", "DEPEND", "BDEPEND", "IDEPEND", "PDEPEND"];

/// The assignments to variables in an ebuild or an eclass, in the order of the file.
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
    /// Each USE flag, with its default.
    pub flags: BTreeMap<UseFlag, bool>,
    /// The dependencies that the ebuild certainly has.
    pub depends: DepTree<Atom>,
    /// Other atoms that the ebuild may depend on, such as the atoms in a call, a branch or an eclass.
    pub possible: Vec<Atom>,
    /// The packages that the ebuild needs in a version or slot that only bash can work out. If a part of a package's
    /// name is not known either, the name has a `HOLE` there.
    unread: BTreeSet<String>,
}

impl Script {
    pub fn parse(bytes: &[u8]) -> Self {
        static START: LazyLock<Regex> = LazyLock::new(|| {
            Regex::new(r"(?m-u)(^|[ \t;&|])(?:#(?u:.*)|(\w+)(\+?)=|(?:echo|printf) ((?u:.*)))")
                .expect("a valid pattern")
        });
        let text = String::from_utf8_lossy(bytes).replace("\\\n", "");
        let mut assignments = Vec::new();
        let mut place = 0;
        while let Some(start) = START.captures_at(&text, place) {
            place = start.get_match().end();
            // The text that a function prints may become part of the dependencies.
            assignments.extend(start.get(4).map(|printed| Assignment {
                name: String::new(),
                value: printed.as_str().replace(['"', '\'', ';'], " "),
                appends: false,
                is_conditional: true,
            }));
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
            '#' if closer == Some(')') => rest.split_at(rest.find('\n').unwrap_or(rest.len())),
            _ => rest.split_at(substitution.unwrap_or(next.len_utf8())),
        };
        match (closer, next) {
            (None, ' ' | '\t' | '\r' | '\n' | ';' | '&' | '|') => break,
            (None, '"' | '\'') => closer = Some(next),
            (None, '(') => closer = Some(')'),
            (Some(wanted), _) if next == wanted => closer = None,
            (Some(')'), '"' | '\'' | '#') => {}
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
        let mut keywords = Vec::new();
        for assignment in &ebuild.0 {
            let value = variables.expand(&assignment.value);
            declared.note_atoms(&value);
            // An ebuild that is also used as the live ebuild sets its keywords in a branch, so every branch counts.
            if assignment.name == "KEYWORDS" {
                keywords.push(value.clone());
            }
            assignment.apply(value, &mut variables);
        }
        for assignment in eclasses.iter().flat_map(|eclass| &eclass.0) {
            if assignment.value.contains('/') {
                declared.note_atoms(&variables.expand(&assignment.value));
            }
        }

        let words = keywords.iter().flat_map(|it| it.split_whitespace());
        if !keywords.is_empty() && !keywords.iter().any(|it| it.contains('$')) {
            declared.keywords = Some(words.map(str::to_owned).collect());
        }
        for name in DEPENDENCY_VARIABLES {
            let tree = split(variables.get(name)).and_then(DepTree::from_words);
            declared.add_dependencies(&tree.unwrap_or_default());
        }
        let slot = variables.get("SLOT").split('/');
        let known = slot
            .take_while(|part| part.parse::<Name>().is_ok())
            .join("/");
        declared.slot = Some(known).filter(|slot| !slot.is_empty());
        for word in variables.get("IUSE").split_whitespace() {
            let flag = word.trim_start_matches(['+', '-']).parse().ok();
            let default = word.starts_with('+');
            declared.flags.extend(flag.map(|flag| (flag, default)));
        }
        declared
    }

    /// Adds the atoms that are certain. A blocker that is partly bash is left out, because it may block less than its
    /// known part does.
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

    /// Checks whether the ebuild may need a version of this package that only bash can work out.
    pub fn has_unread_need_of(&self, package: &PackageName) -> bool {
        self.unread.iter().any(
            |name| match (name.split_once(HOLE), name.rsplit_once(HOLE)) {
                (Some((start, _)), Some((_, end))) => {
                    package.starts_with(start) && package.ends_with(end)
                }
                _ => *name == **package,
            },
        )
    }

    pub fn has_unread_needs(&self) -> bool {
        !self.unread.is_empty()
    }

    fn note_atoms(&mut self, value: &str) {
        for word in split(value).unwrap_or_default() {
            if let Some(call) = word.strip_prefix("$(").and_then(|it| it.strip_suffix(')')) {
                self.note_atoms(&call.replace(['"', '\'', '\\'], " "));
            } else if word.contains('/') {
                // Portage allows `::repository` after an atom, if the overlay's profile format asks for that.
                self.note_atom(word.split("::").next().unwrap_or(word));
            }
        }
    }

    fn note_atom(&mut self, word: &str) {
        let outline = word.parse::<BashWord>().map(|it| it.outline().to_owned());
        let head = outline
            .as_deref()
            .unwrap_or_default()
            .split('[')
            .next()
            .unwrap_or_default();
        if !head.contains(HOLE) {
            let dependency = word.parse::<Dependency>().ok();
            let atom = dependency.as_ref().and_then(Dependency::atom);
            self.possible
                .extend(atom.filter(|it| !self.possible.contains(it)).cloned());
        } else if head.starts_with(['<', '>', '=', '~']) {
            let versioned = head.trim_start_matches(['<', '>', '=', '~']);
            self.unread.insert(without_version(
                versioned.split(':').next().unwrap_or_default(),
            ));
        } else if let Some((name, _slot)) = head.split_once(':').filter(|_| !head.starts_with('!'))
        {
            self.unread.insert(name.to_owned());
        }
    }
}

/// Returns the name in `name-version`. Both parts may have holes, and a hole at the end may stand for the end of the
/// name together with the version.
fn without_version(text: &str) -> String {
    let filled = text.trim_end_matches('*').replace(HOLE, "1");
    let length = split_version(&filled).map_or(text.len(), |(name, _)| name.len());
    text[..length].to_owned()
}

impl Assignment {
    fn apply(&self, value: String, Variables(known): &mut Variables) {
        let name = self.name.clone();
        match (self.is_conditional, self.appends) {
            (false, false) => drop(known.insert(name, value)),
            (false, true) => *known.entry(name).or_default() += &value,
            (true, false) => drop(known.remove(&name)),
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
                "N=c-x\nRDEPEND=\"~${CATEGORY}/${N%-x}-${PV//./.0} <a/${N/x/y}-2\"",
                "~a/c-1.02.03 <a/c-y-2;;",
            ),
            ("for n in c d; do RDEPEND+=\" ~a/${n}-1\"; done", ";;a/\0"),
            ("f() { echo '<a/c-2'; }\nRDEPEND=\"$(f)\"", ";<a/c-2;"),
            ("RDEPEND=\"<a/c-2::here\"", ";<a/c-2;"),
            ("if x; then\n\tRDEPEND=\"!>=a/c-2\"\nfi", ";!>=a/c-2;"),
            (
                "A=(\n\t# one :)\n\t\"<a/c-2\"\n)\nRDEPEND=\"${A[*]}\"",
                ";<a/c-2;",
            ),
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
            "SLOT=\"$(ver_cut 1)/${X}\"\nif x; then\n\tKEYWORDS=\"~amd64\"\nelse\n\tKEYWORDS=\nfi\nKEYWORDS+=\" -x86\"\nIUSE=\"+a b ${C}\"",
        );
        assert_eq!(plain.slot.unwrap(), "1");
        assert_eq!(plain.keywords.unwrap(), ["~amd64", "-x86"]);
        let flags = plain.flags.iter().map(|(flag, on)| format!("{flag}={on}"));
        assert_eq!(join(flags, " "), "a=true b=false");

        let unknown = read("SLOT=${PV%.*}\nKEYWORDS=\"${X}\"");
        assert_eq!((unknown.slot, unknown.keywords), (None, None));
    }
}
