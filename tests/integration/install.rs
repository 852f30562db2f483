//! Tests of the installed program, outside its checkout: its man pages, completions, help and colours.

use crate::support::{Project, repository, run};

const COMMANDS: &str = "init generate check new outdated bump drop verify publish plan test nightly report doctor schema completions man";

#[test]
#[ignore = "long: use tests/run --long"]
fn long_installed_from_the_crate_or_from_git_it_gives_the_shipped_overlay() {
    let folder = crate::support::scratch();
    let script = r#"source=$1 && export CARGO_TARGET_DIR=$2 CARGO_PROFILE_DEV_DEBUG=false
        git init -q repo && git -C "$source" ls-files -co --exclude-standard -z | tar -C "$source" --null --ignore-failed-read -cT- | tar -xC repo
        git -C repo add -A && git -C repo -c user.name=T -c user.email=t@example.org commit -qm copy
        (cd repo && cargo package --quiet --frozen --no-verify) && tar -xf "$CARGO_TARGET_DIR"/package/nvoverlay-*.crate
        # Cargo will not clone while offline, so the first call fetches the repository and the second builds it.
        install() { cargo install --quiet --locked --debug "$@"; }
        install --offline --root crate --path nvoverlay-*
        install --root git --git "file://$PWD/repo" --config net.retry=0 || install --offline --root git --git "file://$PWD/repo"
        rm -rf repo nvoverlay-*
        for from in crate git; do
            $from/bin/nvoverlay init $from-project && $from/bin/nvoverlay -C $from-project generate
            diff -ru "$source/overlay" $from-project/overlay
        done"#;
    let mut bash = std::process::Command::new("bash");
    bash.current_dir(&folder)
        .args(["-eo", "pipefail", "-c", script, "bash"])
        .arg(repository());
    run(bash.arg(concat!(env!("CARGO_TARGET_TMPDIR"), "/install"))).ok();
}

#[test]
fn every_command_has_examples_a_man_page_and_completions() {
    let project = Project::empty();
    project.run("man man").ok();
    let completions = project
        .bash("nvoverlay completions bash | tee completions; bash -n completions")
        .ok()
        .stdout;
    for command in COMMANDS.split(' ') {
        project
            .run(&format!("{command} --help"))
            .ok()
            .says("Example");
        assert!(
            project
                .read(&format!("man/nvoverlay-{command}.1"))
                .contains(".SH SYNOPSIS")
        );
        assert!(
            completions.contains(&format!("nvoverlay,{command})")),
            "{command}"
        );
    }
    project.run("frobnicate").exits(2);
}

#[test]
fn colour_follows_the_terminal_and_no_color() {
    let project = Project::frozen();
    let on_terminal = |variables: &str| {
        project
            .bash(&format!(
                "env -u NO_COLOR -u CI TERM=xterm {variables} script -qec '{} plan cudss' /dev/null",
                env!("CARGO_BIN_EXE_nvoverlay")
            ))
            .ok()
    };
    on_terminal("").says("\u{1b}[");
    on_terminal("NO_COLOR=1")
        .says("can run")
        .never_says("\u{1b}[");
    project.run("plan cudss").ok().never_says("\u{1b}[");
}

#[test]
#[ignore = "needs git and cargo's registry: use tests/run"]
fn the_crate_has_every_file_that_the_program_embeds() {
    let script = "comm -23 <(git ls-files specs templates runner src | sort) <(cargo package --quiet --frozen --allow-dirty --list | sort)";
    let mut bash = std::process::Command::new("bash");
    let missing = run(bash.current_dir(repository()).args(["-c", script])).ok();
    assert_eq!(missing.stdout + &missing.stderr, "");
}
