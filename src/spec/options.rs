//! Options for a build system. An option may depend on a USE flag.

use std::borrow::Cow;
use std::fmt;
use std::hash::Hash;
use std::marker::PhantomData;
use std::str::FromStr;

use indexmap::IndexMap;
use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::de::{Error, MapAccess, Visitor};
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use super::text::Expansion;
use crate::gentoo::FlagTest;
use crate::text_type::Invalid;

/// The options of one build. `K` is the type of an option's name, which depends on the build system.
#[derive(Debug, Clone)]
pub struct Options<K> {
    always: IndexMap<K, Expansion>,
    by_flag: Vec<(FlagTest, IndexMap<K, Expansion>)>,
}

/// The options below one key `flag?`, or the options that depend on no USE flag.
#[derive(Debug, Serialize)]
pub struct OptionGroup<'a> {
    pub condition: Option<&'a FlagTest>,
    pub options: IndexMap<&'a str, &'a Expansion>,
}

impl<K: std::borrow::Borrow<str>> Options<K> {
    pub fn groups(&self) -> Vec<OptionGroup<'_>> {
        let by_flag = self
            .by_flag
            .iter()
            .map(|(test, options)| (Some(test), options));
        let groups = [(None, &self.always)].into_iter().chain(by_flag);
        let groups = groups.map(|(condition, options)| OptionGroup {
            condition,
            options: options
                .iter()
                .map(|(name, value)| (name.borrow(), value))
                .collect(),
        });
        groups.filter(|group| !group.options.is_empty()).collect()
    }
}

impl<K> Default for Options<K> {
    fn default() -> Self {
        Self {
            always: IndexMap::new(),
            by_flag: Vec::new(),
        }
    }
}

/// A template sees `build.options` as a map of only those options that depend on no USE flag.
impl<K: Serialize> Serialize for Options<K> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        self.always.serialize(serializer)
    }
}

enum OptionKey<K> {
    Name(K),
    Condition(FlagTest),
}

impl<'de, K: FromStr<Err = Invalid>> Deserialize<'de> for OptionKey<K> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let text = String::deserialize(deserializer)?;
        let key = match text.strip_suffix('?') {
            Some(test) => test.parse().map(Self::Condition),
            None => text.parse().map(Self::Name),
        };
        key.map_err(Error::custom)
    }
}

struct OptionsVisitor<K>(PhantomData<K>);

impl<'de, K: FromStr<Err = Invalid> + Deserialize<'de> + Eq + Hash> Visitor<'de>
    for OptionsVisitor<K>
{
    type Value = Options<K>;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("options")
    }

    fn visit_map<A: MapAccess<'de>>(self, mut entries: A) -> Result<Options<K>, A::Error> {
        let mut options = Options::default();
        while let Some(key) = entries.next_key()? {
            match key {
                OptionKey::Name(name) => drop(options.always.insert(name, entries.next_value()?)),
                OptionKey::Condition(test) => options.by_flag.push((test, entries.next_value()?)),
            }
        }
        Ok(options)
    }
}

impl<'de, K: FromStr<Err = Invalid> + Deserialize<'de> + Eq + Hash> Deserialize<'de>
    for Options<K>
{
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_map(OptionsVisitor(PhantomData))
    }
}

impl<K> JsonSchema for Options<K> {
    fn schema_name() -> Cow<'static, str> {
        "Options".into()
    }

    fn json_schema(_: &mut SchemaGenerator) -> Schema {
        let value = serde_json::json!({ "type": ["string", "number", "boolean"] });
        json_schema!({
            "type": "object",
            "patternProperties": { "\\?$": { "type": "object", "additionalProperties": value } },
            "additionalProperties": value,
        })
    }
}
