//! Decides whether a change to an ebuild matters to users who have installed it, and so needs a new revision.

use super::templates::is_own;
use super::{Templates, inherited, products};
use crate::gentoo::Digest;
use crate::resolve::Ebuild;
use crate::spec::Files;
use crate::spec::Project;

/// Returns the digest of what an ebuild installs. The digest covers the facts that decide the installed files, and
/// the templates that print those facts. Facts that apply to only one target follow as `TARGET=DIGEST`.
pub fn recipe(project: &Project, ebuild: &Ebuild<'_>, templates: &Templates<'_>) -> String {
    let installation = ebuild.installation().to_string();
    let mut text = format!("{} {installation}", templates.installing());
    let products = products::that_matter(project, ebuild, templates, &installation);
    text.extend(products.map(|products| format!(" {products}")));
    let mut recipe = format!("{:.16}", Digest::sha256(text));
    for (target, needs) in ebuild.needs_by_target() {
        recipe += &format!(" {target}={:.8}", Digest::sha256(needs));
    }
    recipe
}

/// The comparison of one ebuild between an old and a new overlay that both have it.
pub struct Comparison<'a> {
    pub project: &'a Project,
    pub ebuild: &'a Ebuild<'a>,
    pub old: &'a Files,
    pub new: &'a Files,
    /// True if the old ebuild is known to have the same `recipe` digest as the new ebuild.
    pub has_same_recipe: bool,
}

impl Comparison<'_> {
    pub fn installs_differently(&self) -> bool {
        let is_rewritten = !self.has_same_recipe && self.code_differs(&self.ebuild.path());
        is_rewritten || self.an_eclass_differs() || self.changed_file().is_some()
    }

    fn code_differs(&self, path: &str) -> bool {
        self.old.get(path).map(|text| code(text)) != self.new.get(path).map(|text| code(text))
    }

    fn an_eclass_differs(&self) -> bool {
        let path_of = |name: &str| format!("eclass/{name}.eclass");
        let text_of = |name: &str| {
            let is_for_tests = self.ebuild.eclasses.of_tests == Some(name);
            self.new
                .get(&path_of(name))
                .filter(|_| !is_for_tests)
                .map(Vec::as_slice)
        };
        let eclasses = inherited([self.new[&self.ebuild.path()].as_slice()], text_of);
        // A newly added eclass is ignored. The ebuild or eclass that now inherits it has changed, and
        // that change counts.
        let mut paths = eclasses.keys().map(|name| path_of(name));
        paths.any(|path| self.old.contains_key(&path) && self.code_differs(&path))
    }

    /// Finds a file in `files/` that has changed, and that the build may use.
    pub fn changed_file(&self) -> Option<&str> {
        let ebuild = self.ebuild;
        let differs = |name: &&String| {
            let path = format!("{}/files/{name}", ebuild.name());
            self.old
                .get(&path)
                .is_some_and(|old| Some(old) != self.new.get(&path))
        };
        let mut changed = ebuild.file.files.keys().filter(differs);
        changed.find(|name| self.may_use(name)).map(String::as_str)
    }

    fn may_use(&self, file: &str) -> bool {
        let mut text = self.ebuild.installation().to_string();
        let own_templates = self.project.templates.iter().filter(is_own);
        text.extend(own_templates.map(|(_, text)| text.as_str()));
        let text = text
            .replace("${P}", "${PN}-${PV}")
            .replace("${PN}", self.ebuild.name().name())
            .replace("${PV}", &self.ebuild.release.version.to_string());
        let patches = self.ebuild.spec.patches.iter();
        let mut patches =
            patches.map(|patch| patch.expand(self.ebuild.name(), &self.ebuild.release.version));
        // A folder, or a name that only bash can work out, could stand for any file.
        let is_vague = |rest: &str| {
            let word = rest.split_whitespace().next().unwrap_or_default();
            word.contains(['$', '*', '{']) || !word.contains('/')
        };
        let top = file.split('/').next().unwrap_or(file);
        text.contains(top)
            || patches.any(|patch| patch == file)
            || text.split("FILESDIR").skip(1).any(is_vague)
    }
}

/// Returns the lines of a script, without its comment lines and blank lines.
fn code(script: &[u8]) -> Vec<&[u8]> {
    let is_code = |line: &&[u8]| {
        let text = line.trim_ascii();
        !text.is_empty() && text != b"#" && !text.starts_with(b"# ")
    };
    script
        .split(|byte| *byte == b'\n')
        .filter(is_code)
        .collect()
}
