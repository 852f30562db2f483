//! How Python's project names relate to a package.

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
    "write it as pip takes it, with no version and no extras",
    |text| {
        let is_edge = |c: char| c.is_ascii_alphanumeric();
        is_word(text, "._-") && text.starts_with(is_edge) && text.ends_with(is_edge)
    }
);

checked_string!(
    ProjectPattern,
    "the name of a Python project",
    "write it as pip takes it, with no version and no extras; a * at the end stands for any text",
    |text| is_word(text.strip_suffix('*').unwrap_or(text), "._-")
);

checked_string!(
    /// An atom with no version, since it gets the requirement's.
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
    /// The Python projects that this package stands for. They have the same versions as the package.
    pub provides: Vec<ProjectPattern>,
    /// The Python projects that are parts of this package. They have versions of their own, which are not compared.
    pub contains: Vec<ProjectPattern>,
    /// The USE flag of this package that an extra, or a contained project, needs.
    pub flags: IndexMap<ProjectPattern, UseFlag>,
    /// The extras of this package whose requirements become dependencies too.
    pub extras: Vec<ProjectName>,
    /// For a requirement of this package, the atom that meets it.
    pub map: IndexMap<ProjectPattern, Replacement>,
    /// The requirements of this package that become no dependency.
    pub drop: Vec<ProjectPattern>,
}

impl ProjectPattern {
    /// `name` is in its normal form.
    pub fn matches(&self, name: &str) -> bool {
        let pattern = normal_name(self);
        let start = pattern.strip_suffix('*');
        start.map_or(pattern == name, |start| name.starts_with(start))
    }
}
