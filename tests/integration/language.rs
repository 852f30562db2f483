//! Tests of what a spec can say, and of the ebuild that results.

use crate::support::{Project, SOURCE_SPEC};

const SPEC: &str = "specs/app-misc/demo/package.yaml";
const EBUILD: &str = "overlay/app-misc/demo/demo-1.0.ebuild";

fn generated(addition: &str) -> Project {
    let project = Project::with_demo(&format!("{SOURCE_SPEC}{addition}"));
    project.bash("nvoverlay generate && nvoverlay check").ok();
    project
}

#[track_caller]
fn assert_has(text: &str, parts: &[&str]) {
    for part in parts {
        assert!(text.contains(part), "no {part:?} in:\n{text}");
    }
}

#[test]
fn an_authors_own_keys_keep_their_case_when_specs_merge() {
    let project = generated(
        "    options: {CUDAToolkit_ROOT: a, OLD: b}
overrides:
  1: {BUILD: {CMake: {Options: {CUDATOOLKIT_ROOT: c, OLD: }}}}
",
    );
    let ebuild = project.read(EBUILD);
    assert_has(&ebuild, &["-DCUDAToolkit_ROOT=a", "-DCUDATOOLKIT_ROOT=c"]);
    assert!(!ebuild.contains("OLD"));
}

#[test]
fn a_bare_flag_is_declared_under_extends_and_only_null_removes_one() {
    let project = generated("use: {static-libs: , debug: , examples: }\n");
    project.write(
        "specs/app-misc/child/package.yaml",
        "extends: app-misc/demo\nuse:\n  static-libs:\n  debug: null\n  examples: ~\n",
    );
    project.run("generate").ok();
    let child = project.read("overlay/app-misc/child/child-1.0.ebuild");
    assert_has(&child, &["IUSE=\"static-libs\""]);
}

#[test]
fn last_rites_keep_their_lines_and_cover_each_version() {
    let project = generated(
        "mask: |
  A Maintainer <a@example.org> (2026-12-01)
  Upstream is gone.

  Use app-misc/other.
  Removal on 2026-12-31.
",
    );
    project
        .server
        .put_archive("/example/demo/archive/refs/tags/v2.0.tar.gz", "two");
    project.run("bump demo --to 2.0").ok();
    assert_eq!(
        project.read("overlay/profiles/package.mask"),
        "# A Maintainer <a@example.org> (2026-12-01)
# Upstream is gone.
#
# Use app-misc/other.
# Removal on 2026-12-31.
~app-misc/demo-1.0
~app-misc/demo-2.0
"
    );
}

#[test]
fn the_copyright_and_maintainers_reach_metadata_and_eclasses() {
    let project = generated("    products: {programs: demo}\n").committed();
    project.append("specs/overlay.yaml", "copyright: 2026 Example Authors\n");
    let maintainer = "<maintainer type=\"person\" proxied=\"yes\">
\t\t<email>a@example.org</email>
\t\t<name>A Maintainer</name>
\t\t<description>Only on arm64</description>
\t</maintainer>";
    project.edit("metadata.xml", "<!-- maintainer-needed -->", maintainer);
    project.run("generate").ok();
    assert_has(
        &project.read("overlay/app-misc/demo/metadata.xml"),
        &[maintainer],
    );
    let eclass = project.read("overlay/eclass/nvidia-products.eclass");
    assert!(eclass.starts_with("# Copyright 2026 Example Authors\n# Distributed"));
    assert_has(
        &eclass,
        &["@MAINTAINER:\n# A Maintainer <a@example.org>\n# @"],
    );
}

#[test]
fn files_that_git_ignores_stay_out_of_the_overlay() {
    let project = generated("").committed();
    project.write(".gitignore", "*.swp\n*.orig\n");
    for name in ["fix.patch", ".fix.patch.swp", "a.orig", "tracked.orig"] {
        project.write(&format!("specs/app-misc/demo/files/{name}"), name);
    }
    project.write("templates/.header.ebuild.swp", b"\xff");
    let listed = project.bash(
        "git add -f specs/*/*/files/tracked.orig; nvoverlay generate >&2; ls -A overlay/app-misc/demo/files",
    );
    assert_eq!(listed.ok().stdout, "fix.patch\ntracked.orig\n");
}

