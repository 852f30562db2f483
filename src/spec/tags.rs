//! The patterns that turn upstream's tags into versions.

use regex::Regex;
use schemars::JsonSchema;
use serde::Deserialize;

use super::VersionText;
use crate::text_type::{Invalid, checked_string};

#[derive(Debug, Clone, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(try_from = "Written", rename = "TagOrText")]
pub enum TagPattern {
    /// The tag is the version with fixed text before and after it, as in `v${PV}`.
    Around { before: String, after: String },
    /// The tag matches a regular expression. `version` refers to the expression's groups as `$1`, `$2` and so on.
    Mapped {
        expression: TagRegex,
        version: String,
    },
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, rename = "TagOrText")]
struct Written {
    /// A tag with ${PV} in place of the version. If you give `version`, the pattern is instead a regular expression
    /// that must match the entire tag.
    pattern: String,
    /// The Gentoo version that the tag stands for. Write $1, $2 and so on for the groups of the regular expression.
    version: Option<String>,
}

impl TryFrom<Written> for TagPattern {
    type Error = String;

    fn try_from(Written { pattern, version }: Written) -> Result<Self, String> {
        let Some(version) = version else {
            return Self::around(&pattern);
        };
        let expression: TagRegex = pattern
            .parse()
            .map_err(|error: Invalid| error.to_string())?;
        let groups = expression.groups();
        let names_a_group = |rest: &str| {
            let number = rest.chars().next().and_then(|digit| digit.to_digit(10));
            number.is_some_and(|number| (1..=groups).contains(&(number as usize)))
        };
        if !version.contains('$') || !version.split('$').skip(1).all(names_a_group) {
            return Err(format!(
                "`{version}` must name the groups of `{pattern}` as $1, $2 and so on; the number of groups is {groups}"
            ));
        }
        Ok(Self::Mapped {
            expression,
            version,
        })
    }
}

impl TagPattern {
    pub fn around(text: &str) -> Result<Self, String> {
        let sides = text
            .split_once("${PV}")
            .filter(|_| text.matches('$').count() == 1);
        let (before, after) = sides.ok_or_else(|| {
            format!("`{text}` is not a tag pattern: a pattern needs ${{PV}} once, and no other variable; write it like v${{PV}}")
        })?;
        text.parse::<VersionText>()
            .map_err(|error| error.to_string())?;
        Ok(Self::Around {
            before: before.to_owned(),
            after: after.to_owned(),
        })
    }

    pub(super) fn usual() -> Vec<Self> {
        vec![Self::around("v${PV}").expect("a valid pattern")]
    }
}

checked_string!(
    /// A regular expression for tags. Reading a spec only parses the expression, because only a bump needs it compiled.
    TagRegex,
    "a regular expression",
    "check its brackets and backslashes, and put it between single quotes",
    |text| regex_syntax::parse(text).is_ok()
);

impl TagRegex {
    fn groups(&self) -> usize {
        regex_syntax::parse(self).map_or(0, |tree| tree.properties().explicit_captures_len())
    }

    /// Compiles the expression so that it must match an entire tag.
    pub fn compile(&self) -> Result<Regex, regex::Error> {
        Regex::new(&format!("^(?:{self})$"))
    }
}
