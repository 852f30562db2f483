//! Text that goes between an ebuild's double quotes, in which `${VARIABLE}` and `$(command)` are never split.

use std::fmt;
use std::str::FromStr;

use crate::text_type::{Invalid, is_word};

/// The character that takes the place of each substitution in `BashWord::outline`.
pub const HOLE: char = '\0';

/// Splits a block into words, and leaves out the comments.
pub fn split(text: &str) -> Result<Vec<&str>, Invalid> {
    let mut words = Vec::new();
    let mut rest = text.trim_start();
    while !rest.is_empty() {
        let length = if rest.starts_with('#') {
            rest.find('\n').unwrap_or(rest.len())
        } else {
            word_length(rest)?
        };
        let (word, after) = rest.split_at(length);
        words.extend(Some(word).filter(|word| !word.starts_with('#')));
        rest = after.trim_start();
    }
    Ok(words)
}

fn word_length(text: &str) -> Result<usize, Invalid> {
    let mut length = 0;
    while let Some(next) = text[length..].chars().next().filter(|c| !c.is_whitespace()) {
        length += substitution_length(&text[length..])?.unwrap_or(next.len_utf8());
    }
    Ok(length)
}

/// Returns the length of the substitution at the start of `text`, or `None` if `text` does not start with one.
pub fn substitution_length(text: &str) -> Result<Option<usize>, Invalid> {
    if !text.starts_with("$(") && !text.starts_with("${") {
        return Ok(None);
    }
    let mut closers = Vec::new();
    let mut bytes = text.bytes().enumerate().peekable();
    while let Some((at, byte)) = bytes.next() {
        match (byte, closers.last().copied()) {
            (_, Some(closer)) if byte == closer => drop(closers.pop()),
            (_, Some(b'\'')) => {}
            (b'\\', _) => drop(bytes.next()),
            (b'$', _) => {
                let opener = bytes.next_if(|(_, next)| matches!(next, b'(' | b'{'));
                closers.extend(opener.map(|(_, opener)| if opener == b'(' { b')' } else { b'}' }));
            }
            (b'(', Some(b')')) => closers.push(b')'),
            (b'"', _) | (b'\'', Some(b')')) => closers.push(byte),
            _ => {}
        }
        if closers.is_empty() {
            return Ok(Some(at + 1));
        }
    }
    let start = text.split_whitespace().next().unwrap_or(text);
    Err(Invalid::new(
        start,
        "complete bash",
        "a bracket or a quote in it is not closed",
    ))
}

/// A word that contains a substitution. Only Portage can work out the value of such a word.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct BashWord {
    text: String,
    outline: String,
}

impl BashWord {
    /// Returns the word with a `HOLE` in place of each substitution.
    pub fn outline(&self) -> &str {
        &self.outline
    }
}

impl FromStr for BashWord {
    type Err = Invalid;

    fn from_str(text: &str) -> Result<Self, Invalid> {
        let mut outline = String::new();
        let mut rest = text;
        while let Some(next) = rest.chars().next() {
            let length = substitution_length(rest)?;
            outline.push(if length.is_some() { HOLE } else { next });
            rest = &rest[length.unwrap_or(next.len_utf8())..];
        }
        if text.contains(HOLE) || !is_word(&outline, "\0+_.-/@!<>=~*:[](),?") {
            let rule = "write a variable as ${NAME} and a call as $(name ...), with no quotes outside them";
            return Err(Invalid::new(text, "a word of this block", rule));
        }
        Ok(Self {
            text: with_tabs(text),
            outline,
        })
    }
}

/// Indents the later lines of a call with tabs, as Gentoo does. A line that only closes the call is not indented.
fn with_tabs(text: &str) -> String {
    let indent = |line: &str| line.len() - line.trim_start().len();
    let later = Vec::from_iter(text.lines().skip(1).filter(|line| !line.trim().is_empty()));
    let least = later.iter().map(|line| indent(line)).min().unwrap_or(0);
    let closes_alone = later
        .last()
        .is_some_and(|line| line.trim_start().starts_with(['\'', '"', ')']));
    let mut result = text.lines().next().unwrap_or_default().to_owned();
    for line in later {
        let tabs = (indent(line) - least) / 2 + usize::from(!closes_alone);
        result += &format!("\n{}{}", "\t".repeat(tabs), line.trim_start());
    }
    result
}

impl fmt::Display for BashWord {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.text)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_substitution_is_part_of_one_word() {
        for word in [
            "a/b[${X}]",
            "$(f 'a ) # b' \"c $(g ')') '\" \\) (d))",
            "${X/ /\"}\"}-é",
            "$(f '\n  x? ( a/b )\n')",
        ] {
            let text = format!("x? ( {word} ) # it's $(\nz");
            assert_eq!(split(&text).unwrap(), ["x?", "(", word, ")", "z"]);
        }
        for open in ["$(f", "${X", "$(f ')", "$(f \"$(g)"] {
            assert!(split(open).is_err(), "{open}");
        }
    }

    #[test]
    fn nothing_outside_a_substitution_can_end_the_quotes() {
        for text in ["${X}\"", "${X}`id`", "${X}\\", "$X"] {
            assert!(text.parse::<BashWord>().is_err(), "{text}");
        }
    }
}
