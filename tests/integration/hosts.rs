//! Tests of conditions on real hosts: binary package hosts, unusual GPUs, and small disks.

use crate::support::{Demo, Lab, Project, SOURCE_SPEC, run};

/// A script that makes a container image which trusts one key and has a binary package host.
/// The script leaves that host's signed and unsigned files in /srv.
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
#[ignore = "long: use tests/run --long"]
fn long_the_images_binary_host_is_used_if_it_signs_its_packages_and_the_user_lets_it() {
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
#[ignore = "needs the test environment: use tests/run"]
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
#[ignore = "needs the test environment: use tests/run"]
fn with_no_tree_and_no_engine_to_pull_one_the_advice_is_about_both() {
    let lab = Lab::new("");
    lab.bash("mkdir ../bin; ln -s /usr/bin/* ../bin; rm ../bin/{podman,docker}")
        .ok();
    let mut setup = Demo::setup("bubblewrap");
    setup.retain(|option| !option.starts_with("--tree"));
    for command in ["doctor", "test"] {
        lab.bash(&format!(
            "PATH=${{PATH%%:*}}:~/bin nvoverlay {command} {}",
            setup.join(" ")
        ))
        .exits(3)
        .says("Install one of them, or give --tree");
    }
}

/// Builds with one layer for each dependency.
/// Together, the layers' names are longer than the kernel accepts for one mount.
fn builds_over_many_layers(dependencies: usize, cache: &str) {
    let lab = Lab::new("");
    let names = Vec::from_iter((0..dependencies).map(|number| format!("app-misc/part{number}")));
    for name in &names {
        lab.add(&name["app-misc/".len()..], "");
    }
    let finds = format!(
        "test -e /usr/include/part0.h -a -e /usr/include/part{}.h",
        dependencies - 1
    );
    lab.add(
        "lab",
        &format!(
            "depend: {}\ntest: {{commands: {{finds: {finds}}}}}",
            names.join(" ")
        ),
    );
    lab.test(&["--cache", cache]).ok().says("1 passed");
}

#[test]
#[ignore = "long: use tests/run --long"]
fn long_bubblewrap_mounts_layers_whose_names_fill_a_page() {
    builds_over_many_layers(
        2,
        &format!("..{}", format!("/{}", "x".repeat(250)).repeat(6)),
    );
}

#[test]
#[ignore = "long: use tests/run --long"]
fn long_bubblewrap_builds_a_package_with_45_dependencies_in_the_overlay() {
    builds_over_many_layers(45, "../cache");
}

#[test]
#[ignore = "needs the test environment: use tests/run"]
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
