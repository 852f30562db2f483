//! Tests of how Portage reads the ebuilds of `examples/specs`. In these tests, each distfile is a few bytes of text.

use crate::support::{Project, System, repository};

/// Each entry has a package version, and the words that its metadata must have after each key.
const EXPECTED: [(&str, &[&str]); 11] = [
    (
        "dev-libs/cutlass-4.2.1",
        &[
            "IUSE tools",
            "RDEPEND dev-util/nvidia-cuda-toolkit:=",
            "SRC_URI /v4.2.1.tar.gz",
        ],
    ),
    (
        "dev-libs/cutlass-9999",
        &["PROPERTIES live", "BDEPEND dev-vcs/git"],
    ),
    (
        "sci-ml/ggml-0.21.0",
        &[
            "IUSE amdgpu_targets_gfx1030",
            "REQUIRED_USE amdgpu_targets_gfx1030",
            "RDEPEND >=sci-libs/hipBLAS-6.3:=[amdgpu_targets_",
            "SLOT 0/0.21.0",
        ],
    ),
    (
        "sci-misc/llama-cpp-0_pre8838",
        &[
            "SRC_URI /b8838.tar.gz -> llama-cpp-0_pre8838.tar.gz",
            "IUSE cpu_flags_x86_avx2",
            "RDEPEND cuda? (",
        ],
    ),
    ("sci-misc/llama-cpp-9999", &["PROPERTIES live"]),
    (
        "sys-libs/libnvidia-container-1.18.0",
        &[
            "IUSE +seccomp",
            "SRC_URI -> nvidia-modprobe-550.54.14.tar.gz",
        ],
    ),
    (
        "app-containers/nvidia-container-toolkit-1.18.0",
        &[
            "BDEPEND dev-lang/go",
            "RDEPEND ~sys-libs/libnvidia-container-1.18.0",
        ],
    ),
    (
        "media-libs/nvidia-vaapi-driver-0.0.14",
        &[
            "BDEPEND dev-build/meson",
            "DEPEND >=media-libs/nv-codec-headers",
        ],
    ),
    (
        "dev-python/pycuda-2026.1",
        &[
            "IUSE python_targets_python3_13",
            "RDEPEND dev-python/mako[python_targets_",
            "RESTRICT test? ( userpriv )",
            "BDEPEND dev-python/pytest[python_targets_",
        ],
    ),
    (
        "sci-ml/ollama-bin-0.30.5",
        &[
            "SRC_URI -> ollama-bin-0.30.5-ollama-linux-arm64.tar.zst",
            "SRC_URI rocm? ( https://",
            "RESTRICT strip",
            "DEFINED_PHASES install unpack",
        ],
    ),
    (
        "virtual/llama-server-0",
        &["RDEPEND || ( sci-misc/llama-cpp[cuda?] sci-ml/ollama-bin[cuda?] )"],
    ),
];

