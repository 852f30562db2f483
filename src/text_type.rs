//! Support for types that are written as one string in files and on command lines.

/// The error for text that is not a valid value of the expected type.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("`{text}` is not {expected}: {why}")]
pub struct Invalid {
    pub text: String,
    expected: &'static str,
    why: String,
}

impl Invalid {
    pub fn new(text: &str, expected: &'static str, why: impl Into<String>) -> Self {
        Self {
            text: text.to_owned(),
            expected,
            why: why.into(),
        }
    }
}

/// Gives serde and JSON Schema support to a type that has `FromStr` and `Display`.
macro_rules! text_type {
    ($name:ty) => {
        $crate::text_type::text_type!($name, "string");
    };
    ($name:ty, $json_type:tt) => {
        impl serde::Serialize for $name {
            fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
                serializer.collect_str(self)
            }
        }

        impl<'de> serde::Deserialize<'de> for $name {
            fn deserialize<D: serde::Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
                String::deserialize(deserializer)?.parse().map_err(serde::de::Error::custom)
            }
        }

        impl schemars::JsonSchema for $name {
            fn inline_schema() -> bool {
                true
            }

            fn schema_name() -> std::borrow::Cow<'static, str> {
                stringify!($name).into()
            }

            fn json_schema(_: &mut schemars::SchemaGenerator) -> schemars::Schema {
                schemars::json_schema!({ "type": $json_type })
            }
        }
    };
}

/// Declares a string type whose values are always valid. `$valid` checks a string, and `$rule` states the rule in
/// words.
macro_rules! checked_string {
    ($(#[$doc:meta])* $name:ident, $expected:literal, $rule:literal, $valid:expr) => {
        $(#[$doc])*
        #[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
        pub struct $name(String);

        impl std::str::FromStr for $name {
            type Err = $crate::text_type::Invalid;

            fn from_str(text: &str) -> Result<Self, Self::Err> {
                let valid: fn(&str) -> bool = $valid;
                if valid(text) { Ok(Self(text.to_owned())) } else { Err(Self::Err::new(text, $expected, $rule)) }
            }
        }

        impl $name {
            #[allow(dead_code, reason = "not every such type is needed as plain text")]
            pub fn as_str(&self) -> &str {
                &self.0
            }
        }

        impl std::ops::Deref for $name {
            type Target = str;

            fn deref(&self) -> &str {
                &self.0
            }
        }

        impl std::borrow::Borrow<str> for $name {
            fn borrow(&self) -> &str {
                &self.0
            }
        }

        impl std::fmt::Display for $name {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                f.pad(&self.0)
            }
        }

        $crate::text_type::text_type!($name);
    };
}

pub(crate) use {checked_string, text_type};

/// Checks that `text` is not empty, and has only ASCII letters, digits and the characters of `extra`.
pub fn is_word(text: &str, extra: &str) -> bool {
    !text.is_empty()
        && text
            .chars()
            .all(|c| c.is_ascii_alphanumeric() || extra.contains(c))
}

/// Formats a number with its noun, such as `1 cell` or `2 cells`.
pub fn count(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}
