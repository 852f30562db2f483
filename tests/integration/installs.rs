//! Tests, with real Portage, of the findings about what a new release installs, and of the update test.

use serde_json::Value;

use crate::support::{Bot, Engine, rig, run};

/// Makes a bot with these packages.
/// Each has a name, more lines for its spec, and the script that builds its version 1.0.
fn bot_with(packages: &[(&str, &str, &str)]) -> Bot {
    let bot = Bot::bare(Engine::Real);
    for (name, more, script) in packages {
        let spec = include_str!("../fixtures/installs/package.yaml");
        let spec = spec
            .replace("http://SERVER", &bot.server.url())
            .replace("NAME", name);
        bot.write(
            &format!("specs/app-misc/{name}/package.yaml"),
            format!("{spec}{more}\n"),
        );
        bot.write(
            &format!("specs/app-misc/{name}/files/build.sh"),
            include_str!("../fixtures/installs/build.sh"),
        );
        bot.release(name, "1.0", script);
    }
    bot.run("bump").ok();
    bot.started()
}

fn hold(bot: &Bot, package: &str) -> Value {
    let lock = bot.read(&format!("specs/app-misc/{package}/lock.json"));
    serde_json::from_str::<Value>(&lock).unwrap()["held"][0].take()
}

#[track_caller]
fn is_held(bot: &Bot, package: &str, reason: &str, words: &str) {
    let hold = hold(bot, package);
    let why = hold["why"].as_str().unwrap_or_default();
    assert!(
        hold["reason"] == reason && why.contains(words),
        "{package}: {hold}"
    );
}

const ADD_THE_CONSUMER: &str =
    "sed -i 's|^test:|&\\n  consumers: app-misc/outsider::gentoo|' specs/overlay.yaml";
const TESTED: &str = "test: {commands: {runs: 'true'}}";

#[test]
#[ignore = "needs the test environment: use tests/run"]
fn a_new_soname_in_the_same_subslot_is_held_until_a_person_accepts_it() {
    let bot = bot_with(&[("demo", "", "library 1 f")]);
    bot.release("demo", "2.0", "library 2 f; cp /bin/true tree/usr/bin/tool");
    let finding = "libdemo.so.1 becomes libdemo.so.2, and the subslot stays the same";
    bot.night()
        .exits(1)
        .says(finding)
        .says("nvoverlay accept app-misc/demo-2.0");
    is_held(&bot, "demo", "findings", finding);
    for report in ["index.html", "summary.md", "results.json", "junit.xml"] {
        assert!(
            bot.read(&format!("../nights/last/{report}"))
                .contains(finding)
        );
    }
    bot.bash("git log -1")
        .says("hold 2.0")
        .says("new programs: tool");

    // A night that tests nothing has no findings of its own, so the hold itself must show them.
    bot.append("specs/app-misc/demo/package.yaml", "colour: none\n");
    bot.night().exits(2);
    let page = bot.read("../nights/last/index.html");
    assert!(page.contains(&format!("<li>{finding}")), "{page}");
    bot.bash("git checkout -q specs").ok();

    bot.run("accept demo-1.0").exits(2).says("no finding holds");
    bot.run("accept demo --commit")
        .ok()
        .says(finding)
        .says("accept the findings of 2.0");
    bot.night().says("1 published");
    assert_eq!(bot.published(), ["demo-2.0"]);
    let accepted = format!("accepted: {finding}");
    bot.bash("git -C ../remote log -1 sync")
        .says("add 2.0")
        .says(&accepted);
}

