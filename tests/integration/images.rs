//! Tests of which container image and which ::gentoo repository a run uses, with real podman and a real registry.

mod registry;

use std::os::unix::fs::MetadataExt;
use std::path::PathBuf;

use registry::Hub;

use crate::support::{Lab, repository, some};

const STAGE3: &str = "docker.io/gentoo/stage3";
const PORTAGE: &str = "docker.io/gentoo/portage";
/// A build command with no `--engine`, `--image` or `--tree` option.
const BUILD: &str = "on host nvoverlay test --build-only --sm 90";
/// A `doctor` command that fails because there is no GPU, but still tries a container.
const DOCTOR: &str = "FAKE_GPUS= on host nvoverlay doctor";

fn hub() -> Hub {
    Hub::new(Lab::new(""))
}

impl Hub {
    /// Returns the digest of the image that has this name on the host.
    fn digest_of(&self, name: &str) -> String {
        self.prints(&format!(
            "on host podman image inspect --format '{{{{.Digest}}}}' {name}"
        ))
    }

    fn trees(&self) -> Vec<PathBuf> {
        let found = self.prints("find $XDG_CACHE_HOME -maxdepth 5 -name gentoo");
        found.lines().map(PathBuf::from).collect()
    }

    fn repeating_command(&self) -> String {
        let cell = self.lab.cell();
        cell["provenance"]["command"].as_str().unwrap().to_owned()
    }

    /// Gives the image a library for Python 3.13, and a program that needs the library for that Python.
    /// The tested package needs the library too.
    fn plant_python_packages(&self) {
        let targets = "IUSE='python_targets_python3_13 python_targets_python3_14'";
        let same = "python_targets_python3_13(-)?,python_targets_python3_14(-)?";
        self.lab.add_to_gentoo("module", targets);
        let tool = format!("{targets}\nRDEPEND='app-misc/module[{same}]'");
        self.lab.add_to_gentoo("tool", &tool);
        self.lab
            .add("lab", "rdepend: app-misc/module[python_targets_python3_14]");
        self.prints("stage3 0");
    }

    /// Makes the profile of ::gentoo choose this Python, and emerges the packages for this Python into the next image.
    fn emerge_into_image(&self, python: &str) {
        self.choose_python(python);
        self.prints(
            "bwrap --bind ~/root / --dev /dev --proc /proc --ro-bind $NVOVERLAY_RIG/root/usr /usr \
                --ro-bind $NVOVERLAY_RIG/root/opt /opt --ro-bind ~/gentoo /var/db/repos/gentoo \
                --setenv PATH /usr/sbin:/usr/bin --setenv FEATURES '-pid-sandbox -ipc-sandbox -network-sandbox' \
                emerge --deep --newuse app-misc/tool",
        );
    }

    fn choose_python(&self, python: &str) {
        self.prints(&format!(
            "sed -i 's/python3_1[34]/{python}/' ~/gentoo/profiles/nvoverlay-rig/amd64/make.defaults"
        ));
    }
}

#[test]
#[ignore = "long: use tests/run --long"]
fn long_a_host_with_only_podman_needs_one_command_and_its_cell_can_be_repeated_later() {
    let mut hub = hub();
    let (image, tree) = (hub.prints("stage3 3"), hub.prints("tree 1"));
    hub.bash(BUILD)
        .ok()
        .says(&format!("pulling {STAGE3}:latest"))
        .says("Copying blob")
        .says(&format!("unpacking ::gentoo from {PORTAGE}:latest"));
    assert_eq!(
        hub.prints("on host podman ps -qa; on host podman volume ls -q"),
        ""
    );

    let command = hub.repeating_command();
    for option in [
        format!("--image={STAGE3}@{image}"),
        format!("--tree-image={PORTAGE}@{tree}"),
    ] {
        assert!(command.contains(&option), "{command}");
    }
    // Another person repeats the cell after the image names have come to refer to newer images.
    hub.prints("stage3 0; tree 0");
    hub.bash(&format!("on other {command} --cache ../other"))
        .ok()
        .never_says(":latest");
    assert_eq!(hub.repeating_command(), command);

    hub.prints("a_day_passes");
    hub.go_down();
    hub.bash(BUILD).ok().says("warning: cannot pull");
}

