//! A cache that has the test runner's layers already, so that each test need not emerge the runner again.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::OnceLock;

use super::{Demo, Lab, Project, run};

impl Project {
    /// Copies the runner's layers into the project's cache, unless the project has a cache.
    ///
    /// The program finds a layer by its key, so a test that changes the runner or the image still builds its own.
    pub fn warm_cache(&self) {
        let cache = self.outside("cache/nvoverlay");
        if !cache.exists() {
            copy(runners_layers(), &cache);
        }
    }
}

fn runners_layers() -> &'static Path {
    static FOLDER: OnceLock<PathBuf> = OnceLock::new();
    FOLDER.get_or_init(|| {
        let lab = Lab::new("test: {commands: {works: 'true'}}");
        run(lab.command(&["test"]).args(Demo::setup("bubblewrap"))).ok();
        let folder = Path::new(env!("CARGO_TARGET_TMPDIR")).join("warm-cache");
        run(Command::new("rm").arg("-rf").arg(&folder)).ok();
        for kind in ["layers", "packages"] {
            copy(
                &lab.outside("cache/nvoverlay").join(kind),
                &folder.join(kind),
            );
        }
        folder
    })
}

/// `cp` keeps the owners and the extended attributes, which an overlay file system reads.
fn copy(from: &Path, to: &Path) {
    std::fs::create_dir_all(to).unwrap();
    run(Command::new("cp").arg("-aT").args([from, to])).ok();
}