#[test]
#[ignore = "long: use tests/run --long"]
fn long_test_shows_the_findings_of_a_bump_by_hand_and_publish_agrees() {
    let bot = bot_with(&[("demo", TESTED, "library 1 'f g h'")]);
    bot.release("demo", "1.1", "library 1 'f h'");
    bot.run("bump --commit").ok();
    let test = || run(&mut bot.equipped(&["test", "demo"]));
    test()
        .exits(1)
        .says("holds the release: libdemo.so.1 no longer exports g,");
    bot.run("publish --require results")
        .exits(1)
        .says("no longer exports g,");
    bot.run("publish --require results --waive demo").exits(1);
    bot.run("accept demo-1.1 --commit").ok();

    // The rebuilt release has lost one more symbol.
    bot.edit(
        "specs/app-misc/demo/files/build.sh",
        "source ./content",
        "library 1 f",
    );
    bot.bash("cp -r results ../accepted; nvoverlay generate --in-place; git commit -qam Other")
        .ok();
    test()
        .exits(1)
        .says("holds the release: libdemo.so.1 no longer exports g and h,");

    bot.bash("git reset -q --hard HEAD~; cp -r ../accepted ../bare; rm ../bare/cells/*/inventory*")
        .ok();
    bot.run("publish --require ../bare")
        .exits(1)
        .says("lack the record of installed files");
    bot.run("publish --require ../accepted").ok();
}

#[test]
#[ignore = "long: use tests/run --long"]
fn long_a_release_that_installs_something_wrong_is_held_and_a_harmless_one_is_not() {
    let licensed = |name: &str| {
        let text = spdx::license_id(name).unwrap().text();
        format!("file $PN; cat >LICENSE <<'END'\n{text}\nEND")
    };
    let python = |requirement: &str| {
        let folder = "tree/usr/lib/python3.13/site-packages/$PN-1.0.dist-info";
        format!("mkdir -p {folder}; echo 'Requires-Dist: {requirement}' >{folder}/METADATA")
    };
    let unnamed =
        |code: &str| format!("echo '{code}' | gcc -shared -xc - -o tree/usr/lib64/libnameless.so");
    let unknown = "echo 'int x;' | gcc -shared -xc - -o libgone.so; library 1 f -L. -lgone";
    let bot = bot_with(&[
        ("other", "", &format!("file taken; {}", python("other"))),
        ("licensed", "", &licensed("MIT")),
        ("linked", "", "library 1 f"),
        (
            "optional",
            "optional-libraries: {names: libgone.so, reason: a plugin}",
            "library 1 f",
        ),
        (
            "greedy",
            "use: {idle: Off}\nrdepend: idle? ( !app-misc/other )",
            "file greedy",
        ),
        ("upper", "rdepend: '>=app-misc/slotted-${PV}'", "file upper"),
        ("nameless", "", &unnamed("int f, g;")),
        ("snake", "rdepend: app-misc/other", &python("other>=1")),
        (
            "slotted",
            "slot: 0/$(ver_cut 1)",
            "library 1 f; file passed-on",
        ),
    ]);
    bot.release("licensed", "2.0", &licensed("BUSL-1.1"));
    bot.release("linked", "2.0", unknown);
    bot.release("optional", "2.0", unknown);
    bot.release("greedy", "2.0", "file taken");
    bot.release("snake", "2.0", &python("other>=2"));
    bot.release("slotted", "2.0", "library 2 g");
    bot.release("upper", "2.0", "file passed-on");
    bot.release("nameless", "2.0", &unnamed("int f;"));
    bot.night()
        .exits(1)
        .says("libslotted.so.1 becomes libslotted.so.2");
    is_held(&bot, "licensed", "findings", "from MIT to BUSL-1.1");
    is_held(&bot, "linked", "findings", "it needs libgone.so");
    is_held(
        &bot,
        "greedy",
        "findings",
        "app-misc/other-1.0 also installs /usr/share/taken",
    );
    is_held(&bot, "snake", "findings", "it requires other>=2");
    is_held(
        &bot,
        "nameless",
        "findings",
        "libnameless.so no longer exports g",
    );
    assert_eq!(
        bot.listed("published"),
        ["optional-2.0", "slotted-2.0", "upper-2.0"]
    );

    let blocker = "overrides: {2: {rdepend: \"!app-misc/other\"}}";
    bot.maintain(&format!(
        "echo '{blocker}' >>specs/app-misc/greedy/package.yaml"
    ));
    bot.night().exits(1);
    assert_eq!(bot.listed("published"), ["greedy-2.0"]);
}