fn locked_examples() -> Project {
    let project = Project::empty();
    project
        .bash(&format!(
            "cp -r '{}'/examples/specs/. specs",
            repository().display()
        ))
        .ok();
    for path in [
        "NVIDIA/cutlass/archive/refs/tags/v4.2.1.tar.gz",
        "ggml-org/ggml/archive/refs/tags/v0.21.0.tar.gz",
        "ggml-org/llama.cpp/archive/refs/tags/b8838.tar.gz",
        "NVIDIA/libnvidia-container/archive/refs/tags/v1.18.0.tar.gz",
        "NVIDIA/nvidia-modprobe/archive/550.54.14.tar.gz",
        "NVIDIA/nvidia-container-toolkit/archive/refs/tags/v1.18.0.tar.gz",
        "elFarto/nvidia-vaapi-driver/archive/refs/tags/v0.0.14.tar.gz",
        "ollama/ollama/releases/download/v0.30.5/ollama-linux-amd64.tar.zst",
        "ollama/ollama/releases/download/v0.30.5/ollama-linux-amd64-rocm.tar.zst",
        "ollama/ollama/releases/download/v0.30.5/ollama-linux-arm64.tar.zst",
    ] {
        project.server.put_archive(&format!("/{path}"), path);
    }
    project.server.put_tags("ggml-org/llama.cpp", &["b8838"]);
    let assets =
        r#"[{"name": "ollama-linux-amd64.tar.zst"}, {"name": "ollama-linux-arm64.tar.zst"}]"#;
    project.server.put_releases(
        "ollama/ollama",
        format!(r#"[{{"tag_name": "v0.30.5", "assets": {assets}}}]"#),
    );
    let line = format!("{} refs/tags/v2026.1\n", "a".repeat(40));
    let refs = format!(
        "001e# service=git-upload-pack\n0000{:04x}{line}0000",
        line.len() + 4
    );
    project.server.put("/inducer/pycuda.git/info/refs", refs);

    for (cpv, _) in EXPECTED.iter().filter(|(cpv, _)| !cpv.ends_with("9999")) {
        let (name, version) = cpv.rsplit_once('-').unwrap();
        project.run(&format!("bump {name} --to {version}")).ok();
    }
    project.run("check").ok();
    project
}

#[test]
#[ignore = "needs the test environment: use tests/run"]
fn portage_reads_the_flags_dependencies_and_sources_of_each_example() {
    let project = locked_examples();
    let system = System::new(&project);
    for (cpv, facts) in EXPECTED {
        let facts = Vec::from_iter(facts.iter().map(|fact| fact.split_once(' ').unwrap()));
        let keys = Vec::from_iter(facts.iter().map(|(key, _)| *key)).join(" ");
        let values = system
            .sh(&format!("portageq metadata / ebuild {cpv} {keys}"))
            .ok()
            .never_says("QA Notice")
            .stdout;
        assert_eq!(values.lines().count(), facts.len());
        for ((key, words), value) in facts.iter().zip(values.lines()) {
            assert!(value.contains(words), "{cpv}: {key} is {value}");
        }
    }
}

/// llama.cpp's `common/build-info.cpp.in` makes this option the value of an `int`.
#[test]
fn llama_cpp_gets_a_number_as_its_build_number() {
    let project = locked_examples();
    let ebuild = "overlay/sci-misc/llama-cpp/llama-cpp-0_pre8838.ebuild";
    let option = project
        .bash(&format!(
            "PV=0_pre8838; eval echo $(grep -e -DLLAMA_BUILD_NUMBER {ebuild})"
        ))
        .ok()
        .stdout;
    assert_eq!(option.trim(), "-DLLAMA_BUILD_NUMBER=8838");
}

fn read(path: &str) -> String {
    std::fs::read_to_string(repository().join(path)).unwrap()
}

fn spec_of(name: &str) -> String {
    read(&format!("examples/specs/{name}/package.yaml"))
}

#[test]
fn the_manual_quotes_three_examples_whole() {
    let manual = read("docs/reference/example-specs.md");
    for name in ["sci-ml/ggml", "sci-misc/llama-cpp", "dev-python/pycuda"] {
        let spec = spec_of(name);
        let (_, keys) = spec.split_once("package.schema.json\n").unwrap();
        assert!(manual.contains(keys), "{name}");
    }
}

#[test]
fn an_example_that_was_never_built_says_so_in_its_first_line() {
    let manual = read("docs/reference/example-specs.md");
    for category in std::fs::read_dir(repository().join("examples/specs")).unwrap() {
        let category = category.unwrap();
        for package in std::fs::read_dir(category.path()).unwrap() {
            let (category, package) = (category.file_name(), package.unwrap().file_name());
            let name = format!("{}/{}", category.display(), package.display());
            let row = manual
                .lines()
                .find(|line| line.starts_with(&format!("| {name} |")))
                .unwrap_or_else(|| panic!("the manual does not list {name}"));
            let says_so = spec_of(&name).starts_with("# This example has never been built.\n");
            assert_eq!(says_so, row.ends_with("| Never |"), "{name}");
        }
    }
}
