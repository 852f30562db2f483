//! Tests that one build serves all GPUs, that each layer is made once, and that no out-of-date layer is used.

use std::process::Command;

use crate::support::{Demo, Lab, Project, Ran, finish, run, some, start, wait_until};

const PASSES: &str = "test: {commands: {passes: 'true'}}\n";
/// A spec whose build leaves a unique stamp. One test prints the stamp, and another test damages all that it can.
const STAMPED: &str = r#"depend: app-misc/base
phases:
  src_compile: |
    [[ ! -e /dev/nvidiactl && ! -e /run/nvoverlay/driver ]] || die "a build can see the GPU"
    echo "stamp ${CUDAARCHS} $(date +%s%N)" > stamp
test:
  commands:
    tells: cat "${S}"/stamp /usr/include/base.h
    spoils: |
      mkdir "${S}"/spoiled /tmp/spoiled
      if touch /run/nvoverlay/distfiles/spoiled; then exit 1; fi
    only on 86: {run: 'true', skip: {sm: 90, reason: planted}}
    only on 90: {run: 'true', skip: {sm: 86, reason: planted}}
"#;

fn stamped_lab() -> Lab {
    let lab = Lab::new("");
    lab.add("base", "");
    lab.add("lab", STAMPED);
    lab
}

fn on_two_gpus(lab: &Lab, engine: &str, arguments: &[&str]) -> Command {
    let mut command = lab.matrix_command(engine, arguments);
    command.arg("lab").env("FAKE_GPUS", "9.0 8.6");
    command
}

/// Returns the stamp that both cells saw.
#[track_caller]
fn both_tested_one_build(lab: &Lab, ran: Ran) -> String {
    ran.ok()
        .says("sm_86: 3 passed, 1 skipped by rule")
        .says("sm_90: 3 passed, 1 skipped by rule");
    lab.bash("grep -q 'only on 90.*planted' results/cells/*sm_86*/test.log")
        .ok();
    let stamps = lab
        .bash("grep -h '^stamp ' results/cells/*/test.log")
        .stdout;
    let [first, second] = Vec::from_iter(stamps.lines())[..] else {
        panic!("{stamps}")
    };
    assert!(
        first == second && first.starts_with("stamp 86;90 "),
        "{stamps}"
    );
    first.to_owned()
}

fn times(ran: &Ran, text: &str) -> usize {
    ran.stderr.matches(text).count()
}

#[test]
#[ignore = "needs the test environment: use tests/run"]
fn two_architectures_test_one_build_which_no_test_can_change() {
    for engine in ["podman", "docker", "bubblewrap"] {
        let lab = stamped_lab();
        let ran =
            run(&mut on_two_gpus(&lab, engine, &[])).says("2 cells to run, 0 excluded; 1 build");
        let stamp = both_tested_one_build(&lab, ran);

        let again = run(&mut on_two_gpus(&lab, engine, &["--cache-size=0"]))
            .says("cached app-misc/lab-1.0")
            .never_says("resolve");
        assert_eq!(both_tested_one_build(&lab, again), stamp, "{engine}");
        lab.bash("test -z \"$(find $XDG_CACHE_HOME -name record -o -name data)\"")
            .ok();
    }
}

#[test]
#[ignore = "long: use tests/run --long"]
fn long_under_slurm_a_build_has_no_gpu_and_reaches_a_node_with_an_empty_cache() {
    for engine in ["podman", "bubblewrap"] {
        let lab = stamped_lab();
        // A layer must also record the files that it removes.
        lab.add(
            "base",
            "phases: {pkg_postinst: rm /etc/debian_version || die}",
        );
        lab.add(
            "lab",
            &STAMPED.replace("cat ", "test ! -e /etc/debian_version; cat "),
        );
        let slurm = [
            "--slurm=big=90",
            "--slurm=small=86",
            "--sbatch=--hold",
            "--sbatch-build=--mem=2G",
        ];
        let child = start(on_two_gpus(&lab, engine, &slurm));
        let release = || {
            let ids = lab.slurm_jobs("%A").join(" ");
            lab.bash(&format!("scontrol release {ids}")).ok();
        };
        let asked = || lab.slurm_jobs("%c %m %l %b");
        wait_until("the build was submitted", || !asked().is_empty());
        assert_eq!(asked(), ["8 2G 4:30:00 N/A"]);
        release();

        let tests = ["small", "big"].map(|kind| format!("4 16G 4:30:00 gres:gpu:{kind}:1"));
        wait_until("its cells were submitted", || asked() == tests);
        lab.bash("rm -r $XDG_CACHE_HOME").ok();
        release();
        both_tested_one_build(&lab, finish(child));
        assert!(!lab.path("results/running").exists());
    }
}