#[test]
#[ignore = "long: use tests/run --long"]
fn long_a_release_that_needs_what_only_its_tests_bring_is_held() {
    let spec = "test: {depend: app-misc/tool, commands: {runs: 'true'}}";
    let bot = bot_with(&[("demo", spec, "file demo")]);
    bot.add_to_gentoo("tool", "src_install() { newbin - tool <<<'#!/bin/sh'; }");
    bot.release("demo", "2.0", "tool; file demo");
    bot.night().exits(1);
    is_held(
        &bot,
        "demo",
        "failed",
        "(update from 1.0) fails: compile phase",
    );
    bot.run("accept demo").exits(2).says("cannot be accepted");
    if crate::support::is_long() {
        bot.night().exits(1).never_says("trying");
        let command = bot.report()["night"]["held"][0]["command"].take();
        bot.paste(command.as_str().unwrap())
            .exits(1)
            .says("(update from 1.0)");
    }
}

#[test]
#[ignore = "long: use tests/run --long"]
fn long_a_symbol_that_a_consumer_uses_may_go_only_if_portage_rebuilds_the_consumer() {
    // The consumer builds with whichever function the library has, so the consumer's own cell passes.
    let user = "program demo _Z1fv || program demo _Z1gv";
    let bot = bot_with(&[
        (
            "demo",
            "slot: 0/1\nuse: {extra: More}",
            "library 1 '_Z1fv _Z1gv'",
        ),
        ("user", "rdepend: app-misc/demo:=[extra]", user),
    ]);
    bot.release("demo", "2.0", "library 1 _Z1gv");
    bot.night().exits(1);
    is_held(
        &bot,
        "demo",
        "failed",
        "did not rebuild app-misc/user-1.0, and its /usr/bin/user no longer finds _Z1fv",
    );

    bot.maintain("echo 'overrides: {2: {slot: 0/2}}' >>specs/app-misc/demo/package.yaml");
    bot.night()
        .says("libdemo.so.1 no longer exports 1 C++ symbol");
    assert_eq!(bot.published(), ["demo-2.0", "user-1.0"]);
}

#[test]
#[ignore = "long: use tests/run --long"]
fn long_a_release_takes_over_a_file_from_its_consumer_only_with_a_blocker() {
    let bot = bot_with(&[
        ("demo", "", "file demo"),
        ("user", "rdepend: app-misc/demo", "file moved"),
    ]);
    bot.release("demo", "2.0", "file demo; file moved");
    bot.release("user", "2.0", "file user");
    bot.night()
        .exits(1)
        .says("app-misc/user-1.0 also installs /usr/share/moved");
    assert_eq!(bot.published(), ["demo-1.0", "user-2.0"]);
    bot.night().exits(1);
    is_held(&bot, "demo", "findings", "app-misc/user-1.0 also installs");

    let blocker = "overrides: {2: {rdepend: \"!<app-misc/user-2\"}}";
    bot.maintain(&format!(
        "echo '{blocker}' >>specs/app-misc/demo/package.yaml"
    ));
    bot.night();
    assert_eq!(bot.published(), ["demo-2.0", "user-2.0"]);
}

#[test]
#[ignore = "long: use tests/run --long"]
fn long_a_finding_can_be_accepted_when_two_releases_must_move_together() {
    let user = "rdepend: app-misc/demo\noverrides: {2: {rdepend: '>=app-misc/demo-2'}}";
    let bot = bot_with(&[
        ("demo", "", "file old"),
        ("user", user, "test -e /usr/share/old; library 1 'f g'"),
    ]);
    bot.release("demo", "2.0", "file new");
    bot.release("user", "2.0", "library 1 f");
    bot.night()
        .exits(1)
        .says("nvoverlay accept app-misc/user-2.0");
    is_held(&bot, "demo", "findings", "libuser.so.1 no longer exports g");
    bot.run("accept user --commit").ok();
    bot.night();
    assert_eq!(bot.published(), ["demo-2.0", "user-2.0"]);
}

