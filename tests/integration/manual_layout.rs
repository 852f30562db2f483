//! A reader can reach every page of the manual, no link is a dead end, and each task page begins with its commands.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use regex::Regex;

use crate::support::repository;

fn pages_below(folder: &str) -> Vec<PathBuf> {
    let entries = walkdir::WalkDir::new(repository().join(folder)).into_iter();
    let paths = entries.map(|it| it.unwrap().into_path());
    let pages = Vec::from_iter(paths.filter(|it| it.extension().is_some_and(|it| it == "md")));
    assert!(!pages.is_empty(), "{folder} has no page");
    pages
}

/// Returns the page's text without its fenced blocks.
fn prose(page: &Path) -> String {
    let text = std::fs::read_to_string(page).unwrap();
    text.split("```").step_by(2).collect()
}

/// Returns each link to a file of the repository, as the file's path and the anchor.
fn links(page: &Path) -> Vec<(PathBuf, String)> {
    let link = Regex::new(r"\]\(([^)#\s]*)#?([^)\s]*)\)").unwrap();
    let text = prose(page);
    let local = link
        .captures_iter(&text)
        .filter(|it| !it[1].contains("://"));
    let target = |path: &str| match path {
        "" => page.to_owned(),
        _ => page.with_file_name(path),
    };
    local.map(|it| (target(&it[1]), it[2].to_owned())).collect()
}

/// Spells each heading's anchor as GitHub does.
fn anchors(page: &Path) -> Vec<String> {
    let is_kept = |c: &char| c.is_alphanumeric() || "-_ ".contains(*c);
    let anchor = |heading: &str| {
        String::from_iter(heading.chars().filter(is_kept))
            .trim()
            .to_lowercase()
            .replace(' ', "-")
    };
    let text = prose(page);
    text.lines()
        .filter(|it| it.starts_with('#'))
        .map(anchor)
        .collect()
}

#[test]
fn every_link_leads_to_a_file_and_a_heading() {
    let mut dead = Vec::new();
    for page in ["README.md", "CHANGELOG.md", "docs"]
        .map(pages_below)
        .concat()
    {
        for (file, anchor) in links(&page) {
            if !file.exists() || !anchor.is_empty() && !anchors(&file).contains(&anchor) {
                dead.push(format!("{}: {}#{anchor}", page.display(), file.display()));
            }
        }
    }
    assert!(dead.is_empty(), "{dead:#?}");
}

#[test]
fn the_readme_links_to_every_page() {
    let linked = BTreeSet::from_iter(
        links(&repository().join("README.md"))
            .into_iter()
            .map(|it| it.0),
    );
    let mut missing = pages_below("docs");
    missing.retain(|page| !linked.contains(page));
    assert!(missing.is_empty(), "{missing:#?}");
}

#[test]
fn each_task_page_begins_with_commands_and_their_output() {
    let mut pages = ["docs/users", "docs/maintainers", "docs/bots"]
        .map(pages_below)
        .concat();
    pages.retain(|page| {
        let text = std::fs::read_to_string(page).unwrap();
        let blocks = text.split("```").skip(1).step_by(2);
        !blocks
            .filter_map(|it| it.lines().next())
            .take(2)
            .eq(["sh", "text"])
    });
    assert!(pages.is_empty(), "{pages:#?}");
}

#[test]
fn the_glossary_has_at_most_twenty_words() {
    let text = prose(&repository().join("docs/glossary.md"));
    let words = text
        .lines()
        .filter(|it| it.starts_with('|'))
        .skip(2)
        .count();
    assert!((1..=20).contains(&words), "{words}");
}
