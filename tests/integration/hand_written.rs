//! Tests, with real Portage, of the gate for versions that a person adds by hand to an adopted overlay.

use serde_json::Value;

use crate::support::{Demo, Project, Ran, outcomes, repository};

struct Overlay(Project);

impl Overlay {
    /// Makes an overlay in which these versions are published. Each entry has the arguments of `add`.
    fn with(versions: &[(&str, &str, &str)]) -> Self {
        let authors = repository().join("tests/fixtures/authors-overlay");
        let overlay = Self(Project::copy_of(&authors));
        let adopt = "git rm -qr app-misc profiles/package.mask; nvoverlay init . --adopt; nvoverlay generate";
        overlay.0.bash(adopt).ok();
        for (version, lines, script) in versions {
            overlay.add(version, lines, script);
        }
        overlay.0.run("publish").ok();
        overlay
    }

    /// Commits an ebuild with these lines. Its distfile is a script for `tests/fixtures/installs/build.sh`.
    fn add(&self, version: &str, lines: &str, script: &str) {
        let (name, _) = version.split_once('-').unwrap();
        let (project, folder) = (&self.0, format!("app-misc/{name}"));
        let ebuild = include_str!("../fixtures/installs/hand-written.ebuild");
        let ebuild = ebuild.replace("http://SERVER", &project.server.url());
        project.write(&format!("{folder}/{version}.ebuild"), ebuild + lines + "\n");
        let build = include_str!("../fixtures/installs/build.sh");
        project.write(&format!("{folder}/files/build.sh"), build);
        project
            .server
            .put(&format!("/{version}"), script.to_owned());
        project.write("../script", script);
        let commit = format!(
            "sum() {{ $1 <../script | cut -d' ' -f1; }}
            echo DIST {version} $(wc -c <../script) BLAKE2B $(sum b2sum) SHA512 $(sum sha512sum) >>{folder}/Manifest
            git add -A; git commit -qm 'Add {version}'"
        );
        project.bash(&commit).ok();
    }

    fn run(&self, line: &str) -> Ran {
        let setup = Demo::setup("bubblewrap").join(" ");
        self.0.run(&format!("{line} {setup}"))
    }

    fn test(&self) -> Ran {
        self.run("test --changed-since=sync")
    }

    fn publish(&self) -> Ran {
        self.0.run("publish --require results")
    }

    fn night(&self) -> Ran {
        self.run("nightly --nights=../nights --retries=0")
    }

    /// Lists the cells or the controls of the last `test`, each with the version of `lib` that it used.
    fn ran(&self, list: &str) -> Vec<String> {
        let results: Value = serde_json::from_str(&self.0.read("results/results.json")).unwrap();
        let line = |result: &Value| {
            let cell = &result["cell"];
            let text = |it: &Value, start| {
                it.as_str()
                    .map_or(String::new(), |it| format!("{start}{it}"))
            };
            text(&cell["package"], "").replace("app-misc/", "")
                + &text(&result["provenance"]["ebuild"], "-")
                + &text(&cell["dependencies"]["app-misc/lib"], " with ")
                + &text(&cell["update_from"], " from ")
        };
        let all = results[list].as_array().into_iter().flatten();
        let mut lines = Vec::from_iter(all.map(line));
        lines.sort();
        lines
    }
}

const NEEDS_LIB: &str = "RDEPEND=app-misc/lib\nDEPEND=${RDEPEND}";
const PASSES: &str = "src_test() { :; }";

#[test]
#[ignore = "needs the test environment: use tests/run"]
fn a_new_hand_written_version_is_compared_with_the_one_before_and_updated_to() {
    let overlay = Overlay::with(&[("lib-1", "", "library 1 'f g'")]);
    overlay.add("lib-2", "", "library 1 f");
    let finding = "liblib.so.1 no longer exports g, and the subslot stays the same";
    overlay.test().exits(1).says(finding);
    // The new line in the Manifest does not change version 1.
    assert_eq!(overlay.ran("cells"), ["lib-2"]);
    assert_eq!(overlay.ran("controls"), ["lib-1", "lib-2 from 1"]);
    overlay.publish().exits(1).says(finding);
}

#[test]
#[ignore = "needs the test environment: use tests/run"]
fn two_revisions_are_told_apart_and_a_failed_src_test_has_its_own_error() {
    let fails = "src_test() { echo 'the sum is 3'; false || die; }";
    let overlay = Overlay::with(&[
        ("lib-1", PASSES, "file lib"),
        ("lib-1-r1", fails, "file lib"),
    ]);
    overlay
        .run("plan --sm 90")
        .ok()
        .says("run  app-misc/lib-1 sm_90")
        .says("run  app-misc/lib-1-r1 sm_90");
    let tested = overlay
        .run("test =app-misc/lib-1-r1 --json")
        .exits(1)
        .json();
    let cell = &tested["cells"][0];
    assert_eq!(outcomes(cell)["src_test"], "failed");
    assert_eq!(cell["failure"]["message"], "the sum is 3");
    let page = overlay.0.read("results/index.html");
    assert!(page.contains("lib-1-r1 <small>"));
    assert!(!page.contains("--filter=src_test"));
}