#[test]
#[ignore = "long: use tests/run --long"]
fn long_a_version_that_a_consumer_from_another_repository_needs_is_not_dropped() {
    let bot = bot_with(&[("demo", "", "file demo")]);
    bot.add_to_gentoo("outsider", "RDEPEND='<app-misc/demo-2'");
    bot.maintain(ADD_THE_CONSUMER);
    bot.release("demo", "2.0", "file demo");
    bot.bash("git pull -q origin main; nvoverlay bump --commit")
        .ok();
    run(&mut bot.equipped(&["test", "--changed-since=sync"]));
    bot.run("publish --require results")
        .exits(1)
        .says("it needs <app-misc/demo-2");

    bot.bash("git reset -q --hard HEAD~").ok();
    bot.night();
    assert_eq!(bot.published(), ["demo-1.0", "demo-2.0"]);
}

#[test]
#[ignore = "long: use tests/run --long"]
fn long_the_update_goes_on_without_what_can_no_longer_be_installed() {
    let bot = bot_with(&[("demo", "", "library 1 f")]);
    bot.release("demo", "1.1", "library 1 f");
    bot.server.remove("/demo/demo-1.0-amd64.tar.gz");
    bot.bash("rm -f $DISTDIR/demo-1.0*").ok();
    bot.night()
        .says("nothing was compared")
        .says("the update test left out app-misc/demo-1.0");
    assert_eq!(bot.published(), ["demo-1.1"]);
}

