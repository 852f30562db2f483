//! Tests of what a change to the ::gentoo repository or the profile costs, and of what is built again.

use crate::support::{Bot, Engine, Project, Ran, run, some};

const PROFILE: &str = "../gentoo/profiles/nvoverlay-rig/amd64";

/// Makes a bot that tests only the overlay's package `top`.
/// `top` needs `middle` from ::gentoo, whose eclass needs one of two packages.
fn bot() -> Bot {
    let bot = Bot::with(Engine::Real, &[("top", "rdepend: app-misc/middle")]);
    bot.add_to_gentoo("middle", "inherit choosy\nIUSE=extra");
    bot.add_to_gentoo("second", "");
    bot.add_to_gentoo("unrelated", "inherit unrelated\nIUSE=extra");
    let choice = "RDEPEND='|| ( app-misc/first app-misc/second )'\n";
    bot.write("../gentoo/eclass/choosy.eclass", choice);
    bot.write("../gentoo/eclass/unrelated.eclass", "");
    bot.append(
        "../gentoo/metadata/layout.conf",
        "profile-formats = portage-2 profile-bashrcs\n",
    );
    bot
}

/// Makes a change in ::gentoo, where `$profile` is the image's profile, and builds `top`.
fn after(bot: &Bot, change: &str) -> Ran {
    bot.bash(&format!("profile=$PWD/{PROFILE}; cd ../gentoo; {change}"))
        .ok();
    run(&mut bot.equipped(&["test", "--build-only", "--reuse"]))
}

fn was_reused(bot: &Bot) -> bool {
    bot.results()["cells"][0]["reused"] == true
}

#[test]
#[ignore = "needs the test environment: use tests/run"]
fn a_sync_costs_nothing_unless_portage_could_have_seen_it() {
    let bot = bot();
    after(&bot, "").ok().says("resolve");
    let unrelated = "echo '# New.' | tee -a eclass/{unrelated,new}.eclass app-misc/unrelated/*.ebuild >/dev/null
        cp app-misc/unrelated/unrelated-{1,2}.ebuild
        mkdir app-misc/new; cp app-misc/second/*.ebuild app-misc/new/new-1.ebuild
        date +%s > metadata/timestamp.x
        echo '>=app-misc/unrelated-2' >> profiles/package.mask
        echo 'app-misc/unrelated extra' | tee $profile/package.use{,.force} >/dev/null
        echo 'app-misc/unrelated unrelated' > $profile/package.bashrc
        mkdir profiles/updates; echo 'move app-misc/old app-misc/unrelated' > profiles/updates/1Q-2027
        echo 'extra - A new flag' >> profiles/use.desc
        cd ..; mv gentoo old; cp -r old gentoo";
    after(&bot, unrelated).ok().never_says("resolve");
    assert!(was_reused(&bot));

    let first = "mkdir app-misc/first; cp app-misc/second/*.ebuild app-misc/first/first-1.ebuild";
    let changes = [
        (first, "app-misc/first-1"),
        (
            "echo app-misc/first >> profiles/package.mask",
            "app-misc/second-1",
        ),
        (
            "cp app-misc/second/second-{1,2}.ebuild",
            "app-misc/second-2",
        ),
        (
            "echo RDEPEND=app-misc/unrelated > eclass/choosy.eclass",
            "app-misc/unrelated-1",
        ),
        // Portage ignores an ebuild that it cannot source, until the missing eclass appears.
        (
            "sed s/choosy/late/ app-misc/middle/middle-1.ebuild > app-misc/middle/middle-2.ebuild",
            "app-misc/middle-1",
        ),
        ("echo exit 1 > eclass/late.eclass", "app-misc/middle-1"),
        (": > eclass/late.eclass", "app-misc/middle-2"),
        (
            "echo LICENSE=NVIDIA-NEW >> app-misc/middle/middle-2.ebuild",
            "app-misc/middle-1",
        ),
        (
            "sed -i 's/^FREE/& NVIDIA-NEW/' profiles/license_groups",
            "app-misc/middle-2",
        ),
    ];
    for (change, chosen) in some(2, changes) {
        after(&bot, change).ok().says("resolve");
        bot.bash(&format!("grep -F {chosen} results/cells/*/build.log"))
            .ok();
    }
}

