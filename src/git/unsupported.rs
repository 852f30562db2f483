//! The kinds of repository that libgit2 cannot read, and what the user can do about each.

use super::GitError;

/// Each row has some words of libgit2's message, the git feature that those words mean, and the fix.
const REMEDIES: [(&str, &str, &str); 6] = [
    (
        "extensions.refstorage",
        "keeps its refs in reftable",
        "clone it again with `git clone --ref-format=files URL`, \
         or convert it with `git refs migrate --ref-format=files`, which needs git 2.48",
    ),
    (
        "object format",
        "names its objects by SHA-256",
        "copy its history to a new repository with \
         `git init -b main --object-format=sha1 NEW && git fast-export --all | git -C NEW fast-import && git -C NEW reset --hard`",
    ),
    (
        "extensions.partialclone",
        "is a partial clone in an old format",
        "run `git config remote.$(git config extensions.partialclone).promisor true && git config --unset extensions.partialclone`",
    ),
    (
        "unsupported extension name",
        "has an extension",
        "clone it again with `git clone URL`",
    ),
    (
        "mandatory extension: 'sdir'",
        "has a sparse index",
        "run `git sparse-checkout reapply --no-sparse-index`",
    ),
    (
        "mandatory extension: 'link'",
        "has a split index",
        "run `git config core.splitIndex false && git update-index --no-split-index`",
    ),
];

impl From<git2::Error> for GitError {
    fn from(error: git2::Error) -> Self {
        let message = error.message();
        match REMEDIES.iter().find(|(words, ..)| message.contains(words)) {
            Some((_, feature, remedy)) => Self::Refused(format!(
                "this git repository {feature}, which nvoverlay cannot read ({message})\nTo use it, {remedy}"
            )),
            None => Self::Library(error),
        }
    }
}
