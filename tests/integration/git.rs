//! Tests of commits and of the published branch.

use crate::support::{Project, redistrib_for_both};

fn with_new_releases() -> Project {
    let project = Project::frozen().committed();
    redistrib_for_both(
        &project.server,
        "cudnn",
        "9.30.0",
        &["cudnn 9.30.0.1 cuda13"],
    );
    redistrib_for_both(&project.server, "cuda", "13.6.0", &["cuda_nvcc 13.6.0"]);
    project
}

#[test]
fn each_package_gets_a_commit_and_other_work_stays_out() {
    let project = with_new_releases();
    project.edit("specs/dev-libs/nccl/package.yaml", "Collective", "Reworded");
    project
        .bash("echo staged > notes; git add notes specs")
        .ok();
    project.run("bump cudnn cuda --commit --signoff").ok();

    let log = project.bash("git log --format=%s").stdout;
    let expected = "dev-util: cuda: add 13.6.0\n\
                    dev-libs/cudnn: add 9.30.0.1, drop 9.28.1.4\nStart\n";
    assert_eq!(log, expected);
    project
        .bash("git show --stat=200 HEAD~1")
        .ok()
        .says("Signed-off-by: Tester <tester@example.org>")
        .says("cudnn/lock.json")
        .never_says("dev-util");
    project
        .bash("git diff --stat=200 HEAD~2 HEAD")
        .ok()
        .never_says("nccl")
        .never_says("notes");
    project
        .bash("git status --porcelain")
        .ok()
        .says("A  notes")
        .says("M  specs/dev-libs/nccl/package.yaml")
        .never_says("cuda");
    project
        .bash("git log -1 --format=%b")
        .ok()
        .says("dev-util/nvidia-cuda-toolkit: add 13.6.0");

    project
        .run("drop tensorrt-10.5.0.18 --commit")
        .ok()
        .says("sci-ml/tensorrt: drop 10.5.0.18");
    project
        .bash("git show --stat=200")
        .ok()
        .says("overlay/profiles/package.mask");
    project.has_only_whole_commits();
}

#[test]
#[ignore = "needs ssh-keygen and gpg: use tests/run"]
fn commits_are_signed_as_git_is_set_up_to() {
    let project = with_new_releases();
    let setup = r#"git config commit.gpgsign true; git config gpg.format ssh; git config user.signingkey '~/key'
        git config gpg.ssh.allowedSignersFile ~/signers"#;
    project.bash(setup).ok();
    project
        .run("bump cudnn --commit")
        .exits(3)
        .says("signing the commit failed");
    project
        .bash(r#"ssh-keygen -qt ed25519 -N '' -f ~/key; echo "tester@example.org $(cat ~/key.pub)" > ~/signers"#)
        .ok();
    project
        .bash("nvoverlay bump cudnn --commit; nvoverlay publish; git verify-commit HEAD sync")
        .ok();

    let gpg = r#"git config gpg.format openpgp; git config --unset user.signingkey
        gpg -q --batch --passphrase '' --quick-generate-key 'Tester <tester@example.org>' ed25519
        trap 'gpgconf --kill gpg-agent' EXIT; nvoverlay bump cuda --commit; git verify-commit HEAD"#;
    project.bash(gpg).ok().says("Good signature");
}

#[test]
fn committing_is_refused_before_anything_changes() {
    let project = Project::frozen();
    let before = project.contents();
    for (setup, refusal) in [
        ("true", "not in a git repository"),
        ("git init -q", "set user.name"),
        (
            "git config user.name T; git config user.email t@example.org",
            "not committed yet",
        ),
    ] {
        project.bash(setup).ok();
        project.run("bump --commit").exits(2).says(refusal);
    }
    assert!(project.contents() == before);
}

#[test]
fn the_published_branch_is_the_overlay_and_only_moves_forward() {
    let project = with_new_releases();
    project
        .run("publish --branch main")
        .exits(2)
        .says("holds something other than a published overlay");
    project.run("publish").ok().says("1 new commit");
    project.run("publish").ok().says("is current");

    project.run("bump cudnn").ok();
    project.run("publish").exits(1).says("is not committed");
    project.bash("nvoverlay bump cudnn --commit; git commit -q --allow-empty -m Other; git clone -q . ../clone").ok();
    // A fresh clone, as in CI, continues from the remote's branch.
    let publish = "cd ../clone; git config user.name T; git config user.email t@example.org; nvoverlay publish >&2
        test $(git rev-parse sync:) = $(git rev-parse HEAD:overlay); git log --format=%s sync";
    assert_eq!(
        project.bash(publish).ok().stdout,
        "dev-libs/cudnn: add 9.30.0.1, drop 9.28.1.4\nPublish the overlay\n"
    );
}
