//! Tests of real projects from the Python index, from `new` to their ebuilds.
//! `tests/fixtures/index/README.md` describes the data.

use serde_json::json;

use crate::support::{Project, Upload, repository};

/// Serves a Python project's files as they were on `day`.
fn serve(project: &Project, name: &str, day: &str) {
    let path = repository().join(format!("tests/fixtures/index/{name}.txt"));
    let text = std::fs::read_to_string(path).unwrap();
    let parts = Vec::from_iter(text.split("\n\n").chain([""]));
    let upload = |line: &str| {
        let words = Vec::from_iter(line.split(' '));
        let listed = json!({"requires-python": words[2], "yanked": words.len() > 3});
        let upload = Upload::new(words[1], parts[1]).listed(listed);
        (words[0] <= day).then(|| upload.with("pyproject.toml", parts[2]))
    };
    let uploads = Vec::from_iter(parts[0].lines().filter_map(upload));
    project.server.put_index(name, &uploads);
}

/// Makes a project with the shipped libraries, whose specs say which Python projects they provide.
/// The specs of Python packages are removed, so that `new` can write them.
fn stack() -> Project {
    let project = Project::frozen();
    project
        .bash("rm -r specs/dev-python specs/sci-ml/pytorch-bin")
        .ok();
    project
}

/// Each row has a Python project, its package, its version, the kind of file that its spec takes, and either its
/// RDEPEND or the question that nvoverlay asks. `~/` stands for `dev-python/`. Every Python package also has
/// `[${PYTHON_USEDEP}]`.
const PROJECTS: &str = "
triton | ~/triton-bin | 3.9.0 | wheels |
cuda-pathfinder | ~/cuda-pathfinder | 1.10.2 | wheels |
cuda-bindings | ~/cuda-bindings | 13.5.1 | wheels | >=~/cuda-pathfinder-1.4.2
torch | sci-ml/pytorch-bin | 2.16.0 | wheels | dev-util/nvidia-cuda-toolkit:= =dev-util/nvidia-cuda-toolkit-13* \
    >=dev-libs/cudnn-9.28.1.4 <dev-libs/cudnn-10 >=dev-libs/cusparselt-0.8.1 <dev-libs/cusparselt-1 \
    >=dev-libs/nccl-2.32.3 <dev-libs/nccl-3 >=dev-libs/nvshmem-3.8 <dev-libs/nvshmem-4 \
    >=~/cuda-bindings-13.0.3 <~/cuda-bindings-14 ~/filelock >=~/fsspec-0.8.5 ~/jinja2 >=~/networkx-2.5.1 >=~/setuptools-77.0.3 \
    >=~/sympy-1.13.3 >=~/triton-bin-3.9 <~/triton-bin-3.10 >=~/typing-extensions-4.15 \
    >=dev-util/nvidia-cuda-toolkit-13.2.2[profiler] <dev-util/nvidia-cuda-toolkit-14[profiler]
torchvision | sci-ml/torchvision-bin | 0.29.2 | wheels | ~/numpy >=~/pillow-5.3 !=~/pillow-8.3* >=sci-ml/pytorch-bin-2.14
cuda-core | ~/cuda-core | 1.3.1 | wheels | >=~/cuda-pathfinder-1.4.2 ~/numpy
cuda-python | ~/cuda-python | 13.5.1 | wheels | >=~/cuda-bindings-13.5.1 <~/cuda-bindings-13.6 >=~/cuda-core-1.3 <~/cuda-core-1.4 \
    >=~/cuda-pathfinder-1.1 <~/cuda-pathfinder-2
