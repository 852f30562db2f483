//! Tests of `nightly --review`, with real git and the fake container engine.

use crate::support::{Bot, Engine, PACKAGES, Project, Ran, Reply, repository, run};

const AT_FIRST: [&str; 3] = ["base-1.0", "solo-1.0", "user-1.0"];

fn bot() -> Bot {
    Bot::new(Engine::Double)
}

/// Makes a bot with the same packages, in an overlay that also has an author's files.
/// The fake container engine cannot build the author's ebuild.
fn adopted_bot() -> Bot {
    let bot = Bot::bare(Engine::Double);
    let theirs = repository().join("tests/fixtures/authors-overlay");
    bot.bash(&format!(
        "find . -mindepth 1 -delete; cp -a '{}'/. .; echo nvidia-stack >profiles/repo_name
        nvoverlay init . --adopt
        sed -i '/^test:/a\\  packages: [app-misc/base, app-misc/solo, app-misc/user]' specs/overlay.yaml",
        theirs.display()
    ))
    .ok();
    for (name, more) in PACKAGES {
        bot.add_spec(name, more);
        bot.release(name, "1.0", "good");
    }
    bot.run("bump base solo user").ok();
    bot.started()
}

fn review(bot: &Bot) -> Ran {
    let notify = "--notify=cat >>../told";
    run(&mut bot.night_command(&["--review", notify]))
}

fn remote(bot: &Bot, arguments: &str) -> String {
    bot.bash(&format!("git -C ../remote {arguments}"))
        .ok()
        .stdout
}

/// Lists the remote's review branches, each as `name-version`.
fn branches(bot: &Bot) -> Vec<String> {
    let format = "for-each-ref --format='%(refname:lstrip=4)' refs/heads/review";
    remote(bot, format).lines().map(str::to_owned).collect()
}

fn tip(bot: &Bot, branch: &str) -> String {
    remote(bot, &format!("rev-parse review/app-misc/{branch}"))
}

/// Runs `script` as a maintainer, in a fresh clone. `$R` is the common prefix of the remote's review branches.
fn as_maintainer(bot: &Bot, script: &str) {
    bot.bash(&format!(
        "set -e; rm -rf ../theirs; git clone -q ../remote ../theirs; cd ../theirs; R=origin/review/app-misc
        git config user.name Maintainer; git config user.email maintainer@example.org
        {script}"
    ))
    .ok();
}

/// Counts the containers that have run. Each step of a build, and each run of a cell, uses one container.
fn containers_run(bot: &Bot) -> usize {
    std::fs::read_dir(bot.outside("store")).unwrap().count()
}

#[test]
fn each_sound_release_gets_a_branch_with_its_evidence_and_a_quiet_night_changes_nothing() {
    let bot = bot();
    bot.release("base", "1.1", "good");
    bot.release("base", "1.2", "fails");
    bot.release("solo", "1.1", "good");
    review(&bot).exits(1).says("; 2 to review; 1 held");
    assert_eq!(bot.published(), AT_FIRST);
    assert_eq!(branches(&bot), ["base-1.1", "solo-1.1"]);
    assert_eq!(bot.listed("held"), ["base-1.2"]);
    bot.bash("git status --porcelain; git diff --name-only $(git rev-list --max-parents=0 HEAD); git worktree list | wc -l")
        .ok()
        .says("specs/app-misc/base/lock.json\n1\n")
        .never_says("overlay/");

    let night = bot.report()["night"]["name"].as_str().unwrap().to_owned();
    let message = remote(&bot, "log -1 --format=%B review/app-misc/base-1.1");
    for part in [
        "app-misc/base: add 1.1, drop 1.0\n",
        "Cells:\n- app-misc/base-1.1 sm_90: passed (3 passed)\n\n",
        "Consumers:\n- app-misc/user-1.0 sm_90 with app-misc/base-1.1: passed (3 passed)\n\n",
        "(update from 1.0): built\n",
        "nvoverlay drop --commit app-misc/base-1.1\n",
        &format!("\nNight: {night}\nRelease: app-misc/base-1.1\n"),
    ] {
        assert!(message.contains(part), "{part:?} is not in:\n{message}");
    }
    assert!(!message.contains("solo") && !message.contains("1.2"));
    assert!(
        bot.read("../told")
            .contains("- To review: review/app-misc/solo-1.1\n")
    );
    for file in ["summary.md", "index.html", "results.json"] {
        let text = bot
            .read(&format!("../nights/last/{file}"))
            .replace("&#x2f;", "/");
        assert!(text.contains("review/app-misc/base-1.1"), "{file}");
    }

    // A hook makes the remote record any push. The bot loses its own refs, as if its clone were new.
    bot.bash(
        "printf '#!/bin/sh\ncat >>../pushed\n' >../remote/hooks/pre-receive; chmod +x ../remote/hooks/pre-receive
        git for-each-ref --format='delete %(refname)' refs/nvoverlay | git update-ref --stdin; git gc -q --prune=now; rm ../told",
    )
    .ok();
    let before = containers_run(&bot);
    review(&bot)
        .exits(1)
        .says(&format!("review/app-misc/solo-1.1, since {night}: "));
    assert!(!bot.outside("pushed").exists() && !bot.outside("told").exists());
    assert_eq!(containers_run(&bot), before);
}

