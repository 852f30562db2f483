//! Interprets Slurm's messages, job states and reasons for waiting.

const LESS_TIME: &str = "Lower --timeout, or give --sbatch=--time=MINUTES.";
const OTHER_ACCOUNT: &str = "Name a partition, an account and a QOS that you may use, \
    such as --sbatch=--partition=gpu --sbatch=--account=lab --sbatch=--qos=normal.";
const OTHER_SIZE: &str = "Use --sbatch to ask for resources that the cluster has and allows, \
    such as --sbatch=--cpus-per-task=2 --sbatch=--mem=8G.";
const OTHER_CONDITION: &str = "Correct the condition that you gave with --sbatch.";

/// Parts of the reasons for waiting that do not change when other jobs end, each with a remedy. The first match
/// applies.
///
/// InvalidAccount is left out, because a cluster with no accounting shows it for jobs that do run later.
/// PartitionNodeLimit is left out, because it can also mean that nodes are down.
const DEAD_ENDS: [(&str, &str); 14] = [
    ("WallDurationPerJob", LESS_TIME),
    ("MinutesPerJob", LESS_TIME),
    ("PartitionTimeLimit", LESS_TIME),
    ("PerJob", OTHER_SIZE),
    ("PerNode", OTHER_SIZE),
    ("QOSMin", OTHER_SIZE),
    ("MaxMemPerLimit", OTHER_SIZE),
    ("BadConstraints", OTHER_SIZE),
    ("InvalidQOS", OTHER_ACCOUNT),
    ("NotAllowed", OTHER_ACCOUNT),
    ("not permitted", OTHER_ACCOUNT),
    ("DependencyNeverSatisfied", OTHER_CONDITION),
    ("ReservationDeleted", OTHER_CONDITION),
    ("ReservationInvalid", OTHER_CONDITION),
];
/// The errors that Slurm's commands print when the controller is down or busy.
const SILENCES: [&str; 7] = [
    "Unable to contact slurm controller",
    "Socket timed out",
    "Zero Bytes were transmitted",
    "standby mode",
    "Rate limit exceeded",
    "Connection refused",
    "Connection reset",
];
/// The errors that sbatch prints when MaxJobCount is reached, before and after its own retries, in old and new
/// releases.
const FULL_CONTROLLER: [&str; 4] = [
    "sleeping and retrying",
    "MaxJobCount",
    "Resource temporarily unavailable",
    "Unable to create job record",
];
const ENDINGS: [&str; 9] = [
    COMPLETED,
    "BOOT_FAIL",
    "CANCELLED",
    "DEADLINE",
    "FAILED",
    "NODE_FAIL",
    "OUT_OF_MEMORY",
    "PREEMPTED",
    "TIMEOUT",
];
pub const COMPLETED: &str = "COMPLETED";
pub const PENDING: &str = "PENDING";

pub fn is_ending(state: &str) -> bool {
    ENDINGS.contains(&state)
}

/// Returns advice for a job that ended in this state and left no result.
pub fn remedy_for_ending(state: &str) -> Option<&'static str> {
    match state {
        "OUT_OF_MEMORY" => Some("Ask for more memory, such as --sbatch=--mem=64G."),
        "TIMEOUT" => Some("Ask for more time with --sbatch=--time=MINUTES."),
        _ => None,
    }
}

/// Returns a remedy if a job that is pending for this reason will never start.
pub fn dead_end(reason: &str) -> Option<&'static str> {
    // Some releases write a reason's spaces as underscores.
    let reason = reason.replace('_', " ");
    let found = DEAD_ENDS.iter().find(|(part, _)| reason.contains(part));
    found.map(|(_, remedy)| *remedy)
}

/// Returns a remedy if this reason may be temporary, but would stop the job from ever starting if it lasted.
pub fn dead_end_if_it_lasts(reason: &str, is_user_idle: bool) -> Option<&'static str> {
    // If a job waits for a per-user limit while the user has no running job, then the job exceeds that limit by itself.
    let is_too_large = reason.contains("PerUser") && is_user_idle;
    // Slurm gives PartitionConfig to a new job, and the exact reason once it has tried to start the job.
    (is_too_large || reason == "PartitionConfig").then_some(OTHER_SIZE)
}

pub fn is_silence(message: &str) -> bool {
    SILENCES.iter().any(|words| message.contains(words))
}

