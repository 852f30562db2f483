//! Chooses the container image and the copy of ::gentoo, and decides when to pull newer ones.

use std::path::PathBuf;
use std::time::{Duration, SystemTime};

use super::folder::Mark;
use super::obtain::Source;
use super::survey::Survey;
use super::tree;
use crate::execute::choice::{Choice, Image};
use crate::execute::engine::root_folder_id;
use crate::execute::error::HostError;
use crate::execute::setup::{EngineKind, Setup};

/// An image is replaced when it is more than this many days older than ::gentoo. Gentoo publishes a stage3 each week,
/// but a new image makes every cached layer useless.
const MAX_LAG_IN_DAYS: u64 = 30;
const DAY: Duration = Duration::from_secs(86_400);

struct Chooser<'a> {
    setup: &'a Setup,
    engine: EngineKind,
    earlier: &'a Choice,
    say: &'a dyn Fn(String),
    choice: Choice,
    tree_folder: Option<PathBuf>,
}

/// Returns the run's choice. If no machine has chosen yet, this machine chooses.
pub fn choose(
    setup: &Setup,
    engine: EngineKind,
    say: &dyn Fn(String),
) -> Result<Choice, HostError> {
    if let Some(choice) = setup.choice() {
        return Ok(choice);
    }
    match &setup.pin {
        Some(pin) => Ok(pin.offer(choose_anew(setup, engine, &pin.earlier, say)?)?),
        None => choose_anew(setup, engine, &Choice::default(), say),
    }
}

/// Makes a new choice. `earlier` is the choice of the last run, perhaps on other machines. An older image than that is
/// chosen only if that image cannot be pulled.
fn choose_anew(
    setup: &Setup,
    engine: EngineKind,
    earlier: &Choice,
    say: &dyn Fn(String),
) -> Result<Choice, HostError> {
    let mut chooser = Chooser {
        setup,
        engine,
        earlier,
        say,
        choice: Choice::default(),
        tree_folder: setup.tree.clone(),
    };
    match Source::of_image(setup, engine, say) {
        Some(source) => chooser.choose_image(&source)?,
        None if setup.tree.is_some() => {}
        None => chooser.choose_tree(&root_folder_id(&setup.image)?)?,
    }
    Ok(chooser.choice)
}

impl Chooser<'_> {
    fn choose_image(&mut self, source: &Source<'_>) -> Result<(), HostError> {
        let mut image = self.at_hand(source, self.earlier.image.as_ref())?;
        let (setup, engine) = (self.setup, self.engine);
        let usable = |image: &Image| {
            let survey = Survey::of(setup, engine, &image.id);
            survey
                .map(drop)
                .map_err(|error| source.cannot_start(&error))
        };
        // The very first pull can bring a broken image, and then there is no older image to go back to.
        if source.can_move(&image) && usable(&image).is_err() {
            image = source.refresh(&image).unwrap_or(image);
            usable(&image)?;
        }
        self.choose_tree(&image.id)?;
        if source.can_move(&image)
            && let Some(reason) = self.why_behind(source, &image)?
        {
            (self.say)(format!("{} is too old for ::gentoo: {reason}", source.name));
            image = self.refreshed(source, image, usable);
            // The old image may have contained ::gentoo, and the new image may not.
            self.choose_tree(&image.id)?;
        }
        self.choice.image = Some(image);
        Ok(())
    }

    fn choose_tree(&mut self, image_id: &str) -> Result<(), HostError> {
        let setup = self.setup;
        if self.tree_folder.is_some()
            || setup.tree_image.is_none() && Survey::of(setup, self.engine, image_id)?.has_tree
        {
            return Ok(());
        }
        let source = Source::of_tree(setup, self.engine, self.say)?;
        let unpacked = |image: &Image| tree::unpacked(&source, image, &source.folder(image)?);
        let mut image = self.at_hand(&source, self.earlier.tree.as_ref())?;
        if source.can_move(&image) {
            image = self.refreshed(&source, image, |new| unpacked(new).map(drop));
        }
        self.tree_folder = Some(unpacked(&image)?);
        self.choice.tree = Some(image);
        Ok(())
    }

    /// Returns the newer of this machine's image and the last run's.
    fn at_hand(
        &mut self,
        source: &Source<'_>,
        earlier: Option<&Image>,
    ) -> Result<Image, HostError> {
        let here = source.oci.find(source.name);
        let is_newer = |it: &&Image| here.as_ref().is_none_or(|here| here.created < it.created);
        if let Some(earlier) = earlier.filter(|it| source.can_move(it)).filter(is_newer) {
            match source.exactly(earlier) {
                Ok(image) => return Ok(image),
                Err(error) => self.go_on_after(error),
            }
        }
        here.map_or_else(|| source.named(), Ok)
    }

    /// Returns the registry's newest image if it can be pulled and used. Otherwise returns `old`.
    fn refreshed(
        &mut self,
        source: &Source<'_>,
        old: Image,
        check: impl Fn(&Image) -> Result<(), HostError>,
    ) -> Image {
        let new = source.refresh(&old);
        new.and_then(|new| check(&new).map(|()| new))
            .unwrap_or_else(|error| {
                source.give_name_back(&old);
                self.go_on_after(error);
                old
            })
    }

    fn go_on_after(&mut self, error: HostError) {
        let outcome = "The run continues with the image that this machine has.";
        let failure = HostError::new(error.problem, outcome);
        self.choice.failures.push(failure);
    }

    fn why_behind(&self, source: &Source<'_>, image: &Image) -> Result<Option<String>, HostError> {
        let is_the_earlier = self.earlier.image.iter().any(|it| it.id == image.id);
        if is_the_earlier && self.earlier.is_outdated
            || source.folder(image)?.age(Mark::Outdated).is_some()
        {
            return Ok(Some(
                "the image's packages were in conflict with the repository".to_owned(),
            ));
        }
        // Gentoo packs the same stage3 again whenever its scripts change, so the build times of the packages show the
        // age best.
        let built = Survey::of(self.setup, self.engine, &image.id)?.last_build();
        let published = self.tree_folder.as_deref().and_then(tree::published);
        let lag = built.or(image.created).and_then(|built| {
            let published = published.unwrap_or_else(SystemTime::now);
            published.duration_since(built).ok()
        });
        let days = lag.unwrap_or_default().as_secs() / DAY.as_secs();
        Ok((days > MAX_LAG_IN_DAYS).then(|| format!("the image is {days} days older")))
    }
}
