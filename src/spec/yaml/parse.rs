//! Parses the text of a spec into a tree with positions.

use std::ops::Range;
use std::sync::Arc;

use serde::de::{self, Deserialize, Deserializer, MapAccess, SeqAccess};
use serde_saphyr::{Error, Location, Spanned};

use super::{Node, Value};
use crate::spec::{Problem, Source};

const MAX_DEPTH: usize = 32;
/// The limit on nodes. Each node that an alias repeats counts again, which stops a "billion laughs" file.
const MAX_NODES: usize = 50_000;
/// The limit on text, in MiB. Text that an alias repeats counts again.
const MAX_TEXT: usize = 4;

pub fn parse(source: Source) -> Result<Node, Problem> {
    let source = Arc::new(source);
    let options = serde_saphyr::options! {
        strict_booleans: true,
        reject_unsupported_tags: true,
        with_snippet: false,
        budget: serde_saphyr::budget! { max_depth: MAX_DEPTH, max_nodes: MAX_NODES, max_total_scalar_bytes: MAX_TEXT << 20 },
    };
    match serde_saphyr::from_str_with_options(&source.text, options) {
        Ok(raw) => Ok(node(raw, &source)),
        Err(error) => Err(explain(&error, &source)),
    }
}

enum Raw {
    Null,
    Text(String),
    /// A number or a boolean. The spelling is taken from the file, so that `12.10` stays `12.10`.
    Plain,
    List(Vec<Placed>),
    Map(Vec<(Placed, Placed)>),
}

/// A value with its position. The library's `Spanned` is several times as large, which matters because a project
/// keeps the tree of every spec in memory.
#[derive(serde::Deserialize)]
#[serde(from = "Spanned<Raw>")]
struct Placed {
    raw: Raw,
    span: Range<usize>,
}

impl From<Spanned<Raw>> for Placed {
    fn from(spanned: Spanned<Raw>) -> Self {
        Self {
            span: span(spanned.defined),
            raw: spanned.value,
        }
    }
}

fn span(location: Location) -> Range<usize> {
    let start = location.span().byte_offset().unwrap_or(0) as usize;
    start..start + location.span().byte_len().unwrap_or(0) as usize
}

fn node(Placed { raw, span }: Placed, source: &Arc<Source>) -> Node {
    let value = match raw {
        Raw::Null => Value::Null,
        Raw::Text(text) => Value::Text(text),
        Raw::Plain => Value::Text(source.text.get(span.clone()).unwrap_or_default().to_owned()),
        Raw::List(items) => Value::List(items.into_iter().map(|item| node(item, source)).collect()),
        Raw::Map(entries) => Value::Map(
            entries
                .into_iter()
                .map(|(k, v)| (node(k, source), node(v, source)))
                .collect(),
        ),
    };
    Node {
        value,
        source: Arc::clone(source),
        span,
    }
}

/// Turns the library's error into a problem. The likely cause is guessed from the line that the error points at.
fn explain(error: &Error, source: &Arc<Source>) -> Problem {
    let location = error.location();
    let line_start = source.line_start(location.map_or(1, |it| it.line() as usize));
    let line = source.text[line_start..].lines().next().unwrap_or_default();
    let column = location.map_or(1, |it| it.column() as usize);
    let before = line.chars().take(column.saturating_sub(1));
    let offset = line_start + before.map(char::len_utf8).sum::<usize>();
    let at = |message: &str| Problem::at(source, offset..offset + 1, message);

    let rendered = error.render_with_formatter(&serde_saphyr::UserMessageFormatter);
    let message = rendered.split(" at line ").next().unwrap_or_default();
    if let Error::DuplicateMappingKey { key, .. } = error.original_error() {
        let key = key.as_deref().unwrap_or_default();
        return at(&format!("duplicate key `{key}`"))
            .help("keep one of the two, and remove the other");
    }
    if is_over_a_limit(error, message) {
        return at("this file is too large or too deeply nested").help(format!(
            "the limits are {MAX_DEPTH} levels, {MAX_NODES} values and {MAX_TEXT} MiB, counting what aliases repeat"
        ));
    }
    if line.trim_start_matches(' ').starts_with('\t') {
        return at("this line has a tab in the indentation").help("indent with spaces");
    }
    for sign in ['!', '>', '*'] {
        if let Some(problem) = unquoted_value(source, line_start, line, sign) {
            return problem;
        }
    }
    if line.matches(": ").count() > 1 {
        return at(message).help("quote text that has a colon in it");
    }
    at(message)
}

/// Checks whether the error is about a limit. The YAML scanner has its own limit on nested brackets, and reports
/// that limit as an ordinary syntax error.
fn is_over_a_limit(error: &Error, message: &str) -> bool {
    let is_over_budget = matches!(
        error.original_error(),
        Error::Budget { .. } | Error::AliasReplayLimitExceeded { .. }
    );
    is_over_budget || message.contains("recursion limit")
}

/// Looks for a value that starts with `sign` and so needs quotes. For example, YAML reads the atom `>=dev-libs/x-1` as
/// the start of folded text.
fn unquoted_value(
    source: &Arc<Source>,
    line_start: usize,
    line: &str,
    sign: char,
) -> Option<Problem> {
    let mut words = line.split([' ', '[', ',', '{']);
    let word = words
        .find(|word| word.starts_with(sign) && word.len() > 1 && !matches!(*word, ">-" | ">+"))?;
    let offset = line_start + line.find(word)?;
    let value = word.trim_end_matches([']', '}', ':']);
    let message = format!("a value that starts with {sign} has a special meaning in YAML");
    let problem = Problem::at(source, offset..offset + value.len(), message);
    Some(problem.help(format!("quote it: \"{value}\"")))
}

impl<'de> Deserialize<'de> for Raw {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(RawVisitor)
    }
}

struct RawVisitor;

macro_rules! plain {
    ($($method:ident: $kind:ty),*) => {
        $(fn $method<E>(self, _: $kind) -> Result<Raw, E> {
            Ok(Raw::Plain)
        })*
    };
}

impl<'de> de::Visitor<'de> for RawVisitor {
    type Value = Raw;

    fn expecting(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str("a YAML value")
    }

    plain!(visit_bool: bool, visit_i64: i64, visit_u64: u64, visit_i128: i128, visit_u128: u128, visit_f64: f64);

    fn visit_unit<E>(self) -> Result<Raw, E> {
        Ok(Raw::Null)
    }

    fn visit_str<E>(self, text: &str) -> Result<Raw, E> {
        Ok(Raw::Text(text.to_owned()))
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut items: A) -> Result<Raw, A::Error> {
        std::iter::from_fn(|| items.next_element().transpose())
            .collect::<Result<_, _>>()
            .map(Raw::List)
    }

    fn visit_map<A: MapAccess<'de>>(self, mut entries: A) -> Result<Raw, A::Error> {
        std::iter::from_fn(|| entries.next_entry().transpose())
            .collect::<Result<_, _>>()
            .map(Raw::Map)
    }
}
