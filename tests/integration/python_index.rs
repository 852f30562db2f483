//! Tests of the `pypi` feed, and of what `bump` derives from a release's metadata.

use serde_json::json;

use crate::support::{Project, Reply, Upload, metadata, run, sha256};

const DEMO: &str = "dev-python/demo";
const SPEC: &str = "specs/dev-python/demo/package.yaml";
const HEAD: &str = "description: A demo\nhomepage: https://example.org\nlicense: MIT\n";
const WHEELS: &str = "upstream: {pypi: {name: demo, wheels: true}}\nbuild: wheel\n";
const SDIST: &str = "upstream: {pypi: demo}\nbuild: {python: {backend: setuptools}}\n";
const PURE: &str = "py3-none-any";

fn project(spec: &str, uploads: &[Upload]) -> Project {
    let project = Project::empty();
    project.write(SPEC, format!("{HEAD}{spec}"));
    project.server.put_index("demo", uploads);
    project
}

/// Makes a wheel for each of these minor versions of Python, on both CPU architectures.
fn compiled(version: &str, minors: &[u32], lines: &[&str]) -> Vec<Upload> {
    let pairs = itertools::iproduct!(["x86_64", "aarch64"], minors);
    let tags = pairs.map(|(arch, it)| format!("cp3{it}-cp3{it}-manylinux_2_28_{arch}"));
    Vec::from_iter(tags.map(|tags| Upload::wheel("demo", version, &tags, lines)))
}

fn pure(version: &str, lines: &[&str]) -> Upload {
    Upload::wheel("demo", version, PURE, lines)
}