#[test]
#[ignore = "long: use tests/run --long"]
fn long_a_matrix_builds_what_it_shares_once_and_a_change_reruns_only_its_cells() {
    let lab = Lab::new("");
    // Portage skips the phases of an ebuild that has no sources and defines no phase.
    let builds = "src_unpack() { :; }";
    lab.add_to_gentoo("compiler", builds);
    lab.add_to_gentoo("extra", builds);
    lab.add("base", &format!("depend: app-misc/compiler\n{PASSES}"));
    // Here the compiler is in a layer with another package.
    lab.add(
        "leaf",
        &format!("depend: app-misc/extra app-misc/compiler\n{PASSES}"),
    );
    lab.add(
        "lab",
        &format!("depend: app-misc/base app-misc/compiler\n{PASSES}"),
    );
    let night = || run(&mut lab.matrix_command("bubblewrap", &["--reuse", "--jobs=2"])).ok();
    let reused = || lab.cell_fields("reused");

    assert_eq!(times(&night(), "emerge app-misc/compiler-1"), 1);
    assert_eq!(reused(), "false false false");

    lab.server.put("/lab-2.0.tar.gz", Lab::archive());
    lab.run("bump leaf").ok().says("add 2.0");
    lab.add_to_gentoo("unrelated", "");
    lab.edit(
        "../gentoo/app-misc/compiler/compiler-1.ebuild",
        "\"amd64\"",
        "\"amd64 ~arm64\"",
    );
    assert_eq!(times(&night(), "emerge "), 1);
    assert_eq!(reused(), "true true true false");

    lab.add_to_gentoo("extra", "src_unpack() { true; }");
    night()
        .says("emerge app-misc/extra-1")
        .never_says("emerge app-misc/compiler-1");
    assert_eq!(reused(), "true true false false");
}

/// The places that the test edits. Each place puts its number into a file that the package `lab` prints.
const KNOBS: [&str; 6] = ["near", "far", "eclass", "patch", "theirs", "their-eclass"];

fn set_knobs(lab: &Lab, numbers: &[u32]) {
    let install = |knob: usize| format!("echo {} | newdoc - {}", numbers[knob], KNOBS[knob]);
    let eclass = |knob: usize| format!("install_knob() {{ {}; }}\n", install(knob));
    let plain = "docompress -x /usr/share/doc";
    lab.add_to_gentoo(
        "theirs",
        &format!(
            "inherit theirs\nsrc_install() {{ {plain}; install_knob; {}; }}",
            install(4)
        ),
    );
    lab.write("../gentoo/eclass/theirs.eclass", eclass(5));
    lab.write("templates/eclass/ours.eclass", eclass(2));
    lab.write(
        "specs/app-misc/far/files/knob.patch",
        format!(
            "--- /dev/null\n+++ b/patch\n@@ -0,0 +1 @@\n+{}\n",
            numbers[3]
        ),
    );
    let far = format!("{plain}; install_knob; dodoc patch; {}", install(1));
    lab.add(
        "far",
        &format!("inherit: ours\npatches: knob.patch\nrdepend: app-misc/theirs\nphases:\n  src_install: {far}"),
    );
    let near = format!("{plain}; {}", install(0));
    lab.add(
        "near",
        &format!("rdepend: '|| ( app-misc/far app-misc/absent )'\nphases:\n  src_install: {near}"),
    );
}

