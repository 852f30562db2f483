//! The benchmarks that measure the figures of `docs/benchmarks.md`. Start them with `benches/run`.

#[allow(dead_code, unused_imports, reason = "the tests use the rest")]
#[path = "../tests/integration/support/mod.rs"]
mod support;

#[path = "parts/inventory.rs"]
mod inventory;
#[path = "parts/syncs.rs"]
mod syncs;

use std::time::Instant;

use serde_json::{Value, json};
use support::{
    Bot, Demo, Engine, Project, SOURCE_SPEC, System, packed, redistrib, repository, rig,
};

const PROGRAM: &str = env!("CARGO_BIN_EXE_nvoverlay");

fn main() {
    let all: [(&str, fn()); 12] = [
        ("generate", generate),
        ("check", check),
        ("bump", bump),
        ("quiet-bump", quiet_bump),
        ("download", download),
        ("harness", harness),
        ("runner", runner),
        ("report", report),
        ("night", night),
        ("quiet-night", syncs::quiet_night),
        ("metadata", syncs::metadata),
        ("inventory", inventory::inventory),
    ];
    let wanted: Vec<_> = std::env::args()
        .skip(1)
        .filter(|argument| !argument.starts_with('-'))
        .collect();
    for (_, benchmark) in all
        .iter()
        .filter(|(name, _)| wanted.is_empty() || wanted.iter().any(|wanted| wanted == name))
    {
        benchmark();
    }
}

fn median(mut seconds: Vec<f64>) -> f64 {
    seconds.sort_by(f64::total_cmp);
    seconds[seconds.len() / 2]
}

/// Prints the median time and the peak memory of `command`, and returns the time. `prepare` runs before each run.
fn measure(project: &Project, label: &str, runs: usize, prepare: &str, command: &str) -> f64 {
    let timed = format!(
        "start=$EPOCHREALTIME; command time -q -f %M -o ../memory {command} >/dev/null; echo $start $EPOCHREALTIME $(<../memory)"
    );
    let once = || {
        let printed = project.bash(&format!("{prepare}\n{timed}")).ok().stdout;
        let numbers: Vec<f64> = printed
            .lines()
            .last()
            .unwrap()
            .split(' ')
            .map(|number| number.parse().unwrap())
            .collect();
        (numbers[1] - numbers[0], numbers[2] / 1024.0)
    };
    let (seconds, memory): (Vec<_>, Vec<_>) = (0..runs).map(|_| once()).unzip();
    let seconds = median(seconds);
    println!(
        "{label:<58} {seconds:>8.3} s {:>6.0} MiB",
        memory.into_iter().fold(0.0, f64::max)
    );
    seconds
}

/// Makes a project with many copies of cudnn-frontend's spec and whole lock.
/// That spec is the richest shipped spec that builds from source.
fn many_packages(count: usize) -> Project {
    let project = Project::empty();
    let model = repository().join("specs/sci-ml/cudnn-frontend");
    for file in ["package.yaml", "lock.json"] {
        let text = std::fs::read_to_string(model.join(file)).unwrap();
        for number in 0..count {
            project.write(
                &format!("specs/category{}/demo{number}/{file}", number % 20),
                text.replace("cudnn-frontend", &format!("demo{number}")),
            );
        }
    }
    project
}

fn generate() {
    let times = [1_000, 10_000].map(|count| {
        let project = many_packages(count);
        // The folder is moved aside instead of removed, because ext4 is slow to reuse inodes that it has just freed.
        let aside =
            |folder: &str| format!("[ ! -e {folder} ] || mv {folder} $(mktemp -dp ..); sync");
        let ours = measure(
            &project,
            &format!("generate, {count} packages"),
            5,
            &aside("overlay"),
            &format!("{PROGRAM} generate"),
        );
        let copy = measure(
            &project,
            "  cp -r of the same output",
            5,
            &aside("copy"),
            "cp -r overlay copy",
        );
        println!("  {:.2} times cp -r", ours / copy);
        ours
    });
    println!(
        "  10,000 take {:.1} times as long as 1,000",
        times[1] / times[0]
    );
}

