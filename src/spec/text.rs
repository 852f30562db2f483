//! The kinds of text in a spec. Each kind has its own rules for how the text may be written into bash.

use std::fmt;
use std::str::FromStr;
use std::sync::LazyLock;
use std::time::Duration;

use itertools::join;
use regex::{Captures, Regex};

use crate::gentoo::PackageName;
use crate::text_type::{Invalid, checked_string, is_word, text_type};

/// One line of prose, which is never run as code. Line breaks in the YAML become spaces.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Line(String);

impl FromStr for Line {
    type Err = Invalid;

    fn from_str(text: &str) -> Result<Self, Invalid> {
        let line = join(text.trim().lines().map(str::trim), " ");
        if line.is_empty() || line.contains(char::is_control) {
            return Err(Invalid::new(
                text,
                "a line of text",
                "it must not be empty or contain control characters",
            ));
        }
        Ok(Self(line))
    }
}

impl fmt::Display for Line {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

text_type!(Line);

/// Prose that keeps its line breaks. The prose is safe to write into comment lines.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Paragraphs(String);

impl Paragraphs {
    pub fn lines(&self) -> impl Iterator<Item = &str> {
        self.0.lines()
    }
}

impl FromStr for Paragraphs {
    type Err = Invalid;

    fn from_str(text: &str) -> Result<Self, Invalid> {
        Line::from_str(text)?;
        Ok(Self(join(text.trim().lines().map(str::trim_end), "\n")))
    }
}

impl fmt::Display for Paragraphs {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

text_type!(Paragraphs);

checked_string!(
    /// Bash code that goes between double quotes in an ebuild, such as `$(usex test)`.
    Expansion,
    "a bash word",
    "it must be one line, with its double quotes in pairs, and each $( and ${ closed",
    |text| {
        let quotes = text.replace("\\\"", "").matches('"').count();
        let code = text.replace("\\$", "");
        let closes = |open, close| code.matches(open).count() <= code.matches(close).count();
        !text.contains(char::is_control) && quotes % 2 == 0 && closes("$(", ')') && closes("${", '}')
    }
);

checked_string!(
    /// A path that cannot leave the folder it starts from.
    RelPath,
    "a relative path",
    "use letters, digits and +_.-/ with no .. and no leading / or -",
    |text| is_path(text) && !text.starts_with(['/', '-'])
);

checked_string!(
    /// A `RelPath` in which `*` stands for any text.
    PathPattern,
    "a relative path",
    "use letters, digits, * and +_.-/ with no .. and no leading / or -",
    |text| text.replace('*', "x").parse::<RelPath>().is_ok()
);

checked_string!(
    AbsPath,
    "an absolute path",
    "start with / and use letters, digits and +_.-/ with no ..",
    |text| { is_path(text) && text.starts_with('/') }
);

checked_string!(
    /// A folder in which programs and libraries look for libraries when they run.
    RunPath,
    "a run-time search path",
    "write $ORIGIN, a path below $ORIGIN, or an absolute path; never name a folder `stubs`, because a stub library fails with CUDA error 34 when it is run",
    |text| {
        let path = text.strip_prefix("$ORIGIN").map_or(text.to_owned(), |rest| format!("/{rest}"));
        is_word(&path, "+_.-/") && path.starts_with('/') && !path.split('/').any(|part| part == "stubs")
    }
);

checked_string!(
    /// A library's file name as programs ask for it, in which `*` stands for any text.
    SonamePattern,
    "a library's name",
    "write it like libmpi.so.40, libmpi.so.* or libQt*",
    |text| is_word(text, "+_.-*") && text.starts_with(char::is_alphabetic)
);

checked_string!(
    EnvName,
    "a variable's name",
    "use letters, digits and _ and do not start with a digit",
    |text| { is_word(text, "_") && !text.starts_with(|c: char| c.is_ascii_digit()) }
);

checked_string!(
    /// A web address that needs no quoting between double quotes or in SRC_URI.
    Url,
    "a URL",
    "start with https:// or http://, with no spaces, quotes, $, \\, brackets or .. in it",
    |text| {
        let rest = text.strip_prefix("https://").or_else(|| text.strip_prefix("http://"));
        rest.is_some_and(|rest| is_word(rest, "-._~:/?#@&+,=%") && !rest.split('/').any(|part| part == ".."))
    }
);

fn is_path(text: &str) -> bool {
    is_word(text, "+_.-/") && !text.split('/').any(|part| part == "..")
}

impl Url {
    /// Returns the URL of `path` below this URL.
    pub fn join(&self, path: &str) -> Result<Self, Invalid> {
        format!("{}/{path}", self.trim_end_matches('/')).parse()
    }
}

checked_string!(
    /// A name in which `${PV}`, `${PN}`, `${P}` and `$(ver_cut 1-2)` mean what they mean in an ebuild.
    VersionText,
    "a name with the version in it",
    "use letters, digits and +_.-/ with no .., and ${PV}, ${PN}, ${P} or $(ver_cut 1-2)",
    |text| expand(text, "x", "1").parse::<RelPath>().is_ok()
);

impl VersionText {
    pub fn expand(&self, package: &PackageName, version: &impl fmt::Display) -> String {
        expand(self, package.name(), &version.to_string())
    }
}

pub(super) fn expand(text: &str, name: &str, version: &str) -> String {
    static VER_CUT: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"\$\(ver_cut ([1-9])(?:-([1-9]))?\)").expect("a valid pattern")
    });
    if !text.contains('$') {
        return text.to_owned();
    }
    let with_cuts = VER_CUT.replace_all(text, |call: &Captures<'_>| {
        let first = &call[1];
        let last = call.get(2).map_or(first, |digit| digit.as_str());
        ver_cut(
            version,
            first.parse().expect("a digit"),
            last.parse().expect("a digit"),
        )
    });
    with_cuts
        .replace("${P}", &format!("{name}-{version}"))
        .replace("${PN}", name)
        .replace("${PV}", version)
}

