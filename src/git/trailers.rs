//! The `Key: value` lines at the end of a commit message.

use git2::Commit;

/// Appends trailers to a message. They join any existing trailers, because git reads only the last paragraph.
pub fn with_trailers(message: &str, trailers: &[String]) -> String {
    if trailers.is_empty() {
        return message.to_owned();
    }
    let has_some = git2::message_trailers_bytes(message).is_ok_and(|found| found.len() > 0);
    let gap = if has_some { "\n" } else { "\n\n" };
    format!("{}{gap}{}\n", message.trim_end(), trailers.join("\n"))
}

pub fn has_trailer(commit: &Commit<'_>, key: &str) -> bool {
    !values_of(commit.message_bytes(), key).is_empty()
}

pub fn values_of(message: &[u8], key: &str) -> Vec<String> {
    let Ok(trailers) = git2::message_trailers_bytes(message) else {
        return Vec::new();
    };
    let own = trailers.iter().filter(|(own, _)| *own == key.as_bytes());
    own.map(|(_, value)| String::from_utf8_lossy(value).into_owned())
        .collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn trailers_join_those_that_are_there() {
        for (message, whole) in [
            ("a/b: add 1\n", "a/b: add 1\n\nKey: value\n"),
            (
                "Summary\n\nA paragraph.\n\n",
                "Summary\n\nA paragraph.\n\nKey: value\n",
            ),
            ("Summary\n\nBug: 1\n", "Summary\n\nBug: 1\nKey: value\n"),
        ] {
            assert_eq!(with_trailers(message, &["Key: value".to_owned()]), whole);
            assert_eq!(with_trailers(message, &[]), message);
        }
    }
}