#[test]
#[ignore = "needs the test environment: use tests/run"]
fn the_tree_follows_each_day_and_the_image_only_when_it_is_behind_and_the_old_ones_go() {
    let mut hub = hub();
    let works = |hub: &Hub| hub.bash(DOCTOR).says("ok   container");
    let first = hub.prints("stage3 40");
    hub.prints("tree 20");
    works(&hub);
    let unchanged = |tree: &PathBuf| {
        let file = tree.join("profiles/repo_name").metadata().unwrap();
        (file.size(), file.mtime())
    };

    // The image is 40 days old, but only 25 days older than the ::gentoo repository.
    let (second, tree) = (hub.prints("stage3 1"), hub.prints("tree 15"));
    works(&hub).never_says("pulling");
    hub.prints("a_day_passes");
    works(&hub).says(&format!("from {PORTAGE}@{tree}"));
    assert_eq!(hub.digest_of(STAGE3), first);
    let original = unchanged(&hub.lab.outside("gentoo"));
    assert_eq!(
        Vec::from_iter(hub.trees().iter().map(unchanged)),
        [original; 2]
    );

    hub.prints("tree 0; a_day_passes");
    works(&hub).says("is too old for ::gentoo: the image is 40 days older");
    assert_eq!(hub.digest_of(STAGE3), second);

    hub.prints("a_day_passes");
    hub.go_down();
    works(&hub).says(&format!("warning: cannot pull {PORTAGE}:latest"));
    assert_eq!(hub.trees().len(), 1);
    assert_eq!(
        hub.prints("on host podman images -q --filter dangling=true"),
        ""
    );
    hub.bash("on new nvoverlay test --build-only --sm 90 --cache ../new")
        .exits(3)
        .says(&format!("cannot pull {STAGE3}:latest"));
}

#[test]
#[ignore = "long: use tests/run --long"]
fn long_a_new_image_or_tree_that_is_unusable_never_takes_the_place_of_one_that_works() {
    let hub = hub();
    let works = || hub.bash(DOCTOR).says("ok   container");
    hub.prints("stage3 60; tree 40");
    works();
    hub.prints(
        "mkdir ~/empty; touch ~/empty/file; publish gentoo/portage:latest ~/empty; a_day_passes",
    );
    for _ in 0..2 {
        works().says("has no ebuild repository");
    }
    hub.prints("tree 0; publish gentoo/stage3:latest ~/empty");
    for _ in 0..2 {
        works().says(&format!("cannot start {STAGE3}:latest"));
    }
    let first_run = "FAKE_GPUS= on new nvoverlay doctor --cache ../new";
    hub.bash(first_run)
        .says(&format!("cannot start {STAGE3}:latest"));

    let mended = hub.prints("stage3 0");
    works().never_says("warning");
    assert_eq!(hub.digest_of(STAGE3), mended);
    hub.prints("find ../new/images -maxdepth 3 -type f -exec touch -d '1 day ago' {} +");
    hub.bash(first_run).says("ok   container");
}

#[test]
#[ignore = "long: use tests/run --long"]
fn long_an_image_that_is_named_by_digest_or_has_no_registry_is_never_refreshed() {
    let hub = hub();
    let old = hub.prints("stage3 200");
    hub.prints(&format!(
        "on host podman pull -q {STAGE3}; on host podman tag {STAGE3} localhost/mine; tree 0; stage3 0"
    ));
    for image in [format!("{STAGE3}@{old}"), "mine".to_owned()] {
        hub.bash(&format!("{DOCTOR} --tree ../gentoo --image {image}"))
            .says("ok   container")
            .never_says("pull");
    }
}

/// Returns a `Hub` whose image has just failed to build the package, and the command that failed.
fn after_a_conflict() -> (Hub, String) {
    let hub = hub();
    hub.plant_python_packages();
    hub.emerge_into_image("python3_13");
    hub.prints("stage3 5");
    hub.choose_python("python3_14");
    let build = format!("{BUILD} --tree ../gentoo");
    hub.bash(&build)
        .exits(3)
        .says("the image's own packages are too old for the ::gentoo repository")
        .says("slot conflict");
    assert_eq!(hub.lab.cause(), "environment environment resolve");
    (hub, build)
}

#[test]
#[ignore = "needs the test environment: use tests/run"]
fn a_conflict_with_the_images_python_is_the_environments_fault() {
    after_a_conflict();
}

#[test]
#[ignore = "long: use tests/run --long"]
fn long_a_conflict_brings_a_new_image_even_if_the_old_one_is_recent() {
    let (hub, build) = after_a_conflict();
    hub.emerge_into_image("python3_14");
    let new = hub.prints("stage3 0");
    hub.prints("a_day_passes");
    hub.bash(&build).ok();
    assert_eq!(hub.digest_of(STAGE3), new);
}

