//! Tests of clones that have unusual git settings.

use crate::support::{Bot, Engine, Project, Ran, SOURCE_SPEC, System, repository, some};

const IDENTITY: &str =
    "git config --global user.name Tester; git config --global user.email tester@example.org";
const FILES: &str = "specs/app-misc/demo/files";
const DOS_PATCH: &str = "--- a/x\n+++ b/x\n@@ -1 +1 @@\n-a\r\n+b\r\n";
const PLAIN_PATCH: &str = "--- a/y\n+++ b/y\n@@ -1 +1 @@\n-a\n+b\n";

/// Makes a published project with two patches, for which upstream has a new release.
fn origin() -> Project {
    let project = Project::with_demo(&format!("{SOURCE_SPEC}patches: [dos.patch, plain.patch]\n"));
    project.write(&format!("{FILES}/dos.patch"), DOS_PATCH);
    project.write(&format!("{FILES}/plain.patch"), PLAIN_PATCH);
    project.write("docs/README", "It is outside the project.\n");
    project.serve_tags(&["v1.0", "v2.0"]);
    let project = project.committed();
    let script = format!("{IDENTITY}; git config uploadpack.allowFilter true; nvoverlay publish");
    project.bash(&script).ok();
    project
}

fn clone(project: &Project, options: &str) {
    let script =
        format!("rm -rf ../clone ../distfiles; git clone -q {options} file://$PWD ../clone");
    project.bash(&script).ok();
}

fn in_clone(project: &Project, script: &str) -> Ran {
    project.bash(&format!("cd ../clone; {script}"))
}

/// Runs a maintainer's usual commands, and returns the git trees of both branches afterwards.
#[track_caller]
fn maintain(project: &Project) -> String {
    let script = "{ nvoverlay check; nvoverlay generate; nvoverlay bump --commit; nvoverlay check; nvoverlay publish; } >&2
        git status --porcelain; git rev-parse HEAD:specs HEAD:overlay sync^{tree}";
    in_clone(project, script).ok().stdout
}

/// Returns the command that an error message suggests. The command is in backquotes, and begins with `start`.
#[track_caller]
fn remedy(refusal: Ran, start: &str) -> String {
    let refusal = refusal.exits(2).says(&format!("`{start}"));
    let mut parts = refusal.stderr.split('`');
    parts.find(|it| it.starts_with(start)).unwrap().to_owned()
}

#[test]
fn a_clone_with_a_separate_git_folder_works() {
    let project = origin();
    clone(&project, "");
    let expected = maintain(&project);
    clone(&project, "--separate-git-dir=../elsewhere.git");
    assert_eq!(maintain(&project), expected);
}

#[test]
fn crlf_from_a_checkout_changes_no_result() {
    let project = origin();
    clone(&project, "");
    let expected = maintain(&project);
    for (options, attributes) in [
        ("-c core.autocrlf=true", ""),
        ("-c core.autocrlf=true -c core.safecrlf=true", ""),
        ("-c core.eol=crlf", "* text=auto"),
        ("", "* text eol=crlf\ndos.patch -text"),
    ] {
        project.write("../.config/git/attributes", attributes);
        clone(&project, options);
        assert!(
            project
                .read(&format!("../clone/{FILES}/plain.patch"))
                .contains("\r\n")
        );
        assert_eq!(maintain(&project), expected, "{options} {attributes}");
        let published = in_clone(&project, "git grep -l $'\\r' sync").stdout;
        assert_eq!(published, "sync:app-misc/demo/files/dos.patch\n");
        in_clone(&project, "git show sync:app-misc/demo/files/dos.patch").says(DOS_PATCH);
        in_clone(
            &project,
            "nvoverlay upgrade >&2; nvoverlay drop --all demo --commit",
        )
        .ok();
    }
}

