//! Tests of Python packages from an index, with real Portage.

use crate::support::{Bot, Demo, Engine, Project, System, Upload, outcomes};

const HEAD: &str = "description: A demo\nhomepage: https://example.org\nlicense: MIT\n";
const SETUP: &str = "from setuptools import setup\nsetup(name='small-sdist', version='1.0', py_modules=['doubling'])";
/// A script that compiles the wheel's libraries.
/// The wheel's module calls a bundled library, which calls a library from another wheel.
const COMPILE: &str = r#"
    echo 'int base(void) { return 21; }' | cc -shared -xc - -Wl,-soname,libbase.so.1 -o ../libbase.so.1
    echo 'int base(void); int answer(void) { return base(); }' |
        cc -shared -xc - -L.. -l:libbase.so.1 -Wl,-rpath,'$ORIGIN/../nvidia/base/lib' -o ../libanswer.so"#;
const MODULE: &str = "import ctypes, doubling, os
answer = doubling.double(ctypes.CDLL(os.path.dirname(__file__) + '/libanswer.so').answer())";
const LIBRARY: &str = "python: {provides: nvidia-base}
distfiles: http://SERVER/libbase.so.1
source-dir: .
phases:
  src_install: |
    exeinto /opt/cuda/lib64
    doexe \"${DISTDIR}\"/libbase.so.1
";
const TEST: &str = "test:
  commands:
    it computes:
      compile: '\"${EPYTHON}\" -c \"import small_wheel; print(small_wheel.answer)\" > answer'
      run: grep -x 42 answer && \"${EPYTHON}\" -c 'import small_wheel'
";

/// Makes a project in which a wheel needs an sdist and a library. `new` writes the specs of the wheel and the sdist.
fn project() -> Project {
    let project = Project::empty();
    project.bash(COMPILE).ok();
    let read = |name| std::fs::read(project.outside(name)).unwrap();
    project.server.put("/libbase.so.1", read("libbase.so.1"));
    let library = LIBRARY.replace("http://SERVER", &project.server.url());
    project.write(
        "specs/dev-libs/base/package.yaml",
        format!("{HEAD}{library}"),
    );

    let about = [
        "Summary: A demo",
        "License: MIT",
        "Home-page: https://example.org",
    ];
    let sdist = Upload::sdist("small-sdist", "1.0", &about)
        .with("setup.py", SETUP)
        .with("doubling.py", "def double(it): return 2 * it");
    let lines = [&about[..], &["small.sdist~=1.0", "nvidia-base==1.2"]].concat();
    let wheel = Upload::wheel(
        "small-wheel",
        "2.0",
        "cp312-abi3-manylinux_2_28_x86_64",
        &lines,
    )
    .with("small_wheel/__init__.py", MODULE)
    .with("small_wheel/libanswer.so", read("libanswer.so"));
    project.server.put_index("small-sdist", &[sdist]);
    project
        .server
        .put_index("small-wheel", std::slice::from_ref(&wheel));
    project.write(&format!("../distfiles/{}", wheel.name), wheel.bytes());

    project
        .run("new dev-python/small-sdist --pypi small-sdist")
        .ok();
    project
        .run("new dev-python/small-wheel-bin --pypi Small_Wheel")
        .ok();
    project.append("specs/dev-python/small-wheel-bin/package.yaml", TEST);
    project
        .bash("nvoverlay bump base --to 1.3; nvoverlay bump")
        .ok();
    project
}

#[test]
#[ignore = "needs the test environment: use tests/run"]
fn a_wheel_runs_on_the_overlays_library_and_an_sdist_is_built() {
    let project = project();
    let system = System::new(&project);
    system.emerge("small-wheel-bin");
    let imported = system.sh("python3 -c 'import small_wheel; print(small_wheel.answer)'");
    assert_eq!(imported.ok().stdout, "42\n");
    let required =
        system.sh("grep -h Requires /usr/lib/python3*/site-packages/small_wheel-*/METADATA");
    assert_eq!(required.ok().stdout, "Requires-Dist: small.sdist~=1.0\n");
    system.sh("cd /project; nvoverlay check --pkgcheck").ok();

    let setup = Demo::setup("bubblewrap").join(" ");
    let tested = project
        .run(&format!("test small-wheel-bin --json {setup}"))
        .ok();
    let cell = &tested.never_says("no run-time dependency").json()["cells"][0];
    assert_eq!(Vec::from_iter(outcomes(cell).into_values()), ["passed"]);
}

