//! The eclasses that an ebuild inherits, and the phases that they export.

use itertools::join;

use super::python_build::is_for_one_python;
use super::{PythonPackage, unpacking};
use crate::python::PythonVersion;
use crate::spec::{Build, PackageFile, Spec};

const FROM_PREPARE_TO_INSTALL: &[&str] = &[
    "src_prepare",
    "src_configure",
    "src_compile",
    "src_test",
    "src_install",
];
/// The functions for which distutils-r1.eclass has a default, which runs unless the ebuild defines the function.
const DISTUTILS_DEFAULTS: &[&str] = &[
    "python_prepare_all",
    "python_compile",
    "python_install",
    "python_install_all",
];

/// The phases that each known eclass exports. The table is needed because `generate` does not read ::gentoo. A test
/// compares the table with the real eclasses.
const EXPORTS: &[(&str, &[&str])] = &[
    ("check-reqs", &["pkg_pretend", "pkg_setup"]),
    ("cmake", FROM_PREPARE_TO_INSTALL),
    ("cuda", &["src_prepare"]),
    (
        "cuda-library-bin",
        &["src_unpack", "src_compile", "src_install"],
    ),
    (
        "cuda-toolkit",
        &["src_unpack", "src_prepare", "src_install", "pkg_postinst"],
    ),
    ("distutils-r1", FROM_PREPARE_TO_INSTALL),
    ("git-r3", &["src_unpack"]),
    ("linux-info", &["pkg_setup"]),
    (
        "meson",
        &["src_configure", "src_compile", "src_test", "src_install"],
    ),
    (unpacking::ECLASS, &["src_unpack"]),
    (
        "nvidia-prebuilt",
        &["pkg_pretend", "pkg_setup", "src_unpack"],
    ),
    ("python-any-r1", &["pkg_setup"]),
    ("python-single-r1", &["pkg_setup"]),
    ("python-wheel", &["src_unpack", "python_compile"]),
    ("unpacker", &["src_unpack"]),
    ("xdg", &["pkg_preinst", "pkg_postinst", "pkg_postrm"]),
];

const EXPORT_NOTHING: &[&str] = &[
    "autotools",
    "bash-completion-r1",
    "cuda-gencode",
    "cuda-layout",
    "cuda-library",
    "desktop",
    "edo",
    "flag-o-matic",
    "gpu-test",
    "multilib",
    "multiprocessing",
    "nvidia-products",
    "optfeature",
    "prefix",
    "pypi",
    "python-r1",
    "rocm",
    "shell-completion",
    "systemd",
    "tmpfiles",
    "toolchain-funcs",
    "udev",
    "wrapper",
];

/// An ebuild's eclasses, in the order of the inherit line. If two eclasses export a phase, the later one runs it.
#[derive(Debug)]
pub struct Eclasses {
    /// Bash that goes before the inherit line.
    pub preamble: Option<String>,
    /// The eclass that unpacks archives, then the eclasses that the spec names, and then the eclass that clones.
    pub first: Vec<String>,
    pub of_build: Vec<&'static str>,
    pub of_tests: Option<&'static str>,
}

/// The eclass that runs a phase, unless the ebuild replaces that phase.
#[derive(Debug, Default)]
pub struct Owner {
    pub eclass: Option<String>,
    /// The eclasses that are inherited after `eclass`, and whose exports are not known. The last one comes first.
    pub unknown: Vec<String>,
}

impl Eclasses {
    pub(super) fn new(
        file: &PackageFile,
        spec: &Spec,
        python: Option<&PythonPackage<'_>>,
        is_cloned: bool,
        has_skipped_archive: bool,
    ) -> Self {
        let own = spec.inherit.iter().map(ToString::to_string);
        let tests_on_gpu = !spec.suites().is_empty() || spec.opens_gpu();
        let mut eclasses = Self {
            preamble: preamble(file, spec, python),
            first: own.chain(is_cloned.then(|| "git-r3".to_owned())).collect(),
            of_build: of_build(&spec.build),
            of_tests: tests_on_gpu.then_some("gpu-test"),
        };
        // A package of wheels needs no entry here, because python-wheel.eclass inherits pypi.eclass.
        if spec.upstream.pypi().is_some_and(|feed| !feed.wheels) {
            eclasses.of_build.push("pypi");
        }
        // An ebuild that clones must also unpack its distfiles, which git-r3.eclass does not do.
        let owner = eclasses.owner("src_unpack", spec).eclass;
        let is_left_to_portage = owner.is_none_or(|name| is_cloned && name == "git-r3");
        if has_skipped_archive && is_left_to_portage && !spec.replaces("src_unpack") {
            // This eclass goes first, so that an eclass whose exports are not known can still run the phase.
            eclasses.first.insert(0, unpacking::ECLASS.to_owned());
        }
        eclasses
    }

    /// Lists each eclass once, and leaves out the eclass that is only for tests.
    pub fn for_installing(&self) -> Vec<&str> {
        let mut names = Vec::from_iter(self.first.iter().map(String::as_str));
        for name in &self.of_build {
            if !names.contains(name) {
                names.push(name);
            }
        }
        names
    }

    pub(super) fn owner(&self, phase: &str, spec: &Spec) -> Owner {
        let mut owner = Owner::default();
        let names = self
            .first
            .iter()
            .map(String::as_str)
            .chain(self.of_build.iter().copied());
        for name in names.rev() {
            if !is_known(name) {
                owner.unknown.push(name.to_owned());
                continue;
            }
            let mut with_base = [name].into_iter().chain(base_of(name, spec));
            if let Some(exporter) = with_base.find(|name| exports(name, phase, spec)) {
                owner.eclass = Some(exporter.to_owned());
                break;
            }
        }
        owner
    }
}