cupy | ~/cupy | 14.3.0 | setuptools | >=~/cuda-pathfinder-1.3.4 <~/cuda-pathfinder-2 >=~/numpy-2 <~/numpy-2.7
cupy-cuda13x | ~/cupy-bin | 14.3.0 | wheels | ? what the extra `minimal-sysctk13` needs
pycuda | ~/pycuda | 2026.1 | setuptools | ~/mako >=~/platformdirs-2.2 >=~/pytools-2011.2
nvidia-ml-py | ~/nvidia-ml-py | 13.620.70 | setuptools |
nvidia-cutlass-dsl | ~/nvidia-cutlass-dsl | 4.9.1 | wheels | ? but no spec has that name
nvidia-cudnn-frontend | ~/nvidia-cudnn-frontend | 1.35.1 | wheels | ? what the extra `cu13` needs
nvtx | ~/nvtx | 0.2.17 | setuptools |
numba-cuda | ~/numba-cuda | 0.30.4 | wheels | >=~/cuda-bindings-12.9.1 <~/cuda-bindings-14 >=~/cuda-core-0.5.1 <~/cuda-core-2 \
    >=~/cuda-pathfinder-1.4 <~/cuda-pathfinder-2 >=~/numba-0.60 ~/packaging
nvmath-python | ~/nvmath-python | 1.1.0 | wheels | ~/cuda-bindings >=~/cuda-core-0.5 <~/cuda-core-2 \
    >=~/cuda-pathfinder-1.8.4 <~/cuda-pathfinder-2 >=~/numpy-1.25 <~/numpy-3
warp-lang | ~/warp-lang | 1.20.1 | wheels | ~/numpy
bitsandbytes | sci-ml/bitsandbytes-bin | 0.51.0 | wheels | >=~/numpy-1.17 >=~/packaging-20.9 >=sci-ml/pytorch-bin-2.6 <sci-ml/pytorch-bin-3
flash-attn | ~/flash-attn | 2.8.3_p2 | setuptools | ~/einops sci-ml/pytorch-bin
xformers | ~/xformers | 0.0.36 | setuptools | ~/mslk ~/numpy >=sci-ml/pytorch-bin-2.10
flashinfer-python | ~/flashinfer-python | 0.7.8_p1 | setuptools | ? what the extra `win32` needs
safetensors | sci-ml/safetensors | 0.8.0 | maturin |
accelerate | sci-ml/accelerate | 1.16.0 | setuptools | >=~/huggingface-hub-0.21 >=~/numpy-1.17 >=~/packaging-20 ~/psutil ~/pyyaml \
    >=sci-ml/pytorch-bin-2.6 >=sci-ml/safetensors-0.4.3
jax-cuda13-plugin | ~/jax-cuda13-plugin | 0.12.2 | wheels | ~~/jax-cuda13-pjrt-0.12.2
onnxruntime-gpu | sci-libs/onnxruntime-gpu-bin | 1.32.0 | wheels | ~/flatbuffers >=~/numpy-1.21.6 ~/packaging >=~/protobuf-4.25.8";

#[test]
fn each_project_gives_the_version_and_dependencies_of_a_maintainer_or_a_question() {
    let project = stack();
    for row in PROJECTS.trim().lines() {
        let row = row.replace("~/", "dev-python/");
        let [name, package, version, takes, expected] =
            Vec::from_iter(row.split('|').map(str::trim))[..]
        else {
            panic!("{row}")
        };
        serve(&project, name, "9999");
        let mut new = format!("new {package} --pypi {name}");
        for (question, answer) in [
            ("--license", "MIT"),
            ("--homepage", "https://example.org"),
            ("", ""),
        ] {
            match project.run(&new) {
                ran if ran.code == Some(0) => break,
                ran if ran.stderr.contains(question) => new += &format!(" {question} {answer}"),
                _ => {}
            }
        }
        let spec = project.read(&format!("specs/{package}/package.yaml"));
        assert!(spec.contains(takes), "{spec}");

        let bumped = project.run(&format!("bump {package}")).ok();
        if let Some(question) = expected.strip_prefix("? ") {
            bumped
                .says(question)
                .says("`python: map:`")
                .never_says("add ");
            continue;
        }
        assert_eq!(project.locked(package), version);
        let variable = |name| project.variable(package, version, name);
        assert_eq!(
            variable("PYTHON_COMPAT"),
            "python3_12 python3_13 python3_14",
            "{name}"
        );
        assert!(variable("KEYWORDS").ends_with("~amd64 ~arm64"), "{name}");
        assert_eq!(variable("RDEPEND").replace("[U]", ""), expected, "{name}");
    }
}

