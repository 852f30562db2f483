//! Passes the variables of `--env` to a Slurm job.
//!
//! The job's file is in the results folder, which a web server may serve. So the file has only the names of the
//! variables, and the values are passed in the job's environment.

use std::collections::BTreeMap;

use serde::de::Error;
use serde::{Deserialize, Deserializer, Serializer};

use crate::spec::EnvName;

type Variables = BTreeMap<EnvName, String>;

/// Returns the name of the variable that carries the value. The prefix stops a variable such as `PATH` from affecting
/// sbatch or the job's own program.
fn carrier(name: &EnvName) -> String {
    format!("NVOVERLAY_ENV_{name}")
}

/// Returns the variables that a job's environment must have for `deserialize` to work.
pub fn environment(variables: &Variables) -> impl Iterator<Item = (String, String)> {
    variables
        .iter()
        .map(|(name, value)| (carrier(name), value.clone()))
}

pub fn serialize<S: Serializer>(variables: &Variables, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_seq(variables.keys())
}

pub fn deserialize<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Variables, D::Error> {
    let with_value = |name: EnvName| {
        let carrier = carrier(&name);
        let value = std::env::var(&carrier).map_err(|_| {
            D::Error::custom(format!(
                "--env {name} did not reach this job; add {carrier} to sbatch's --export"
            ))
        })?;
        Ok((name, value))
    };
    let names = Vec::deserialize(deserializer)?;
    names.into_iter().map(with_value).collect()
}
