//! Finds the part of a spec's `products` that affects what is installed. The other expected files are only checked.

use std::sync::LazyLock;

use regex::bytes::Regex;
use serde_json::{Value, json};

use super::src_uri::by_flag;
use super::templates::is_own;
use super::{Templates, inherited};
use crate::gentoo::{Dep, DepTree};
use crate::resolve::Ebuild;
use crate::spec::{Build, Project};

/// Matches the names by which bash and templates can read the list of expected files.
static MENTION: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"NVIDIA_(LIBRARIES|HEADERS|PROGRAMS)|\bproducts\.[a-z]|\bbuild\.products\b")
        .expect("a valid pattern")
});

/// Returns the expected files that affect what the ebuild installs. `installation` is the text of the ebuild's other
/// facts, which includes the spec's bash.
pub(super) fn that_matter(
    project: &Project,
    ebuild: &Ebuild<'_>,
    templates: &Templates<'_>,
    installation: &str,
) -> Option<Value> {
    let products = ebuild.spec.build.products();
    if products.is_empty() {
        return None;
    }
    let own_templates = project.templates.iter().filter(is_own);
    let own_templates = own_templates.filter(|(name, _)| name.ends_with(".ebuild"));
    let inherit = format!("inherit {}", ebuild.eclasses.for_installing().join(" "));
    let mut own_code = vec![installation.as_bytes(), inherit.as_bytes()];
    own_code.extend(ebuild.spec.preamble.as_ref().map(String::as_bytes));
    own_code.extend(own_templates.map(|(_, text)| text.as_bytes()));

    let own_eclass = |name: &str| {
        let path = format!("eclass/{name}.eclass");
        let template = project.templates.get_key_value(&path).filter(is_own);
        let template = template.map(|(_, text)| text.as_bytes());
        template.or(project.files.get(&path).map(Vec::as_slice))
    };
    let eclasses = inherited(own_code.iter().copied(), |name| {
        own_eclass(name).or(templates.eclass(name).map(str::as_bytes))
    });
    own_code.extend(eclasses.keys().filter_map(|name| own_eclass(name)));

    // The project's own code could use the list of expected files in any way, so all of the list matters.
    if own_code.iter().any(|code| MENTION.is_match(code)) {
        return Some(json!(products));
    }
    let libraries = pkg_config_libraries(&ebuild.spec.build);
    (eclasses.contains_key("cuda-library") && !libraries.is_empty()).then(|| json!(libraries))
}

/// Lists each library that could get the `.pc` file. cuda-library.eclass writes that file for the first library whose
/// USE flag is on.
fn pkg_config_libraries(build: &Build) -> Vec<String> {
    let libraries = build.products().iter().flat_map(|products| {
        let names = products.libraries.iter();
        names.map(|name| (products.flag.as_ref(), name))
    });
    let mut firsts = Vec::new();
    for mut part in by_flag(libraries) {
        let Dep::Group(_, members) = &mut part else {
            // A library without a flag comes before all libraries that have a flag.
            return DepTree(vec![part]).lines();
        };
        members.truncate(1);
        firsts.push(part);
    }
    DepTree(firsts).lines()
}
