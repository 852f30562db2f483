//! Runs on a real Slurm, with the limits of real clusters.