#[test]
fn an_edit_by_hand_is_noticed_with_or_without_autocrlf() {
    let project = origin();
    for (options, edit) in [("-c core.autocrlf=true", "1s/^/#/"), ("", "s/$/\\r/")] {
        clone(&project, options);
        let script =
            format!("sed -i '{edit}' overlay/app-misc/demo/demo-1.0.ebuild; nvoverlay generate");
        in_clone(&project, &script).exits(1).says("demo-1.0.ebuild");
    }
}

#[test]
fn under_autocrlf_a_copied_patch_is_committed_with_lf_and_a_new_dos_patch_as_it_is() {
    let project = origin();
    clone(&project, "-c core.autocrlf=true");
    let script = format!(
        "cp {FILES}/plain.patch {FILES}/plain-2.patch; cp {FILES}/dos.patch {FILES}/dos-2.patch
        nvoverlay bump --commit --in-place; nvoverlay publish"
    );
    in_clone(&project, &script).ok();
    for (name, content) in [("plain", PLAIN_PATCH), ("dos", DOS_PATCH)] {
        let show = format!("git show sync:app-misc/demo/files/{name}-2.patch");
        assert_eq!(in_clone(&project, &show).ok().stdout, content);
    }
}

#[test]
fn a_patch_that_git_add_has_damaged_is_not_published() {
    let project = origin();
    clone(&project, "-c core.autocrlf=true");
    let script = "git rm -qr overlay; git commit -qm Remove; nvoverlay generate; git add -A; git commit -qm Add; nvoverlay publish";
    let refusal = in_clone(&project, script)
        .exits(1)
        .says("dos.patch has CRLF")
        .stderr;
    let remedy = refusal.rsplit('`').nth(1).unwrap();
    let script = format!(
        "{remedy}; git commit -qm Mend; nvoverlay publish; git show sync:app-misc/demo/files/dos.patch"
    );
    in_clone(&project, &script).ok().says(DOS_PATCH);
}

#[test]
fn a_night_publishes_from_each_kind_of_clone_what_it_would_from_a_plain_one() {
    for options in some(
        1,
        [
            "--filter=blob:none -c core.autocrlf=true",
            "--filter=tree:0",
            "",
        ],
    ) {
        let bot = Bot::with(Engine::Double, &[("solo", "releases: {keep: 1}")]);
        bot.bash(&format!(
            "{IDENTITY}; cd ..; git -C remote config uploadpack.allowFilter true
            rm -rf project; git clone -q {options} file://$PWD/remote project"
        ))
        .ok();
        for version in ["1.1", "1.2"] {
            bot.release("solo", version, "good");
            bot.night().ok();
            assert_eq!(bot.published(), [format!("solo-{version}")], "{options}");
            bot.maintain(&format!(
                "echo '# {version}' >> specs/app-misc/solo/package.yaml"
            ));
        }
        bot.bash("git -C ../remote grep -l $'\\r' sync main")
            .exits(1);
        assert_eq!(
            bot.bash("git -C ../remote rev-list --count sync").stdout,
            "3\n"
        );
    }
}

#[test]
fn an_adopted_overlay_gives_the_same_result_under_autocrlf() {
    let project = Project::copy_of(&repository().join("tests/fixtures/authors-overlay"));
    project
        .bash(&format!("{IDENTITY}; nvoverlay init . --adopt"))
        .ok();
    project.write(
        "specs/app-misc/demo/package.yaml",
        format!("{SOURCE_SPEC}mask: not ready\n"),
    );
    project.serve_tags(&["v1.0", "v2.0"]);
    project
        .bash("nvoverlay bump demo --to 1.0; git add -A; git commit -qm Adopt")
        .ok();
    let [plain, converted] = ["", "-c core.autocrlf=true"].map(|options| {
        clone(&project, options);
        let script = "nvoverlay check; nvoverlay bump --commit >&2; nvoverlay publish >&2
            git status --porcelain; git rev-parse sync^{tree}";
        in_clone(&project, script).ok().stdout
    });
    assert_eq!(converted, plain);
}

