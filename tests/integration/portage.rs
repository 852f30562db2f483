//! Tests of how Portage, pkgcheck and pkgdev read the files that nvoverlay writes.

use serde_json::json;

use crate::support::{Demo, Project, SOURCE_SPEC, System, redistrib, repository, sha256};

#[test]
#[ignore = "needs the test environment: use tests/run"]
fn pkgcheck_is_clean_and_can_be_made_to_complain() {
    let project = Project::shipped();
    project.append(
        "specs/overlay.yaml",
        "repository: https://example.org/nvoverlay.git\n",
    );
    project.run("generate").ok().says("nvoverlay-9999.ebuild");
    let system = System::new(&project);
    system.sh("nvoverlay -C /project check --pkgcheck").ok();

    project.edit(
        "specs/dev-libs/cudnn/package.yaml",
        "virtual/zlib",
        "virtual/no-such-package",
    );
    system
        .sh("nvoverlay -C /project generate && nvoverlay -C /project check --pkgcheck")
        .exits(1)
        .says("NonexistentDeps");
}

#[test]
#[ignore = "needs the test environment: use tests/run"]
fn every_ebuild_resolves_on_each_of_its_arches() {
    let project = Project::shipped();
    project.run("generate").ok();
    let resolved = System::new(&project).sh(
        r#"cd /etc/portage
        echo '*/*::nvidia-stack' | tee package.unmask/all | sed 's/$/ **/' > package.accept_keywords/overlay
        printf '%s::gentoo\n' dev-util/nvidia-cuda-toolkit dev-libs/cudnn > package.mask/gentoo
        # PyTorch needs CUPTI, and `choose --for` would turn its flag on.
        mkdir -p package.use; echo 'dev-util/nvidia-cuda-toolkit profiler' > package.use/pytorch
        export ACCEPT_LICENSE='*'
        resolve() { emerge --pretend --quiet --autounmask=n --backtrack=30 "=$1" > /tmp/log 2>&1 && echo "$arch $USE $1" || { cat /tmp/log; exit 1; }; }
        for arch in amd64 arm64; do
            ln -sfn /var/db/repos/gentoo/profiles/nvoverlay-rig/$arch make.profile
            for ebuild in /project/overlay/*/*/*.ebuild; do
                grep -q '^KEYWORDS="-\*' $ebuild && ! grep -q "~$arch" $ebuild && continue
                atom=$(sed -E 's,/project/overlay/([^/]+)/[^/]+/(.*).ebuild,\1/\2,' <<< $ebuild)
                resolve $atom
                [[ $arch == arm64 ]] && grep -q '^IUSE=.*jetson' $ebuild && USE=jetson resolve $atom
            done
        done
        arch=amd64; ln -sfn /var/db/repos/gentoo/profiles/nvoverlay-rig/$arch make.profile
        for ebuild in /project/overlay/sci-ml/megengine/*.ebuild; do
            USE='cuda tensorrt training' resolve sci-ml/$(basename $ebuild .ebuild)
        done"#,
    );
    let resolved = resolved.ok().says("arm64 jetson sci-ml/tensorrt-").stdout;
    let count = |start: &str| {
        resolved
            .lines()
            .filter(|line| line.starts_with(start))
            .count()
    };
    let mut ebuilds = project.contents();
    ebuilds.retain(|path, _| path.extension().is_some_and(|kind| kind == "ebuild"));
    assert_eq!(count("amd64  "), ebuilds.len());
    // Old releases of NVBit are for amd64 alone.
    ebuilds.retain(|path, _| !path.starts_with("overlay/dev-util/nvbit"));
    assert!(count("arm64  ") >= ebuilds.len(), "{resolved}");
}

#[test]
#[ignore = "needs the test environment: use tests/run"]
fn a_compiler_alone_downloads_under_150_mb() {
    let project = Project::frozen();
    project.run("generate").ok();
    let system = System::new(&project);
    system.add_snippet();
    let plan = system
        .sh("USE='-* amd64' emerge -pv dev-util/cuda:13.0")
        .ok()
        .stdout;
    let size = plan
        .split("Size of downloads: ")
        .nth(1)
        .unwrap()
        .split(" KiB")
        .next()
        .unwrap();
    let kib: u64 = size
        .replace(|c: char| !c.is_ascii_digit(), "")
        .parse()
        .unwrap();
    assert!((50_000_000..150_000_000).contains(&(kib * 1024)), "{plan}");
}

#[test]
#[ignore = "needs the test environment: use tests/run"]
fn gentoos_hashes_give_pkgdevs_manifest() {
    let demo = Demo::new();
    demo.edit(
        "specs/overlay.yaml",
        "hashes: [SHA256]",
        "hashes: [BLAKE2B, SHA512]",
    );
    demo.run("generate")
        .exits(2)
        .says("no BLAKE2B digest")
        .says("nvoverlay bump app-misc/catch-demo");
    demo.run("bump").ok();
    demo.release("1.10");
    let ours = demo.read("overlay/app-misc/catch-demo/Manifest");
    assert_eq!(ours.matches(" BLAKE2B ").count(), 2);
    System::new(&demo)
        .sh("cd /project/overlay/app-misc/catch-demo && rm Manifest && install -dm777 /tmp/fresh && pkgdev manifest -d /tmp/fresh")
        .ok();
    assert_eq!(demo.read("overlay/app-misc/catch-demo/Manifest"), ours);
}

#[test]
#[ignore = "needs the test environment: use tests/run"]
fn the_published_branch_syncs_and_emerges_before_and_after_a_bump() {
    let demo = Demo(Demo::new().0.committed());
    demo.run("publish").ok();
    let system = System::new(&demo);
    let repository = "[nvidia-stack]\nlocation = /var/db/repos/nvidia-stack\nsync-type = git\nsync-uri = file:///project\n\
                      sync-git-clone-extra-opts = --branch sync";
    system
        .sh(&format!(
            "echo '{repository}' > /etc/portage/repos.conf/overlay.conf"
        ))
        .ok();
    let update = "emaint sync -r nvidia-stack && emerge --update app-misc/catch-demo && ls /usr/include/demo.h /var/db/pkg/app-misc";
    system.sh(update).ok().says("catch-demo-1.0");

    demo.release("1.1");
    demo.bash("nvoverlay bump --commit && nvoverlay publish")
        .ok();
    system.sh(update).ok().says("\ncatch-demo-1.1");
}

#[test]
#[ignore = "needs the test environment: use tests/run"]
fn bumping_every_redistrib_package_downloads_nothing_and_pkgcheck_accepts_the_commits() {
    let project = Project::frozen();
    let products = [
        ("dev-util/cuda", "cuda", "cuda_nvcc"),
        ("dev-libs/cudnn", "cudnn", "cudnn"),
        ("dev-libs/cutensor", "cutensor", "libcutensor"),
        ("dev-libs/cusparselt", "cusparselt", "libcusparse_lt"),
        ("dev-libs/cudss", "cudss", "libcudss"),
    ];
    for (_, product, component) in products {
        let (label, version, variant) = if product == "cuda" {
            ("13.6.0", "13.6.0", "")
        } else {
            ("20.0.0", "20.0.0.1", " cuda13")
        };
        let entries = ["linux-x86_64", "linux-sbsa"]
            .map(|platform| format!("{component} {version} {platform}{variant}"));
        redistrib(
            &project.server,
            product,
            label,
            &entries.each_ref().map(String::as_str),
        );
    }
    let project = project.committed();
    project
        .bash("nvoverlay publish && git update-ref refs/remotes/origin/old sync")
        .ok();
    let packages = products.map(|(package, ..)| package).join(" ");
    project
        .run(&format!("bump --commit --signoff {packages}"))
        .ok()
        .says("dev-libs/cusparselt: add 20.0.0.1, drop 0.10.0.12")
        .says("9.28.1.4 stays, because sci-ml/pytorch-bin-");
    assert!(
        project
            .server
            .take_requests(".tar.xz")
            .iter()
            .all(|request| request.starts_with("HEAD "))
    );
    project
        .bash("nvoverlay publish && test -z \"$(git status --porcelain)\"")
        .ok()
        .says("5 new commits");

    // pkgcheck reads history only where the overlay is the repository's root.
    let system = System::new(&project);
    // By default, pkgcheck checks commit messages only in ::gentoo, so the second scan asks for that check.
    let scan = "pkgcheck scan --commits --exit error,warning && \
                pkgcheck scan --commits --checks GitCommitMessageCheck --exit GitCommitMessageCheck";
    system
        .sh(&format!(
            "git clone -q --branch sync /project /tmp/published && cd /tmp/published
            git update-ref refs/remotes/origin/sync $(git -C /project rev-parse origin/old)
            git remote set-head origin sync
            sed -i s,/project/overlay,/tmp/published, /etc/portage/repos.conf/overlay.conf
            {scan}"
        ))
        .ok();
    let reword =
        "git -c user.name=T -c user.email=t@example.org commit -q --amend -m 'bumped things'";
    system
        .sh(&format!("cd /tmp/published && {reword} && {scan}"))
        .exits(1)
        .says("BadCommitSummary");
}

#[test]
#[ignore = "needs the test environment: use tests/run"]
fn new_and_bump_package_what_we_do_not_ship() {
    let project = Project::empty();
    let pack = |script: &str| {
        project
            .bash(&format!("mkdir -p ../pack && cd ../pack && {script}"))
            .ok();
        std::fs::read(project.outside("pack/archive")).unwrap()
    };
    let library = pack(
        "mkdir -p top/{lib,include} && touch top/lib/libwidget.so.3 top/include/widget.h && tar -cJf archive top",
    );
    let path = "libwidget/linux-x86_64/libwidget-linux-x86_64-3.1.0.7_cuda13-archive.tar.xz";
    let archive = json!({ "relative_path": path, "sha256": sha256(&library), "size": library.len().to_string() });
    let feed = json!({ "libwidget": { "name": "A \"widget\": $(id)", "version": "3.1.0.7", "linux-x86_64": { "cuda13": archive } } });
    project.server.put(
        "/compute/widget/redist/redistrib_3.1.0.json",
        feed.to_string(),
    );
    project
        .server
        .put(&format!("/compute/widget/redist/{path}"), library);

    let fixtures = repository().join("tests/fixtures").display().to_string();
    let source = pack(&format!(
        "tar -czf archive -C {fixtures} --transform s/^catch-demo/Demo-rel-2.1/ catch-demo"
    ));
    project.server.put(
        "/repos/example/Demo",
        json!({ "description": "A demo.", "license": { "spdx_id": "BSD-3-Clause" } }).to_string(),
    );
    project
        .server
        .put_tags("example/Demo", &["rel-2.1", "rel-3.0-rc1", "v1.0"]);
    project
        .server
        .put("/example/Demo/archive/refs/tags/rel-2.1.tar.gz", source);

    project.bash("nvoverlay new dev-libs/widget --redist widget; nvoverlay new app-misc/demo --github example/Demo; nvoverlay bump").ok();
    project
        .run("new app-misc/demo --github example/Demo")
        .exits(2)
        .says("has a spec already");
    std::fs::write(
        project
            .outside("distfiles")
            .join(path.rsplit('/').next().unwrap()),
        pack("tar -cJf archive top"),
    )
    .unwrap();
    let system = System::new(&project);
    system
        .sh("emerge -p dev-libs/widget")
        .exits(1)
        .says("NVIDIA-widget");
    system.sh("ACCEPT_LICENSE='*' emerge dev-libs/widget app-misc/demo && ls /opt/cuda/lib64/libwidget.so /usr/include/demo.h").ok();
}

#[test]
#[ignore = "needs the test environment: use tests/run"]
fn a_plain_emerge_matches_skips_against_the_device_and_what_is_installed() {
    let spec = format!(
        "{SOURCE_SPEC}phases:\n  src_unpack: mkdir \"${{S}}\"\n  src_prepare: eapply_user; BUILD_DIR=${{S}}\n  src_configure: ':'\n  src_compile: ':'
test:
  commands:
    always: 'true'
    conditional:
      run: 'true'
      skip:
        - {{sm: 80-89, installed: '<dev-libs/cudnn-9.26', arch: amd64, version: '<2', reason: all four hold}}
        - {{installed: '>=dev-libs/cudnn-9.26', reason: a newer cuDNN}}
        - {{version: '>=2', reason: a later version}}\n"
    );
    let project = Project::with_demo(&spec);
    project.run("generate").ok();
    let system = System::new(&project);
    let test = |variables: &str| {
        system
            .sh(&format!(
                "{variables} ebuild /project/overlay/app-misc/demo/demo-1.0.ebuild clean test"
            ))
            .ok()
    };
    system
        .sh("cp /source/tests/doubles/nvidia-smi /usr/local/bin")
        .ok();
    system.emerge("dev-util/nvoverlay-runner");
    test("FAKE_GPUS=8.6").says("2 passed");
    system.emerge("--nodeps dev-libs/cudnn");
    test("FAKE_GPUS=8.6")
        .says("Skipping conditional: all four hold")
        .says("1 passed");
    test("FAKE_GPUS=9.0 CUDAARCHS=86").says("2 passed");
    test("FAKE_GPUS=9.0 GPU_TEST_SM=sm_86").says("1 passed");
    test("FAKE_GPUS= CUDAARCHS='75-real;89-real'").says("1 passed");
    test("FAKE_GPUS=").says("2 passed");
}
