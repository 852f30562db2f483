//! Mistakes in a project's files. Each mistake has a place, and may have advice on how to fix it.

use std::fmt;
use std::ops::Range;
use std::sync::Arc;

use annotate_snippets::{AnnotationKind, Level, Origin, Renderer, Snippet};
use serde::Serialize;

/// A text file, with its path relative to the project's root.
#[derive(Debug, PartialEq, Eq)]
pub struct Source {
    pub path: String,
    pub text: String,
}

impl Source {
    /// Returns the offset at which a line starts. The first line has the number 1.
    pub fn line_start(&self, line: usize) -> usize {
        self.text
            .split_inclusive('\n')
            .take(line.saturating_sub(1))
            .map(str::len)
            .sum()
    }
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
pub struct Problem {
    file: String,
    line: Option<usize>,
    column: Option<usize>,
    message: String,
    help: Option<String>,
    #[serde(skip)]
    excerpt: Option<Box<Marked>>,
}

/// A range of bytes in a file.
#[derive(Debug, Clone, PartialEq, Eq)]
struct Marked {
    source: Arc<Source>,
    span: Range<usize>,
}

impl Problem {
    /// Makes a problem that is about a file, and not about one place in it.
    pub fn in_file(file: impl fmt::Display, message: impl fmt::Display) -> Self {
        Self {
            file: file.to_string(),
            line: None,
            column: None,
            message: message.to_string(),
            help: None,
            excerpt: None,
        }
    }

    /// Makes a problem at a range of bytes. Only the first line of the range is marked.
    pub fn at(source: &Arc<Source>, span: Range<usize>, message: impl fmt::Display) -> Self {
        let text = &source.text;
        let start = text.floor_char_boundary(span.start);
        let line_end = text[start..]
            .find('\n')
            .map_or(text.len(), |length| start + length);
        let end = text.floor_char_boundary(span.end.clamp(start, line_end));
        let before = &text[..start];
        let before_in_line = before.rsplit('\n').next().unwrap_or_default();
        Self {
            line: Some(before.matches('\n').count() + 1),
            column: Some(before_in_line.chars().count() + 1),
            excerpt: Some(Box::new(Marked {
                source: Arc::clone(source),
                span: start..end,
            })),
            ..Self::in_file(&source.path, message)
        }
    }

    pub fn help(self, help: impl Into<String>) -> Self {
        Self {
            help: Some(help.into()),
            ..self
        }
    }

    /// Suggests the name in `known` that is closest to `found`. If no name is close, lists all of them.
    pub fn suggest<'a>(self, found: &str, known: impl IntoIterator<Item = &'a str>) -> Self {
        let known: Vec<_> = known.into_iter().collect();
        let closest = known
            .iter()
            .max_by(|a, b| likeness(found, a).total_cmp(&likeness(found, b)));
        match closest {
            Some(name) if likeness(found, name) > 0.8 => {
                self.help(format!("did you mean `{name}`?"))
            }
            Some(_) => self.help(format!("expected one of: {}", known.join(", "))),
            None => self,
        }
    }
}

/// Rates from 0 to 1 how similar two names are. A package's name is also compared without its category.
fn likeness(found: &str, known: &str) -> f64 {
    let found = found.to_lowercase();
    let short = known.rsplit('/').next().unwrap_or(known);
    strsim::jaro_winkler(&found, known).max(strsim::jaro_winkler(&found, short))
}

impl fmt::Display for Problem {
    /// Writes the problem with colour codes. The code that prints it removes them if colour is not wanted.
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let title = Level::ERROR.primary_title(&self.message);
        let report = match self.excerpt.as_deref() {
            Some(Marked { source, span }) => {
                let mark = AnnotationKind::Primary.span(span.clone());
                title.element(
                    Snippet::source(&source.text)
                        .path(&source.path)
                        .annotation(mark),
                )
            }
            None => title.element(Origin::path(&self.file)),
        };
        let report = report.elements(self.help.iter().map(|help| Level::HELP.message(help)));
        f.write_str(&Renderer::styled().render(&[report]))
    }
}

/// All the problems that one run has found.
#[derive(Debug, Default, thiserror::Error)]
#[error("{}", itertools::join(.0, "\n\n"))]
pub struct Problems(pub Vec<Problem>);

impl Problems {
    /// Keeps the problems of a failed step, so that the next step can still run.
    pub fn keep<T>(&mut self, result: Result<T, impl Into<Self>>) -> Option<T> {
        let Self(problems) = match result {
            Ok(value) => return Some(value),
            Err(error) => error.into(),
        };
        for problem in problems {
            if !self.0.contains(&problem) {
                self.0.push(problem);
            }
        }
        None
    }

    /// Returns all the values if no result is an error, and otherwise all the problems.
    pub fn all<T>(
        results: impl IntoIterator<Item = Result<T, impl Into<Self>>>,
    ) -> Result<Vec<T>, Self> {
        let mut problems = Self::default();
        let values = results
            .into_iter()
            .filter_map(|result| problems.keep(result))
            .collect();
        problems.or(values)
    }

    pub fn or<T>(self, value: T) -> Result<T, Self> {
        if self.0.is_empty() {
            Ok(value)
        } else {
            Err(self)
        }
    }
}

impl From<Problem> for Problems {
    fn from(problem: Problem) -> Self {
        Self(vec![problem])
    }
}

impl From<crate::sys::FsError> for Problem {
    fn from(error: crate::sys::FsError) -> Self {
        let problem = Self::in_file(error.path.display(), &error.cause);
        if error.cause.kind() == std::io::ErrorKind::InvalidData {
            problem.help("save it as UTF-8")
        } else {
            problem
        }
    }
}

impl From<crate::sys::FsError> for Problems {
    fn from(error: crate::sys::FsError) -> Self {
        Problem::from(error).into()
    }
}
