//! Converts the tree to Rust types, and accepts any form that has only one meaning. Each error points at its node.
//!
//! One value is accepted in place of a list. A struct whose name ends in `OrText` may be written as its first field
//! alone.

use itertools::join;
use serde::de::value::{MapDeserializer, SeqDeserializer};
use serde::de::{self, DeserializeOwned, Deserializer, IntoDeserializer, Visitor};

use super::{Node, Value, same_key};
use crate::spec::Problem;

impl Node {
    pub fn typed<T: DeserializeOwned>(&self) -> Result<T, Problem> {
        T::deserialize(Reader::new(self)).map_err(|error| error.pinned(self))
    }
}

#[derive(Debug, thiserror::Error)]
enum Error {
    #[error("{0}")]
    Pinned(Problem),
    #[error("{0}")]
    Loose(String),
    #[error("unknown key `{found}`")]
    Unknown {
        found: String,
        known: &'static [&'static str],
    },
}

impl Error {
    fn pinned(self, node: &Node) -> Problem {
        match &self {
            Self::Pinned(problem) => problem.clone(),
            Self::Unknown { found, known } => {
                node.problem(&self).suggest(found, known.iter().copied())
            }
            // A message about some text begins with that text in backticks, which finds the place in a long block.
            Self::Loose(message) => {
                node.problem_in_text(message.split('`').nth(1).unwrap_or_default(), message)
            }
        }
    }
}

impl de::Error for Error {
    fn custom<T: std::fmt::Display>(message: T) -> Self {
        Self::Loose(message.to_string())
    }

    fn unknown_field(found: &str, known: &'static [&'static str]) -> Self {
        Self::Unknown {
            found: found.to_owned(),
            known,
        }
    }

    fn unknown_variant(found: &str, known: &'static [&'static str]) -> Self {
        Self::unknown_field(found, known)
    }

    fn missing_field(field: &'static str) -> Self {
        Self::Loose(format!("the key {field} is missing here"))
    }

    fn duplicate_field(field: &'static str) -> Self {
        Self::Loose(format!("the key {field} is given twice"))
    }
}

#[derive(Clone, Copy)]
struct Reader<'a> {
    node: &'a Node,
    /// The correct spelling of a key, which is read in place of the node's text.
    spelling: Option<&'static str>,
}

impl<'a> Reader<'a> {
    fn new(node: &'a Node) -> Self {
        Self {
            node,
            spelling: None,
        }
    }

    fn key(node: &'a Node, known: &[&'static str]) -> Self {
        Self {
            node,
            spelling: known
                .iter()
                .copied()
                .find(|name| same_key(name, node.text())),
        }
    }

    fn pin<T>(self, result: Result<T, Error>) -> Result<T, Error> {
        result.map_err(|error| Error::Pinned(error.pinned(self.node)))
    }

    fn wrong<T>(self, expected: &str) -> Result<T, Error> {
        let found = match &self.node.value {
            Value::Null => "nothing".to_owned(),
            Value::Text(text) => format!("`{}`", text.lines().next().unwrap_or_default()),
            Value::List(_) => "a list".to_owned(),
            Value::Map(_) => "keys with values".to_owned(),
        };
        let problem = self
            .node
            .problem(format!("expected {expected}, found {found}"));
        Err(Error::Pinned(match (expected, &self.node.value) {
            ("text", Value::List(_) | Value::Map(_)) => {
                problem.help("quote text that has [ ] { } or a colon in it")
            }
            ("keys with values", Value::List(_)) => {
                problem.help("write a line `name: value` for each entry, with no - in front")
            }
            _ => problem,
        }))
    }

    fn entries(self, known: &'static [&'static str]) -> Result<Entries<'a>, Error> {
        match &self.node.value {
            Value::Map(_) | Value::Null => Ok(Entries {
                rest: self.node.entries().iter(),
                known,
                value: self.node,
            }),
            _ => self.wrong("keys with values"),
        }
    }
}

/// Reads a node, and points any error at it. An error from a conversion has no place yet, because the conversion runs
/// after the deserializer has returned.
fn read<'de, S: de::DeserializeSeed<'de>>(seed: S, reader: Reader<'_>) -> Result<S::Value, Error> {
    reader.pin(seed.deserialize(reader))
}

struct Entries<'a> {
    rest: std::slice::Iter<'a, (Node, Node)>,
    known: &'static [&'static str],
    value: &'a Node,
}

impl<'de> de::MapAccess<'de> for Entries<'_> {
    type Error = Error;

    fn next_key_seed<S: de::DeserializeSeed<'de>>(
        &mut self,
        seed: S,
    ) -> Result<Option<S::Value>, Error> {
        let Some((key, value)) = self.rest.next() else {
            return Ok(None);
        };
        self.value = value;
        read(seed, Reader::key(key, self.known)).map(Some)
    }

    fn next_value_seed<S: de::DeserializeSeed<'de>>(&mut self, seed: S) -> Result<S::Value, Error> {
        read(seed, Reader::new(self.value))
    }
}

