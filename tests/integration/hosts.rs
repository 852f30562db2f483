//! Hosts as they really are: ordinary users, binary hosts, odd GPUs, small disks.

use std::process::Command;

use crate::support::{Demo, Lab, Project, Ran, SOURCE_SPEC, repository, run};

const NEEDS_BASE: &str =
    "depend: app-misc/base\ntest: {commands: {finds: test -e /usr/include/base.h}}";

/// Bash as an ordinary user, who has copies of the program and the doubles, since ours may be out of reach.
fn as_user(lab: &Lab, script: &str) -> Ran {
    let doubles = repository().join("tests/doubles");
    let program = env!("CARGO_BIN_EXE_nvoverlay");
    lab.bash(&format!(
        "cp -r '{}' ../bin && cp '{program}' ../bin",
        doubles.display()
    ))
    .ok();
    let mut command = Command::new(repository().join("tests/rig/as-user.sh"));
    lab.isolate(&mut command);
    let script = format!("PATH=$HOME/bin:/usr/bin:/usr/sbin; test $UID -ne 0; {script}");
    run(command.arg(lab.outside("")).args(["bash", "-ec", &script]))
}

/// Tests twice, and then the user can remove all that is left.
fn works_for_an_ordinary_user(engine: &str, prepare: &str, image: &str) {
    let lab = Lab::new("");
    lab.add("base", "");
    lab.add("lab", NEEDS_BASE);
    let mut setup = Demo::setup(engine);
    setup.retain(|option| !option.starts_with("--image"));
    let test = format!("nvoverlay test lab {} --image={image}", setup.join(" "));
    as_user(
        &lab,
        &format!(
            "{prepare}; {test} --keep-work; {test} --cache-size=0; rm -r results $XDG_CACHE_HOME"
        ),
    )
    .ok()
    .says("cached app-misc/lab-1.0");
}

#[test]
#[ignore = "needs the rig: use tests/run"]
fn rootless_bubblewrap_works() {
    let unpack = "mkdir ../root; tar -xpf $NVOVERLAY_RIG/root.tar -C ../root --exclude=./dev/*";
    works_for_an_ordinary_user("bubblewrap", unpack, "../root");
}

#[test]
#[ignore = "long: use tests/run --long"]
fn long_rootless_podman_works() {
    // The user's first podman leaves a process that holds its namespace.
    let import =
        "trap 'podman system migrate' EXIT; podman import -q $NVOVERLAY_RIG/root.tar localhost/own";
    works_for_an_ordinary_user("podman", import, "localhost/own");
}

#[test]
#[ignore = "needs the rig: use tests/run"]
fn docker_leaves_an_ordinary_user_none_of_roots_files() {
    works_for_an_ordinary_user("docker", "true", "localhost/nvoverlay-rig");
}

/// Makes an image that trusts one key and has a binary host. Leaves that host's files, signed and not, in /srv.
const BINARY_HOST: &str = r#"
    export GNUPGHOME=/root/keys
    mkdir -m 700 $GNUPGHOME /etc/portage/gnupg
    gpg --batch --passphrase '' --quick-generate-key host@example.org
    gpg --export | gpg --homedir /etc/portage/gnupg --import
    gpg --export-ownertrust | gpg --homedir /etc/portage/gnupg --import-ownertrust
    gpg --homedir /etc/portage/gnupg --check-trustdb
    chmod -R a+rX /etc/portage/gnupg
    echo BINPKG_FORMAT=gpkg >> /etc/portage/make.conf
    export ORIGIN=binary-host FEATURES='-pid-sandbox -ipc-sandbox -network-sandbox'
    PKGDIR=/srv/unsigned emerge --buildpkgonly app-misc/theirs
    PKGDIR=/srv/signed FEATURES="$FEATURES binpkg-signing" BINPKG_GPG_SIGNING_GPG_HOME=$GNUPGHOME \
        BINPKG_GPG_SIGNING_KEY=host@example.org emerge --buildpkgonly app-misc/theirs
    printf '[host]\nsync-uri = %s\nverify-signature = false\n' "$1" > /etc/portage/binrepos.conf
    gpgconf --kill all"#;

