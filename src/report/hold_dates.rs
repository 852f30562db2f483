//! The one answer to the question of when a held release began to fail.
//!
//! The answer is the night that the release's lock records. The histories cannot give the answer, because most nights
//! do not test a held release, and because a history ends after some nights.

use crate::results::{CellResult, Run, RunStart, Verdict};

/// Gives the failed cells and the cause of each held release the date of that release's hold.
pub fn apply(run: &mut Run) {
    let dates = Vec::from_iter(run.cells.iter().map(|result| held_since(run, result)));
    for cause in &mut run.causes {
        if let Some(since) = &dates[cause.cells[0]] {
            cause.since = since.clone();
        }
    }
    for (index, since) in dates.into_iter().enumerate() {
        if let Some(since) = since {
            run.cells[index].failing_since = (!run.began_with(&since)).then_some(since);
        }
    }
}

fn held_since(run: &Run, result: &CellResult) -> Option<RunStart> {
    let held = run
        .hold_behind(result)
        .filter(|_| result.verdict == Verdict::Failed)?;
    // If another machine made the hold, only the date in the night's name is known.
    let midnight = || {
        let day = held.since.split('.').next().unwrap_or_default();
        format!("{day}T00:00:00Z")
    };
    Some(RunStart {
        time: held.since_time.clone().unwrap_or_else(midnight),
        night: Some(held.since.clone()),
    })
}