#[test]
#[ignore = "needs the test environment: use tests/run"]
fn a_night_goes_on_when_a_pull_fails_and_its_report_says_so() {
    let mut hub = Hub::new(Lab(Lab::new("").0.committed()));
    hub.prints(&format!(
        "stage3 90; tree 0; on host podman pull -q {STAGE3} {PORTAGE}"
    ));
    hub.lab
        .bash("git rm -rq specs/app-misc; nvoverlay generate; git commit -qam Empty")
        .ok();
    hub.go_down();
    hub.bash("on host nvoverlay nightly --nights ../nights")
        .exits(3);
    let report = hub.lab.read("../nights/last/summary.md");
    for name in [STAGE3, PORTAGE] {
        assert!(report.contains(&format!("cannot pull {name}")), "{report}");
    }
    hub.lab.bash("git rev-parse sync").ok();
}

/// A podman wrapper that imitates separate nodes for builds and tests, and a login node with no working container
/// engine.
const NODES: &str = r#"#!/bin/bash
[[ -n $SLURM_JOB_ID ]] || { echo "podman ran on the login node" | tee ~/login >&2; exit 127; }
node=$(<~/builds-on)
[[ -z $SLURM_JOB_GPUS ]] || node=gpu
CONTAINERS_STORAGE_CONF=~/$node.conf exec /usr/bin/podman "$@"
"#;

#[test]
#[ignore = "long: use tests/run --long"]
fn long_nodes_that_pulled_on_different_days_use_one_image_and_one_tree() {
    let hub = Hub::new(Lab::new("test: {commands: {passes: 'true'}}"));
    // The test runner goes into the image, because with these small images no layer keeps what a package installs in
    // /usr.
    hub.prints(&format!(
        "stage3 14; mkdir -p ~/root/srv/bin; cp -r '{}/runner' ~/root/srv; echo PATH=/srv/bin > ~/root/etc/env.d/10runner
        echo 'exec python3 -IB /srv/runner \"$@\"' | install /dev/stdin ~/root/srv/bin/nvoverlay-runner",
        repository().display()
    ));
    let pull = |node: &str| format!("on {node} podman pull -q {STAGE3} {PORTAGE}");
    hub.prints(&format!(
        "stage3 14; tree 14; {}; {}",
        pull("gpu"),
        pull("idle")
    ));
    let image = hub.prints("stage3 7");
    hub.prints(&format!("tree 7; {}; stage3 0", pull("cpu")));
    let tree = hub.prints("tree 0");
    hub.lab.write("../nodes/podman", NODES);

    // The second run begins on a node that has an older image, and the run must not go back to that image.
    for node in some(1, ["cpu", "idle"]) {
        hub.bash(&format!(
            "chmod +x ~/nodes/podman; echo {node} > ~/builds-on
            PATH=~/nodes:$PATH nvoverlay test --slurm big=90; test ! -e ~/login"
        ))
        .ok()
        .says("1 passed");
        let command = hub.repeating_command();
        assert!(
            command.contains(&image) && command.contains(&tree),
            "{command}"
        );
    }
}

#[test]
#[ignore = "needs the test environment: use tests/run"]
fn docker_takes_the_tree_from_a_named_image_and_refuses_an_image_that_has_none() {
    let hub = hub();
    let tree = hub.prints("tree 0");
    hub.prints("mkdir ~/none; touch ~/none/file; publish none:1 ~/none");
    let doctor = |name: &str| {
        let name = format!("{}/{name}", hub.address);
        hub.bash(&format!(
            "FAKE_GPUS= nvoverlay doctor --engine docker --image localhost/nvoverlay-rig --tree-image {name} || true
            docker rmi {name}"
        ))
        .ok()
    };
    doctor("gentoo/portage")
        .says("ok   container")
        .says(&format!("from {}/gentoo/portage@{tree}", hub.address));
    doctor("none:1").says("has no ebuild repository in /var/db/repos/gentoo");
}

#[test]
#[ignore = "long: use tests/run --long"]
fn long_a_root_folder_gets_its_tree_through_podman_and_an_image_with_a_tree_keeps_it() {
    let hub = hub();
    let tree = hub.prints("tree 0");
    let doctor = format!("{DOCTOR} --image $NVOVERLAY_RIG/root");
    hub.bash(&doctor)
        .says("ok   container")
        .says(&format!("from {PORTAGE}@{tree}"));
    hub.bash(&format!(
        "stage3 0; cp -a ~/gentoo ~/root/var/db/repos; stage3 0; {DOCTOR}"
    ))
    .says("::gentoo: the image's own")
    .says("ok   container");
}
