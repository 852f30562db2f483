//! A folder of distfiles that the user may write to only as a member of its group.
//! A rootless container loses the user's groups, so it writes to a folder of the user's own inside that one.

use std::fs::File;
use std::os::unix::fs::{MetadataExt, chown, symlink};
use std::path::Path;

use rustix::process::{getegid, geteuid, getgroups};

use crate::sys::{At, FsError, fs};

/// Returns the name of the user's own folder, which it makes, or `None` if containers can do without one.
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
        // The folder may have inherited the group, and a container can change nothing that has it.
        chown(&folder, None, Some(group)).ok()?;
    }
    let made = folder.symlink_metadata().ok()?;
    (made.is_dir() && made.uid() == user.as_raw()).then_some(name)
}

/// Moves a file that a container has fetched to where the others are. A link stays for the builds that are reading it.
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