#[test]
#[ignore = "long: use tests/run --long"]
fn long_all_in_the_profile_that_reaches_a_build_makes_it_again() {
    let bot = Bot::bare(Engine::Real);
    bot.add_spec(
        "top",
        "preamble: 'pkg_setup() { echo \"sees ${CUDAFLAGS}${CC}${PLANTED}.\"; }'",
    );
    bot.release("top", "1.0", "good");
    bot.run("bump").ok();
    bot.add_to_gentoo("unrelated", "IUSE='extra video_cards_new'");
    bot.append(
        "../gentoo/metadata/layout.conf",
        "profile-formats = portage-2 profile-bashrcs\n",
    );
    after(&bot, "").ok();

    let only_flags = r#"printf '%s\n' USE=extra 'USE_EXPAND="${USE_EXPAND} VIDEO_CARDS"' VIDEO_CARDS=new '# A=b' >> $profile/make.defaults"#;
    after(&bot, only_flags).ok().says("resolve");
    assert!(was_reused(&bot));

    let for_top = "mkdir $profile/bashrc; echo PLANTED=c > $profile/bashrc/top
        echo app-misc/top top > $profile/package.bashrc";
    let by_a_pattern = r#"echo 'for it in "${BASH_SOURCE%/*}"/*.sh; do source "${it}"; done' > $profile/profile.bashrc
        echo '. ${BASH_SOURCE%/*}/../common.inc' > $profile/more.sh; echo PLANTED=e > $profile/../common.inc"#;
    let in_a_parent = "mkdir profiles/above; echo ../../above >> $profile/parent
        echo CC=gcc > profiles/above/make.defaults";
    let changes = [
        ("echo CUDAFLAGS=-G >> $profile/make.defaults", "-G"),
        (
            "echo PLANTED=a | tee $profile/more.sh > $profile/profile.bashrc",
            "-Ga",
        ),
        (
            "echo 'source ${BASH_SOURCE%/*}/more.sh' > $profile/profile.bashrc",
            "-Ga",
        ),
        ("echo PLANTED=b > $profile/more.sh", "-Gb"),
        (by_a_pattern, "-Ge"),
        ("echo PLANTED=f > $profile/../common.inc", "-Gf"),
        (for_top, "-Gc"),
        ("echo PLANTED=d > $profile/bashrc/top", "-Gd"),
        (in_a_parent, "-Ggccd"),
    ];
    for (change, seen) in some(2, changes) {
        after(&bot, change).ok();
        bot.bash(&format!(
            "grep -Fx 'sees {seen}.' results/cells/*/build.log"
        ))
        .ok();
    }
}