#[test]
#[ignore = "long: use tests/run --long"]
fn long_after_random_edits_a_cached_run_sees_what_a_clean_one_sees() {
    let mut random = fastrand::Rng::with_seed(2026);
    let mut numbers = [0; KNOBS.len()];
    let lab = Lab::new("");
    set_knobs(&lab, &numbers);
    // The build collects the numbers, so an out-of-date build is noticed in the same way as an out-of-date layer.
    let collect = format!(
        "echo knobs $(cat /usr/share/doc/*/{{{}}}) > knobs",
        KNOBS.join(",")
    );
    let tests = "test: {commands: {tells: 'cat \"${S}\"/knobs'}}";
    lab.add(
        "lab",
        &format!("depend: app-misc/near\n{tests}\nphases:\n  src_compile: {collect}"),
    );
    let seen = |mode: &str| {
        lab.test(&[mode]).ok();
        lab.bash("grep -h '^knobs ' results/cells/*/test.log")
            .stdout
    };
    assert_eq!(seen("--reuse"), "knobs 0 0 0 0 0 0\n");

    let mut order = Vec::from_iter(0..KNOBS.len());
    random.shuffle(&mut order);
    for (round, knob) in some(2, order).enumerate() {
        numbers[knob] = random.u32(1..);
        set_knobs(&lab, &numbers);
        let cached = seen("--reuse");
        let planted = numbers.map(|number| number.to_string()).join(" ");
        assert_eq!(cached, format!("knobs {planted}\n"), "{}", KNOBS[knob]);
        // A clean run is slow and shows all earlier edits, so only every third round has a clean run.
        if round % 3 == 2 {
            assert_eq!(cached, seen("--clean"));
        }
    }
}

#[test]
#[ignore = "long: use tests/run --long"]
fn long_a_layer_that_was_cut_off_by_a_kill_is_made_again() {
    for engine in ["podman", "bubblewrap"] {
        let lab = Lab::new("");
        let waits = "echo stuck; until [[ -e /run/nvoverlay/distfiles/go ]]; do sleep 0.2; done";
        lab.add(
            "base",
            &format!("phases:\n  pkg_postinst: {waits}; touch /etc/whole"),
        );
        lab.add(
            "lab",
            "depend: app-misc/base\ntest: {commands: {whole: test -e /etc/whole}}",
        );
        let mut child = start(lab.matrix_command(engine, &["lab"]));
        wait_until("the layer was half made", || lab.has_logged("stuck"));
        child.kill().unwrap();
        child.wait().unwrap();

        lab.bash("touch $DISTDIR/go").ok();
        run(&mut lab.matrix_command(engine, &["lab"]))
            .ok()
            .says("emerge app-misc/base-1.0");
        assert_eq!(lab.containers("podman"), 0);
    }
}

#[test]
#[ignore = "long: use tests/run --long"]
fn long_a_layer_that_filled_the_disk_is_made_again_even_if_its_package_hid_that() {
    let lab = Lab::new("");
    lab.add(
        "base",
        "phases: {pkg_postinst: head -c 200M /dev/zero > /etc/big || true}",
    );
    let whole = "test $(stat -c %s /etc/big) = 209715200";
    lab.add(
        "lab",
        &format!("depend: app-misc/base\ntest: {{commands: {{whole: {whole}}}}}"),
    );
    let test = format!(
        "'{}' test lab {}",
        env!("CARGO_BIN_EXE_nvoverlay"),
        Demo::setup("bubblewrap").join(" ")
    );
    lab.write(
        "../twice.sh",
        format!(
            "mount --mkdir -t tmpfs -o size=150m tmpfs $XDG_CACHE_HOME; {test}; echo first run: $?
            mount -o remount,size=1g $XDG_CACHE_HOME; {test}"
        ),
    );
    lab.bash("unshare --mount bash ../twice.sh")
        .says("is full")
        .says("first run: 3")
        .ok();
}

#[test]
#[ignore = "needs the test environment: use tests/run"]
fn two_runs_share_one_cache_and_each_layer_is_made_by_one_of_them() {
    let lab = stamped_lab();
    let start = |results| start(on_two_gpus(&lab, "bubblewrap", &["--results", results]));
    let both = [start("results"), start("other")].map(|child| finish(child).ok());
    for package in ["base", "lab"] {
        let emerges = both
            .iter()
            .map(|ran| times(ran, &format!("emerge app-misc/{package}-1.0")));
        assert_eq!(emerges.sum::<usize>(), 1, "{package}");
    }
}

