//! The variables that the ebuild templates get.

use std::num::NonZeroU32;
use std::time::Duration;

use itertools::Itertools;
use serde::Serialize;

use super::cuda::CudaVariables;
use super::spelling::with_variables;
use super::src_uri::{self, by_flag};
use super::{Templates, bash};

use crate::gentoo::{DepTree, PackageName, UseFlag, Version};
use crate::resolve::{Archive, Ebuild, Function};
use crate::spec::{
    AbsPath, Build, Framework, Line, OptionGroup, OptionalLibraries, Problem, Project, Sandbox,
    Skip, Submodule, Terms, Timeout, Url,
};

const DEFAULT_TIMEOUT: Timeout = Timeout(Duration::from_secs(600));

/// The variables of an ebuild template. The manual has a table of them, which a test compares with this struct.
#[derive(Serialize)]
struct EbuildVariables<'a> {
    package: &'a PackageName,
    version: &'a Version,
    copyright: &'a Option<Line>,
    preamble: &'a Option<String>,
    globals: &'a Option<String>,
    eclasses: Vec<&'a str>,
    description: &'a Line,
    homepage: Vec<&'a str>,
    git: Option<GitVariables<'a>>,
    /// False for a package that has no sources, and so is not built against anything.
    has_sources: bool,
    base_uri: Option<String>,
    src_uri: Vec<String>,
    distfiles: Vec<DistfileVariables<'a>>,
    source_dir: Option<String>,
    download_mib: Vec<String>,
    license: String,
    slot: &'a str,
    keywords: &'a [String],
    iuse: Vec<String>,
    required_use: Vec<String>,
    properties: Vec<String>,
    restrict: &'a [String],
    rdepend: Vec<String>,
    depend: Vec<String>,
    bdepend: Vec<String>,
    pdepend: Vec<String>,
    optional_libraries: &'a [OptionalLibraries],
    replaced_requirements: Vec<&'a String>,
    patches: Vec<String>,
    #[serde(serialize_with = "build_settings")]
    build: &'a Build,
    option_groups: Vec<OptionGroup<'a>>,
    /// True if the spec's bash has already started the array of options.
    adds_to_options: bool,
    products: ProductVariables,
    cuda: CudaVariables<'a>,
    test: Option<TestVariables<'a>>,
    /// True if the ebuild inherits gpu-test.eclass only for the sandbox, and never calls the test runner.
    gpu_sandbox_only: bool,
    functions: Vec<Function<'a>>,
}

#[derive(Serialize)]
struct GitVariables<'a> {
    url: &'a str,
    tag: &'a str,
    commit: Option<&'a str>,
    submodules: Option<Vec<&'a str>>,
}

#[derive(Serialize)]
struct DistfileVariables<'a> {
    name: String,
    url: Option<&'a str>,
    flag: Option<&'a UseFlag>,
    fetch_restricted: bool,
}

#[derive(Serialize)]
struct ProductVariables {
    headers: Vec<String>,
    libraries: Vec<String>,
    programs: Vec<String>,
}

#[derive(Serialize)]
struct TestVariables<'a> {
    sandbox: &'a Sandbox,
    suites: Vec<SuiteVariables<'a>>,
    uninstall: Vec<&'a str>,
    /// True if the test suites run in python_test, once for each version of Python.
    for_each_python: bool,
    /// The function at whose end the programs of the test commands are compiled.
    compile_phase: &'static str,
    /// The function that src_test calls if there is no test suite, or if the suites run in python_test.
    fallback: String,
}

#[derive(Serialize)]
struct SuiteVariables<'a> {
    framework: Framework,
    name: &'a str,
    flag: Option<&'a UseFlag>,
    timeout: Timeout,
    jobs: Option<NonZeroU32>,
    skips: Vec<&'a Skip>,
    /// The bash script of a command. Other kinds of suite have no script.
    script: Option<&'a str>,
    /// The bash that builds what a command runs. It is left out if the command is always skipped, because it may not
    /// compile against this version.
    compile: Option<&'a str>,
    delimiter: String,
}

fn build_settings<S: serde::Serializer>(build: &Build, serializer: S) -> Result<S::Ok, S::Error> {
    match build {
        Build::Prebuilt(settings) => settings.serialize(serializer),
        Build::Toolkit(settings) => settings.serialize(serializer),
        Build::Cmake(settings) => settings.serialize(serializer),
        Build::Make(settings) => settings.serialize(serializer),
        Build::Meson(settings) => settings.serialize(serializer),
        Build::Python(settings) => settings.serialize(serializer),
        Build::Wheel(settings) => settings.serialize(serializer),
        Build::Inherited => serializer.serialize_unit(),
    }
}

