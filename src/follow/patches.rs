//! Checks that the patches of a copied ebuild still apply to the new release.

use super::FollowError;
use super::archives::Archives;
use super::portage::Portage;
use crate::execute::{PatchTrial, Reach};
use crate::sys::Files;

/// Fails if a patch no longer applies, and returns a note if some patches could not be tried. `overlay` contains the
/// copy.
pub fn check(
    archives: &Archives<'_>,
    overlay: &Files,
    portage: &Portage<'_>,
) -> Result<Option<String>, FollowError> {
    let pair = archives.pair;
    let mentions = |words: &[&str]| words.iter().any(|it| pair.text.contains(it));
    if !mentions(&["PATCHES", "eapply"]) {
        return Ok(None);
    }
    let trial =
        |version, reach| portage.try_patches(overlay.clone(), &pair.package.path(version), reach);
    let refusal = |patch| FollowError::NeedsPerson(format!("the patch {patch} no longer applies"));

    let missing = archives.fetch(pair.new_files)?;
    let mut doubt = match trial(pair.new, Reach::Default)? {
        PatchTrial::Failed(patch) => return Err(refusal(patch)),
        PatchTrial::Applied if !mentions(&["use ", "usex ", "usev "]) => return Ok(None),
        PatchTrial::Applied => None,
        PatchTrial::Unknown(why) => Some(missing.unwrap_or(why)),
    };
    match trial(pair.new, Reach::Every)? {
        PatchTrial::Applied => {}
        PatchTrial::Unknown(why) => doubt = doubt.or(Some(why)),
        // The new release is to blame only if the old release passes the same trial.
        PatchTrial::Failed(patch) => {
            archives.fetch(pair.old_files)?;
            if matches!(trial(pair.old, Reach::Every)?, PatchTrial::Applied) {
                return Err(refusal(patch));
            }
            doubt = doubt.or(Some(format!(
                "with every USE flag on, {patch} does not apply, and the old release fails too"
            )));
        }
    }
    Ok(doubt.map(|why| format!("{}: not all of its patches could be tried: {why}", pair.new)))
}
