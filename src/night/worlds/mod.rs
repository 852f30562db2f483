//! Tests the search and the gate by playing nights in random simulated worlds.
//!
//! A world knows which of its releases really work. The test checks only what a night publishes, and not how the night
//! got there.

#[path = "../../../tests/worlds/model.rs"]
mod model;
mod simulated;

use rayon::prelude::*;

use self::model::{NIGHTS, State, Weather, World, versions};
use self::simulated::{Machine, Upstream, state_of};
use super::bench::Bench;
use super::choice::choose;
use super::coverage::Coverage;
use crate::gate::{self, Evidence};
use crate::results::Run;

/// Returns how many releases were published in all, and how many are held at the end.
fn play(world: &World) -> Result<(usize, usize), String> {
    let mut upstream = Upstream { world, night: 0 };
    let mut published = upstream.at_first();
    let mut machine = Machine::new(world);
    let mut last_night = None;
    let mut gained = 0;
    for night in 0..NIGHTS {
        upstream.night = night;
        machine.begin(night);
        let mut bench = Bench::new(&mut machine, Coverage::default(), Run::links(&last_night));
        let choice = choose(
            &mut bench, &upstream, &published, &published, "night", false, &drop,
        )
        .unwrap();
        let mut run = bench.test_everything(&published, &choice.next).unwrap();
        run.cells.extend(choice.evidence);

        // Nobody else commits here, so the gate must accept what the search has kept, from the stored results too.
        let stored = Evidence::new(std::slice::from_ref(&run));
        let decisions = [
            bench.decide(&published, &choice.next),
            gate::decide(&published, &choice.next, &stored, &[]),
        ];
        if let Some(refusal) = decisions.iter().find(|it| !it.objections.is_empty()) {
            return Err(format!("night {night}: {refusal}"));
        }
        assert_eq!(decisions[0].trailers(), decisions[1].trailers());

        let (before, after) = (state_of(&published), state_of(&choice.next));
        judge(world, &before, &after, night).map_err(|why| {
            let holds = choice.next.locks().values().flat_map(|lock| &lock.held);
            let excuses = holds
                .map(|it| &it.why)
                .chain(choice.waiting.iter().map(|it| &it.why));
            format!(
                "night {night}: {why}\nfrom {before:?} to {after:?}\n{:?}",
                Vec::from_iter(excuses)
            )
        })?;
        gained += after.difference(&before).count();
        (published, last_night) = (choice.next, Some(run));
    }
    Ok((
        gained,
        published.locks().values().map(|it| it.held.len()).sum(),
    ))
}

fn judge(world: &World, before: &State, after: &State, night: usize) -> Result<(), String> {
    if let Some(regression) = world.regression(before, after, night) {
        return Err(regression);
    }
    let new = after - before;
    let may_go = |it: &&_| world.is_surplus(**it, after) && versions(&new, it.0).next().is_some();
    if let Some(lost) = before.difference(after).find(|it| !may_go(it)) {
        return Err(format!("{lost:?} was dropped"));
    }
    let can_test = matches!(
        world.weather[night],
        Weather::Fine | Weather::CompilerCrash(_)
    );
    match world
        .missed_group(before, after, night)
        .filter(|_| can_test)
    {
        Some(group) => Err(format!("{group:?} could have been published")),
        None => Ok(()),
    }
}

#[test]
fn in_random_worlds_nothing_stops_working_and_nothing_sound_is_left_out() {
    let first = std::env::var("NVOVERLAY_SEED").map_or(0, |seed| seed.parse().unwrap());
    let worlds = std::env::var_os("NVOVERLAY_LONG").map_or(250, |_| 1000);
    let played = (first..first + worlds).into_par_iter().map(|seed| {
        let world = World::random(seed);
        play(&world).map_err(|why| format!("seed {seed}, {why}\n{world:?}"))
    });
    let (ended, failed): (Vec<_>, Vec<_>) = played.partition(Result::is_ok);
    if let Some(Err(why)) = failed.first() {
        panic!(
            "{} of {worlds} worlds went wrong. The first is {why}",
            failed.len()
        );
    }
    let (gained, held): (Vec<_>, Vec<_>) = ended.into_iter().flatten().unzip();
    let some = |counts: Vec<usize>| counts.iter().filter(|it| **it > 0).count() as u64;
    assert!(
        some(gained).min(some(held)) > worlds * 3 / 10,
        "the worlds are too dull"
    );
}