pub fn render(
    project: &Project,
    templates: &Templates<'_>,
    ebuild: &Ebuild<'_>,
) -> Result<Vec<u8>, Problem> {
    templates.render(template_of(&ebuild.spec.build), variables(project, ebuild))
}

fn variables<'a>(project: &'a Project, ebuild: &'a Ebuild<'_>) -> EbuildVariables<'a> {
    let spec = &*ebuild.spec;
    let has_tests = !spec.suites().is_empty() || spec.phases.contains_key("src_test");
    let functions = ebuild.functions();
    let src_test = functions.iter().find(|it| it.name == "src_test");
    let eclasses = ebuild.eclasses.for_installing().into_iter();
    let of_build = &ebuild.of_build;
    EbuildVariables {
        package: ebuild.name(),
        version: &ebuild.release.version,
        copyright: &project.settings.copyright,
        preamble: &ebuild.eclasses.preamble,
        globals: &spec.globals,
        eclasses: eclasses.chain(ebuild.eclasses.of_tests).unique().collect(),
        description: &spec.description,
        homepage: spec.homepage.iter().map(Url::as_str).collect(),
        git: git(ebuild),
        has_sources: spec.has_sources(),
        base_uri: src_uri::base_uri(ebuild),
        src_uri: src_uri::lines(ebuild),
        distfiles: distfiles(ebuild),
        source_dir: src_uri::source_dir(ebuild),
        download_mib: src_uri::download_mib(ebuild),
        license: spec.license.to_string(),
        slot: spec.slot.as_deref().unwrap_or("0"),
        keywords: &ebuild.keywords,
        iuse: ebuild
            .flags
            .iter()
            .map(|(name, flag)| format!("{}{name}", if flag.default { "+" } else { "" }))
            .collect(),
        required_use: ebuild.required_use.lines(),
        properties: Vec::from_iter(spec.properties.iter().map(|Terms(it)| it.to_string())),
        restrict: &ebuild.restrict,
        rdepend: [ebuild.rdepend.lines(), of_build.rdepend.lines()].concat(),
        depend: ebuild.depend.lines(),
        bdepend: [&ebuild.bdepend, &of_build.bdepend, &of_build.for_tests]
            .map(DepTree::lines)
            .concat(),
        pdepend: ebuild.pdepend.lines(),
        optional_libraries: &spec.optional_libraries,
        replaced_requirements: ebuild.python.iter().flat_map(|it| &it.replaced).collect(),
        patches: spec
            .patches
            .iter()
            .map(|patch| format!("\"${{FILESDIR}}/{patch}\""))
            .collect(),
        build: &spec.build,
        adds_to_options: spec.begins_options(),
        option_groups: spec.build.option_groups(),
        products: products(&spec.build),
        cuda: CudaVariables::new(project, ebuild),
        test: tests(ebuild, src_test.and_then(|it| it.owner.as_deref())),
        gpu_sandbox_only: spec.opens_gpu() && !has_tests,
        functions,
    }
}

fn template_of(build: &Build) -> &'static str {
    match build {
        Build::Prebuilt(_) => "build/prebuilt.ebuild",
        Build::Toolkit(_) => "build/toolkit.ebuild",
        Build::Cmake(_) => "build/cmake.ebuild",
        Build::Make(_) => "build/make.ebuild",
        Build::Meson(_) => "build/meson.ebuild",
        Build::Python(_) => "build/python.ebuild",
        Build::Wheel(_) => "build/wheel.ebuild",
        Build::Inherited => "skeleton.ebuild",
    }
}

fn git<'a>(ebuild: &'a Ebuild<'_>) -> Option<GitVariables<'a>> {
    let submodules = ebuild.spec.upstream.submodules();
    Some(GitVariables {
        url: ebuild.clones.as_deref()?,
        tag: &ebuild.release.label,
        commit: ebuild.release.commit.as_deref(),
        submodules: submodules.map(|patterns| patterns.iter().map(Submodule::as_str).collect()),
    })
}

fn distfiles<'a>(ebuild: &'a Ebuild<'_>) -> Vec<DistfileVariables<'a>> {
    let distfile = |archive: &'a Archive<'_>| DistfileVariables {
        name: with_variables(&archive.file.name, ebuild),
        url: archive.file.url.as_deref(),
        flag: archive.flag.as_ref(),
        fetch_restricted: archive.file.role.is_fetch_restricted(),
    };
    ebuild.distfiles.iter().map(distfile).collect()
}

