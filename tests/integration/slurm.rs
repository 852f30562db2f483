//! Tests on a real Slurm, with the limits that real clusters have.

mod cluster;
mod doctor;

use std::time::Duration;

use cluster::{ACCOUNTING, Cluster, PASSES, SlowDisk, lab_with};

use crate::support::{Lab, Project, finish, wait_until};

/// Checks a run in which each machine in turn cannot see the other machine's new files for this many seconds.
fn waits_for_hidden_files(seconds: u32) {
    let lab = lab_with(&[]);
    let login = SlowDisk::mount(&lab, "login", seconds);
    let node = SlowDisk::mount(&lab, "node", seconds);
    let cluster = Cluster::start(&lab, "", "mount --bind node login");
    let child = cluster.start_test("--results=../login/results --sbatch=--hold");

    let build = cluster.only_job("build-0");
    node.hide("results/slurm/build-0.job");
    cluster.run_job(&build);

    let test = cluster.only_job("test-0");
    let folder = cluster.bash("rm -r $XDG_CACHE_HOME; cd ../disk; echo results/running/builds/*");
    node.hide(folder.trim());
    // The run is stopped, so that it cannot see the files before they are hidden.
    cluster.bash(&format!("kill -STOP {}", child.id()));
    cluster.run_job(&test);
    login.hide("results/slurm/test-0.answer");
    // The logs must stay hidden for longer than the answer.
    std::thread::sleep(Duration::from_secs(2));
    login.hide("results/cells");
    cluster.bash(&format!("kill -CONT {}", child.id()));

    finish(child).ok().says("1 passed");
    // The run keeps the logs for `--reuse`, which it can do only if it has waited for them too.
    cluster.bash("find $XDG_CACHE_HOME -name test.log | grep .");
}

#[test]
#[ignore = "long: use tests/run --long"]
fn long_files_that_a_shared_disk_hides_for_a_while_are_waited_for() {
    waits_for_hidden_files(7);
}

#[test]
#[ignore = "long: use tests/run --long"]
fn long_files_that_a_shared_disk_hides_for_a_minute_are_waited_for() {
    waits_for_hidden_files(60);
}

#[test]
#[ignore = "needs the test environment: use tests/run"]
fn cells_are_submitted_as_room_frees_and_a_job_that_can_never_start_says_why() {
    let lab = lab_with(&[]);
    let cluster = Cluster::start(&lab, ACCOUNTING, "");
    cluster.bash("sacctmgr -i modify user root set MaxSubmitJobs=1");
    wait_until("the limit was in force", || {
        cluster
            .bash("scontrol show assoc_mgr flags=assoc")
            .contains("MaxSubmitJobs=1(")
    });
    let own = cluster.bash("sbatch --parsable --hold --wrap true");
    let child = cluster.start_test("--slurm=big=90 --slurm=small=86");
    cluster.wait_for_line("waiting for room in Slurm's queue: AssocMaxSubmitJobLimit");
    cluster.bash(&format!("scancel {own}"));
    finish(child).ok();
    assert_eq!(lab.cell_fields("verdict"), "passed passed");

    cluster.bash("sacctmgr -i modify qos normal set MaxWall=60");
    cluster
        .test("lab")
        .exits(3)
        .says("can never start: QOSMaxWallDurationPerJobLimit")
        .says("Lower --timeout");
    assert_eq!(cluster.bash("squeue --noheader"), "");
}

#[test]
#[ignore = "long: use tests/run --long"]
fn long_limits_that_leave_no_room_at_all_are_the_environments_fault() {
    let lab = lab_with(&[]);
    let settings = format!("{ACCOUNTING}PartitionName=short Nodes=ALL MaxTime=10\n");
    let cluster = Cluster::start(&lab, &settings, "");
    let fails = |arguments: &str, why: &str| {
        cluster.test(arguments).exits(3).says(why);
        assert_eq!(lab.cell_fields("verdict"), "environment");
        assert_eq!(cluster.bash("squeue --noheader"), "");
    };
    fails("--sbatch=--partition=short", "PartitionTimeLimit");
    let failed = cluster.bash("sbatch --parsable --output=/dev/null --wrap false");
    let after = format!("--sbatch=--dependency=afterok:{failed}");
    fails(&after, "can never start: DependencyNeverSatisfied");
    cluster.bash("sacctmgr -i modify qos normal set MaxTRESPerUser=cpu=4");
    fails("", "can never start: QOSMaxCpuPerUserLimit");
    cluster.bash("sacctmgr -i modify qos normal set MaxSubmitJobsPerUser=0");
    fails(
        "",
        "no job at all from this user: QOSMaxSubmitJobPerUserLimit",
    );
}