#[test]
#[ignore = "needs the test environment: use tests/run"]
fn pkgcheck_is_shown_no_crlf_from_a_checkout() {
    let project = Project::with_demo(SOURCE_SPEC).committed();
    project
        .bash("git config core.autocrlf true; rm -r overlay; git checkout .")
        .ok();
    assert!(
        project
            .read("overlay/app-misc/demo/demo-1.0.ebuild")
            .contains("\r\n")
    );
    System::new(&project)
        .sh("nvoverlay -C /project check --pkgcheck")
        .ok();
}

#[test]
fn partial_and_sparse_clones_give_the_same_result() {
    let project = origin();
    project.append(
        "specs/app-misc/demo/package.yaml",
        "rdepend: sys-libs/zlib\n",
    );
    project
        .bash("nvoverlay generate --revbump; git add -A; git commit -qm Depend")
        .ok();
    clone(&project, "");
    let expected = maintain(&project);
    for options in [
        "--filter=blob:none",
        "--filter=tree:0",
        "-c feature.manyFiles=true",
    ] {
        clone(&project, options);
        assert_eq!(maintain(&project), expected, "{options}");
        assert_eq!(
            in_clone(&project, "git rev-list --count sync").stdout,
            "3\n"
        );
    }
    clone(&project, "--filter=blob:none --sparse");
    in_clone(&project, "git sparse-checkout set specs overlay").ok();
    assert_eq!(maintain(&project), expected);
}

#[test]
fn a_clone_that_cannot_be_used_is_refused_with_a_remedy_that_works() {
    let project = origin();
    clone(&project, "");
    let expected = maintain(&project);
    for (setting, start) in [
        (
            "git sparse-checkout set specs",
            "git sparse-checkout disable",
        ),
        (
            "git sparse-checkout set overlay specs/files",
            "git sparse-checkout disable",
        ),
        (
            "git sparse-checkout set --sparse-index specs overlay",
            "git sparse-checkout reapply",
        ),
        (
            "git config core.splitIndex true; git update-index --split-index",
            "git config",
        ),
        (
            "git config core.repositoryFormatVersion 1; git config extensions.partialClone origin",
            "git config",
        ),
    ] {
        clone(&project, "");
        let refusal = in_clone(&project, &format!("{setting}; nvoverlay bump --commit"));
        in_clone(&project, "git diff --exit-code").ok();
        in_clone(&project, &remedy(refusal, start)).ok();
        assert_eq!(maintain(&project), expected, "{setting}");
    }
}

#[test]
fn a_sha256_repository_is_refused_with_a_remedy_that_works() {
    let project = origin();
    let script = "mkdir ../old; git archive HEAD | tar -xC ../old; cd ../old
        git init -qb main --object-format=sha256; git add -A; git commit -qm Start
        nvoverlay check; nvoverlay bump --commit";
    let remedy = remedy(project.bash(script), "git init").replace("NEW", "../clone");
    project.bash(&format!("cd ../old; {remedy}")).ok();
    maintain(&project);
}

#[test]
fn a_reftable_clone_can_be_checked_and_its_remedy_works() {
    let project = origin();
    let made = project.bash("git clone -q --ref-format=reftable -c core.autocrlf=true . ../clone");
    assert_eq!(
        made.code,
        Some(0),
        "this test needs git 2.45 on the PATH: {}",
        made.stderr
    );
    let script =
        format!("echo '*.orig' > .git/info/exclude; touch {FILES}/a.orig; nvoverlay check");
    in_clone(&project, &script).ok();

    let remedy = remedy(in_clone(&project, "nvoverlay bump --commit"), "git clone");
    let script = format!(
        "git config --global init.defaultRefFormat reftable; rm -rf ../clone; {}",
        remedy.replace("URL", ". ../clone")
    );
    project.bash(&script).ok();
    maintain(&project);
}