#[test]
#[ignore = "needs the test environment: use tests/run"]
fn a_dependency_that_fails_is_tried_once_for_all_that_need_it() {
    let lab = Lab::new("");
    lab.add("base", "phases: {src_compile: die planted}");
    lab.add("leaf", "depend: app-misc/base");
    lab.add("lab", "depend: app-misc/base");
    let ran = run(&mut lab.matrix_command("bubblewrap", &["lab", "leaf"])).exits(1);
    assert_eq!(times(&ran, "emerge app-misc/base-1.0"), 1);
    let (causes, cells) = ran.stdout.split_once("\nCells\n").unwrap();
    let error = "the dependency app-misc/base-1.0: planted";
    assert_eq!(causes.matches(error).count(), 1);
    assert_eq!(cells.matches(error).count(), 2);
}

#[test]
#[ignore = "needs the test environment: use tests/run"]
fn build_only_needs_no_gpu_runs_no_test_and_proves_nothing_to_the_gate() {
    let build =
        |lab: &Lab, arguments: &[&str]| run(lab.test_command(arguments).env("FAKE_GPUS", ""));
    let lab = Lab(Lab::new("test: {commands: {fails: 'false'}}").0.committed());
    build(&lab, &["--build-only"]).ok().says("Built, as asked");
    assert_eq!(lab.cause(), "built");
    lab.run("publish --require results").exits(1);

    let lab = Lab::new("phases:\n  src_install: die \"planted for ${CUDAARCHS}\"");
    build(&lab, &["--build-only", "--sm=86"])
        .exits(1)
        .says("planted for 86");
    assert_eq!(lab.cause(), "failed package install app-misc/lab-1.0");
}

#[test]
#[ignore = "long: use tests/run --long"]
fn long_a_terminal_gets_a_live_line_and_a_log_gets_no_phase_of_a_dependency() {
    let lab = stamped_lab();
    let test = format!(
        "{} test lab {}",
        env!("CARGO_BIN_EXE_nvoverlay"),
        Demo::setup("bubblewrap").join(" ")
    );
    let shown = lab.bash(&format!(
        "TERM=xterm script -qec 'stty cols 200 rows 50; {test}' /dev/null"
    ));
    let shown = shown.ok().says("configure app-misc/base-1.0");
    // On a terminal, a progress line is erased, whereas in a log it would end with a newline.
    let lines = shown.stdout.split('\n');
    let left = Vec::from_iter(lines.filter_map(|line| line.rsplit("\x1b[2K").next()));
    assert!(!left.concat().contains("app-misc/base"), "{left:?}");

    lab.test(&["--clean"])
        .ok()
        .says("emerge app-misc/base-1.0")
        .never_says("configure app-misc/base-1.0");
}

#[test]
#[ignore = "long: use tests/run --long"]
fn long_a_clean_run_leaves_no_old_layer_behind_it() {
    let lab = Lab::new("");
    // The build can fail for a cause that is not part of any cache key.
    lab.add(
        "base",
        "phases: {src_compile: 'test ! -e /run/nvoverlay/distfiles/broken || emake absent'}",
    );
    lab.add("lab", &format!("depend: app-misc/base\n{PASSES}"));
    lab.test(&[]).ok();
    lab.test(&["--reuse", "--keep-work"]).ok();
    lab.bash("ls results/cells/*/work/app-misc && touch $DISTDIR/broken")
        .ok();

    lab.test(&["--clean"]).exits(1);
    lab.test(&[])
        .exits(1)
        .says("No rule to make target 'absent'")
        .never_says("If you need support");
}

#[test]
fn a_cache_size_needs_its_unit() {
    for size in ["100", "big", "-1G"] {
        Project::empty()
            .run(&format!("test --cache-size={size}"))
            .exits(2)
            .says("like 50GiB");
    }
}
