//! Supports a shared folder of distfiles that the user may write to only as a member of its group.
//!
//! A rootless container loses the user's groups. So the container writes to the user's own folder inside the shared
//! folder.

use std::fs::File;
use std::os::unix::fs::{MetadataExt, chown, symlink};
use std::path::Path;

use rustix::process::{getegid, geteuid, getgroups};

use crate::sys::{At, FsError, fs};

/// Creates the user's own folder and returns its name. Returns `None` if containers do not need such a folder, or if it
/// cannot be created.
pub fn own_folder(distdir: &Path) -> Option<String> {
    let (user, group) = (geteuid(), getegid().as_raw());
    let shared = distdir.metadata().ok()?;
    let groups = getgroups().unwrap_or_default();
    let has_other_group =
        shared.gid() != group && groups.iter().any(|it| it.as_raw() == shared.gid());
    if user.is_root() || shared.uid() == user.as_raw() && !has_other_group {
        return None;
    }
    let name = format!("nvoverlay-{}", user.as_raw());
    let folder = distdir.join(&name);
    if std::fs::create_dir(&folder).is_ok() {
        // The new folder may have inherited the shared group, and a container cannot change anything that has that
        // group.
        chown(&folder, None, Some(group)).ok()?;
    }
    let made = folder.symlink_metadata().ok()?;
    (made.is_dir() && made.uid() == user.as_raw()).then_some(name)
}

/// Moves a file that a container has fetched into the shared folder. A link stays in the old place, for the builds that
/// are reading the file.
pub fn share(distdir: &Path, name: &str) -> Result<(), FsError> {
    let Some(folder) = own_folder(distdir).map(|own| distdir.join(own)) else {
        return Ok(());
    };
    let fetched = folder.join(name);
    if !fetched.symlink_metadata().is_ok_and(|it| it.is_file()) {
        return Ok(());
    }
    let shared = distdir.join(name);
    fs::replace_with(&shared, distdir, |copy| {
        std::io::copy(&mut File::open(&fetched)?, copy).map(drop)
    })?;
    // Portage gives distfiles this mode, and the build user must be able to read them whatever the umask is.
    fs::set_mode(&shared, 0o664)?;
    let target = Path::new("..").join(name);
    let link = tempfile::Builder::new().make_in(&folder, |link| symlink(&target, link));
    link.at(&folder)?.persist(&fetched).map(drop).at(&fetched)
}