#[test]
fn a_merged_branch_is_published_with_no_second_test_run() {
    let adopted = adopted_bot();
    for (bot, merge) in [
        (
            bot(),
            "git merge -q --ff-only $R/solo-1.1; git merge -q --no-ff --no-edit $R/user-1.1",
        ),
        (
            adopted,
            "git merge -q --squash $R/user-1.1; git commit -qm Squashed; git rebase -q main $R/solo-1.1; git switch -qC main",
        ),
    ] {
        // The lines of these two packages are neighbours in the list of generated files (`.nvoverlay.sha256`).
        bot.release("solo", "1.1", "good");
        bot.release("user", "1.1", "good");
        bot.release("base", "1.1", "no-build");
        let first = remote(&bot, "rev-parse main");
        review(&bot).exits(1);
        assert_eq!(branches(&bot), ["solo-1.1", "user-1.1"]);
        let changed = remote(&bot, &format!("diff --name-only {} main", first.trim()));
        assert_eq!(changed, "specs/app-misc/base/lock.json\n");

        as_maintainer(
            &bot,
            &format!(
                "{merge}; nvoverlay check; nvoverlay publish --require ../nights/last; git push -q origin main"
            ),
        );
        let (before, merged) = (containers_run(&bot), remote(&bot, "rev-parse main"));
        review(&bot).exits(1);
        assert_eq!(containers_run(&bot), before);
        assert_eq!(remote(&bot, "rev-parse main"), merged);
        assert_eq!(bot.listed("published"), ["solo-1.1", "user-1.1"]);
        assert!(bot.published().contains(&"user-1.1".to_owned()));
        assert!(branches(&bot).is_empty());
    }
}

#[test]
fn any_one_branch_has_proof_alone_and_a_night_without_review_removes_it_once_merged() {
    let bot = bot();
    bot.release("base", "1.1", "good");
    bot.release("user", "1.1", "good");
    review(&bot).ok();
    for merged in ["$R/base-1.1", "$R/user-1.1", "$R/base-1.1 $R/user-1.1"] {
        as_maintainer(
            &bot,
            &format!(
                "for branch in {merged}; do git merge -q --no-edit $branch; done
                nvoverlay check; nvoverlay publish --require ../nights/last"
            ),
        );
    }
    as_maintainer(&bot, "git merge -q $R/user-1.1; git push -q origin main");
    let before = containers_run(&bot);
    bot.night().ok();
    assert_eq!(containers_run(&bot), before);
    assert!(branches(&bot).is_empty());
}

