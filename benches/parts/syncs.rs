//! The benchmarks of what a sync of ::gentoo costs.

use std::path::Path;

use crate::PROGRAM;
use crate::support::{Bot, Engine, Project, System, run};

const PACKAGES: usize = 50;
/// The number of packages in the fake ::gentoo. Each package has three ebuilds.
const PACKAGES_OF_MASTER: usize = 10_000;

/// The times of one command, in seconds. The processor time includes all child processes.
#[derive(Clone, Copy)]
struct Times {
    wall: f64,
    processor: f64,
}

fn timed(command: &str) -> String {
    format!("TIMEFORMAT='%R %U %S'; {{ time {command} >&3 2>&3; }} 3>&2 2>&1")
}

/// Works like `timed`, but also counts the time of containers. Normally no parent waits for the first process of a
/// container. A shell that is itself the first process of a namespace does wait, and so counts that time.
fn timed_with_containers(command: &str) -> String {
    let timed = timed(command);
    format!("unshare --pid --fork --mount-proc bash -ec \"{timed}; true\"")
}

/// Prints and returns the times in `printed`, which is the output of a `timed` command.
fn show(label: &str, printed: &str) -> Times {
    let numbers = Vec::from_iter(
        printed
            .split_whitespace()
            .map(|it| it.parse::<f64>().unwrap()),
    );
    let (wall, processor) = (numbers[0], numbers[1] + numbers[2]);
    println!("{label:<58} {wall:>8.3} s {processor:>8.3} s of CPU");
    Times { wall, processor }
}

/// Fills the fake ::gentoo with packages.
/// Each ebuild has a valid entry in the md5-cache, and each package has a line in two files of the profile.
fn fill_master(bot: &Bot) {
    let ebuild = "EAPI=8\ninherit common\nDESCRIPTION=Filler\nSLOT=0\nKEYWORDS=amd64\nIUSE=extra\nS=${WORKDIR}\n";
    bot.add_to_gentoo("nothing", "");
    bot.write(
        "../gentoo/eclass/common.eclass",
        "# All fillers inherit this.\n",
    );
    bot.write("../model.ebuild", ebuild);
    let md5 = |file: &str| bot.bash(&format!("md5sum ../{file}")).ok().stdout[..32].to_owned();
    let entry = format!(
        "DEFINED_PHASES=-\nDESCRIPTION=Filler\nEAPI=8\nINHERIT=common\nIUSE=extra\nKEYWORDS=amd64\nSLOT=0\n_eclasses_=common\t{}\n_md5_={}\n",
        md5("gentoo/eclass/common.eclass"),
        md5("model.ebuild")
    );
    let (mut masks, mut flags) = (String::new(), String::new());
    for number in 0..PACKAGES_OF_MASTER {
        let (category, name) = (format!("filler{}", number % 100), format!("f{number}"));
        for version in 1..=3 {
            bot.write(
                &format!("../gentoo/{category}/{name}/{name}-{version}.ebuild"),
                ebuild,
            );
            bot.write(
                &format!("../gentoo/metadata/md5-cache/{category}/{name}-{version}"),
                &entry,
            );
        }
        masks += &format!(">={category}/{name}-4\n");
        flags += &format!("{category}/{name} extra\n");
    }
    bot.write("../gentoo/profiles/package.mask", masks);
    bot.write(
        "../gentoo/profiles/nvoverlay-rig/amd64/package.use.mask",
        flags,
    );
    bot.bash("printf 'filler%s\n' {0..99} >> ../gentoo/profiles/categories")
        .ok();
}

