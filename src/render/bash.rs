//! The template filters that write text into bash.

use crate::text_type::is_word;

/// Quotes text as one bash word that expands to exactly that text.
pub fn quote(text: &str) -> String {
    let mut quoted = String::from('"');
    for c in text.chars() {
        if matches!(c, '"' | '$' | '`' | '\\') {
            quoted.push('\\');
        }
        quoted.push(c);
    }
    quoted + "\""
}

/// Writes a spec's bash as one word, in which variables and calls are still expanded.
pub fn expansion(text: &str) -> String {
    if is_word(text, "_-+./") {
        text.to_owned()
    } else {
        format!("\"{text}\"")
    }
}

/// Indents each line that is not empty, and drops the last newline.
pub fn tab(text: &str) -> String {
    let lines = text.lines().map(|line| {
        if line.is_empty() {
            String::new()
        } else {
            format!("\t{line}")
        }
    });
    lines.collect::<Vec<_>>().join("\n")
}

/// Formats a spec's bash as the body of a function. Each two spaces of indentation become a tab, as Gentoo writes it.
pub fn body(code: Option<&str>) -> String {
    let code = code.unwrap_or_default().trim_end();
    // Indentation would change a here-document, or keep it from ending.
    if code.replace("<<<", "").replace("<<-", "").contains("<<") {
        return code.to_owned();
    }
    let retab = |line: &str| {
        let rest = line.trim_start_matches("  ");
        "\t".repeat((line.len() - rest.len()) / 2) + rest
    };
    tab(&code.lines().map(retab).collect::<Vec<_>>().join("\n"))
}

/// Returns the text with one blank line after it. Empty text stays empty.
pub fn paragraph(text: &str) -> String {
    let text = text.trim_matches('\n');
    if text.is_empty() {
        String::new()
    } else {
        format!("{text}\n\n")
    }
}

/// Returns a word that is not in `text`, and so can end a here-document that contains `text`.
pub fn delimiter(text: &str) -> String {
    let mut word = "EOF".to_owned();
    while text.contains(&word) {
        word.push('_');
    }
    word
}

#[cfg(test)]
mod tests {
    use std::process::Command;

    use super::*;

    #[test]
    fn bash_reads_quoted_text_back_as_it_was() {
        for text in [
            "",
            "two  words",
            "$HOME ${x} $(echo) `echo`",
            r#"\" \\ ' \"#,
            "*!~ é\n\t",
        ] {
            let script = format!("printf '<%s>' {}", quote(text));
            let output = Command::new("bash").args(["-c", &script]).output().unwrap();
            assert_eq!(
                String::from_utf8(output.stdout).unwrap(),
                format!("<{text}>")
            );
        }
    }

    #[test]
    fn a_body_is_indented_with_tabs_unless_that_would_change_it() {
        for (code, expected) in [
            ("", ""),
            ("if a; then\n  b\n\nfi\n", "\tif a; then\n\t\tb\n\n\tfi"),
            ("cat <<< word", "\tcat <<< word"),
            ("cat <<END\n  text\nEND\n", "cat <<END\n  text\nEND"),
        ] {
            assert_eq!(body(Some(code)), expected);
        }
    }

    #[test]
    fn a_delimiter_is_not_in_its_document() {
        for (text, expected) in [("make", "EOF"), ("EOF", "EOF_"), ("EOF_\nEOF", "EOF__")] {
            assert_eq!(delimiter(text), expected);
        }
    }
}