#[test]
#[ignore = "long: use tests/run --long"]
fn long_a_controller_that_is_full_takes_the_jobs_later() {
    let lab = lab_with(&[]);
    let cluster = Cluster::start(&lab, "MaxJobCount=4\nMinJobAge=2\n", "");
    let own = cluster.bash("for _ in 1 2 3; do sbatch --parsable --hold --wrap true; done");
    let child = cluster.start_test("");
    cluster.wait_for_line("waiting for room in Slurm's queue: MaxJobCount");
    cluster.bash(&format!("scancel {}", own.replace('\n', " ")));
    finish(child).ok().says("1 passed");
}

#[test]
#[ignore = "long: use tests/run --long"]
fn long_a_controller_that_does_not_answer_for_a_while_loses_no_cell_and_runs_none_twice() {
    let lab = lab_with(&[]);
    let cluster = Cluster::start(&lab, "MessageTimeout=3\n", "");
    let signal = |name: &str| cluster.bash(&format!("kill -{name} $(cat ../slurm/slurmctld.pid)"));
    signal("STOP");
    let child = cluster.start_test("--sbatch-build=--hold");
    cluster.wait_for_line("waiting for Slurm to answer: ");
    signal("CONT");

    // The controller is stopped before the build ends, so it reads the request for the cell's job too late.
    let build = cluster.only_job("build-0");
    cluster.wait_for_line("pending: JobHeldUser");
    cluster.bash(&format!("scontrol release {build}"));
    wait_until("the build began", || {
        lab.path("results/slurm/build-0.taken").exists()
    });
    signal("STOP");
    cluster.wait_for_line("sm_90: waiting for Slurm to answer");
    signal("CONT");
    finish(child).ok().says("1 passed");
    let jobs = cluster.bash("squeue --noheader --states=all --format=%j");
    assert_eq!(jobs.lines().count(), 2, "{jobs}");
}

#[test]
#[ignore = "long: use tests/run --long"]
fn long_builds_do_not_run_ahead_and_their_layers_go_once_their_cells_have_run() {
    let lab = Lab(Project::frozen());
    lab.server.put(Lab::ARCHIVE, Lab::archive());
    lab.bash("cd specs; find */ -mindepth 1 -maxdepth 1 ! -name '*cuda*' ! -name nvbandwidth -exec rm -r {} +").ok();
    lab.add("lab", PASSES);
    lab.add("other", PASSES);
    let cluster = Cluster::start(&lab, "", "");
    let parcels = || {
        cluster
            .bash("find results -name added.tar.zst")
            .lines()
            .count()
    };
    let cells = "lab other nvbandwidth --cuda=13.0 --use=default";
    let child = cluster.start_test(&format!("{cells} --slurm-builds=1 --sbatch=--hold"));
    cluster.run_job(&cluster.only_job("build-0"));
    let test = cluster.only_job("test-0");
    cluster.wait_for_line(&format!("Slurm job {test} pending: JobHeldUser"));
    assert_eq!(cluster.only_job("test-0"), test);
    let packed = parcels();

    // The next build may need the layers below the first build's own layer, so they stay. A build for CUDA needs none.
    cluster.run_job(&test);
    let build = cluster.only_job("build-1");
    assert!(packed > 1 && parcels() == packed - 1, "{packed}");
    cluster.bash(&format!("scancel {build}"));
    let build = cluster.only_job("build-2");
    assert_eq!(parcels(), 0);
    cluster.bash(&format!("scancel {build}"));
    finish(child)
        .exits(3)
        .says("was lost: it ended as CANCELLED");
    assert_eq!(lab.cell_fields("verdict"), "passed environment environment");
}
