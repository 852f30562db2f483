//! What a cell's containers are given: the scripts, their parameters, and Portage's configuration.

use std::collections::BTreeMap;
use std::path::PathBuf;

use serde_json::json;

use super::cell_folder::TESTS;
use super::error::HostError;
use super::gpu::Device;
use super::job::Job;
use super::setup::Setup;
use super::work_dir::WorkDir;
use crate::plan::Package;
use crate::sys::child::shell_line;
use crate::sys::{At, fs};
use crate::text_type::join;

const SCRIPTS: [(&str, &str); 5] = [
    ("diagnose.py", include_str!("container/diagnose.py")),
    ("events.sh", include_str!("container/events.sh")),
    ("hooks.sh", include_str!("container/hooks.sh")),
    ("probe.py", include_str!("container/probe.py")),
    ("step.sh", include_str!("container/step.sh")),
];
const RESULTS: &str = "/run/nvoverlay/results";

/// The fetch step has no other way to learn of the host's proxy.
const PROXY_VARIABLES: [&str; 6] = [
    "http_proxy",
    "https_proxy",
    "no_proxy",
    "HTTP_PROXY",
    "HTTPS_PROXY",
    "NO_PROXY",
];

pub struct Inputs<'a> {
    pub work: &'a WorkDir,
    pub folder: PathBuf,
    /// Folders of the host, and where the container sees them.
    pub writable: Vec<(PathBuf, &'static str)>,
}

impl<'a> Inputs<'a> {
    /// Enough for the preflight alone.
    pub fn for_preflight(
        work: &'a WorkDir,
        setup: &Setup,
        device: &Device,
    ) -> Result<Self, HostError> {
        let inputs = Self {
            work,
            folder: work.path().join("job"),
            writable: Vec::new(),
        };
        for (name, text) in SCRIPTS {
            inputs.write(name, text)?;
        }
        let gpu = [
            format!("CUDA_VISIBLE_DEVICES={}", device.uuid),
            format!("CUDAARCHS={}", device.gpu.sm.number()),
        ];
        inputs.write("parameters/gpu", &format!("export {}\n", shell_line(gpu)))?;
        let repository = format!(
            "[{}]\nlocation = /run/nvoverlay/overlay\npriority = 50\nauto-sync = no\n",
            setup.overlay_name
        );
        inputs.write("portage/repos.conf", &repository)?;
        Ok(inputs)
    }

    pub fn for_job(
        work: &'a WorkDir,
        job: &Job,
        device: &Device,
        binary_packages: PathBuf,
    ) -> Result<Self, HostError> {
        let mut inputs = Self::for_preflight(work, &job.setup, device)?;
        inputs.write("parameters/job", &parameters(job))?;
        inputs.write("pinned.json", &pinned(job))?;
        for (name, text) in configuration(job) {
            inputs.write(&format!("portage/{name}"), &text)?;
        }
        inputs.writable = vec![
            (binary_packages, "/run/nvoverlay/packages"),
            (job.folder().join(TESTS), RESULTS),
        ];
        inputs.writable.extend(
            job.options
                .keep_work
                .then(|| (job.folder().join("work"), "/var/tmp/portage")),
        );
        for (folder, _) in &inputs.writable {
            fs::create_dir(folder)?;
        }
        // The build user has an id of the container's choosing.
        fs::set_mode(&job.folder().join(TESTS), 0o777)?;
        Ok(inputs)
    }

    fn write(&self, name: &str, text: &str) -> Result<(), HostError> {
        let path = self.folder.join(name);
        fs::create_dir(path.parent().unwrap_or(&self.folder))?;
        Ok(std::fs::write(&path, text).at(&path)?)
    }
}

fn exact_atom(package: &Package, job: &Job) -> String {
    format!("{}::{}", package.atom(), job.setup.overlay_name)
}

/// For `diagnose.py`.
fn pinned(job: &Job) -> String {
    let describe = |package: &Package| {
        let flags_on = package.flags.iter().filter(|test| test.on);
        json!({
            "cpv": package.cpv(),
            "atom": exact_atom(package, job),
            "flags_on": Vec::from_iter(flags_on.map(|test| &test.flag)),
        })
    };
    json!(Vec::from_iter(job.build.packages().map(describe))).to_string()
}

/// Bash for `step.sh` to source. Portage's own files would expand a `$` in these values.
fn parameters(job: &Job) -> String {
    let options = &job.options;
    let mut variables = BTreeMap::from([
        (
            "GPU_TEST_SM",
            options.rules_sm.unwrap_or(job.gpu.sm).number().to_string(),
        ),
        ("GPU_TEST_SEED", options.seed.to_string()),
        ("GPU_TEST_FILTER", join(&options.filters, "\n")),
        (
            "GPU_TEST_RUN_SKIPPED",
            if options.run_skipped { "1" } else { "" }.to_owned(),
        ),
        ("ACCEPT_LICENSE", job.setup.accept_licenses.join(" ")),
    ]);
    variables.extend(
        PROXY_VARIABLES
            .into_iter()
            .filter_map(|name| Some((name, std::env::var(name).ok()?))),
    );
    variables.extend(
        options
            .env
            .iter()
            .map(|(name, value)| (&**name, value.clone())),
    );
    let atoms = job.build.packages().map(|package| exact_atom(package, job));
    format!(
        "export {}\npackage={}\natoms=( {} )\n",
        shell_line(
            variables
                .iter()
                .map(|(name, value)| format!("{name}={value}"))
        ),
        job.build.target.name,
        shell_line(atoms),
    )
}

/// Files for /etc/portage.
fn configuration(job: &Job) -> [(&'static str, String); 6] {
    let repository = &job.setup.overlay_name;
    let each = |line: &dyn Fn(&Package) -> String| job.build.packages().map(line).collect();
    let mut target = format!("FEATURES=\"test\"\nGPU_TEST_RESULTS={RESULTS}\n");
    if job.options.debug {
        target += "FEATURES=\"${FEATURES} nostrip\"\nCMAKE_BUILD_TYPE=Debug\nCFLAGS=\"-Og -ggdb\"\nCXXFLAGS=\"-Og -ggdb\"\n";
    }
    if job.options.keep_work {
        target += "FEATURES=\"${FEATURES} keepwork noclean\"\n";
    }
    [
        ("package.accept_keywords", format!("*/*::{repository}\n")),
        (
            "package.mask",
            each(&|package| format!("{}\n", package.name)),
        ),
        (
            "package.unmask",
            each(&|package| format!("{}::{repository}\n", package.atom())),
        ),
        (
            "package.use",
            each(&|package| match package.flags.is_empty() {
                true => String::new(),
                false => format!(
                    "{} {}\n",
                    package.atom(),
                    join(
                        package
                            .flags
                            .iter()
                            .map(crate::gentoo::FlagTest::as_setting),
                        " "
                    )
                ),
            }),
        ),
        (
            "package.env",
            format!("{} zz-nvoverlay\n", job.build.target.atom()),
        ),
        ("env", target),
    ]
}
