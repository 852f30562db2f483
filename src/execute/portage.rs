//! The files that a container gets: the scripts, their parameters, and Portage's configuration.

use std::collections::BTreeMap;
use std::fmt::Write as _;
use std::num::NonZero;
use std::path::Path;
use std::sync::LazyLock;

use itertools::join;
use serde_json::json;

use super::gpu::Device;
use super::job::Job;
use super::setup::Setup;
use crate::gentoo::{Digest, FlagTest};
use crate::plan::{Package, Stack};
use crate::sys::child::shell_line;
use crate::sys::secrets::Secrets;
use crate::sys::{At, FsError, fs};

const SCRIPTS: [(&str, &str); 19] = [
    ("describe.py", include_str!("container/describe.py")),
    ("diagnose.py", include_str!("container/diagnose.py")),
    ("disks.py", include_str!("container/disks.py")),
    ("emerge.py", include_str!("container/emerge.py")),
    ("events.sh", include_str!("container/events.sh")),
    ("hooks.sh", include_str!("container/hooks.sh")),
    ("inputs.py", include_str!("container/inputs.py")),
    ("installed.py", include_str!("container/installed.py")),
    ("inventory.py", include_str!("container/inventory.py")),
    ("linking.py", include_str!("container/linking.py")),
    ("metadata.py", include_str!("container/metadata.py")),
    ("parcel.sh", include_str!("container/parcel.sh")),
    ("probe.py", include_str!("container/probe.py")),
    ("profiles.py", include_str!("container/profiles.py")),
    ("resolution.py", include_str!("container/resolution.py")),
    ("step.sh", include_str!("container/step.sh")),
    ("system.sh", include_str!("container/system.sh")),
    ("update.py", include_str!("container/update.py")),
    (
        "watch/sitecustomize.py",
        include_str!("container/watch/sitecustomize.py"),
    ),
];
pub const RESULTS: &str = "/run/nvoverlay/results";
const PARAMETERS: &str = "parameters";

const PROXY_VARIABLES: [&str; 6] = [
    "http_proxy",
    "https_proxy",
    "no_proxy",
    "HTTP_PROXY",
    "HTTPS_PROXY",
    "NO_PROXY",
];

pub fn scripts_digest() -> Digest {
    static DIGEST: LazyLock<Digest> =
        LazyLock::new(|| Digest::sha256(join(SCRIPTS.map(|(_, text)| text), "\0")));
    DIGEST.clone()
}

/// The files of a container's job folder, besides the scripts.
#[derive(Debug, Clone, Default)]
pub struct JobFiles {
    texts: BTreeMap<&'static str, String>,
    /// The variables in those files whose values must not be shown.
    secrets: BTreeMap<String, String>,
}

impl JobFiles {
    pub fn for_image(setup: &Setup) -> Self {
        let repository = format!(
            "[{}]\nlocation = /run/nvoverlay/overlay\npriority = 50\nauto-sync = no\n",
            setup.overlay_name
        );
        Self::default().append("portage/repos.conf", &repository)
    }

    /// Returns the files for resolving a build. They pin the plan's versions and flags, and Portage chooses the rest.
    pub fn for_resolving(job: &Job) -> Self {
        let overlay = &job.setup.overlay_name;
        let mut files = Self::for_image(&job.setup)
            .with_variables(job)
            .append("pinned.json", &pinned(job))
            .append(
                "portage/package.accept_keywords",
                &format!(
                    "*/*::{overlay}\n{}\n",
                    join(job.build.wanted().map(|it| exact_atom(it, job)), "\n")
                ),
            )
            .append("portage/package.use", "")
            .append("portage/env/nvoverlay-target", &target_settings(job))
            .append(
                "portage/package.env",
                &format!("{} nvoverlay-target\n", job.build.target.atom()),
            );
        for package in job.build.packages() {
            let flags = package.flags.iter().map(FlagTest::as_setting);
            files = files
                .append("portage/package.mask", &format!("{}\n", package.name))
                .append(
                    "portage/package.unmask",
                    &format!("{}\n", exact_atom(package, job)),
                )
                .with_flags(&package.atom(), &join(flags, " "));
        }
        files
    }

    /// Returns the files for building. They also pin Portage's choices, with the flags and keywords that Portage had to
    /// change.
    pub fn for_building(job: &Job, stack: &Stack) -> Self {
        let mut files = Self::for_resolving(job);
        let architectures = match job.architectures.as_slice() {
            [] => String::new(),
            all => format!(
                "CUDAARCHS=\"{}\"\n",
                join(all.iter().map(|sm| sm.number()), ";")
            ),
        };
        for member in stack.members() {
            let atom = member.merge.atom();
            files = files
                .with_flags(&atom, &member.merge.flags.join(" "))
                .append("portage/package.accept_keywords", &format!("{atom} **\n"));
            if member.takes_architectures || member.key == stack.target.key {
                files = files.append("portage/package.env", &format!("{atom} nvoverlay-gpus\n"));
            }
        }
        files.append("portage/env/nvoverlay-gpus", &architectures)
    }