#[test]
fn a_bump_takes_the_digests_of_the_index_and_downloads_no_wheel() {
    let uploads = compiled("1.0", &[11, 12, 13], &["numpy>=2"]);
    let project = project(WHEELS, &uploads);
    project.run("bump").ok().says("add 1.0");
    let requests = project.server.take_requests("GET /files/");
    assert_eq!(requests.len(), 4);
    assert!(requests.iter().all(|it| it.contains(".whl.metadata ")));

    let (name, bytes) = (&uploads[1].name, uploads[1].bytes());
    let line = format!("DIST {name} {} SHA256 {}\n", bytes.len(), sha256(bytes));
    let manifest = project.read("overlay/dev-python/demo/Manifest");
    assert!(manifest.contains(&line) && !manifest.contains("cp311"));
    let variable = |name| project.variable(DEMO, "1.0", name);
    assert_eq!(variable("PYTHON_COMPAT"), "python3_12 python3_13");
    assert_eq!(variable("KEYWORDS"), "-* ~amd64 ~arm64");
    let xml = project.read("overlay/dev-python/demo/metadata.xml");
    assert!(xml.contains(r#"<remote-id type="pypi">demo</remote-id>"#));

    project.run("bump").ok().says("up to date");
    assert_eq!(project.server.take_requests(" /files/"), [""; 0]);
    project.run("verify").ok().says(&format!("{name} matches"));
}

#[test]
fn an_index_that_gives_neither_metadata_nor_sizes_gives_the_same_overlay() {
    let full = project(WHEELS, &[pure("1.0", &["numpy>=2"])]);
    let bare = json!({"core-metadata": null, "size": null});
    let plain = project(WHEELS, &[pure("1.0", &["numpy>=2"]).listed(bare)]);
    full.run("bump").ok();
    plain.run("bump").ok();
    assert_eq!(
        plain.variable(DEMO, "1.0", "RDEPEND"),
        ">=dev-python/numpy-2[U]"
    );
    assert_eq!(plain.contents(), full.contents());
}

#[test]
fn metadata_that_is_not_the_wheels_is_refused() {
    let path = "/files/demo-1.0-py3-none-any.whl.metadata";
    for (listed, text, error) in [
        (
            json!({}),
            metadata("demo", "1.0", &[]),
            "do not match the digest",
        ),
        (
            json!({"core-metadata": true}),
            String::new(),
            "does not name its project",
        ),
    ] {
        let project = project(WHEELS, &[pure("1.0", &["numpy"]).listed(listed)]);
        project.server.put(path, text);
        project.run("bump").exits(3).says(error);
        assert!(!project.path("specs/dev-python/demo/lock.json").exists());
    }
}

#[test]
fn the_password_and_the_host_of_an_index_are_sent_but_never_written() {
    let project = project(SDIST, &[Upload::sdist("demo", "1.0", &[])]);
    let index = project.server.url().replace("//", "//me:hunter22@") + "/simple/";
    let bump = || run(project.command(&["bump"]).env("PIP_INDEX_URL", &index));
    project
        .server
        .script("/files/demo-1.0.tar.gz", &[Reply::Text(200, "other")]);
    assert_ne!(bump().never_says("hunter22").code, Some(0));
    bump().ok();
    let requests = project.server.take_requests("");
    assert!(
        requests
            .iter()
            .all(|it| it.contains("Basic bWU6aHVudGVyMjI="))
    );
    for (path, bytes) in project.contents() {
        let text = String::from_utf8_lossy(&bytes);
        assert!(
            !text.contains("hunter22") && !text.contains("127.0.0.1"),
            "{path:?}"
        );
    }
}

#[test]
fn the_password_in_a_mistyped_index_is_not_printed() {
    let project = project(SDIST, &[]);
    let server = project.server.url();
    for start in [
        "me:",
        "httpd:",
        "//me:",
        "http:me:",
        "http:/me:",
        "http://me:a ",
        "http://me:a/",
    ] {
        let index = server.replace("http://", &format!("{start}hunter22@")) + "/nowhere";
        let ran = run(project.command(&["bump"]).env("PIP_INDEX_URL", index));
        assert_ne!(ran.never_says("hunter22").code, Some(0));
    }
}

#[test]
fn without_the_variable_the_index_is_pips_and_without_pip_the_error_says_what_to_set() {
    let project = project(WHEELS, &[pure("1.0", &[])]);
    let mut bump = project.command(&["bump"]);
    bump.env("PIP_INDEX_URL", "")
        .env("PATH", project.outside("nowhere"));
    run(&mut bump).exits(3).says("set PIP_INDEX_URL");

    let settings = format!("[global]\nindex-url = {}/simple\n", project.server.url());
    project.write("../pip.conf", settings);
    let script = "unset PIP_INDEX_URL; PIP_CONFIG_FILE=$PWD/../pip.conf nvoverlay bump";
    project.bash(script).ok().says("add 1.0");
}

#[test]
fn an_index_in_html_and_an_unknown_project_are_named() {
    let project = project(WHEELS, &[]);
    project
        .server
        .script("/simple/demo/", &[Reply::Html, Reply::Status(404, "")]);
    project.run("bump").exits(3).says("it answers in HTML");
    project.run("bump").exits(2).says("no such project");
}

#[test]
fn a_yanked_release_is_passed_over_and_one_that_is_locked_stays() {
    let yanked = |version, why| pure(version, &[]).listed(json!({"yanked": why}));
    let first = [
        pure("1.0", &[]),
        yanked("1.1", json!("broken")),
        pure("2.0rc1", &[]),
    ];
    let project = project(WHEELS, &first);
    project.run("bump").ok().says("1.1: upstream has yanked it");
    project.run("bump demo --to 1.1").exits(2);
    project
        .server
        .put_index("demo", &[yanked("1.0", json!("it loses data"))]);
    for command in ["bump", "outdated"] {
        let note = "1.0: upstream has yanked it (it loses data); that alone does not drop it";
        project.run(command).ok().says(note).never_says("no longer");
    }
    project.server.put_index("demo", &[pure("0.9", &[])]);
    project
        .run("bump")
        .ok()
        .says("1.0: upstream no longer offers it");
    assert_eq!(project.locked(DEMO), "1.0");
}

#[test]
fn a_release_waits_until_it_has_the_wheels_that_the_last_one_had() {
    let old = compiled("1.0", &[12, 13, 14], &[]);
    let project = project(WHEELS, &old);
    project.run("bump").ok();
    let new = compiled("1.1", &[12, 13, 14], &[]);
    for (uploaded, awaited) in [(3, "an archive for arm64"), (5, "Python 3.14 on arm64")] {
        project
            .server
            .put_index("demo", &[&old, &new[..uploaded]].concat());
        project.run("bump").ok().says(awaited);
        assert_eq!(project.locked(DEMO), "1.0");
    }

    // If a release no longer supports a Python version, `bump` does not wait for wheels for that version.
    let newer = compiled("1.2", &[13, 14], &["Requires-Python: >=3.13"]);
    project.server.put_index("demo", &[old, newer].concat());
    project.run("bump").ok();
    assert_eq!(
        project.variable(DEMO, "1.2", "PYTHON_COMPAT"),
        "python3_13 python3_14"
    );
}

#[test]
fn a_pure_wheel_that_comes_first_does_not_stand_for_the_compiled_ones() {
    let old = [compiled("1.0", &[13], &[]), vec![pure("1.0", &[])]].concat();
    let project = project(WHEELS, &[old, vec![pure("1.1", &[])]].concat());
    project
        .run("bump")
        .ok()
        .says("take its pure wheel with --to");
    assert_eq!(project.locked(DEMO), "1.0");
    let manifest = || project.read("overlay/dev-python/demo/Manifest");
    assert!(!manifest().contains(PURE));
    project.run("bump demo --to 1.1").ok();
    assert!(manifest().contains("demo-1.1-py3-none-any.whl"));
}

#[test]
fn a_later_wheel_never_takes_the_place_of_a_locked_one() {
    for locked in [PURE, "cp312-abi3-linux_x86_64", "py3-none-linux_x86_64"] {
        let wheel = |tags| Upload::wheel("demo", "1.0", tags, &[]);
        let project = project(WHEELS, &[wheel(locked)]);
        project.run("bump").ok();
        let before = project.contents();
        let later = wheel("cp312-cp312-manylinux_2_28_x86_64");
        project.server.put_index("demo", &[wheel(locked), later]);
        project.run("bump").ok().never_says("no longer lists");
        assert!(project.contents() == before, "{locked}");
    }
}

#[test]
fn a_late_wheel_with_other_requirements_needs_no_revision_but_a_change_to_them_does() {
    let lines = ["numpy", "zstd; python_version < '3.14'"];
    let mut uploads = compiled("1.0", &[13], &lines)[..1].to_vec();
    let project = project(WHEELS, &uploads).committed();
    project.run("bump --commit").ok();
    uploads.extend(compiled("1.0", &[14], &lines));
    uploads[2].metadata += "Requires-Dist: nvpl\n";
    project.server.put_index("demo", &uploads);
    project.run("bump --commit").ok();
    let rdepend = project.variable(DEMO, "1.0", "RDEPEND");
    assert!(
        rdepend.ends_with("arm64? ( dev-python/nvpl[U] )"),
        "{rdepend}"
    );

    project.append(SPEC, "python: {drop: nvpl}\n");
    project.run("generate").exits(1).says("--revbump");
}

#[test]
fn a_wheel_that_is_tagged_for_two_platforms_serves_both() {
    let tags = "py3-none-manylinux_2_28_x86_64.manylinux_2_28_aarch64";
    let wheel = Upload::wheel("demo", "1.0", tags, &[]).listed(json!({"core-metadata": null}));
    let project = project(WHEELS, &[wheel]);
    project.run("bump").ok();
    assert_eq!(
        project.variable(DEMO, "1.0", "KEYWORDS"),
        "-* ~amd64 ~arm64"
    );
    let manifest = project.read("overlay/dev-python/demo/Manifest");
    assert_eq!(manifest.lines().count(), 1);
    project.run("bump").ok().says("up to date");
}

#[test]
fn the_locked_files_of_another_project_are_refused() {
    for spec in [WHEELS, SDIST] {
        let project = project(spec, &[pure("1.0", &[]), Upload::sdist("demo", "1.0", &[])]);
        project.run("bump").ok();
        project.edit(SPEC, ": demo", ": demo2");
        project
            .run("generate")
            .exits(2)
            .says("not from this upstream");
    }
}

#[test]
fn after_a_move_between_the_sdist_and_the_wheels_the_advice_works() {
    let uploads = [pure("1.0", &[]), Upload::sdist("demo", "1.0", &[])];
    let project = project(SDIST, &uploads).committed();
    project.run("bump --commit").ok();
    for (spec, file) in [(WHEELS, ".whl "), (SDIST, ".tar.gz ")] {
        project.write(SPEC, format!("{HEAD}{spec}"));
        let advice = "bump dev-python/demo --revbump";
        project.run("generate").exits(2).says(advice);
        project.run(advice).ok();
        assert!(
            project
                .read("overlay/dev-python/demo/Manifest")
                .contains(file)
        );
    }
}

#[test]
fn a_release_for_a_later_python_is_passed_over_with_a_question() {
    let later = ["Requires-Python: >=3.15"];
    let sdist = Upload::sdist("demo", "1.1", &later);
    let unlisted = sdist.clone().listed(json!({"requires-python": null}));
    let old = [
        compiled("1.0", &[13], &[]),
        vec![Upload::sdist("demo", "1.0", &[])],
    ]
    .concat();
    for (spec, new) in [
        (SDIST, vec![sdist]),
        (SDIST, vec![unlisted]),
        (WHEELS, vec![pure("1.1", &later)]),
        (WHEELS, compiled("1.1", &[15], &later)),
    ] {
        let project = project(spec, &old);
        project.run("bump").ok();
        project
            .server
            .put_index("demo", &[old.clone(), new].concat());
        project
            .run("bump")
            .ok()
            .says("1.1: the release requires Python `>=3.15`");
        assert_eq!(project.locked(DEMO), "1.0");
    }
}

#[test]
fn a_release_with_another_backend_waits_for_the_override_that_is_named() {
    let old = Upload::sdist("demo", "1.0", &[]);
    let project = project(SDIST, std::slice::from_ref(&old));
    project.run("bump").ok();
    let pyproject = "[build-system]\nrequires = ['hatchling']\nbuild-backend = 'hatchling.build'";
    let new = Upload::sdist("demo", "1.1", &[]).with("pyproject.toml", pyproject);
    project.server.put_index("demo", &[old, new]);
    let answer = r#"overrides: {">=1.1": {build: {python: {backend: hatchling}}}}"#;
    project.run("bump").ok().says(answer);
    assert_eq!(project.locked(DEMO), "1.0");

    project.append(SPEC, answer);
    project.run("bump").ok();
    let backend = |version| project.variable(DEMO, version, "DISTUTILS_USE_PEP517");
    assert_eq!(["1.0", "1.1"].map(backend), ["setuptools", "hatchling"]);
}

#[test]
fn a_mapped_pin_is_widened_only_for_a_library_of_the_overlay() {
    let spec = format!("{WHEELS}python: {{map: {{torch: sci-ml/pytorch, base: dev-libs/base}}}}");
    let project = project(&spec, &[pure("1.0", &["torch==2.11.1", "base==1.2"])]);
    project.write("specs/dev-libs/base/package.yaml", HEAD);
    project.run("bump demo").ok();
    assert_eq!(
        project.variable(DEMO, "1.0", "RDEPEND"),
        ">=dev-libs/base-1.2 <dev-libs/base-2 ~sci-ml/pytorch-2.11.1"
    );
}

#[test]
fn a_late_wheel_adds_its_python_with_no_revision_and_a_rebuilt_one_changes_nothing() {
    let mut uploads = compiled("1.0", &[13], &[]);
    let project = project(WHEELS, &uploads);
    project.run("bump").ok();
    uploads.push(Upload::wheel(
        "demo",
        "1.0",
        "cp314-cp314-linux_x86_64",
        &[],
    ));
    uploads.push(Upload::wheel(
        "demo",
        "1.0",
        "2-cp313-cp313-manylinux_2_28_x86_64",
        &[],
    ));
    project.server.put_index("demo", &uploads);
    project.run("bump").ok();
    let variable = |name| project.variable(DEMO, "1.0", name);
    assert_eq!(variable("PYTHON_COMPAT"), "python3_13 python3_14");
    assert_eq!(
        variable("REQUIRED_USE"),
        "arm64? ( !python_targets_python3_14 )"
    );
    assert!(
        !project
            .read("overlay/dev-python/demo/Manifest")
            .contains("1.0-2-")
    );
}

#[test]
fn each_requirement_is_a_dependency_where_its_marker_and_its_wheel_say() {
    let common = [
        "Typing_Extensions (>=4.10.0)",
        "tomli; python_version < '3.11'",
        "backports.zstd; python_version < '3.14'",
        "mkl; platform_machine == 'x86_64'",
        "uring; platform_release >= '5.10'",
        "accelerate; sys_platform == 'darwin' and platform_release >= '20'",
        "colorama; sys_platform == 'win32'",
        "pytest; extra == 'test'",
        "demo[plots]; extra == 'all'",
        "matplotlib; extra == 'plots'",
    ];
    let mut uploads = compiled("1.0", &[13, 14], &common);
    uploads[2..]
        .iter_mut()
        .for_each(|it| it.metadata += "Requires-Dist: nvpl\n");
    let project = project(&format!("{WHEELS}python: {{extras: all}}"), &uploads);
    project.run("bump").ok();
    assert_eq!(
        project.variable(DEMO, "1.0", "RDEPEND"),
        "$(python_gen_cond_dep 'dev-python/backports-zstd[U]' python3_13) \
         dev-python/matplotlib[U] >=dev-python/typing-extensions-4.10[U] dev-python/uring[U] \
         amd64? ( dev-python/mkl[U] ) arm64? ( dev-python/nvpl[U] )"
    );
    project.edit(SPEC, "extras: all", "extras: everything");
    project
        .run("generate")
        .exits(2)
        .says("no extra `everything`");
}

#[test]
fn an_sdist_gives_its_build_requirements_and_the_spec_maps_or_drops_any() {
    let pyproject = "[build-system]\nrequires = ['Cython>=3,<4', 'cmake>=3.20', 'wheel']";
    let lines = ["Requires-Python: >=3.13", "onnx>=1.2", "six"];
    let sdist = Upload::sdist("demo", "1.0.post1", &lines).with("pyproject.toml", pyproject);
    let names = "python:
  map: {CMake: dev-build/cmake, onnx: 'sci-ml/onnx[${PYTHON_SINGLE_USEDEP}]'}
  drop: wheel\n";
    let spec = SDIST.replace("setuptools", "setuptools, single: true") + names;
    let project = project(&spec, &[sdist]);
    project.run("bump").ok();
    let variable = |name| project.variable(DEMO, "1.0_p1", name);
    assert_eq!(variable("PYTHON_COMPAT"), "python3_13 python3_14");
    assert_eq!(
        variable("RDEPEND"),
        "$(python_gen_cond_dep 'dev-python/six[U]') >=sci-ml/onnx-1.2[${PYTHON_SINGLE_USEDEP}]"
    );
    assert_eq!(
        variable("BDEPEND"),
        ">=dev-build/cmake-3.20 $(python_gen_cond_dep '>=dev-python/cython-3[U]') \
         $(python_gen_cond_dep '<dev-python/cython-4[U]')"
    );
    assert_eq!(variable("SRC_URI") + &variable("S"), "");
}

#[test]
fn a_requirement_that_needs_a_person_is_named_and_an_older_release_is_taken() {
    for (requirement, why) in [
        ("fsspec[http]", "what the extra `http` needs"),
        (
            "lib @ https://example.org/lib.whl",
            "that requirement names a URL",
        ),
        ("lib==1.0+cu130", "cannot spell that version"),
        ("lib$(touch x)", "not a valid requirement"),
        ("nvidia-cudnn-cu12==9.1", "only for CUDA 12"),
    ] {
        let spec = format!("{WHEELS}cuda: {{majors: 13}}\n");
        let project = project(&spec, &[pure("1.0", &[])]);
        let library = format!("{HEAD}python: {{provides: nvidia-cudnn-cu*}}");
        project.write("specs/dev-libs/cudnn/package.yaml", library);
        project.run("bump demo").ok();
        let uploads = [
            pure("1.0", &[]),
            pure("1.1", &["six"]),
            pure("1.2", &[requirement]),
        ];
        project.server.put_index("demo", &uploads);
        let named = format!("the release requires `{requirement}`");
        project
            .run("bump demo")
            .ok()
            .says(&named)
            .says(why)
            .says("it now requires six");
        project.run("bump demo --to 1.2").exits(2).says(why);
        assert_eq!(project.locked(DEMO), "1.0 1.1");
    }
}

#[test]
fn a_first_bump_does_not_go_back_to_the_sdist_that_only_claimed_the_name() {
    let project = project(
        SDIST,
        &[Upload::sdist("demo", "0.0.0", &[]), pure("1.0", &[])],
    );
    project
        .run("bump")
        .says("take its wheels with `wheels: true`");
    assert!(!project.path("overlay/dev-python/demo").exists());
}

#[test]
fn wheels_and_their_build_go_together() {
    for (spec, advice) in [
        (WHEELS.replace("build: wheel\n", ""), "write `build: wheel`"),
        (WHEELS.replace("true", "false"), "needs wheels"),
    ] {
        project(&spec, &[]).run("check").exits(2).says(advice);
    }
}