#[test]
fn releases_that_can_only_move_together_share_a_branch() {
    let bot = bot();
    bot.release("base", "2.0", "new-interface");
    bot.release("user", "2.0", "new-interface");
    bot.release("solo", "1.0.1", "good");
    bot.release("solo", "1.1", "good");
    review(&bot).ok();
    assert_eq!(branches(&bot), ["base-2.0", "solo-1.1"]);
    assert_eq!(
        remote(&bot, "log --format=%s main..review/app-misc/base-2.0"),
        "app-misc/user: add 2.0, drop 1.0\napp-misc/base: add 2.0, drop 1.0\n"
    );
    assert_eq!(
        remote(&bot, "log --format=%s main..review/app-misc/solo-1.1"),
        "app-misc/solo: add 1.0.1, 1.1\n"
    );

    // A maintainer merges only one of two releases that need each other.
    // The night must not publish that release, and must not publish the other release without a review.
    as_maintainer(&bot, "git merge -q $R/base-2.0~; git push -q origin main");
    review(&bot)
        .ok()
        .says("app-misc/base-2.0, app-misc/user-2.0");
    assert_eq!(bot.published(), AT_FIRST);
    as_maintainer(
        &bot,
        "git merge -q --ff-only $R/base-2.0; git push -q origin main",
    );
    review(&bot).ok();
    assert_eq!(bot.published(), ["base-2.0", "solo-1.0", "user-2.0"]);
}

#[test]
fn releases_whose_commits_would_conflict_share_a_branch() {
    let masked = "releases: {series: 2}\noverrides:\n  '>=1.1': {mask: not ready}";
    let bot = Bot::with(Engine::Double, &[("one", masked), ("two", masked)]);
    bot.release("one", "1.1", "good");
    bot.release("two", "1.1", "good");
    review(&bot).ok().says("app-misc/one-1.1, app-misc/two-1.1");
    assert_eq!(branches(&bot), ["one-1.1"]);
    as_maintainer(&bot, "git merge -q $R/one-1.1; nvoverlay check");
}

#[test]
fn changes_to_neighbours_in_the_stacks_table_merge_without_a_conflict() {
    let project = Project::frozen();
    project.run("generate").ok();
    let project = project.committed();
    let table: serde_json::Value =
        serde_json::from_str(&project.read("overlay/metadata/stack.json")).unwrap();
    let rows = table["builds"].as_array().unwrap();
    let neighbours = rows
        .windows(2)
        .find(|it| it[1]["package"] == "sci-ml/tensorrt");
    for (branch, row) in ["one", "two"].iter().zip(neighbours.unwrap()) {
        let (package, version) = (
            row["package"].as_str().unwrap(),
            row["version"].as_str().unwrap(),
        );
        project
            .bash(&format!(
                "git switch -qc {branch} main && nvoverlay drop --commit {package}-{version}"
            ))
            .ok();
    }
    project
        .bash("git merge -q --no-edit one && nvoverlay check")
        .ok();
}

#[test]
fn a_branch_is_replaced_only_when_its_evidence_or_its_release_is_out_of_date() {
    let bot = bot();
    bot.release("base", "1.1", "good");
    bot.release("solo", "1.1", "good");
    review(&bot).ok();
    let (base, solo) = (tip(&bot, "base-1.1"), tip(&bot, "solo-1.1"));

    bot.maintain("echo '# A change to the consumer.' >>specs/app-misc/user/files/check.sh");
    review(&bot).ok();
    assert_ne!(tip(&bot, "base-1.1"), base);
    assert_eq!(tip(&bot, "solo-1.1"), solo);

    bot.release("base", "1.2", "good");
    bot.server
        .script(&Bot::page("solo"), &[Reply::Status(503, "")]);
    review(&bot)
        .exits(3)
        .says("review/app-misc/solo-1.1, since ");
    assert_eq!(branches(&bot), ["base-1.2", "solo-1.1"]);

    let only_the_old =
        ["amd64", "arm64"].map(|it| format!("<a href=\"solo-1.0-{it}.tar.gz\"></a>"));
    bot.server.put(&Bot::page("solo"), only_the_old.join("\n"));
    review(&bot).ok();
    assert_eq!(branches(&bot), ["base-1.2"]);
}

#[test]
fn a_persons_branch_stays_and_a_dropped_release_does_not_come_back() {
    let bot = bot();
    for name in ["base", "solo", "user"] {
        bot.release(name, "1.1", "good");
    }
    review(&bot).ok();
    as_maintainer(
        &bot,
        "git switch -q review/app-misc/base-1.1; git commit -q --allow-empty -m Mine; git push -q
        git switch -q review/app-misc/user-1.1; echo mine >notes; git add notes; git commit -q --amend --no-edit; git push -qf
        git switch -q main; if nvoverlay drop solo-1.2; then exit 1; fi
        nvoverlay drop --commit solo-1.1; git push -q",
    );
    let tips = |bot: &Bot| [tip(bot, "base-1.1"), tip(bot, "user-1.1")];
    let theirs = tips(&bot);
    bot.release("base", "1.2", "good");
    review(&bot)
        .ok()
        .says("review/app-misc/user-1.1, which a person has taken over");
    assert_eq!(branches(&bot), ["base-1.1", "base-1.2", "user-1.1"]);
    assert_eq!(tips(&bot), theirs);
}