#[test]
#[ignore = "long: use tests/run --long"]
fn long_a_release_whose_gpu_tests_skip_themselves_or_whose_option_is_renamed_is_held() {
    let bot = Bot::bare(Engine::Real);
    let project = |option: &str, status: u8| {
        format!(
            "project(demo NONE)\noption({option} \"\" OFF)\nenable_testing()\nadd_test(cpu true)
            foreach(number RANGE 1 20)
              add_test(gpu${{number}} sh -c \"exit {status}\")
              set_tests_properties(gpu${{number}} PROPERTIES SKIP_RETURN_CODE 77)
            endforeach()
            install(FILES content DESTINATION share RENAME {option}{status})"
        )
    };
    for (name, option) in [("skipping", "A_CUDA"), ("renamed", "B_CUDA")] {
        let spec = include_str!("../fixtures/installs/package.yaml");
        let spec = spec
            .split("phases")
            .next()
            .unwrap()
            .replace("http://SERVER", &bot.server.url());
        let prepare =
            "{ echo 'cmake_minimum_required(VERSION 3.20)'; cat content; } >CMakeLists.txt";
        let more = format!(
            "build: {{cmake: {{options: {{{option}: ON}}}}}}\ntest: {{ctest: }}\nphases:\n  src_prepare:\n    before: |\n      {prepare}\n"
        );
        bot.write(
            &format!("specs/app-misc/{name}/package.yaml"),
            spec.replace("NAME", name) + &more,
        );
        bot.release(name, "1.0", &project(option, 0));
    }
    bot.run("bump").ok();
    let bot = bot.started();
    bot.release("skipping", "2.0", &project("A_CUDA", 77));
    bot.release("renamed", "2.0", &project("B_WITH_CUDA", 0));
    bot.night().exits(1);
    is_held(
        &bot,
        "skipping",
        "findings",
        "the passing tests of ctest go from 21 to 1",
    );
    is_held(
        &bot,
        "renamed",
        "findings",
        "the build does not know the option B_CUDA",
    );
}

#[test]
#[ignore = "needs the test environment: use tests/run"]
fn a_consumer_from_another_repository_holds_only_the_release_that_breaks_it() {
    let bot = bot_with(&[("demo", "", "file good")]);
    let body =
        "RDEPEND=app-misc/demo\nsrc_test() { test -e /usr/share/good || die 'a wrong product'; }";
    bot.add_to_gentoo("outsider", body);
    bot.maintain(ADD_THE_CONSUMER);
    bot.release("demo", "2.0", "file bad");
    bot.night().exits(1);
    is_held(
        &bot,
        "demo",
        "breaks-consumer",
        "app-misc/outsider-1::gentoo",
    );
    is_held(&bot, "demo", "breaks-consumer", "a wrong product");
    if !crate::support::is_long() {
        return;
    }
    bot.night().exits(1).never_says("trying");
    bot.release("demo", "2.1", "file good");
    bot.run("bump --commit").ok();
    run(&mut bot.equipped(&["test", "demo"]));
    bot.run("publish --require results")
        .exits(1)
        .says("app-misc/outsider::gentoo: it was not tested");
    run(&mut bot.equipped(&["test", "--changed-since=sync"])).ok();
    bot.run("publish --require results").ok();

    bot.bash("git push -q origin main sync").ok();
    bot.maintain("sed -i s/outsider/absent/ specs/overlay.yaml");
    bot.night()
        .exits(2)
        .says("app-misc/absent::gentoo")
        .says("test.consumers");
}

#[test]
#[ignore = "needs the test environment: use tests/run"]
fn the_inventory_finds_the_gpu_code_that_nvcc_was_asked_for() {
    let bot = Bot::bare(Engine::Real);
    bot.write("../nvcc/k.cu", "__global__ void k() {}");
    let targets = "80,code=[sm_80,compute_80] 90a,code=[sm_90a,compute_90a] 100f,code=compute_100f 120,code=sm_120";
    let options = targets
        .split(' ')
        .map(|it| format!("-gencode=arch=compute_{it}"));
    let mut bwrap = std::process::Command::new("bwrap");
    bwrap
        .arg("--ro-bind")
        .args([rig().join("root"), "/".into()]);
    bwrap
        .arg("--ro-bind")
        .args([rig().join("nvidia/cuda-13.0"), "/srv".into()]);
    bwrap
        .arg("--bind")
        .args([bot.outside("nvcc"), "/mnt".into()]);
    bwrap.args(
        "--dev /dev --proc /proc --tmpfs /tmp --chdir /mnt --setenv PATH /usr/bin".split(' '),
    );
    // A link step that names no GPU architecture adds an empty fatbin container for nvcc's default, sm_75.
    let script =
        "/srv/bin/nvcc -c -Xcompiler=-fPIC k.cu \"$@\" && /srv/bin/nvcc -shared k.o -o libk.so";
    run(bwrap.args(["sh", "-c", script, "sh"]).args(options)).ok();

    let library = std::fs::read(bot.outside("nvcc/libk.so")).unwrap();
    let spec = include_str!("../fixtures/installs/package.yaml");
    let spec = spec
        .split("phases")
        .next()
        .unwrap()
        .replace("http://SERVER", &bot.server.url());
    bot.write(
        "specs/app-misc/demo/package.yaml",
        spec.replace("NAME", "demo")
            + "phases: {src_install: newlib.so content libk.so}\nrestrict: strip",
    );
    for platform in ["amd64", "arm64"] {
        bot.server
            .put_archive(&format!("/demo/demo-1-{platform}.tar.gz"), &library);
        bot.announce("demo", "1", platform);
    }
    bot.run("bump").ok();
    run(&mut bot.equipped(&["test", "--build-only"])).ok();
    let inventory = bot
        .bash("zstd -dc results/cells/*/inventory.json.zst")
        .ok()
        .json();
    let binary = inventory["binaries"]
        .as_object()
        .unwrap()
        .values()
        .next()
        .unwrap();
    assert_eq!(
        binary["gpu_code"].to_string().replace(['"', '{', '}'], ""),
        "[only:sm_90,major:sm_80,major:sm_100,major:sm_120,from:sm_80]"
    );
}
