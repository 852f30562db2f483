//! The user's description of a cluster, and the resources that each job requests.

use std::num::NonZero;
use std::str::FromStr;
use std::time::Duration;

use crate::cuda::Gpu;
use crate::gentoo::Name;
use crate::text_type::Invalid;

/// The extra time that a job requests. A job also starts containers, and stores and moves layers, and `--timeout` does
/// not count that time.
const SPARE_TIME: Duration = Duration::from_secs(30 * 60);

#[derive(Clone)]
pub struct Cluster {
    pub gpus: Vec<SlurmGpu>,
    pub arguments: SbatchArguments,
    /// The limit on submitted builds that still have cells to run. Each such build keeps layers on the shared disk.
    pub open_builds: NonZero<usize>,
}

impl Cluster {
    /// Returns the kinds of GPU to plan for.
    pub fn kinds(&self) -> Vec<Gpu> {
        Gpu::kinds(self.gpus.iter().map(|it| &it.gpu))
    }
}

/// A GRES type and the GPU to plan for, written as `[TYPE=]SM[,DRIVER]`. The user must give this, because the login
/// node has no GPU to ask.
#[derive(Debug, Clone)]
pub struct SlurmGpu {
    gres_type: Option<Name>,
    pub gpu: Gpu,
}

impl FromStr for SlurmGpu {
    type Err = Invalid;

    fn from_str(text: &str) -> Result<Self, Invalid> {
        let (name, gpu) = text
            .split_once('=')
            .map_or((None, text), |(name, gpu)| (Some(name), gpu));
        let (sm, driver) = gpu
            .split_once(',')
            .map_or((gpu, None), |(sm, driver)| (sm, Some(driver)));
        let help = "write it like 90, h100=90 or h100=90,580.95.05";
        Ok(Self {
            gres_type: name.map(str::parse).transpose()?,
            gpu: Gpu {
                sm: sm
                    .parse()
                    .map_err(|_| Invalid::new(text, "a type of GPU", help))?,
                driver: driver.map(str::parse).transpose()?,
            },
        })
    }
}

/// The user's own arguments for sbatch.
#[derive(Clone)]
pub struct SbatchArguments {
    pub all: Vec<String>,
    /// The extra arguments for build jobs. They are placed after `all`.
    pub builds: Vec<String>,
}

impl SlurmGpu {
    pub(super) fn name(&self) -> String {
        let gres_type = self.gres_type.as_ref();
        gres_type.map_or_else(|| self.gpu.sm.to_string(), ToString::to_string)
    }

    /// Returns the value of sbatch's `--gres` for one such GPU.
    pub(super) fn gres(&self) -> String {
        let kind = self.gres_type.as_ref().map(|name| format!(":{name}"));
        format!("gpu{}:1", kind.unwrap_or_default())
    }
}

/// The resources that one job requests.
pub struct Need {
    /// The GPU for a test job. A build job needs no GPU.
    pub gpu: Option<SlurmGpu>,
    /// The value of `--timeout`.
    pub limit: Duration,
}

impl Need {
    pub fn time(&self) -> Duration {
        self.limit + SPARE_TIME
    }

    /// Returns the arguments for sbatch. If an option is given twice, sbatch uses the later value. So the user's
    /// arguments override the defaults, but cannot override the GPU.
    pub fn arguments(&self, users: &SbatchArguments) -> Vec<String> {
        let (processors, memory, users) = match self.gpu {
            None => (8, "32G", [&users.all[..], &users.builds].concat()),
            Some(_) => (4, "16G", users.all.clone()),
        };
        let mut arguments = vec![
            format!("--cpus-per-task={processors}"),
            format!("--time={}", self.time().as_secs().div_ceil(60)),
        ];
        // sbatch refuses --mem beside --mem-per-cpu.
        if !users.iter().any(|argument| argument.starts_with("--mem")) {
            arguments.push(format!("--mem={memory}"));
        }
        arguments.extend(users);
        arguments.extend(self.gpu.iter().map(|gpu| format!("--gres={}", gpu.gres())));
        arguments
    }
}
