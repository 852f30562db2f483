//! Hides credentials in URLs, and the values of variables, in text that comes from outside the program.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::sync::LazyLock;

use itertools::Itertools;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use regex::bytes::{Captures, Regex, RegexBuilder};

/// A value with fewer bytes than this is not hidden. Short values such as `1` or `Debug` occur by chance in any log.
const SHORTEST: usize = 8;
/// The lower limit that replaces `SHORTEST` if the value's name shows that the value is a secret.
const SHORTEST_NAMED: usize = 4;
const ESCAPED_IN_URLS: &AsciiSet = &NON_ALPHANUMERIC
    .remove(b'-')
    .remove(b'.')
    .remove(b'_')
    .remove(b'~');

static SECRET_NAME: LazyLock<Regex> = LazyLock::new(|| {
    pattern("(?i)(auth|credentials?|key|pass(phrase|wd|word)?|pwd|secret|sig(nature)?|token)$")
});
/// Matches the user and the password in a URL. The second alternative matches a password that has `/`, `?` or `#`
/// in it. Such a URL is invalid, so error messages are likely to quote it.
static USER: LazyLock<Regex> = LazyLock::new(|| {
    pattern(r#"://([^\s"<>/?\#]+|[^\s"<>/?\#:\[]*:\d*[^\s"<>/?\#\d@][^\s"<>@]*)@"#)
});
static QUERY: LazyLock<Regex> = LazyLock::new(|| pattern(r#"(://[^\s"<>?]*\?)([^\s"<>]+)"#));
/// Matches one parameter of a query. Final punctuation is left out, because it belongs to the sentence around the URL.
static PARAMETER: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"(?:([^&=]*)=)?([^&]*[^&'`),.:;\]\\])"));

fn pattern(text: &str) -> Regex {
    // A log may not be valid UTF-8, and the user's values may have any size.
    let mut builder = RegexBuilder::new(text);
    let regex = builder.unicode(false).size_limit(usize::MAX).build();
    regex.expect("a valid pattern")
}

fn is_secret(name: &[u8], value: &[u8]) -> bool {
    value.len() >= SHORTEST || value.len() >= SHORTEST_NAMED && SECRET_NAME.is_match(name)
}

/// Puts `***` in place of the user, the password and the tokens of each URL in the text.
pub fn hide_credentials(text: &str) -> String {
    String::from_utf8_lossy(&hide_in_urls(text.as_bytes())).into_owned()
}

/// Checks whether the URL certainly has credentials. A long value in the query is not enough, as it may name a file.
pub fn has_credentials(url: &str) -> bool {
    let query = url.split_once('?').map_or("", |(_, query)| query);
    let mut parameters = query.split('&').filter_map(|it| it.split_once('='));
    USER.is_match(url.as_bytes())
        || parameters.any(|(name, _)| SECRET_NAME.is_match(name.as_bytes()))
}

fn hide_in_urls(text: &[u8]) -> Vec<u8> {
    let hide_parameter = |found: &Captures<'_>| {
        let name = found.get(1).map(|name| name.as_bytes());
        match name {
            _ if !is_secret(name.unwrap_or_default(), &found[2]) => found[0].to_vec(),
            Some(name) => [name, b"=***"].concat(),
            None => b"***".to_vec(),
        }
    };
    let hide_query =
        |url: &Captures<'_>| [&url[1], &*PARAMETER.replace_all(&url[2], hide_parameter)].concat();
    let text = USER.replace_all(text, b"://***@");
    QUERY.replace_all(&text, hide_query).into_owned()
}

/// The values of some variables, in each spelling that a program is likely to print.
pub struct Secrets {
    name_by_spelling: BTreeMap<String, String>,
    any_spelling: Option<Regex>,
}

impl Secrets {
    pub fn new(variables: &BTreeMap<String, String>) -> Self {
        let mut name_by_spelling = BTreeMap::new();
        for (name, value) in variables {
            let whole = Some(value.trim()).filter(|it| is_secret(name.as_bytes(), it.as_bytes()));
            // A build may print only some words of a value, and a log is read line by line.
            let words = value.split_whitespace().filter(|it| it.len() >= SHORTEST);
            for spelling in whole.into_iter().chain(words).flat_map(spellings) {
                name_by_spelling.insert(hide_credentials(&spelling), name.clone());
            }
        }
        let spellings = name_by_spelling.keys();
        let longest_first = spellings.sorted_by_key(|text| Reverse(text.len()));
        let choices = longest_first.map(|text| regex::escape(text)).join("|");
        Self {
            any_spelling: (!choices.is_empty()).then(|| pattern(&choices)),
            name_by_spelling,
        }
    }

