//! The dependencies that follow from how a package is built and tested.

use std::collections::BTreeMap;

use super::archives::{atom, flag};
use super::flags::Flag;
use super::python_build::is_for_one_python;
use crate::cuda::Support;
use crate::gentoo::{Dep, DepTree, FlagTest, UseFlag};
use crate::spec::{Build, Dependency, Framework, Spec};

#[derive(Debug, Default)]
pub struct BuildDepends {
    pub rdepend: DepTree<Dependency>,
    pub bdepend: DepTree<Dependency>,
    /// The test frameworks, which also go into BDEPEND.
    pub for_tests: DepTree<Dependency>,
}

impl BuildDepends {
    pub(super) fn new(
        spec: &Spec,
        unpackers: Vec<Dep<Dependency>>,
        support: Option<&Support>,
        flags: &BTreeMap<UseFlag, Flag>,
    ) -> Self {
        Self {
            rdepend: DepTree(
                support
                    .map(|support| compilers(support, flags))
                    .unwrap_or_default(),
            ),
            bdepend: DepTree(Vec::from_iter(
                unpackers.into_iter().chain(patcher(&spec.build)),
            )),
            for_tests: DepTree(test_frameworks(spec)),
        }
    }
}

/// Returns the dependencies on the compilers that a CUDA toolkit's nvcc accepts.
fn compilers(support: &Support, flags: &BTreeMap<UseFlag, Flag>) -> Vec<Dep<Dependency>> {
    let mut all = vec![atom(format!("<sys-devel/gcc-{}_pre[cxx]", support.gcc + 1))];
    if flags.contains_key("clang") {
        let clang = atom(format!("<llvm-core/clang-{}_pre", support.clang + 1));
        all.push(Dep::when(FlagTest::on(flag("clang")), vec![clang]));
    }
    all
}

fn patcher(build: &Build) -> Option<Dep<Dependency>> {
    let sets_runpath = matches!(build, Build::Prebuilt(prebuilt) if !prebuilt.runpath.is_empty());
    sets_runpath.then(|| atom("dev-util/patchelf"))
}

fn test_frameworks(spec: &Spec) -> Vec<Dep<Dependency>> {
    if !spec
        .suites()
        .iter()
        .any(|suite| suite.framework == Framework::Pytest)
    {
        return Vec::new();
    }
    let pytest = match spec.build {
        Build::Python(_) if is_for_one_python(spec) => {
            "$(python_gen_cond_dep 'dev-python/pytest[${PYTHON_USEDEP}]')"
        }
        Build::Python(_) | Build::Wheel(_) => "dev-python/pytest[${PYTHON_USEDEP}]",
        _ => "dev-python/pytest",
    };
    vec![Dep::when(FlagTest::on(flag("test")), vec![atom(pytest)])]
}