struct Items<'a>(std::slice::Iter<'a, Node>);

impl<'de> de::SeqAccess<'de> for Items<'_> {
    type Error = Error;

    fn next_element_seed<S: de::DeserializeSeed<'de>>(
        &mut self,
        seed: S,
    ) -> Result<Option<S::Value>, Error> {
        self.0
            .next()
            .map(|item| read(seed, Reader::new(item)))
            .transpose()
    }
}

impl IntoDeserializer<'_, Error> for Reader<'_> {
    type Deserializer = Self;

    fn into_deserializer(self) -> Self {
        self
    }
}

impl<'de> Deserializer<'de> for Reader<'_> {
    type Error = Error;

    fn deserialize_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        match &self.node.value {
            Value::Text(text) => visitor.visit_str(self.spelling.unwrap_or(text)),
            _ => self.wrong("text"),
        }
    }

    fn deserialize_bool<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        match self.node.text().to_ascii_lowercase().as_str() {
            "true" | "yes" | "on" => visitor.visit_bool(true),
            "false" | "no" | "off" => visitor.visit_bool(false),
            _ => self.wrong("true or false"),
        }
    }

    fn deserialize_u32<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        self.node.text().parse().map_or_else(
            |_| self.wrong("a whole number"),
            |number| visitor.visit_u32(number),
        )
    }

    fn deserialize_option<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        if matches!(self.node.value, Value::Null) {
            visitor.visit_none()
        } else {
            visitor.visit_some(self)
        }
    }

    fn deserialize_newtype_struct<V: Visitor<'de>>(
        self,
        _: &'static str,
        visitor: V,
    ) -> Result<V::Value, Error> {
        visitor.visit_newtype_struct(self)
    }

    fn deserialize_seq<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        match &self.node.value {
            Value::Null => visitor.visit_seq(SeqDeserializer::new(std::iter::empty::<Self>())),
            Value::List(items) => visitor.visit_seq(Items(items.iter())),
            Value::Text(text) if text.trim().contains(' ') => {
                let as_list = format!(
                    "for several values, write [{}]",
                    join(text.split_whitespace(), ", ")
                );
                let one = visitor.visit_seq(Items(std::slice::from_ref(self.node).iter()));
                one.map_err(|error| Error::Pinned(error.pinned(self.node).help(as_list)))
            }
            _ => visitor.visit_seq(Items(std::slice::from_ref(self.node).iter())),
        }
    }

    fn deserialize_map<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        visitor.visit_map(self.entries(&[])?)
    }

    fn deserialize_struct<V: Visitor<'de>>(
        self,
        name: &'static str,
        fields: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value, Error> {
        match self.node.value {
            Value::Text(_) if name.ends_with("OrText") => {
                visitor.visit_map(MapDeserializer::new([(fields[0], self)].into_iter()))
            }
            _ => visitor.visit_map(self.entries(fields)?),
        }
    }

    fn deserialize_enum<V: Visitor<'de>>(
        self,
        _: &'static str,
        variants: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value, Error> {
        let key = Reader::key(self.node, variants);
        match &self.node.value {
            Value::Map(entries) if entries.len() == 1 => visitor.visit_enum(EnumReader(
                Reader::key(&entries[0].0, variants),
                &entries[0].1,
            )),
            Value::Text(_) => visitor.visit_enum(EnumReader(
                key,
                &Node {
                    value: Value::Null,
                    ..self.node.clone()
                },
            )),
            _ => self.wrong(&format!("exactly one of {}", variants.join(", "))),
        }
    }

    fn deserialize_ignored_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        visitor.visit_unit()
    }

    serde::forward_to_deserialize_any! {
        i8 i16 i32 i64 u8 u16 u64 f32 f64 char str string bytes byte_buf unit unit_struct tuple tuple_struct identifier
    }
}

/// The name of an enum's variant, and its content.
struct EnumReader<'a>(Reader<'a>, &'a Node);

impl<'de> de::EnumAccess<'de> for EnumReader<'_> {
    type Error = Error;
    type Variant = Self;

    fn variant_seed<S: de::DeserializeSeed<'de>>(self, seed: S) -> Result<(S::Value, Self), Error> {
        Ok((read(seed, self.0)?, self))
    }
}

impl<'de> de::VariantAccess<'de> for EnumReader<'_> {
    type Error = Error;

    fn unit_variant(self) -> Result<(), Error> {
        if matches!(self.1.value, Value::Null) {
            Ok(())
        } else {
            Reader::new(self.1).wrong("nothing")
        }
    }

    fn newtype_variant_seed<S: de::DeserializeSeed<'de>>(self, seed: S) -> Result<S::Value, Error> {
        read(seed, Reader::new(self.1))
    }

    fn tuple_variant<V: Visitor<'de>>(self, _: usize, visitor: V) -> Result<V::Value, Error> {
        Reader::new(self.1).deserialize_seq(visitor)
    }

    fn struct_variant<V: Visitor<'de>>(
        self,
        fields: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value, Error> {
        Reader::new(self.1).deserialize_struct("", fields, visitor)
    }
}