#[test]
fn new_asks_for_a_licence_or_a_homepage_that_the_metadata_does_not_settle() {
    let project = Project::empty();
    for (name, question) in [
        ("torchvision", "--license"),
        ("nvmath-python", "--homepage"),
    ] {
        serve(&project, name, "9999");
        let new = format!("new dev-python/{name} --pypi {name}");
        project.run(&new).exits(2).says(question);
    }
}

#[test]
fn an_extra_brings_the_libraries_and_a_part_of_the_toolkit_does_not_bound_its_version() {
    let (project, package) = (stack(), "dev-python/jax-cuda13-plugin");
    serve(&project, "jax-cuda13-plugin", "9999");
    project
        .run(&format!("new {package} --pypi jax-cuda13-plugin"))
        .ok();
    let spec = format!("specs/{package}/package.yaml");
    project.edit(
        &spec,
        "# python: {extras",
        "cuda: {majors: 13}\npython: {extras",
    );
    project.run(&format!("bump {package}")).ok();
    assert_eq!(
        project.variable(package, "0.12.2", "RDEPEND"),
        "dev-util/nvidia-cuda-toolkit:= =dev-util/nvidia-cuda-toolkit-13* >=dev-libs/cudnn-9.12.0.46 <dev-libs/cudnn-10 \
         >=dev-libs/nccl-2.27.7 >=dev-libs/nvshmem-3.3.20 ~dev-python/jax-cuda13-pjrt-0.12.2[U] \
         dev-util/nvidia-cuda-toolkit[profiler]"
    );
}

#[test]
fn a_part_of_the_toolkit_and_cupys_wheels_need_a_cuda_major() {
    let (project, package) = (Project::frozen(), "dev-python/demo");
    let path = format!("specs/{package}/package.yaml");
    let spec = "description: A demo\nhomepage: https://example.org\nlicense: MIT
upstream: {pypi: {name: demo, wheels: true}}\nbuild: wheel\n";
    project.write(&path, spec);
    let lines = ["nvidia-cublas==13.4.0.1", "cupy-cuda13x>=14"];
    let wheel = Upload::wheel("demo", "1.0", "py3-none-any", &lines);
    project.server.put_index("demo", &[wheel]);
    let asked = project.run("bump demo").ok().never_says("add 1.0");
    asked
        .says("a part of the toolkit of one CUDA major version")
        .says("only for CUDA 13");

    project.append(&path, "cuda: {majors: 13}\n");
    project.run("bump demo").ok();
    let rdepend = project.variable(package, "1.0", "RDEPEND");
    for atom in [
        "=dev-util/nvidia-cuda-toolkit-13*",
        ">=dev-python/cupy-14[U]",
    ] {
        assert!(rdepend.split(' ').any(|it| it == atom), "{rdepend}");
    }
}

#[test]
fn of_a_wheel_that_was_built_again_the_last_build_is_taken() {
    let project = stack();
    serve(&project, "torch", "2026-03-11");
    project
        .bash("nvoverlay new sci-ml/torch --pypi torch; nvoverlay bump torch")
        .ok();
    let sources = project.variable("sci-ml/torch", "2.10.0", "SRC_URI");
    assert!(sources.contains(r#""${PV}-3" cp313 cp313-manylinux_2_28_x86_64"#));
    assert!(sources.contains(r#""${PV}" cp313 cp313-manylinux_2_28_aarch64"#));
    assert_eq!(sources.matches("pypi_wheel_url").count(), 6);
}

#[test]
fn a_yanked_sdist_is_not_taken() {
    let project = Project::empty();
    serve(&project, "cupy", "2025-07-03");
    project
        .bash("nvoverlay new dev-python/cupy --pypi cupy; nvoverlay bump")
        .ok();
    assert_eq!(project.locked("dev-python/cupy"), "13.4.1");
}