fn of_build(build: &Build) -> Vec<&'static str> {
    let mut eclasses = match build {
        Build::Prebuilt(_) if build.has_cuda_builds() => return vec!["cuda-library-bin"],
        Build::Prebuilt(_) => return vec!["nvidia-prebuilt"],
        Build::Toolkit(_) => return vec!["cuda-toolkit"],
        Build::Cmake(_) => vec!["cmake"],
        Build::Meson(_) => vec!["meson"],
        Build::Python(_) => vec!["distutils-r1"],
        Build::Wheel(_) => vec!["python-wheel"],
        Build::Make(make) if make.gencode.is_some() => vec!["cuda-gencode"],
        Build::Make(_) | Build::Inherited => Vec::new(),
    };
    // cuda-library.eclass, like the eclasses of binary packages, checks the expected files itself.
    if matches!(build, Build::Make(make) if make.library.is_some()) {
        eclasses.push("cuda-library");
    } else if !build.products().is_empty() {
        eclasses.push("nvidia-products");
    }
    eclasses
}

/// Returns the bash that goes before the inherit line: the variables that the build's eclasses need, and then the
/// spec's `preamble`.
fn preamble(file: &PackageFile, spec: &Spec, python: Option<&PythonPackage<'_>>) -> Option<String> {
    let mut lines = Vec::new();
    if let Build::Python(build) = &spec.build {
        lines.extend(build.extension.then(|| "DISTUTILS_EXT=1".to_owned()));
        lines.extend(build.single.then(|| "DISTUTILS_SINGLE_IMPL=1".to_owned()));
        lines.push(format!("DISTUTILS_USE_PEP517={}", build.backend));
    }
    if let Some(feed) = spec
        .upstream
        .pypi()
        .filter(|it| *it.name != *file.name.name())
    {
        lines.push(format!("PYPI_PN={}", feed.name));
    }
    if let Some(python) = python {
        let targets = join(python.targets.iter().map(PythonVersion::target), " ");
        lines.extend(
            (!spec.presets("PYTHON_COMPAT")).then(|| format!("PYTHON_COMPAT=( {targets} )")),
        );
        lines.extend(
            python
                .is_compiled_wheel()
                .then(|| "PYTHON_WHEEL_COMPILED=1".to_owned()),
        );
    }
    lines.extend(spec.preamble.clone());
    (!lines.is_empty()).then(|| lines.join("\n"))
}

fn is_known(eclass: &str) -> bool {
    EXPORT_NOTHING.contains(&eclass) || EXPORTS.iter().any(|(name, _)| *name == eclass)
}

/// Returns the eclass that `eclass` inherits, if that eclass exports phases too.
fn base_of(eclass: &str, spec: &Spec) -> Option<&'static str> {
    match eclass {
        "cuda-library-bin" | "cuda-toolkit" => Some("nvidia-prebuilt"),
        "python-wheel" => Some("distutils-r1"),
        "distutils-r1" if is_for_one_python(spec) => Some("python-single-r1"),
        _ => None,
    }
}

fn exports(eclass: &str, phase: &str, spec: &Spec) -> bool {
    if eclass == "distutils-r1" && DISTUTILS_DEFAULTS.contains(&phase) {
        return true;
    }
    if eclass == "distutils-r1" && spec.presets("DISTUTILS_OPTIONAL") {
        return false;
    }
    EXPORTS
        .iter()
        .any(|(name, phases)| *name == eclass && phases.contains(&phase))
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;
    use std::path::Path;

    use super::*;

    #[test]
    #[ignore = "needs the test environment: use tests/run"]
    fn the_table_says_what_the_eclasses_export() {
        let rig = std::env::var("NVOVERLAY_RIG").expect("use tests/run");
        let folders = [
            Path::new(env!("CARGO_MANIFEST_DIR")).join("templates/eclass"),
            Path::new(&rig).join("gentoo/eclass"),
        ];
        let silent = EXPORT_NOTHING.iter().map(|name| (*name, &[][..]));
        // An eclass may export more phases for older EAPIs, or for a variable that nvoverlay never sets.
        let branches = r"(?ms)^\s*[0-7|]+\)$.*?;;|^if \[\[ -n \$\{PYPI_VERIFY_REPO\}.*?^fi$";
        let not_taken = regex::Regex::new(branches).unwrap();
        let mut compared = 0;
        for (name, phases) in EXPORTS.iter().copied().chain(silent) {
            let read = |folder: &std::path::PathBuf| {
                std::fs::read_to_string(folder.join(format!("{name}.eclass"))).ok()
            };
            let Some(text) = folders.iter().find_map(read) else {
                continue;
            };
            let text = not_taken.replace_all(&text, "");
            let lines = text
                .lines()
                .filter_map(|line| line.trim().strip_prefix("EXPORT_FUNCTIONS "));
            let mut exported = BTreeSet::from_iter(lines.flat_map(str::split_whitespace));
            // Only a phase can be exported, so an eclass defines a function of distutils-r1 under its bare name.
            let is_defined = |name: &&str| text.contains(&format!("\n{name}() {{"));
            exported.extend(DISTUTILS_DEFAULTS.iter().copied().filter(is_defined));
            assert_eq!(exported, phases.iter().copied().collect(), "{name}");
            compared += 1;
        }
        assert!(compared > 12);
    }
}