fn products(build: &Build) -> ProductVariables {
    let mut headers = Vec::new();
    let mut libraries = Vec::new();
    let mut programs = Vec::new();
    for products in build.products() {
        let flag = products
            .flag
            .as_ref()
            .filter(|flag| !build.always_has(flag));
        headers.extend(products.headers.iter().map(|name| (flag, name)));
        libraries.extend(products.libraries.iter().map(|name| (flag, name)));
        programs.extend(products.programs.iter().map(|name| (flag, name)));
    }
    ProductVariables {
        headers: DepTree(by_flag(headers)).lines(),
        libraries: DepTree(by_flag(libraries)).lines(),
        programs: DepTree(by_flag(programs)).lines(),
    }
}

fn tests<'a>(ebuild: &'a Ebuild<'_>, owner: Option<&str>) -> Option<TestVariables<'a>> {
    let test = &ebuild.spec.test;
    let applies = |skip: &&Skip| {
        skip.version
            .as_ref()
            .is_none_or(|range| range.contains(&ebuild.release.version))
    };
    let suites = ebuild.spec.suites().into_iter().map(|suite| {
        let skips = Vec::from_iter(suite.skips.iter().filter(applies));
        let is_always_skipped = skips.iter().any(|skip| skip.holds_everywhere());
        let compile = suite.compile.filter(|_| !is_always_skipped);
        SuiteVariables {
            framework: suite.framework,
            name: suite.name,
            flag: suite.flag.filter(|it| !ebuild.spec.build.always_has(it)),
            timeout: suite.timeout.unwrap_or(DEFAULT_TIMEOUT),
            jobs: suite.jobs,
            skips,
            script: suite.script,
            compile,
            delimiter: bash::delimiter(&suite.script.into_iter().chain(compile).join("\n")),
        }
    });
    (!test.is_empty()).then(|| TestVariables {
        sandbox: &test.sandbox,
        suites: suites.collect(),
        // distutils-r1 calls python_compile_all once, with a Python that can import the package.
        compile_phase: match ebuild.python {
            Some(_) if !ebuild.spec.replaces("src_compile") => "python_compile_all",
            _ => "src_compile",
        },
        for_each_python: ebuild.python.is_some(),
        fallback: owner.map_or("default".to_owned(), |eclass| format!("{eclass}_src_test")),
        uninstall: test.uninstall.iter().map(AbsPath::as_str).collect(),
    })
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use serde_json::Value;

    use super::*;
    use crate::lock::Role;
    use crate::sample::{self, Draft};

    /// The variables whose fields the manual lists too. The fields of the other variables are keys of a spec.
    const OPENED: [&str; 8] = [
        "cuda",
        "distfiles",
        "functions",
        "git",
        "option_groups",
        "products",
        "test",
        "test.suites",
    ];

    fn names(prefix: &str, value: &Value) -> BTreeSet<String> {
        let fields = value.get(0).unwrap_or(value).as_object();
        let mut found = BTreeSet::new();
        for (field, value) in fields.into_iter().flatten() {
            let name = format!("{prefix}{field}");
            if OPENED.contains(&name.as_str()) {
                found.extend(names(&format!("{name}."), value));
            }
            found.insert(name);
        }
        found
    }

    #[test]
    fn the_manual_lists_exactly_the_variables_that_a_template_gets() {
        let spec = "upstream: {git: {url: 'https://example.org/demo'}}
distfiles: [{url: 'https://example.org/more.zip', name: more.zip}]
build: {cmake: {options: {A: b}}}
test: {commands: {runs: 'true'}}";
        let mut sample = Draft::default().with("demo", spec, "1.0").load();
        let spec = sample.file("demo").spec(&"1.0".parse().unwrap()).unwrap();
        let role = Role::of(&spec.distfiles[0]);
        let lock = sample.locks.get_mut(&sample::package("demo")).unwrap();
        lock.releases[0].files = vec![sample::locked_file("more.zip", role)];
        lock.releases[0].commit = Some("0".repeat(40).parse().unwrap());
        let ebuilds = sample.ebuilds();
        let given = serde_json::to_value(variables(&sample.project, &ebuilds[0])).unwrap();

        let manual = include_str!("../../docs/reference/templates.md");
        let (_, table) = manual.split_once("| Variable | Holds |\n").unwrap();
        let rows = table.lines().take_while(|line| line.starts_with('|'));
        let first_cells = rows.filter_map(|row| row.split('|').nth(1));
        let listed = first_cells.flat_map(|cell| cell.split('`').skip(1).step_by(2));
        assert_eq!(
            BTreeSet::from_iter(listed.map(str::to_owned)),
            names("", &given)
        );
    }
}