/// The reason why sbatch returned no job id.
#[derive(Debug, PartialEq, Eq)]
pub enum Refusal {
    /// The user has as many jobs as this limit allows.
    UserIsFull(String),
    /// The queue has reached this limit, which also counts the jobs of other users.
    ClusterIsFull(String),
    /// The controller did not answer, so it may or may not have accepted the job.
    Silence,
    /// Slurm will never accept the job. The text is the remedy.
    Final(&'static str),
}

impl Refusal {
    pub fn of(message: &str) -> Self {
        let says = |words: &&str| message.contains(words);
        let mut words = message.split_whitespace();
        if let Some(limit) = words.find(|word| word.contains("SubmitJob")) {
            if limit.contains("Grp") || limit.contains("PerAccount") {
                Self::ClusterIsFull(limit.to_owned())
            } else {
                Self::UserIsFull(limit.to_owned())
            }
        } else if FULL_CONTROLLER.iter().any(says) {
            Self::ClusterIsFull("MaxJobCount".to_owned())
        } else if is_silence(message) {
            Self::Silence
        } else if message.contains("time limit is invalid") {
            Self::Final(LESS_TIME)
        } else if ["Invalid account", "Invalid qos", "nvalid partition"]
            .iter()
            .any(says)
        {
            Self::Final(OTHER_ACCOUNT)
        } else {
            Self::Final(dead_end(message).unwrap_or(OTHER_SIZE))
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The names are those of Slurm's `job_state_reason.c`.
    #[test]
    fn only_a_reason_that_no_other_job_can_change_is_a_dead_end() {
        for (reason, remedy) in [
            ("QOSMaxWallDurationPerJobLimit", LESS_TIME),
            ("AssocMaxWallDurationPerJobLimit", LESS_TIME),
            ("AssocMaxCpuMinutesPerJobLimit", LESS_TIME),
            ("PartitionTimeLimit", LESS_TIME),
            ("QOSMaxGRESPerJob", OTHER_SIZE),
            ("AssocMaxMemPerNode", OTHER_SIZE),
            ("QOSMinGRES", OTHER_SIZE),
            ("QOSNotAllowed", OTHER_ACCOUNT),
            (
                "Job's QOS not permitted to use this partition (gpu allows high not normal)",
                OTHER_ACCOUNT,
            ),
            ("DependencyNeverSatisfied", OTHER_CONDITION),
        ] {
            assert_eq!(dead_end(reason), Some(remedy), "{reason}");
        }
        let passing = "None Priority Resources Dependency JobHeldUser BeginTime PartitionDown PartitionNodeLimit \
            PartitionConfig ReqNodeNotAvail InvalidAccount QOSMaxJobsPerUserLimit QOSMaxNodePerUserLimit MaxNodePerAccount \
            AssocMaxJobsLimit QOSGrpGRES AssocGrpCPUMinutesLimit";
        for reason in passing.split(' ') {
            assert_eq!(dead_end(reason), None, "{reason}");
        }
    }

    #[test]
    fn a_limit_for_each_user_ends_no_job_while_another_of_that_user_runs() {
        assert_eq!(dead_end_if_it_lasts("QOSMaxCpuPerUserLimit", false), None);
        assert!(dead_end_if_it_lasts("QOSMaxCpuPerUserLimit", true).is_some());
        assert_eq!(dead_end_if_it_lasts("Resources", true), None);
    }

    /// The texts are those of Slurm's `sbatch.c`, `slurm_errno.c` and `acct_policy.c`.
    #[test]
    fn sbatch_is_asked_again_only_if_its_answer_can_change() {
        let user = |limit: &str| Refusal::UserIsFull(limit.to_owned());
        let cluster = |limit: &str| Refusal::ClusterIsFull(limit.to_owned());
        for (message, refusal) in [
            ("AssocMaxSubmitJobLimit", user("AssocMaxSubmitJobLimit")),
            (
                "QOSMaxSubmitJobPerUserLimit",
                user("QOSMaxSubmitJobPerUserLimit"),
            ),
            ("QOSGrpSubmitJobsLimit", cluster("QOSGrpSubmitJobsLimit")),
            (
                "MaxSubmitJobsPerAccount",
                cluster("MaxSubmitJobsPerAccount"),
            ),
            (
                "Slurm job queue full, sleeping and retrying",
                cluster("MaxJobCount"),
            ),
            ("Socket timed out on send/recv operation", Refusal::Silence),
            ("Slurm backup controller in standby mode", Refusal::Silence),
            ("QOSMaxWallDurationPerJobLimit", Refusal::Final(LESS_TIME)),
            ("Invalid qos specification", Refusal::Final(OTHER_ACCOUNT)),
            (
                "Requested node configuration is not available",
                Refusal::Final(OTHER_SIZE),
            ),
        ] {
            assert_eq!(Refusal::of(&format!("sbatch: error: {message}")), refusal);
        }
    }
}