/// Times a night after a sync.
/// Each package of the overlay needs one package of ::gentoo, and the sync changes only other packages.
pub fn quiet_night() {
    let spec = |number: usize| {
        (
            Bot::link(number),
            format!("rdepend: filler{0}/f{0}", number % 5),
        )
    };
    let specs = Vec::from_iter((0..PACKAGES).map(spec));
    let specs = Vec::from_iter(specs.iter().map(|(name, more)| (&**name, &**more)));
    let bot = Bot::with(Engine::Real, &specs);
    fill_master(&bot);
    run(&mut bot.night_command(&["--jobs=4"])).ok();

    let setup = bot.setup("bubblewrap").join(" ");
    let night = timed_with_containers(&format!(
        "{PROGRAM} nightly --nights=../nights --push=origin {setup}"
    ));
    for round in 0..3 {
        // The ::gentoo repository is then copied again, which gives every file a new modification time.
        bot.bash(&format!(
            "cd ../gentoo; echo '# {round}' | tee -a eclass/cmake.eclass filler9[0-9]/*/*-3.ebuild >/dev/null
            echo filler77/f{round}77 >> profiles/package.mask
            cd ..; mv gentoo old; cp -r old gentoo; rm -r old"
        ))
        .ok();
        let ran = bot.paste(&night).ok().never_says("resolve");
        show(
            "quiet night after a sync, 50 packages, 30,000 ebuilds",
            &ran.stdout,
        );
        let report = bot.report();
        let cells = report["cells"].as_array().unwrap().iter();
        assert_eq!(
            cells.filter(|cell| cell["reused"] == true).count(),
            PACKAGES
        );
    }
}

/// Times `plan` on a real overlay with an empty cache, and compares it with egencache at the same number of jobs.
pub fn metadata() {
    let [Ok(overlay), Ok(tree)] = ["NVOVERLAY_OVERLAY", "NVOVERLAY_GENTOO_TREE"].map(std::env::var)
    else {
        println!(
            "metadata: DID NOT RUN. Set NVOVERLAY_OVERLAY to a real overlay, and NVOVERLAY_GENTOO_TREE to ::gentoo."
        );
        return;
    };
    let project = Project::copy_of(Path::new(&overlay));
    let master = crate::support::repository().join("tests/rig/master.sh");
    project
        .bash(&format!(
            "rm -rf metadata/md5-cache; nvoverlay init . --adopt; '{}' ../gentoo '{tree}'
            echo '# No ebuild inherits this.' > ../gentoo/eclass/unused.eclass",
            master.display()
        ))
        .ok();
    let mut system = System::new(&project);
    system.bind(project.outside("gentoo"), "/var/db/repos/gentoo");
    // egencache fails if ::gentoo lacks an eclass, but it has still read every ebuild that it can.
    let egencache = format!(
        r#"name=$(</project/profiles/repo_name); rm -rf /tmp/cache; mkdir /tmp/cache
        printf '[%s]\nlocation = /project\n' $name > /etc/portage/repos.conf/overlay.conf
        {} || [ $? = 1 ]"#,
        timed(
            "egencache --update --external-cache-only --cache-dir=/tmp/cache --repo=$name --jobs=$(nproc)"
        )
    );
    let theirs = show("egencache", &system.sh(&egencache).ok().stdout);
    let entries = system.sh("find /tmp/cache -type f | wc -l").ok().stdout;
    println!("  {} ebuilds were read", entries.trim());

    let setup = project.setup("bubblewrap").join(" ");
    let plan = timed_with_containers(&format!("{PROGRAM} plan --sm 90 {setup}"));
    let cold = project.bash(&plan).ok();
    let ours = show("plan, with an empty cache", &cold.stdout);
    println!(
        "  {:.2} times egencache, and {:.2} times its CPU; {} ebuilds could not be read",
        ours.wall / theirs.wall,
        ours.processor / theirs.processor,
        cold.stderr.matches("Portage cannot describe").count()
    );
    for _ in 0..3 {
        project.append("../gentoo/eclass/unused.eclass", "# One more line.\n");
        let warm = project.bash(&plan).ok().never_says("reading the ebuilds");
        show(
            "plan, after a change to an eclass that it does not use",
            &warm.stdout,
        );
    }
}