#[test]
#[ignore = "long: use tests/run --long"]
fn long_a_push_during_the_night_is_not_overwritten() {
    let bot = bot();
    bot.release("base", "1.1", "good");
    review(&bot).ok();
    as_maintainer(
        &bot,
        "git switch -q review/app-misc/base-1.1; git commit -q --allow-empty -m Mine",
    );
    // The bot signs its new commit after it has fetched, and that is when the maintainer pushes.
    let theirs = bot.outside("theirs");
    bot.write(
        "../sign",
        format!(
            "#!/bin/sh\ngit -C '{}' push -q\necho signature\n",
            theirs.display()
        ),
    );
    bot.bash(
        "chmod +x ../sign; git config commit.gpgsign true; git config gpg.program $PWD/../sign",
    )
    .ok();
    bot.release("base", "1.2", "good");
    review(&bot)
        .exits(3)
        .says("stale info")
        .says("review/app-misc/base-1.2, since ");
    assert_eq!(
        remote(&bot, "log -1 --format=%s review/app-misc/base-1.1"),
        "Mine\n"
    );
}

#[test]
#[ignore = "long: use tests/run --long"]
fn long_a_held_release_that_recovers_goes_to_review_and_stays_there() {
    let bot = bot();
    bot.release("solo", "1.1", "needs-a-cure");
    review(&bot).exits(1);
    bot.weather(&["cured"]);
    bot.maintain("echo '# A mended test.' >>specs/app-misc/solo/files/check.sh");
    review(&bot).ok();
    let refs = remote(&bot, "for-each-ref");
    review(&bot).ok();
    assert_eq!(remote(&bot, "for-each-ref"), refs);
    assert_eq!(branches(&bot), ["solo-1.1"]);
    assert_eq!(bot.published(), AT_FIRST);
}

#[test]
fn without_a_remote_the_branches_are_local_and_a_killed_night_loses_nothing() {
    let bot = bot();
    let night =
        || run(&mut bot.equipped(&["nightly", "--nights=../nights", "--review", "--signoff"]));
    let head = bot.bash("git rev-parse HEAD").ok().stdout;
    bot.write("../sign", "#!/bin/sh\nkill -KILL $PPID\n");
    bot.bash(
        "chmod +x ../sign; git config commit.gpgsign true; git config gpg.program $PWD/../sign",
    )
    .ok();
    bot.release("base", "1.1", "good");
    assert_eq!(night().code, None);

    bot.bash("git config commit.gpgsign false").ok();
    let before = containers_run(&bot);
    night().ok();
    assert_eq!(containers_run(&bot), before);
    assert_eq!(
        bot.report()["night"]["news"][0],
        "To review: review/app-misc/base-1.1"
    );
    let state = bot.bash("git rev-parse HEAD; git status --porcelain; git worktree list | wc -l");
    assert_eq!(state.ok().stdout, format!("{head}1\n"));
    assert!(branches(&bot).is_empty());

    bot.bash("git switch -q review/app-misc/base-1.1; git log -1 --format='%(trailers)'")
        .says("Signed-off-by: ");
    night()
        .exits(2)
        .says("use `git switch` to go to your main branch");
    bot.bash("git switch -q main; git merge -q review/app-misc/base-1.1")
        .ok();
    night().ok();
    assert_eq!(bot.listed("published"), ["base-1.1"]);
    bot.bash("git branch").ok().never_says("review");
}

#[test]
fn a_hold_names_the_branch_that_its_command_needs() {
    let bot = bot();
    bot.release("base", "1.1", "good");
    bot.release("user", "1.1", "fails");
    let advice = "first merge the branch `review/app-misc/base-1.1` into your clone";
    review(&bot).exits(1).says(advice);
    review(&bot).says(advice);

    as_maintainer(&bot, "git merge -q $R/base-1.1; git push -q");
    review(&bot).says("repeat: ").never_says("first merge");
}