#[test]
#[ignore = "long: use tests/run --long"]
fn long_a_live_dependency_is_built_again_when_its_upstream_moves_and_only_then() {
    let bot = Bot::with(Engine::Real, &[("top", "rdepend: app-misc/live")]);
    bot.add_to_gentoo(
        "live",
        "inherit git-r3\nEGIT_REPO_URI=/run/nvoverlay/distfiles/upstream\nS=${WORKDIR}/live EGIT_CHECKOUT_DIR=${S}
        export GIT_CONFIG_GLOBAL=${EGIT_REPO_URI}.config
        src_compile() { echo \"built from $(<word)\"; }",
    );
    let commit = |word: &str| {
        format!(
            "mkdir -p $DISTDIR; cd $DISTDIR; git init -q upstream; git config -f upstream.config --replace-all safe.directory '*'
            cd upstream; echo {word} > word; git add word; git -c user.name=A -c user.email=a@example.org commit -qm {word}"
        )
    };
    after(&bot, &commit("one")).ok();
    after(&bot, "")
        .ok()
        .says("checking the upstream of app-misc/live-1");
    assert!(was_reused(&bot));

    after(&bot, &commit("two"))
        .ok()
        .says("emerge app-misc/top-1.0");
    bot.bash("grep -x 'built from two' results/cells/*/build.log")
        .ok();
}

#[test]
#[ignore = "needs the test environment: use tests/run"]
fn only_the_ebuilds_that_inherit_a_changed_eclass_are_read_again() {
    let model = Project::empty();
    model.write("theirs/profiles/repo_name", "theirs\n");
    model.write(
        "theirs/metadata/layout.conf",
        "masters = gentoo\nthin-manifests = true\n",
    );
    for (name, body) in [
        ("heir", "inherit outer"),
        ("plain", "IUSE=shiny"),
        ("early", "inherit late"),
    ] {
        let ebuild = format!("EAPI=8\nSLOT=0\nKEYWORDS=amd64\n{body}\n");
        model.write(&format!("theirs/app-misc/{name}/{name}-1.ebuild"), ebuild);
    }
    let project = Project::copy_of(&model.path("theirs"));
    project.run("init . --adopt").ok();
    project.add_to_gentoo("unrelated", "");
    let plan = |change: &str| {
        let setup = project.setup("bubblewrap").join(" ");
        project
            .bash(&format!(
                "(cd ../gentoo; {change}); nvoverlay plan --sm 90 {setup}"
            ))
            .ok()
    };
    plan("echo inherit inner > eclass/outer.eclass; echo IUSE=+old > eclass/inner.eclass")
        .says("reading the ebuilds of ::theirs: 0 of 3")
        .says("heir-1 [old]")
        .says("cannot describe =app-misc/early-1");
    plan("echo '# New.' | tee -a eclass/{cmake,new}.eclass")
        .never_says("reading")
        .says("heir-1 [old]");
    plan("echo IUSE=+new > eclass/inner.eclass; echo IUSE=+come > eclass/late.eclass")
        .says("0 of 2")
        .says("heir-1 [new]")
        .says("early-1 [come]");
    plan(&format!("echo USE=shiny >> {PROFILE}/make.defaults"))
        .never_says("reading")
        .says("plain-1 [shiny]");

    // Portage trusts a cache entry whose MD5 is right.
    // Only the entry has the flag `cached`, so that flag shows that Portage used the entry.
    let entry = "mkdir -p metadata/md5-cache/app-misc; md5=$(md5sum < app-misc/unrelated/unrelated-1.ebuild)
        printf '%s\n' EAPI=8 IUSE=+cached KEYWORDS=amd64 SLOT=0 _md5_=${md5%% *} > metadata/md5-cache/app-misc/unrelated-1";
    project.bash(&format!("cd ../gentoo; {entry}")).ok();
    let setup = project.setup("bubblewrap").join(" ");
    let theirs = |atom| project.run(&format!("plan {atom}::gentoo --sm 90 {setup}"));
    theirs("=app-misc/unrelated-1")
        .never_says("reading")
        .says("[cached]");
    theirs("app-misc/unrelated").says("unrelated-1::gentoo [cached]");
    project
        .bash("cp ../gentoo/app-misc/unrelated/unrelated-{1,2}.ebuild")
        .ok();
    theirs("app-misc/unrelated").says("unrelated-2::gentoo");
}

/// Runs three nights on three GPUs. Returns the number of copies of a large log in the cache and in the nights' folder.
fn copies_of_a_log(mount: &str) -> String {
    let mut bot = Bot::bare(Engine::Double);
    bot.gpus = "8.0 8.6 9.0";
    bot.add_spec("loud", "");
    let check = "specs/app-misc/loud/files/check.sh";
    bot.write(
        check,
        format!("[[ $2 != build ]] || seq 30000\n{}", bot.read(check)),
    );
    bot.release("loud", "1.0", "good");
    bot.run("bump").ok();
    let bot = bot.started();
    let night = "nvoverlay nightly --nights=../nights --engine=docker --image=double >&2";
    let count = "find $@ -name build.log -size +100k -printf '%D %i\\n' | sort -u | wc -l";
    bot.write(
        "../nights.sh",
        format!(
            "set -e; {mount}; count() {{ {count}; }}
            {night}; {night}; {night}
            test $(find ../nights -name build.log -size +100k | wc -l) = 9
            echo $(count $XDG_CACHE_HOME) $(count ../nights) $(count $XDG_CACHE_HOME ../nights)"
        ),
    );
    let shell = if mount == ":" {
        "bash"
    } else {
        "unshare --mount bash"
    };
    bot.paste(&format!("{shell} ../nights.sh")).ok().stdout
}

#[test]
fn a_large_log_is_stored_once_for_all_gpus_and_nights() {
    assert_eq!(copies_of_a_log(":"), "1 1 1\n");
}

#[test]
#[ignore = "needs root: use tests/run"]
fn a_large_log_is_stored_once_on_each_file_system() {
    let mount = "mount --mkdir -t tmpfs tmpfs ../nights";
    assert_eq!(copies_of_a_log(mount), "1 1 2\n");
}