fn check() {
    measure(
        &Project::shipped(),
        "check, the shipped overlay",
        21,
        "nvoverlay generate",
        &format!("{PROGRAM} check"),
    );
    for count in [500, 5_000] {
        let overrides = String::from_iter(
            (0..count).map(|number| format!("  2.{number}: {{slot: {number}}}\n")),
        );
        let project = Project::with_demo(&format!("{SOURCE_SPEC}overrides:\n{overrides}"));
        let label = format!("check, a spec with {count} overrides");
        measure(
            &project,
            &label,
            5,
            "nvoverlay generate",
            &format!("{PROGRAM} check"),
        );
    }
}

/// Times `bump` on feeds that have each shipped release and one newer release, with the real components, platforms and
/// CUDA major versions.
fn bump() {
    let project = Project::shipped();
    let packages = [
        "dev-util/cuda",
        "dev-libs/cudnn",
        "dev-libs/cutensor",
        "dev-libs/cusparselt",
        "dev-libs/cudss",
    ];
    let serve = |product: &str, release: &Value, suffix: &str| {
        let version = format!("{}{suffix}", release["label"].as_str().unwrap());
        let entries = release["files"].as_array().unwrap().iter().map(|file| {
            let role = &file["role"];
            let platform = match role["platform"].as_str().unwrap() {
                "amd64" => "x86_64",
                "arm64" => "sbsa",
                _ => "aarch64",
            };
            let variant = role["cuda"]
                .as_u64()
                .map(|major| format!(" cuda{major}"))
                .unwrap_or_default();
            format!(
                "{} {version} linux-{platform}{variant}",
                role["component"].as_str().unwrap()
            )
        });
        redistrib(
            &project.server,
            product,
            &version,
            &entries
                .collect::<Vec<_>>()
                .iter()
                .map(String::as_str)
                .collect::<Vec<_>>(),
        );
        version
    };
    let locks = packages.map(|package| {
        serde_json::from_str::<Value>(&project.read(&format!("specs/{package}/lock.json"))).unwrap()
    });
    project
        .bash(&format!("rm specs/{{{}}}/lock.json", packages.join(",")))
        .ok();
    for (package, lock) in packages.iter().zip(&locks) {
        let (product, releases) = (
            package.split('/').nth(1).unwrap(),
            lock["releases"].as_array().unwrap(),
        );
        for release in releases {
            project
                .run(&format!(
                    "bump {package} --to {}",
                    serve(product, release, "")
                ))
                .ok();
        }
        serve(product, releases.last().unwrap(), "1");
    }
    let project = project.committed();
    let command = format!(
        "{PROGRAM} {} bump --commit {}",
        project.mirrors().join(" "),
        packages.join(" ")
    );
    measure(
        &project,
        "bump --commit, all five redistrib feeds",
        5,
        "git reset -q --hard $(git rev-list --max-parents=0 HEAD)",
        &command,
    );
    assert_eq!(project.bash("git rev-list --count HEAD").stdout, "6\n");
}

/// Times a `bump` that finds nothing new. Each package has its own upstream repository.
fn quiet_bump() {
    let times = [100, 1_000, 10_000].map(|count| {
        let project = many_packages(count);
        for number in 0..count {
            let tags = ["v1.24.0", "v1.23.0", "v1.16.1"];
            project
                .server
                .put_tags(&format!("NVIDIA/demo{number}"), &tags);
        }
        let project = project.committed();
        let command = format!("{PROGRAM} {} bump --commit", project.mirrors().join(" "));
        let seconds = measure(
            &project,
            &format!("bump --commit, {count} packages with nothing new"),
            3,
            "",
            &command,
        );
        assert_eq!(project.bash("git rev-list --count HEAD").stdout, "1\n");
        seconds
    });
    println!(
        "  ten times as many take {:.1} and {:.1} times as long",
        times[1] / times[0],
        times[2] / times[1]
    );
}

