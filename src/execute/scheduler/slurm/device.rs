//! The GPU that Slurm has given to this job.

use crate::cuda::Gpu;
use crate::execute::error::HostError;
use crate::execute::gpu::{Device, devices};

pub fn assigned_device(wanted: Option<&Gpu>) -> Result<Device, HostError> {
    let device = devices()?.swap_remove(0);
    match wanted {
        Some(wanted) if wanted.sm != device.gpu.sm => {
            let problem = format!(
                "Slurm gave the job an {}, not an {}",
                device.gpu.sm, wanted.sm
            );
            Err(HostError::new(
                problem,
                "Correct the GPU architecture in --slurm.",
            ))
        }
        _ => Ok(device),
    }
}
