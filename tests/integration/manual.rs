//! Tests that run the manual's examples, and compare the manual's statements with the code.

use crate::support::{
    Demo, Project, SOURCE_SPEC, System, redistrib, redistrib_for_both, repository, stack_project,
};

fn page(path: &str) -> String {
    std::fs::read_to_string(repository().join(path)).unwrap()
}

fn blocks(path: &str, language: &str) -> Vec<String> {
    let text = page(path);
    let fenced = text.split("```").skip(1).step_by(2);
    let found: Vec<_> = fenced
        .filter_map(|block| block.strip_prefix(language)?.strip_prefix('\n'))
        .map(str::to_owned)
        .collect();
    assert!(!found.is_empty(), "{path} has no {language} block");
    found
}

/// Splits a block into a path and a file's text. The block's first line is a comment with the path.
fn as_file(block: &str) -> (&str, &str) {
    block.strip_prefix("# ").unwrap().split_once('\n').unwrap()
}

#[test]
fn the_readme_shows_a_spec_as_it_is_shipped() {
    let block = &blocks("README.md", "yaml")[0];
    let (path, shown) = as_file(block);
    // The first line of the shipped file names the schema, and the README omits that line.
    assert_eq!(shown, page(path).split_once('\n').unwrap().1);
}

#[test]
fn the_specs_in_the_reference_are_valid() {
    let project = Project::with_demo(SOURCE_SPEC);
    let pages = ["docs/reference/spec.md", "docs/reference/project.md"];
    for block in pages.map(|page| blocks(page, "yaml")).concat() {
        project.write(as_file(&block).0, &block);
    }
    project.run("generate").ok().says("demo-1.0.ebuild");
}

#[test]
fn the_maintainers_pages_run_from_top_to_bottom() {
    let project = Project::empty();
    redistrib(
        &project.server,
        "nvtiff",
        "3.0.0",
        &["libnvtiff 3.0.0 linux-x86_64 cuda13"],
    );
    redistrib_for_both(
        &project.server,
        "cudnn",
        "9.30.0",
        &["cudnn 9.30.0.1 cuda13"],
    );
    let identity = "git config --global user.name T; git config --global user.email t@example.org";
    let pages = [
        "start-an-overlay",
        "add-a-package",
        "bump-and-drop",
        "verify-distfiles",
        "change-a-package",
        "mark-stable",
        "publish",
        "move-or-remove",
    ];
    let commands = |page| blocks(&format!("docs/maintainers/{page}.md"), "sh").concat();
    let script = pages.map(commands).concat();
    project
        .bash(&format!(
            "{identity}\n{script}git log --format=%s; git ls-tree -r --name-only sync"
        ))
        .ok()
        .says("There is something to bump")
        .says("dev-libs/nvtiff: new package, add 3.0.0")
        .says("\ndev-libs/nvtiff/nvtiff-3.0.0-r1.ebuild")
        .says("\nlicenses/NVIDIA-nvtiff");
}