fn download() {
    let demo = Demo::new();
    demo.edit(
        "specs/overlay.yaml",
        "hashes: [SHA256]",
        "hashes: [BLAKE2B, SHA512]",
    );
    let mut body = vec![0; 2 << 30];
    fastrand::Rng::with_seed(1).fill(&mut body);
    demo.server.put(
        "/catch-demo-1.0.tar.gz",
        packed(".tar.gz", "catch-demo-1.0", body),
    );
    let (system, mut theirs) = (System::new(&demo), Vec::new());
    let ours = measure(
        &demo,
        "bump, 2 GiB with BLAKE2B and SHA512",
        3,
        "rm -rf specs/*/*/lock.json $DISTDIR/*; sync",
        &format!("{PROGRAM} bump"),
    );
    let manifest = demo.read("overlay/app-misc/catch-demo/Manifest");
    for _ in 0..3 {
        demo.bash("rm $DISTDIR/* overlay/*/*/Manifest; chmod 777 $DISTDIR; sync")
            .ok();
        let started = Instant::now();
        system.sh("cd /project/overlay/app-misc/catch-demo && pkgdev manifest -d /var/cache/distfiles").ok();
        theirs.push(started.elapsed().as_secs_f64());
        assert_eq!(demo.read("overlay/app-misc/catch-demo/Manifest"), manifest);
    }
    let theirs = median(theirs);
    println!(
        "{:<58} {theirs:>8.3} s\n  {:.2} times as fast",
        "  pkgdev manifest",
        theirs / ours
    );
}

fn harness() {
    let demo = Demo::new();
    demo.append(Demo::SPEC, "phases:\n  src_compile: {before: sleep 55}\n");
    demo.run("bump").ok();
    demo.bash("mkdir -p $DISTDIR").ok();
    let test = |engine| {
        format!(
            "{PROGRAM} test --filter 'ok: plain' {}",
            Demo::setup(engine).join(" ")
        )
    };
    // This first run fetches the distfile and fills the page cache.
    demo.bash(&test("bubblewrap")).ok();

    let mounts = format!(
        "-v {}/gentoo:/var/db/repos/gentoo:ro -v $PWD/overlay:/overlay:ro -v $DISTDIR:/var/cache/distfiles",
        rig().display()
    );
    let variables = "-e PORTDIR_OVERLAY=/overlay -e ACCEPT_KEYWORDS=~amd64 -e GPU_TEST_FILTER='ok: plain' -e MAKEOPTS=-j$(nproc) \
                     -e FEATURES='test -pid-sandbox -ipc-sandbox -network-sandbox'";
    let bare = format!(
        "podman run --rm --network=none {mounts} {variables} localhost/nvoverlay-rig emerge -1 app-misc/catch-demo"
    );
    let bare = measure(&demo, "bare emerge in podman", 1, "", &bare);
    let ours = measure(
        &demo,
        "test, the same cell in podman",
        1,
        "",
        &test("podman"),
    );
    println!("  {:.1}% more", (ours / bare - 1.0) * 100.0);
    for engine in ["podman", "bubblewrap"] {
        let label = format!("test, its build cached, {engine}");
        measure(&demo, &label, 3, "", &test(engine));
        measure(
            &demo,
            &format!("test --reuse, unchanged, {engine}"),
            3,
            "",
            &format!("{} --reuse", test(engine)),
        );
    }
}

