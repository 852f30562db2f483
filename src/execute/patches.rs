//! Tries an ebuild's patches on its source, with none of its dependencies installed.

use std::time::Duration;

use super::describe::host_for_a_copy;
use super::error::HostError;
use super::portage::JobFiles;
use super::setup::Setup;
use super::step::{Container, StepKind, Steps, Stop};
use super::transcript::Transcript;
use crate::sys::Files;

const LIMIT: Duration = Duration::from_secs(1800);
/// Turns off the phases that check for compilers and interpreters, which only a real build has.
const WITHOUT_CHECKS: &[u8] = b"\npkg_pretend() { :; }\npkg_setup() { :; }\n";
/// Portage calls this hook before `src_prepare`. Every USE flag then counts as on, and only a patch can stop the phase.
const EVERY_PATCH: &[u8] = br#"
pre_src_prepare() {
	eval "nvoverlay_$(declare -f die)"
	die() { [[ ${FUNCNAME[*]} == *eapply* ]] && nvoverlay_die "$@"; }
	use() { [[ $1 != !* ]]; }
}
"#;

/// Says which of an ebuild's patches a trial applies.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Reach {
    /// The trial runs `src_prepare` as it is written, with the default USE flags.
    Default,
    /// The trial also applies the patches that depend on a USE flag or on a missing tool. Two such patches may conflict
    /// with each other.
    Every,
}

pub enum PatchTrial {
    Applied,
    /// The patch with this name did not apply.
    Failed(String),
    /// The ebuild stopped for another reason, which is given here. For example, it needs a tool that the image lacks.
    Unknown(String),
}

/// Tries the patches of the ebuild at `path` in `overlay`. The ebuild's distfiles must be in DISTDIR, because the
/// container has no network.
pub fn try_patches(
    setup: &Setup,
    mut overlay: Files,
    path: &str,
    reach: Reach,
) -> Result<PatchTrial, HostError> {
    let (host, _scratch) = host_for_a_copy(setup)?;
    let ebuild = overlay.entry(path.to_owned()).or_default();
    ebuild.extend(WITHOUT_CHECKS);
    if reach == Reach::Every {
        ebuild.extend(EVERY_PATCH);
    }
    setup.copy_overlay(&overlay, &host.setup.overlay)?;

    let work = host.work_dir()?;
    let transcript = Transcript::at(work.path(), "patches");
    let mut steps = Steps::new(&host, transcript, String::new(), LIMIT, &|_| {});
    let files =
        JobFiles::for_image(&host.setup).set("ebuild", &format!("/run/nvoverlay/overlay/{path}"));
    let stop = match steps.run(Container::new(StepKind::Prepare, files, &[])) {
        Ok(_) => return Ok(PatchTrial::Applied),
        Err(stop) => stop,
    };
    match (&stop, steps.taken.last()) {
        (Stop::Step, Some(step)) if let Some(patch) = step.failed_patch() => {
            Ok(PatchTrial::Failed(patch.to_owned()))
        }
        (Stop::Step, Some(step)) if !step.is_fault_of_the_machine() => {
            let why = step.last_words().filter(|it| !it.trim().is_empty());
            let why = why.unwrap_or("the ebuild gives no reason");
            Ok(PatchTrial::Unknown(why.to_owned()))
        }
        _ => Err(steps.machine_fault(stop)),
    }
}