    /// Puts `${NAME}` in place of each value, and also hides the credentials of every URL.
    pub fn hide(&self, text: &[u8]) -> Vec<u8> {
        let name = |found: &Captures<'_>| {
            let spelling = String::from_utf8_lossy(&found[0]);
            format!("${{{}}}", self.name_by_spelling[&*spelling])
        };
        // URLs are handled first, because a URL whose start was replaced would no longer be recognised.
        let text = hide_in_urls(text);
        match &self.any_spelling {
            Some(values) => values.replace_all(&text, name).into_owned(),
            None => text,
        }
    }
}

/// Returns the text unchanged, and as it is escaped in JSON, in bash's single and double quotes, and in a URL.
fn spellings(text: &str) -> [String; 5] {
    let json = serde_json::Value::from(text).to_string();
    let escape = |text: String, special| text.replace(special, &format!("\\{special}"));
    [
        text.to_owned(),
        json[1..json.len() - 1].to_owned(),
        text.replace('\'', r"'\''"),
        ['\\', '"', '$', '`']
            .into_iter()
            .fold(text.to_owned(), escape),
        utf8_percent_encode(text, ESCAPED_IN_URLS).to_string(),
    ]
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_url_loses_its_credentials_and_nothing_else() {
        for (text, hidden) in [
            ("https://bot:pw@a.org/x", "https://***@a.org/x"),
            ("for 'http://t0k@a.org:80':", "for 'http://***@a.org:80':"),
            ("socks5://bot:p@ss@a.org", "socks5://***@a.org"),
            ("https://bot:a/b?c@a.org/x@1", "https://***@a.org/x@1"),
            (
                "(http://a/?n=1&api_key=abcd)",
                "(http://a/?n=1&api_key=***)",
            ),
            ("http://a/?t=0123456789==: no", "http://a/?t=***: no"),
            ("http://a/x?0123456789&n=1", "http://a/x?***&n=1"),
            ("http://u@a http://v@b", "http://***@a http://***@b"),
        ] {
            assert_eq!(hide_credentials(text), hidden);
        }
        for text in [
            "https://a.org:8080/pkg@1.0?per_page=100&page=2",
            "http://[::1]:80/a@b",
            "https://a.org, or write to me@a.org",
            "why?token=abcdefgh",
        ] {
            assert_eq!(hide_credentials(text), text);
        }
    }

    #[test]
    fn only_a_user_or_a_parameter_that_is_named_as_a_secret_surely_is_one() {
        for (url, is_sure) in [
            ("https://t0k@a.org/x", true),
            ("https://a.org/x?v=1&token=abc", true),
            ("https://a.org/x@1?file=demo-1.0.tar.gz", false),
        ] {
            assert_eq!(has_credentials(url), is_sure, "{url}");
        }
    }

    #[test]
    fn a_value_is_hidden_in_each_spelling_unless_it_is_short() {
        for (name, value, text, hidden) in [
            ("A", "1", "1 of 11", "1 of 11"),
            ("A", "", "text", "text"),
            ("A", "Release", "Release", "Release"),
            ("USE_KEY", "ON", "ON", "ON"),
            ("DB_PASSWORD", "abcd", "-pabcd", "-p${DB_PASSWORD}"),
            ("A", "ab.defgh", "ab.defgh abcdefgh", "${A} abcdefgh"),
            ("A", "http://a", "http://a/?key=abcd", "${A}/?key=***"),
            ("A", "http://u@a/b", "GET http://u@a/b", "GET ${A}"),
            ("A", "pässwörd", "pässwörd", "${A}"),
            ("A", "it's a $5", r"A='it'\''s a $5'", "A='${A}'"),
            ("A", "it's a $5", r#"A="it's a \$5""#, r#"A="${A}""#),
            ("A", "a\"b$c\tdef", r#""a\"b$c\tdef""#, r#""${A}""#),
            ("A", "a+b/c-d=", "/a%2Bb%2Fc-d%3D/", "/${A}/"),
            ("A", "abcdefgh x", "abcdefgh x, abcdefgh", "${A}, ${A}"),
            ("A", "first-line\nsecond-line", "second-line\n", "${A}\n"),
        ] {
            let secrets = Secrets::new(&[(name.to_owned(), value.to_owned())].into());
            let found = String::from_utf8(secrets.hide(text.as_bytes())).unwrap();
            assert_eq!(found, hidden);
        }
    }
}