#[test]
#[ignore = "needs the rig: use tests/run"]
fn the_images_binary_host_is_used_if_it_signs_its_packages_and_the_user_lets_it() {
    let lab = Lab::new("");
    lab.add_to_gentoo(
        "theirs",
        "src_install() { echo \"origin ${ORIGIN:-source}\" > \"${D}\"/origin; }",
    );
    lab.add(
        "lab",
        "depend: app-misc/theirs\ntest: {commands: {tells: cat /origin}}",
    );
    lab.write("../srv/make.sh", BINARY_HOST);
    let image = "localhost/nvoverlay-layer:binary-host";
    lab.bash(&format!(
        "podman run --name binary-host --network=none -v $HOME/srv:/srv -v $HOME/gentoo:/var/db/repos/gentoo:ro \
            localhost/nvoverlay-rig bash -e /srv/make.sh {}/binhost
        podman commit binary-host {image}; podman rm binary-host",
        lab.server.url()
    ))
    .ok();
    let test = |arguments: &[&str]| {
        let mut command = lab.command(&[
            "test",
            "--engine=podman",
            "--tree=../gentoo",
            "--image",
            image,
        ]);
        run(command.args(arguments))
    };

    lab.server
        .put_folder("/binhost", &lab.outside("srv/unsigned"));
    test(&[]).exits(3);
    assert!(lab.has_logged("signature") && !lab.has_logged("origin binary-host"));

    lab.server
        .put_folder("/binhost", &lab.outside("srv/signed"));
    test(&[]).ok();
    assert!(lab.has_logged("origin binary-host"));

    lab.server.take_requests("");
    test(&["--no-binhost"]).ok();
    assert!(lab.has_logged("origin source") && lab.server.take_requests("/binhost").is_empty());
}

#[test]
#[ignore = "needs the rig: use tests/run"]
fn a_tag_off_the_default_branch_is_cloned_while_fetching_and_built_offline() {
    let demo = Demo(Project::empty());
    let url = format!("git: {}/demo.git", demo.server.url());
    let spec = SOURCE_SPEC.replace("github: example/demo", &url);
    demo.write(
        "specs/app-misc/demo/package.yaml",
        spec + "keywords: ~amd64\ntest: {commands: {cloned: 'test -e \"${S}\"/marker'}}\n",
    );
    let references = demo.bash(
        "git init -q ../upstream; cd ../upstream; git config user.name T; git config user.email t@example.org
        printf 'project(demo NONE)\\ninstall(FILES marker TYPE INCLUDE)\\n' > CMakeLists.txt
        sed -i '1i cmake_minimum_required(VERSION 3.20)' CMakeLists.txt
        git add .; git commit -qm Start; git switch -qc release
        touch marker; git add .; git commit -qm Release; git tag v1.0; git switch -q -; git update-server-info
        git upload-pack --advertise-refs .",
    );
    demo.server
        .put("/demo.git/info/refs", references.ok().stdout);
    demo.run("bump").ok();
    demo.server
        .put_folder("/demo.git", &demo.outside("upstream/.git"));
    demo.test("bubblewrap", &[]).ok().says("1 passed");
}

#[test]
#[ignore = "needs the rig: use tests/run"]
fn an_image_with_no_tree_gets_the_advice_about_tree() {
    let lab = Lab::new("");
    let mut setup = Demo::setup("bubblewrap");
    setup.retain(|option| !option.starts_with("--tree"));
    for command in ["doctor", "test"] {
        run(lab.command(&[command]).args(&setup))
            .exits(3)
            .says("the image has no ::gentoo tree. Give one with --tree");
    }
}

#[test]
#[ignore = "needs the rig: use tests/run"]
fn doctor_weighs_the_plan_against_each_disk() {
    let project = Project::frozen();
    project.run("generate").ok();
    let outlook = project.run("test --dry-run --json").ok().json()["outlook"].take();
    assert!(
        outlook["bytes"]["download"].as_u64() > Some(10 << 30),
        "{outlook}"
    );

    let doctor = format!(
        "'{}' doctor {}",
        env!("CARGO_BIN_EXE_nvoverlay"),
        Demo::setup("bubblewrap").join(" ")
    );
    let on_disks = |distfiles: &str, cache: &str, cells: &str| {
        let mount = |size, folder| {
            format!("mkdir -p {folder}; mount -t tmpfs -o size={size} tmpfs {folder}")
        };
        let mounts = [
            mount(distfiles, "$DISTDIR"),
            mount(cache, "$XDG_CACHE_HOME"),
        ]
        .join("; ");
        project.bash(&format!(
            "unshare --mount sh -c \"{mounts}; {doctor} {cells}\""
        ))
    };
    on_disks("10g", "2t", "")
        .exits(3)
        .says("give --distdir another folder")
        .never_says("--cache");
    on_disks("2t", "10g", "")
        .exits(3)
        .says("lower --cache-size")
        .never_says("--distdir");
    on_disks("10g", "50g", "cudnn --cuda 13.0").ok();
}

#[test]
fn mig_is_refused_by_name_and_a_driver_with_no_version_is_no_fault() {
    let project = Project::frozen();
    project.run("generate").ok();
    let dry_run = |name, value| {
        run(project
            .command(&["test", "cudnn", "--dry-run"])
            .env(name, value))
    };
    dry_run("FAKE_MIG", "Enabled").exits(3).says("MIG");
    dry_run("CUDA_VISIBLE_DEVICES", "MIG-1234")
        .exits(3)
        .says("MIG");
    dry_run("FAKE_MIG", "Disabled").ok();
    dry_run("FAKE_DRIVER", "N/A")
        .ok()
        .says("run  dev-libs/cudnn");
}
