//! The key `python` of a spec, which relates the names of Python projects to Gentoo packages.

use indexmap::IndexMap;
use schemars::JsonSchema;
use serde::Deserialize;

use super::Dependency;
use crate::gentoo::UseFlag;
use crate::python::normal_name;
use crate::text_type::{checked_string, is_word};

checked_string!(
    ProjectName,
    "the name of a Python project",
    "write it as you would for pip, with no version and no extras",
    |text| {
        let is_edge = |c: char| c.is_ascii_alphanumeric();
        is_word(text, "._-") && text.starts_with(is_edge) && text.ends_with(is_edge)
    }
);

checked_string!(
    ProjectPattern,
    "the name of a Python project",
    "write it as you would for pip, with no version and no extras; a * at the end stands for any text",
    |text| is_word(text.strip_suffix('*').unwrap_or(text), "._-")
);

checked_string!(
    /// An atom that meets a Python requirement. The atom has no version, because it gets the versions of
    /// the requirement.
    Replacement,
    "an atom without a version",
    "write it like dev-build/cmake or sci-ml/onnx[${PYTHON_USEDEP}]; to choose the versions yourself, drop the requirement and add to `rdepend`",
    |text| {
        let is_one_atom = text.parse().is_ok_and(|it: Dependency| it.atom().is_some());
        is_one_atom && text.starts_with(|c: char| c.is_ascii_alphanumeric())
    }
);

#[derive(Debug, Clone, Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, default)]
pub struct PythonNames {
    /// The Python projects that this package provides. Each project has the same version numbers as this package.
    pub provides: Vec<ProjectPattern>,
    /// The Python projects that are parts of this package. Each part has version numbers of its own, so the version in
    /// a requirement on a part is ignored.
    pub contains: Vec<ProjectPattern>,
    /// The USE flag of this package that an extra or a contained project needs. Each key is the name of
    /// an extra or a project.
    pub flags: IndexMap<ProjectPattern, UseFlag>,
    /// The extras of this package whose requirements also become dependencies.
    pub extras: Vec<ProjectName>,
    /// The atoms that meet some of this package's Python requirements. Each key is the name of a required project.
    pub map: IndexMap<ProjectPattern, Replacement>,
    /// The Python requirements of this package that do not become dependencies.
    pub drop: Vec<ProjectPattern>,
}

impl ProjectPattern {
    /// Checks whether the pattern matches a project's name. `name` must be in the form that `normal_name` gives.
    pub fn matches(&self, name: &str) -> bool {
        let pattern = normal_name(self);
        let start = pattern.strip_suffix('*');
        start.map_or(pattern == name, |start| name.starts_with(start))
    }
}