#[test]
fn broken_bash_is_refused_in_a_spec_with_no_phases() {
    let project = generated("use: {static-libs: }\n").committed();
    let with = |value| {
        let build = format!("make: {{variables: {{VERBOSE: '{value}'}}}}");
        project.write(
            SPEC,
            SOURCE_SPEC.replace("cmake:", &build) + "use: {static-libs: }\n",
        );
    };
    with("$(usex static-libs");
    project.run("check").exits(2).says("each $( and ${ closed");
    with("`usex static-libs");
    project
        .bash("nvoverlay generate --in-place && git commit -qam Break")
        .ok();
    for command in ["check", "publish"] {
        project.run(command).exits(2).says("unexpected EOF");
    }
}

#[test]
fn a_hook_keeps_the_phase_of_whichever_eclass_owns_it() {
    let project = generated(
        "inherit: [python-any-r1, xdg, ours]
phases:
  pkg_setup: {after: echo after}
  pkg_postinst: {before: echo before}
  src_unpack: {after: echo after}
  src_compile: {after: echo after}
",
    );
    let run = |defined: &str| {
        let script = format!(
            "inherit() {{ :; }}
            for name in default python-any-r1_pkg_setup xdg_pkg_postinst cmake_src_compile {defined}; do
                eval \"$name() {{ echo $name; }}\"
            done
            source {EBUILD}; echo $(pkg_setup; pkg_postinst; src_unpack; src_compile)"
        );
        project.bash(&script).ok().stdout
    };
    assert_eq!(
        run(""),
        "python-any-r1_pkg_setup after before xdg_pkg_postinst default after cmake_src_compile after\n"
    );
    assert_eq!(
        run("ours_pkg_setup ours_src_unpack ours_src_compile"),
        "ours_pkg_setup after before xdg_pkg_postinst ours_src_unpack after cmake_src_compile after\n"
    );
}

#[test]
fn any_phase_a_helper_and_bash_after_the_variables_are_accepted() {
    let project = generated(
        "inherit: distutils-r1
globals: distutils_enable_tests pytest
phases:
  python_install_all: {after: dodoc -r examples}
  python_test: epytest tests
  pkg_nofetch: einfo Ask for it
  my_Helper: echo help
",
    );
    let functions = "distutils_enable_tests pytest

my_Helper() {
\techo help
}

pkg_nofetch() {
\teinfo Ask for it
}

python_test() {
\tepytest tests
}

python_install_all() {
\tdistutils-r1_python_install_all

\tdodoc -r examples
}
";
    assert_has(&project.read(EBUILD), &[functions]);
}

#[test]
fn products_are_checked_when_src_install_is_replaced() {
    let project = generated("    products: {programs: demo}\nphases: {src_install: dobin demo}\n");
    let checked = "src_install() {\n\tdobin demo\n\n\tnvidia-products_check\n}";
    assert_has(
        &project.read(EBUILD),
        &[checked, "inherit cmake nvidia-products"],
    );
}

