//! An ebuild's functions, and the bash that a spec gives for them.

use std::borrow::Borrow;
use std::fmt;
use std::str::FromStr;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::Sandbox;
use crate::text_type::{Invalid, is_word, text_type};

/// The phases of EAPI 8 and of distutils-r1.eclass, in the order in which an ebuild lists them.
pub const PHASES: [&str; 25] = [
    "pkg_pretend",
    "pkg_setup",
    "pkg_nofetch",
    "src_unpack",
    "src_prepare",
    "python_prepare_all",
    "python_prepare",
    "src_configure",
    "python_configure_all",
    "python_configure",
    "src_compile",
    "python_compile",
    "python_compile_all",
    "src_test",
    "python_test",
    "python_test_all",
    "src_install",
    "python_install",
    "python_install_all",
    "pkg_preinst",
    "pkg_postinst",
    "pkg_prerm",
    "pkg_postrm",
    "pkg_config",
    "pkg_info",
];

/// The name of a phase, or of a helper function that the spec defines.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct FunctionName(String);

impl FunctionName {
    pub fn as_str(&self) -> &str {
        &self.0
    }

    pub fn is_helper(&self) -> bool {
        !PHASES.contains(&self.as_str())
    }
}

impl FromStr for FunctionName {
    type Err = Invalid;

    fn from_str(text: &str) -> Result<Self, Invalid> {
        let folded = text.to_ascii_lowercase().replace('-', "_");
        if PHASES.contains(&folded.as_str()) {
            return Ok(Self(folded));
        }
        // A misspelt phase must not be accepted as a helper function, because Portage would never call it.
        if folded.starts_with("src_") || folded.starts_with("pkg_") {
            let distance = |phase: &&str| strsim::levenshtein(phase, &folded);
            let closest = PHASES.into_iter().min_by_key(distance).unwrap_or_default();
            return Err(Invalid::new(
                text,
                "a phase",
                format!("did you mean `{closest}`?"),
            ));
        }
        if !is_word(text, "_-") || !text.starts_with(|c: char| c.is_ascii_alphabetic() || c == '_')
        {
            let rule = "use letters, digits, _ and -, and start with a letter or _";
            return Err(Invalid::new(text, "a function's name", rule));
        }
        Ok(Self(text.to_owned()))
    }
}

impl Borrow<str> for FunctionName {
    fn borrow(&self) -> &str {
        &self.0
    }
}

impl fmt::Display for FunctionName {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

text_type!(FunctionName);

#[derive(Debug, Clone, Default, Deserialize, Serialize, JsonSchema)]
#[serde(deny_unknown_fields, default, rename = "HookOrText")]
pub struct Hook {
    /// Bash that runs in place of what the phase would do.
    pub replace: Option<String>,
    /// Bash that runs at the start of the phase.
    pub before: Option<String>,
    /// Bash that runs at the end of the phase.
    pub after: Option<String>,
    /// The paths and devices that the phase may use outside Portage's build folder.
    pub sandbox: Sandbox,
}
