//! The built-in templates and eclasses. A project's own file of the same name replaces a built-in file.

use std::collections::BTreeMap;
use std::sync::Arc;

use include_dir::{Dir, include_dir};
use minijinja::syntax::SyntaxConfig;
use minijinja::value::Serde;
use minijinja::{AutoEscape, Environment, UndefinedBehavior};

use super::bash;
use crate::gentoo::Digest;
use crate::spec::{Problem, Problems, Project, Source};

static BUILT_IN: Dir<'_> = include_dir!("$CARGO_MANIFEST_DIR/templates");

/// The templates that have no effect on what a spec's ebuild installs.
const NOT_INSTALLING: [&str; 7] = [
    "compiles.ebuild",
    "live.ebuild",
    "runner-adapters.ebuild",
    "runner.ebuild",
    "stack.ebuild",
    "suites.ebuild",
    "tests.ebuild",
];

/// Lists the name and the text of each built-in template and eclass.
pub fn built_in_templates<'a>() -> impl Iterator<Item = (&'a str, &'a str)> {
    let files = BUILT_IN.files().chain(BUILT_IN.dirs().flat_map(Dir::files));
    files.filter_map(|file| Some((file.path().to_str()?, file.contents_utf8()?)))
}

pub struct Templates<'a> {
    environment: Environment<'a>,
    sources: BTreeMap<&'a str, &'a str>,
    installing: Digest,
}

impl<'a> Templates<'a> {
    pub fn new(project: &'a Project) -> Result<Self, Problems> {
        let mut sources = BTreeMap::from_iter(built_in_templates());
        sources.extend(
            project
                .templates
                .iter()
                .map(|(name, text)| (name.as_str(), text.as_str())),
        );

        let mut environment = Environment::new();
        let syntax = SyntaxConfig::builder()
            .trim_blocks(true)
            .lstrip_blocks(true)
            .keep_trailing_newline(true)
            .build();
        environment.set_syntax(syntax.expect("the delimiters are the usual ones"));
        environment.set_undefined_behavior(UndefinedBehavior::Strict);
        environment.set_auto_escape_callback(|_| AutoEscape::None);
        environment.add_filter("bash", bash::body);
        environment.add_filter("expansion", bash::expansion);
        environment.add_filter("paragraph", bash::paragraph);
        environment.add_filter("quote", bash::quote);
        environment.add_filter("tab", bash::tab);
        environment.add_filter("xml", |text: &str| {
            quick_xml::escape::partial_escape(text).into_owned()
        });

        let jinja = sources
            .iter()
            .filter(|(name, _)| !name.starts_with("eclass/"));
        let added: Vec<_> = jinja
            .map(|(name, text)| environment.add_template(name, text))
            .collect();
        let installing = sources
            .iter()
            .filter(|(name, _)| name.ends_with(".ebuild") && !NOT_INSTALLING.contains(name));
        let templates = Self {
            installing: Digest::sha256(String::from_iter(installing.map(|(_, text)| *text))),
            environment,
            sources,
        };
        Problems::all(
            added
                .into_iter()
                .map(|result| result.map_err(|error| templates.problem(&error))),
        )?;
        Ok(templates)
    }

    pub fn render(&self, name: &str, context: impl serde::Serialize) -> Result<Vec<u8>, Problem> {
        let text = self
            .environment
            .get_template(name)
            .and_then(|template| template.render(Serde(context)));
        text.map(|text| [text.trim_end(), "\n"].concat().into_bytes())
            .map_err(|error| self.problem(&error))
    }

    /// Returns the digest of all the templates that can affect what an ebuild installs.
    pub fn installing(&self) -> &Digest {
        &self.installing
    }

    /// Returns the text of an eclass. Eclasses are plain bash, so they are not rendered as templates.
    pub fn eclass(&self, name: &str) -> Option<&'a str> {
        self.sources
            .get(format!("eclass/{name}.eclass").as_str())
            .copied()
    }

    fn problem(&self, error: &minijinja::Error) -> Problem {
        // An error in an included template is wrapped in another error for each include, so the innermost one is used.
        let chain = std::iter::successors(Some(error), |error| {
            std::error::Error::source(*error)?.downcast_ref()
        });
        let error = chain
            .filter(|error| error.name().is_some())
            .last()
            .unwrap_or(error);
        let name = error.name().unwrap_or_default();
        let text = self
            .sources
            .get(name)
            .copied()
            .unwrap_or_default()
            .to_owned();
        let source = Arc::new(Source {
            path: format!("templates/{name}"),
            text,
        });
        let span = error
            .range()
            .unwrap_or(source.line_start(error.line().unwrap_or(1))..source.text.len());
        let message = error.detail().map_or(error.kind().to_string(), |detail| {
            format!("{}: {detail}", error.kind())
        });
        let in_comment = source
            .text
            .contains("${#")
            .then_some("Jinja reads ${# as the start of a comment, so write ${{ '{#' }} instead");
        let problem = Problem::at(&source, span, message);
        in_comment.into_iter().fold(problem, Problem::help)
    }
}

/// Checks whether a project's template, given as its name and text, is more than a copy of a built-in one.
pub(super) fn is_own((name, text): &(&String, &String)) -> bool {
    !built_in_templates().any(|built_in| built_in == (name.as_str(), text.as_str()))
}