#[test]
fn eclass_variables_and_calls_go_wherever_gentoo_has_them() {
    let project = generated(
        r#"use: {python: P, rocm: R, test: }
required-use: |
  rocm? ( ${ROCM_REQUIRED_USE} )
  python? ( || ( python_targets_python3_13 python_targets_python3_14 ) )
restrict: "test? ( userpriv ) mirror"
rdepend: |
  dev-python/pybind11[${PYTHON_USEDEP}]
  rocm? ( >=dev-util/hip-${ROCM_VERSION}:= )
  python? (
    $(python_gen_cond_dep '
      app-misc/other[${PYTHON_USEDEP}]
    ' 3.13)
  )
"#,
    );
    assert_has(
        &project.read(EBUILD),
        &[
            "\n\trocm? ( ${ROCM_REQUIRED_USE} )\n",
            "RESTRICT=\"mirror !test? ( test ) test? ( userpriv )\"",
            "RDEPEND=\"
\tdev-python/pybind11[${PYTHON_USEDEP}]
\trocm? ( >=dev-util/hip-${ROCM_VERSION}:= )
\tpython? (
\t\t$(python_gen_cond_dep '
\t\t\tapp-misc/other[${PYTHON_USEDEP}]
\t\t' 3.13)
\t)
\"",
        ],
    );
    let planned = project.run("plan --sm 90 --use maximal --json").ok().json();
    assert_eq!(
        planned["cells"][0]["use"],
        serde_json::json!(["python", "rocm"])
    );

    // A package is a build input even if only a call names it.
    let project = project.committed();
    project.write(
        "specs/app-misc/other/package.yaml",
        "extends: app-misc/demo\nrdepend: null\n",
    );
    project
        .run("plan --sm 90 --changed-since HEAD")
        .ok()
        .says("app-misc/demo");
}

#[test]
fn an_option_can_depend_on_a_flag_or_follow_a_hooks_own() {
    for (build, phase, array, sign) in [
        ("cmake: {options", "src_configure", "mycmakeargs", "-D"),
        ("meson: {options", "src_configure", "emesonargs", "-D"),
        ("make: {variables", "src_compile", "MY_MAKE_ARGS", ""),
    ] {
        let build = format!("{build}: {{'on?': {{B: 2, C: 3}}, A: 1, '!on?': {{D: 4}}}}}}");
        let project =
            Project::with_demo(&(SOURCE_SPEC.replace("cmake:", &build) + "use: {'on': O}\n"));
        let options = |on: bool| {
            let script = format!(
                "nvoverlay generate >&2; inherit() {{ :; }}; use() {{ {on}; }}
                for name in cmake_src_configure meson_src_configure emake; do eval $name'() {{ echo ${{{array}[@]}}; }}'; done
                source {EBUILD}; {phase}"
            );
            project.bash(&script).ok().stdout
        };
        assert_eq!(options(true), format!("{sign}A=1 {sign}B=2 {sign}C=3\n"));
        project.append(
            SPEC,
            &format!("phases: {{{phase}: {{before: {array}+=( mine )}}}}\n"),
        );
        assert_eq!(options(false), format!("mine {sign}A=1 {sign}D=4\n"));
    }
}

#[test]
fn a_virtual_needs_no_upstream_and_no_build() {
    let project = Project::empty();
    project.write(
        "specs/virtual/gpu-blas/package.yaml",
        "description: Virtual for BLAS\nrdepend: '|| ( a/b a/c )'\n",
    );
    project
        .run("generate")
        .ok()
        .says("bump virtual/gpu-blas --to VERSION");
    project.run("bump").ok().says("name its version with --to");
    project
        .bash(
            "nvoverlay bump gpu-blas --to 0; nvoverlay bump; nvoverlay outdated; nvoverlay verify",
        )
        .ok();
    let ebuild = project.read("overlay/virtual/gpu-blas/gpu-blas-0.ebuild");
    let body = "EAPI=8

DESCRIPTION=\"Virtual for BLAS\"

SLOT=\"0\"
KEYWORDS=\"~amd64 ~arm64\"

RDEPEND=\"|| ( a/b a/c )\"
";
    assert!(ebuild.ends_with(body), "{ebuild}");
}

#[test]
fn a_spec_gives_remote_ids_and_properties() {
    let rest = "use: {ask: Ask}\nproperties: [test_network, 'ask? ( interactive )']\n\
                remote-ids: {github: [example/demo, example/fork], cpe: 'cpe:/a:r&d:demo'}\n";
    let project = Project::with_demo(&format!("{SOURCE_SPEC}{rest}"));
    project.run("generate").ok();
    let ebuild = project.read(EBUILD);
    assert!(ebuild.contains("\nPROPERTIES=\"test_network ask? ( interactive )\"\n"));
    let upstream = r#"
	<upstream>
		<remote-id type="github">example/demo</remote-id>
		<remote-id type="cpe">cpe:/a:r&amp;d:demo</remote-id>
		<remote-id type="github">example/fork</remote-id>
	</upstream>
"#;
    let metadata = project.read("overlay/app-misc/demo/metadata.xml");
    assert!(metadata.contains(upstream), "{metadata}");

    project.edit(SPEC, "cpe: ", "pypi: demo, cpe: ");
    project.run("bump demo --to 1.0").ok();
    assert!(project.read(EBUILD).contains(" -> ${P}.gh.tar.gz\""));

    project.edit(SPEC, "ask? (", "aks? (");
    project
        .run("generate")
        .exits(2)
        .says("`aks` is not declared");
}
