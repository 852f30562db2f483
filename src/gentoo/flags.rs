//! Sets of USE flags, and tests of one flag.

use std::collections::BTreeSet;
use std::fmt;
use std::str::FromStr;

use super::UseFlag;
use crate::text_type::{Invalid, text_type};

/// The flags that are on.
pub type UseSet = BTreeSet<UseFlag>;

/// A test that a flag is on, written `flag`, or that it is off, written `!flag` or `-flag`.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct FlagTest {
    pub flag: UseFlag,
    pub on: bool,
}

impl FlagTest {
    pub fn on(flag: UseFlag) -> Self {
        Self { flag, on: true }
    }

    pub fn off(flag: UseFlag) -> Self {
        Self { flag, on: false }
    }

    pub fn holds(&self, flags: &UseSet) -> bool {
        flags.contains(&self.flag) == self.on
    }

    /// Writes the test in the form that package.use and `--use` take: `flag` or `-flag`.
    pub fn as_setting(&self) -> String {
        format!("{}{}", if self.on { "" } else { "-" }, self.flag)
    }

    /// Changes `flags` so that the test is true.
    pub fn apply(&self, flags: &mut UseSet) {
        if self.on {
            flags.insert(self.flag.clone());
        } else {
            flags.remove(&self.flag);
        }
    }
}

impl FromStr for FlagTest {
    type Err = Invalid;

    fn from_str(text: &str) -> Result<Self, Invalid> {
        let negated = text.strip_prefix(['!', '-']);
        Ok(Self {
            flag: negated.unwrap_or(text).parse()?,
            on: negated.is_none(),
        })
    }
}

impl fmt::Display for FlagTest {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}{}", if self.on { "" } else { "!" }, self.flag)
    }
}

text_type!(FlagTest);