/// Compares the test runner with the bare test binary.
/// Like the eclass, the benchmark calls the test runner once for the test suite and once for the summary.
fn runner() {
    let project = Project::empty();
    let in_rig = format!(
        "bwrap --ro-bind {0}/root / --dev /dev --tmpfs /tmp --ro-bind {1} /mnt --bind . /srv --chdir /srv \
         --setenv PATH /usr/bin --setenv LAB_TESTS 50000 bash -ec",
        rig().display(),
        repository().display()
    );
    let build = "g++ -O2 /mnt/tests/fixtures/lab/many.cpp -o many -lCatch2Main -lCatch2";
    project.bash(&format!("{in_rig} '{build}'")).ok();

    let runner = "python3 -IB /mnt/runner --journal journal";
    let both = format!("{runner} run --framework catch2 --timeout 10m many; {runner} finish");
    let time = |label, script: &str| {
        measure(
            &project,
            label,
            3,
            "rm -f journal",
            &format!("{in_rig} '{script}'"),
        )
    };
    let bare = time("Catch2 alone, 50,000 tests", "./many");
    for (label, script) in [
        ("  under the runner", both.clone()),
        (
            "  with a filter for one",
            format!("export GPU_TEST_FILTER=*49999.; {both}"),
        ),
        (
            "  with a crash in the second",
            format!("export LAB_CRASH=1; {both} | grep \"49999 passed\""),
        ),
    ] {
        let ours = time(label, &script);
        println!("    {:.1} s more than twice the binary", ours - 2.0 * bare);
    }
}

fn report() {
    let project = Project::empty();
    let mut run: Value =
        serde_json::from_str(include_str!("../tests/fixtures/results-format-1.json")).unwrap();
    let mut random = fastrand::Rng::with_seed(1);
    let cell = |number: usize| {
        let test = |test: usize| match (number + test) % 50 {
            0 => {
                json!({ "name": format!("A test with the number {test}"), "outcome": "skipped-itself", "seconds": 0.1, "message": "x".repeat(300) })
            }
            _ => {
                json!({ "name": format!("A test with the number {test}"), "outcome": "passed", "seconds": 1.5 })
            }
        };
        let mut cell = run["cells"][0].clone();
        cell["cell"]["package"] = json!(format!("app-misc/demo{}", number / 100));
        cell["cell"]["version"] = json!(format!("1.{}", number / 20 % 5));
        cell["cell"]["cuda"] = json!(format!("13.{}", number / 4 % 5));
        cell["cell"]["gpu"] = json!(["sm_75", "sm_80", "sm_86", "sm_90"][number % 4]);
        cell["suites"][0]["tests"] = (0..100).map(test).collect();
        // Failures with no pattern make the search for causes work hardest.
        if random.u32(..4) == 0 {
            cell["verdict"] = json!("failed");
            let failed = &mut cell["suites"][0]["tests"][random.usize(..100)];
            failed["outcome"] = json!("failed");
            failed["message"] = json!("x".repeat(300));
        }
        cell
    };
    run["cells"] = (0..1000).map(cell).collect();
    project.write("tonight/results.json", run.to_string());
    project.bash("cp -r tonight history; for night in {1..14}; do nvoverlay report tonight --baseline history --out history || [ $? = 1 ]; done").ok();
    let command = format!("{PROGRAM} report tonight --baseline history --out report || [ $? = 1 ]");
    measure(
        &project,
        "report, 1,000 cells, 100,000 tests, 14 nights of history",
        3,
        "",
        &command,
    );
}

/// Measures a night in which every package of a chain has a new release.
/// One release fails its own test, and another breaks the next package.
fn night() {
    let bot = Bot::chain(Engine::Double, 20);
    bot.night().ok();
    let before = bot.builds().len();
    for place in 0..20 {
        let behaviour = match place {
            6 => "fails",
            13 => "breaks-p14",
            _ => "good",
        };
        bot.release(&Bot::link(place), "1.1", behaviour);
    }
    bot.night().exits(1);
    assert_eq!(bot.listed("held"), ["p06-1.1", "p13-1.1"]);
    assert_eq!(bot.listed("published").len(), 18);
    let builds = bot.builds().len() - before;
    let updates = bot.read("../store.updates").lines().count();
    println!(
        "{:<58} {builds:>8} builds, {updates} updates",
        "night, 2 bad releases in a chain of 20"
    );
}