#[test]
#[ignore = "long: use tests/run --long"]
fn long_each_consumer_that_accepts_a_new_version_is_built_against_it_and_no_other_is() {
    let optional = "IUSE=more\nRDEPEND=\"more? ( app-misc/lib )\"";
    let forbidden = "IUSE=more\nREQUIRED_USE='!more'\nRDEPEND=\"more? ( app-misc/lib )\"";
    let overlay = Overlay::with(&[
        ("lib-1", "", "library 1 f"),
        ("user-1", NEEDS_LIB, "program lib f"),
        ("optional-1", optional, "file optional"),
        ("forbidden-1", forbidden, "file forbidden"),
        (
            "hidden-1.5",
            "RDEPEND=\"~app-misc/lib-${PV%.*}\"",
            "file hidden",
        ),
        (
            "above-1",
            "RDEPEND='app-misc/lib app-misc/hidden'",
            "file above",
        ),
    ]);
    let restricted = "RESTRICT=test\nsrc_test() { die; }";
    overlay.add("lib-2", restricted, "library 1 'f g'");
    overlay.run("test =app-misc/lib-2");
    overlay.publish().exits(1).says("app-misc/user-1: ");

    overlay.test();
    let cells = [
        "above-1 with 1",
        "forbidden-1",
        "hidden-1.5 with 1",
        "lib-2",
        "optional-1",
        "optional-1 with 2",
        "user-1 with 2",
    ];
    assert_eq!(overlay.ran("cells"), cells);
    overlay.publish().ok();
    overlay.0.bash("git branch -f sync sync~").ok();
    overlay.night();
    overlay.0.bash("git diff --exit-code main sync").ok();
}

#[test]
#[ignore = "long: use tests/run --long"]
fn long_a_version_below_the_newest_is_held_if_it_breaks_a_consumers_src_test() {
    let user =
        format!("{NEEDS_LIB}\nsrc_test() {{ [[ -e /usr/share/good ]] || die 'a wrong product'; }}");
    let overlay = Overlay::with(&[
        ("lib-1", "", "file good"),
        ("lib-2", "", "file good"),
        ("user-1", &user, "file user"),
    ]);
    overlay.add("lib-1.1", "", "file bad");
    overlay.test().exits(1);
    assert_eq!(
        overlay.ran("cells"),
        ["lib-1.1", "user-1 with 1.1", "user-1 with 2"]
    );
    assert!(
        overlay
            .ran("controls")
            .contains(&"user-1 with 1".to_owned())
    );
    let objection = "fails: test phase of app-misc/user-1: a wrong product";
    overlay.publish().exits(1).says(objection);
    overlay.night().exits(1).says(objection);
}

#[test]
#[ignore = "long: use tests/run --long"]
fn long_an_old_failure_of_src_test_excuses_only_the_same_error() {
    let user = format!("{NEEDS_LIB}\nsrc_test() {{ die \"$(</usr/share/error)\"; }}");
    let error = |text: &str| format!("echo {text} >tree/usr/share/error");
    let overlay = Overlay::with(&[
        ("lib-1", PASSES, &error("old")),
        ("user-1", &user, "file user"),
    ]);
    overlay.add("lib-1-r1", PASSES, &error("old"));
    overlay.test().exits(1);
    assert!(
        overlay
            .ran("controls")
            .contains(&"lib-1-r1 from 1".to_owned())
    );
    overlay.publish().ok();
    overlay
        .0
        .bash("git log -1 sync")
        .says("Still-failing: app-misc/user-1");

    overlay.add("lib-2", PASSES, &error("new"));
    overlay.test().exits(1);
    overlay
        .publish()
        .exits(1)
        .says("test phase of app-misc/user-1: new");
}

#[test]
#[ignore = "long: use tests/run --long"]
fn long_only_a_new_lack_holds_a_hand_written_version() {
    let python = |requirements: &str| {
        let folder = "tree/usr/lib/python3.13/site-packages/$PN-1.dist-info";
        format!(
            "mkdir -p {folder}; printf 'Requires-Dist: %s\\n' {requirements} >{folder}/METADATA"
        )
    };
    let overlay = Overlay::with(&[
        ("lib-1", "", "file lib"),
        ("user-1", NEEDS_LIB, "file user"),
        ("same-1", "", &python("absent")),
        ("more-1", "", &python("absent")),
        ("gone-1", "", &python("absent")),
        ("unread-1", "inherit nothing", "file unread"),
    ]);
    overlay.0.server.remove("/gone-1");
    overlay.add("user-2", "RDEPEND='>=app-misc/lib-2'", "file user");
    overlay.add("same-2", "", &python("absent"));
    overlay.add("more-2", "", &python("absent other"));
    overlay.add("gone-2", "", &python("absent"));
    overlay.add("unread-2", "", "file unread");
    overlay
        .test()
        .exits(1)
        .says("app-misc/unread-1 cannot be built here");
    let agrees = |ran: Ran| {
        ran.exits(1)
            .says("app-misc/more-2: it requires other, which no run-time dependency meets")
            .says(">=app-misc/lib-2");
    };
    agrees(overlay.publish().says("nvoverlay accept app-misc/more-2"));
    agrees(overlay.night());

    overlay
        .0
        .bash("git rm -q app-misc/user/user-2.ebuild; git commit -qm Drop")
        .ok();
    overlay.0.run("accept app-misc/more-2 --commit").ok();
    overlay.publish().ok();
}