/// Returns the numbers of a version from position `first` to position `last`. The first position is 1.
fn ver_cut(version: &str, first: usize, last: usize) -> String {
    let parts = version.split(|c: char| !c.is_ascii_digit());
    let numbers = parts.take_while(|number| !number.is_empty());
    join(numbers.take(last).skip(first - 1), ".")
}

/// A span of time, such as `90s`, `10m` or `2h`.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Timeout(pub Duration);

impl FromStr for Timeout {
    type Err = Invalid;

    fn from_str(text: &str) -> Result<Self, Invalid> {
        // The text is put in lower case, because humantime reads `60M` as 60 months.
        let duration = humantime::parse_duration(&text.to_lowercase()).ok();
        let duration = duration.filter(|duration| (1..=30 * 86_400).contains(&duration.as_secs()));
        duration.map(Self).ok_or_else(|| {
            Invalid::new(text, "a time limit", "give it a unit, like 90s, 10m or 2h")
        })
    }
}

impl fmt::Display for Timeout {
    /// Writes the time in a single unit, which is the form that timeout(1) reads.
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.0.as_secs() {
            seconds if seconds % 60 == 0 => write!(f, "{}m", seconds / 60),
            seconds => write!(f, "{seconds}s"),
        }
    }
}

text_type!(Timeout);

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_expand_as_in_an_ebuild() {
        for (text, expanded) in [
            ("plain", "plain"),
            ("${PN}/${P}_v${PV}", "demo/demo-9.14.0_rc1_v9.14.0_rc1"),
            ("$(ver_cut 1-2)/$(ver_cut 2)", "9.14/14"),
            ("$(ver_cut 2-3)", "14.0"),
            ("${PVR} $PV", "${PVR} $PV"),
        ] {
            assert_eq!(expand(text, "demo", "9.14.0_rc1"), expanded);
        }
    }

    #[test]
    fn a_line_joins_what_yaml_wrapped_and_refuses_control_characters() {
        for (text, line) in [
            ("\n one\r\n  two\n", Some("one two")),
            ("$(stays) \"text\"", Some("$(stays) \"text\"")),
            (" \n", None),
            ("red\u{1b}[31m", None),
        ] {
            assert_eq!(
                Line::from_str(text).ok().map(|Line(it)| it).as_deref(),
                line,
                "{text:?}"
            );
        }
    }

    #[test]
    fn a_time_limit_has_a_unit_and_is_written_in_one() {
        for (text, written) in [
            ("90s", Some("90s")),
            ("1h 30m", Some("90m")),
            ("60M", Some("60m")),
            ("10", None),
            ("0s", None),
            ("31d", None),
        ] {
            assert_eq!(
                Timeout::from_str(text)
                    .ok()
                    .map(|it| it.to_string())
                    .as_deref(),
                written,
                "{text}"
            );
        }
    }
}
