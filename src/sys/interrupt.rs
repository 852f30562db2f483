//! Ctrl-C and SIGTERM as a flag, so that a run can clean up and report.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, LazyLock};

use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM};

static REQUESTED: LazyLock<Arc<AtomicBool>> = LazyLock::new(Arc::default);

/// From now on these signals set the flag, and do not end the process.
pub fn catch() {
    for signal in [SIGINT, SIGTERM, SIGHUP] {
        signal_hook::flag::register(signal, Arc::clone(&REQUESTED))
            .expect("these signals can be caught");
    }
}

pub fn requested() -> bool {
    REQUESTED.load(Ordering::Relaxed)
}