#[test]
#[ignore = "needs the test environment: use tests/run"]
fn the_tutorial_ends_in_a_tested_and_published_package() {
    let project = Project::empty();
    let pack = format!(
        "tar -czf ../source.tar.gz -C '{}/tests/fixtures' tutorial",
        repository().display()
    );
    project.bash(&pack).ok();
    let archive = std::fs::read(project.outside("source.tar.gz")).unwrap();
    let server = &project.server;
    server.put(
        "/leethomason/tinyxml2/archive/refs/tags/11.0.0.tar.gz",
        archive,
    );
    server.put_tags("leethomason/tinyxml2", &["11.0.0"]);
    server.put(
        "/repos/leethomason/tinyxml2",
        r#"{"description": "An XML parser", "license": {"spdx_id": "Zlib"}}"#,
    );

    let identity = "git config --global user.name T; git config --global user.email t@example.org";
    let mut script = blocks("docs/maintainers/tutorial.md", "sh").concat();
    let rig = Demo::setup("bubblewrap").join(" ");
    for command in ["nvoverlay doctor", "nvoverlay test"] {
        script = script.replace(command, &format!("{command} {rig} --accept-license=ZLIB"));
    }
    project
        .bash(&format!("{identity}\n{script}"))
        .ok()
        .says("\ndev-libs/tinyxml2/tinyxml2-11.0.0.ebuild");
    assert!(
        project
            .read("results/junit.xml")
            .contains(r#"name="xmltest""#)
    );
}

#[test]
fn the_contributors_examples_are_in_the_code() {
    let words = |text: &str| itertools::join(text.split_whitespace(), " ");
    for (language, path) in [
        ("bash", "templates/eclass/gpu-test.eclass"),
        ("rust", "src/spec/build.rs"),
    ] {
        let example = &blocks("docs/contributing.md", language)[0];
        assert!(words(&page(path)).contains(&words(example)), "{example}");
    }
}

#[test]
fn the_testing_pages_commands_select_cells() {
    let project = Project::frozen().committed();
    for folder in ["host-a", "host-b", "last-night"] {
        project.write(
            &format!("{folder}/results.json"),
            include_str!("../fixtures/results-format-1.json"),
        );
    }
    let pages = [
        "docs/reference/matrix.md",
        "docs/bots/test-packages.md",
        "docs/bots/debug-a-failure.md",
        "docs/bots/reports.md",
    ]
    .map(|page| blocks(page, "sh").concat());
    for line in pages.concat().lines() {
        // The real packages need a real GPU, so `test` only says what it would do.
        if line.contains(" app-misc/") {
            // The pages also show a made-up package, which this project does not have.
        } else if line.starts_with("nvoverlay test") {
            project
                .bash(&format!("{} --dry-run", line.trim_end_matches("--dry-run")))
                .ok()
                .says("\nnvoverlay test =");
        } else {
            project.bash(line).ok();
        }
    }
}

#[test]
#[ignore = "needs the test environment: use tests/run"]
fn the_readme_takes_a_user_to_a_compiled_program() {
    let project = stack_project();
    let mut system = System::of_a_user(&project);
    system.bind(repository().join("examples"), "/project/examples");
    let steps = &blocks("README.md", "sh")[0];
    // Only the last command needs a GPU, and it must say that there is none.
    system
        .sh(&format!(
            "rm /etc/portage/repos.conf/overlay.conf; cd /project; exec <<< y\n{steps}"
        ))
        .exits(1)
        .says("`nvidia-stack check ./hello` says why");
}

#[test]
#[ignore = "long: use tests/run --long"]
fn long_the_users_page_runs_from_top_to_bottom() {
    let project = stack_project().committed();
    project.run("publish").ok();
    let system = System::new(&project);
    system
        .sh("rm /etc/portage/{repos.conf/overlay.conf,package.accept_keywords/overlay}")
        .ok();
    let expected: [&[&str]; _] = [
        &["Action: sync"],
        &["cudnn-9.14.0.64-r100"],
        &["release 12.9"],
        &["nvidia-cuda-toolkit-12.9.1-r100"],
        &["toolkit-13.4.1", "\nnothing\n"],
    ];
    let of_page = |name: &str| blocks(&format!("docs/users/{name}.md"), "sh");
    let install = of_page("install-cuda");
    // The page's fourth step is left out, because it needs a GPU.
    let steps = [
        install[0].clone(),
        install[1..3].concat() + "emerge dev-libs/cudnn",
        of_page("several-cuda-versions").remove(0),
        of_page("switch-cuda-version").remove(0),
        of_page("remove-the-overlay").remove(0),
    ];
    assert_eq!(steps.len(), expected.len());
    for (step, expected) in steps.iter().zip(expected) {
        let mut ran = system
            .sh(&format!("export url=file:///project CLEAN_DELAY=0 PATH=$PATH:/source/tests/doubles; exec <<< y\n{step}"))
            .ok();
        for text in expected {
            ran = ran.says(text);
        }
    }
}
