//! Portage's cached answers to one question. An answer stays valid while the files that Portage read for it are
//! unchanged.

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::entry::{Cache, Kind};
use super::inputs::{Inputs, Repositories};
use crate::gentoo::Digest;
use crate::sys::{FsError, fs};

const ANSWERS: &str = "answers.json";
/// Several answers are kept, because a night asks the same question about several states of the overlay.
const MAX_ANSWERS: usize = 4;

#[derive(Serialize, Deserialize)]
struct Kept<T> {
    inputs: Inputs,
    /// The digest that the files in `inputs` had when Portage answered.
    digest: Digest,
    answer: T,
}

pub struct KeptAnswers<'a, T> {
    cache: Cache<'a>,
    question: Digest,
    newest_first: Vec<Kept<T>>,
}

impl<'a, T: Serialize + DeserializeOwned> KeptAnswers<'a, T> {
    /// Loads the answers. The cache entry does not stay open, because an overlay may have more ebuilds than a process
    /// may have open files.
    pub fn load(cache: Cache<'a>, question: Digest) -> Result<Self, FsError> {
        let entry = cache.open(Kind::Resolution, &question)?;
        let kept = fs::read_json(&entry.data().join(ANSWERS)).ok();
        Ok(Self {
            cache,
            question,
            newest_first: kept.filter(|_| entry.is_whole()).unwrap_or_default(),
        })
    }

    /// Finds the answer that is valid for the repositories as they are now.
    pub fn current(&self, now: &mut Repositories<'_>) -> Option<&T> {
        let holds = |kept: &&Kept<T>| now.digest(&kept.inputs).is_ok_and(|it| it == kept.digest);
        self.newest_first.iter().find(holds).map(|it| &it.answer)
    }

    /// Returns the newest answer, which may be out of date.
    pub fn newest(&self) -> Option<&T> {
        self.newest_first.first().map(|it| &it.answer)
    }

    /// Stores an answer. Nothing is stored if one of the files that it depends on cannot be read.
    pub fn keep(
        &mut self,
        answer: T,
        inputs: Inputs,
        now: &mut Repositories<'_>,
    ) -> Result<(), FsError> {
        let Ok(digest) = now.digest(&inputs) else {
            return Ok(());
        };
        let kept = Kept {
            inputs,
            digest,
            answer,
        };
        self.newest_first.insert(0, kept);
        self.newest_first.truncate(MAX_ANSWERS);
        let entry = self.cache.open(Kind::Resolution, &self.question)?;
        fs::write_json(&entry.data().join(ANSWERS), &self.newest_first)?;
        entry.seal_unsynced(fs::size_below(&entry.data()))
    }
}