    /// Returns the files for testing. They add only the cell's own settings, which `hooks.sh` reads, because the
    /// build's layer already has Portage's configuration.
    pub fn for_testing(job: &Job, device: &Device) -> Self {
        let options = &job.options;
        let sm = options.rules_sm.unwrap_or(device.gpu.sm);
        let run_skipped = if options.run_skipped { "1" } else { "" };
        let mut settings = vec![
            ("CUDA_VISIBLE_DEVICES", device.uuid.clone()),
            ("GPU_TEST_RESULTS", RESULTS.to_owned()),
            ("GPU_TEST_SM", sm.number().to_string()),
            ("GPU_TEST_SEED", options.seed.to_string()),
            ("GPU_TEST_FILTER", join(&options.filters, "\n")),
            ("GPU_TEST_RUN_SKIPPED", run_skipped.to_owned()),
        ];
        // The ebuild or the user may have set one of these variables, and that value must stay.
        settings.retain(|(name, value)| {
            !value.is_empty() && !options.env.keys().any(|own| own.as_str() == *name)
        });
        Self::default()
            .with_device(device)
            .with_variables(job)
            .append("cell", &exports(settings))
    }

    pub fn with_device(self, device: &Device) -> Self {
        self.append(
            PARAMETERS,
            &exports([("CUDA_VISIBLE_DEVICES", &device.uuid)]),
        )
    }

    /// Adds the proxy variables. Use this only for a step that has the network, because Portage would save a proxy's
    /// password with a build.
    pub fn with_proxy(mut self) -> Self {
        for name in PROXY_VARIABLES {
            let Ok(value) = std::env::var(name) else {
                continue;
            };
            // The variable is exported first, so that --env overrides it.
            let parameters = self.texts.entry(PARAMETERS).or_default();
            parameters.insert_str(0, &exports([(name, &value)]));
            // A proxy may be written without a scheme, and then the search for passwords in URLs would miss it.
            if value.contains('@') {
                self.secrets.entry(name.to_owned()).or_insert(value);
            }
        }
        self
    }

    /// Returns the secrets to hide in everything that comes out of a container with these files.
    pub fn secrets(&self) -> Secrets {
        Secrets::new(&self.secrets)
    }

    /// Sets a variable of `step.sh`.
    pub fn set(self, name: &str, value: &str) -> Self {
        self.append(PARAMETERS, &format!("{name}={}\n", shell_line([value])))
    }

    pub fn set_list(self, name: &str, values: &[String]) -> Self {
        self.append(PARAMETERS, &format!("{name}=( {} )\n", shell_line(values)))
    }

    pub fn write(&self, folder: &Path) -> Result<(), FsError> {
        let own = self.texts.iter().map(|(name, text)| (*name, text.as_str()));
        for (name, text) in SCRIPTS.into_iter().chain(own) {
            let path = folder.join(name);
            fs::create_dir(path.parent().unwrap_or(folder))?;
            std::fs::write(&path, text).at(&path)?;
        }
        Ok(())
    }

    /// Adds the run's variables. They are exported through bash, because Portage's own files would expand a `$` in
    /// their values.
    fn with_variables(mut self, job: &Job) -> Self {
        let mut variables = BTreeMap::from([
            ("ACCEPT_LICENSE", job.setup.accept_licenses.join(" ")),
            ("MAKEOPTS", format!("-j{}", processors(job))),
        ]);
        for (name, value) in &job.options.env {
            variables.insert(name.as_str(), value.clone());
            self.secrets.insert(name.to_string(), value.clone());
        }
        self.append(PARAMETERS, &exports(variables))
    }

    fn with_flags(self, atom: &str, flags: &str) -> Self {
        match flags {
            "" => self,
            _ => self.append("portage/package.use", &format!("{atom} {flags}\n")),
        }
    }

    pub fn append(mut self, name: &'static str, text: &str) -> Self {
        self.texts.entry(name).or_default().push_str(text);
        self
    }
}

fn exports<'a>(variables: impl IntoIterator<Item = (&'a str, impl AsRef<str>)>) -> String {
    let mut text = String::new();
    for (name, value) in variables {
        let _ = writeln!(text, "export {name}={}", shell_line([value]));
    }
    text
}

/// Returns the number of processors for one build. Slurm's variable is checked too, because Slurm does not always bind
/// a job to the processors that it was given.
fn processors(job: &Job) -> usize {
    let all = std::thread::available_parallelism().map_or(1, NonZero::get);
    let given = std::env::var("SLURM_CPUS_PER_TASK").ok();
    let given = given.and_then(|count| count.parse().ok()).unwrap_or(all);
    all.min(given).div_ceil(job.options.builds_at_once)
}

fn exact_atom(package: &Package, job: &Job) -> String {
    format!(
        "{}::{}",
        package.atom(),
        package.repository_or(&job.setup.overlay_name)
    )
}

/// Returns the contents of `pinned.json`, which `emerge.py` reads.
fn pinned(job: &Job) -> String {
    let describe = |package: &Package| {
        let flags_on = package.flags.iter().filter(|test| test.on);
        json!({
            "cpv": package.cpv(),
            "atom": exact_atom(package, job),
            "flags_on": Vec::from_iter(flags_on.map(|test| &test.flag)),
        })
    };
    json!(Vec::from_iter(job.build.wanted().map(describe))).to_string()
}

fn target_settings(job: &Job) -> String {
    let debug = "FEATURES=\"test nostrip\"\nCMAKE_BUILD_TYPE=Debug\nCFLAGS=\"-Og -ggdb\"\nCXXFLAGS=\"-Og -ggdb\"\n";
    let plain = "FEATURES=\"test\"\n";
    match (job.build.is_tested(), job.options.debug) {
        (false, _) => "",
        (true, true) => debug,
        (true, false) => plain,
    }
    .to_owned()
}
