//! Turns Ctrl-C, SIGTERM and SIGHUP into a flag, so that a run can clean up and write its report.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, LazyLock};

use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM};

static REQUESTED: LazyLock<Arc<AtomicBool>> = LazyLock::new(Arc::default);

/// Makes the signals set the flag from now on, instead of ending the process.
pub fn catch() {
    for signal in [SIGINT, SIGTERM, SIGHUP] {
        signal_hook::flag::register(signal, Arc::clone(&REQUESTED))
            .expect("these signals can be caught");
    }
}

pub fn requested() -> bool {
    REQUESTED.load(Ordering::Relaxed)
}