#[test]
#[ignore = "needs the test environment: use tests/run"]
fn a_wheel_whose_name_lists_several_pythons_or_abis_is_installed() {
    let project = Project::empty();
    for (name, tags) in [
        ("abis", "cp312-abi3.abi3t-manylinux_2_28_x86_64"),
        ("pythons", "cp312.cp313.cp314-none-any"),
    ] {
        let wheel = Upload::wheel(name, "1.0", tags, &[]).with(&format!("{name}.py"), "");
        project.write(&format!("../distfiles/{}", wheel.name), wheel.bytes());
        project.server.put_index(name, &[wheel]);
        let spec =
            format!("{HEAD}upstream: {{pypi: {{name: {name}, wheels: true}}}}\nbuild: wheel");
        project.write(&format!("specs/dev-python/{name}/package.yaml"), spec);
    }
    project.run("bump").ok();
    let system = System::new(&project);
    system.emerge("--nodeps abis pythons");
    system.sh("python3 -c 'import abis, pythons'").ok();
}

/// Checks that a night holds a release with this requirement, because no package provides `atom`.
fn a_night_holds(engine: Engine, requirement: &str, atom: &str) {
    let bot = Bot::bare(engine);
    let uploads = [("1.0", "nvidia-base==1.0"), ("1.1", requirement)].map(|(version, line)| {
        let wheel = Upload::wheel("demo", version, "py3-none-any", &[line]).with("demo.py", "");
        bot.write(&format!("../distfiles/{}", wheel.name), wheel.bytes());
        wheel
    });
    bot.add_spec("base", "python: {provides: nvidia-base}");
    bot.release("base", "1.0", "good");
    let spec = "upstream: {pypi: {name: demo, wheels: true}}\nbuild: wheel\n";
    bot.write(
        "specs/dev-python/demo/package.yaml",
        format!("{HEAD}{spec}"),
    );
    bot.server.put_index("demo", &uploads[..1]);
    bot.run("bump").ok();
    let bot = bot.started();

    bot.server.put_index("demo", &uploads);
    bot.night().says(atom);
    assert_eq!(bot.listed("held"), ["dev-python/demo-1.1"]);
    assert_eq!(bot.locked("dev-python/demo"), "1.0");
    assert!(bot.read("specs/dev-python/demo/lock.json").contains(atom));
}

#[test]
fn a_night_holds_a_release_that_needs_a_newer_library_than_the_overlay_has() {
    a_night_holds(Engine::Double, "nvidia-base==1.5", ">=app-misc/base-1.5");
}

#[test]
#[ignore = "long: use tests/run --long"]
fn long_a_night_takes_a_late_wheel_that_has_a_requirement_of_its_own() {
    let bot = Bot::bare(Engine::Real);
    let uploads = [("x86_64", &[][..]), ("aarch64", &["numpy"])].map(|(arch, lines)| {
        let wheel = Upload::wheel("demo", "1.0", &format!("py3-none-linux_{arch}"), lines);
        let wheel = wheel.with("demo.py", "");
        bot.write(&format!("../distfiles/{}", wheel.name), wheel.bytes());
        wheel
    });
    let spec = "upstream: {pypi: {name: demo, wheels: true}}\nbuild: wheel\n";
    bot.write(
        "specs/dev-python/demo/package.yaml",
        format!("{HEAD}{spec}"),
    );
    bot.server.put_index("demo", &uploads[..1]);
    bot.run("bump").ok();
    let bot = bot.started();

    bot.server.put_index("demo", &uploads);
    bot.night().says("dev-python/demo: update the lock");
    let rdepend = bot.variable("dev-python/demo", "1.0", "RDEPEND");
    assert_eq!(rdepend, "arm64? ( dev-python/numpy[U] )");
}

#[test]
#[ignore = "long: use tests/run --long"]
fn long_a_night_holds_a_release_that_needs_what_no_repository_has() {
    a_night_holds(Engine::Real, "unheard-of>=2", ">=dev-python/unheard-of-2");
}
