//! Results of a night's real size, with planted faults: 291 cells on three hosts and seven CUDA releases.

use serde_json::{Value, json};

use super::Project;

const CUDA: [&str; 7] = ["11.8", "12.6", "12.8", "12.9", "13.0", "13.1", "13.2"];
const HOSTS: [(&str, &str); 3] = [("sm_80", "ampere"), ("sm_86", "desk"), ("sm_90", "hopper")];
/// A package, a version, its flag, and whether it needs cuDNN.
const ROWS: [(&str, &str, &str, bool); 14] = [
    ("dev-libs/cudnn", "9.14", "", false),
    ("dev-libs/cudnn", "9.25", "", false),
    ("sci-ml/cudnn-frontend", "1.16", "", true),
    ("sci-ml/cudnn-frontend", "1.16", "samples", true),
    ("sci-ml/cudnn-frontend", "1.24", "", true),
    ("sci-ml/cudnn-frontend", "1.24", "samples", true),
    ("sci-ml/tensorrt", "10.16", "", true),
    ("dev-libs/nccl", "2.29", "", false),
    ("dev-libs/nccl", "2.30", "", false),
    ("dev-libs/cutensor", "2.2", "", false),
    ("dev-libs/cudss", "1.0", "", false),
    ("dev-libs/cusparselt", "0.8", "", false),
    ("dev-libs/nvcomp", "5.0", "", false),
    ("dev-util/nvbandwidth", "0.9", "", false),
];

#[derive(Clone)]
pub struct Matrix(pub Value);

/// One cell of the made-up results.
pub struct Planted(pub Value);

impl Matrix {
    /// Makes results in which every cell passes. Three further cells are excluded.
    pub fn green() -> Self {
        let mut run: Value =
            serde_json::from_str(include_str!("../../fixtures/results-format-1.json")).unwrap();
        let (mut cells, mut excluded) = (Vec::new(), Vec::new());
        for (package, version, flag, needs_cudnn) in ROWS {
            for (cuda, (gpu, host)) in CUDA.iter().flat_map(|cuda| HOSTS.map(|host| (cuda, host))) {
                let mut result = run["cells"][0].clone();
                result["cell"] = json!({
                    "package": package, "version": version, "cuda": cuda, "gpu": gpu, "runnable": true, "reason": null,
                    "use": Vec::from_iter(flag.split_whitespace()),
                    "dependencies": { "dev-util/toolkit": format!("{cuda}.1") },
                });
                if needs_cudnn {
                    result["cell"]["dependencies"]["dev-libs/cudnn"] =
                        json!(if *cuda == "11.8" { "9.14" } else { "9.25" });
                }
                result["provenance"]["host"] = json!(host);
                result["provenance"]["command"] =
                    json!(format!("nvoverlay test ={package}-{version} --cuda={cuda}"));
                result["suites"][0]["tests"] = json!([
                    { "name": "one", "outcome": "passed", "seconds": 0.5 },
                    { "name": "Graph key", "outcome": "passed", "seconds": 1.5 },
                ]);
                if version == "9.25" && *cuda == "11.8" {
                    result["cell"]["reason"] = json!("it has no build for CUDA 11");
                    excluded.push(result["cell"].take());
                } else {
                    cells.push(result);
                }
            }
        }
        run["cells"] = json!(cells);
        run["excluded"] = json!(excluded);
        Self(run)
    }

    /// Makes results with a bad cuDNN, a compile error on one CUDA release, and a broken host.
    pub fn with_three_faults() -> Self {
        Self::green().with(|cell| {
            if cell.is("dev-libs/nccl") && cell.0["cell"]["cuda"] == "12.6" {
                cell.fails_to_compile();
            } else if cell.is_on("ampere") {
                cell.loses_its_gpu();
            } else if cell.has_new_cudnn() {
                cell.ends_a_test("failed");
            }
        })
    }

    pub fn with(mut self, plant: impl Fn(&mut Planted)) -> Self {
        for cell in self.cells() {
            Planted::change(cell, &plant);
        }
        self
    }

    pub fn cells(&mut self) -> &mut Vec<Value> {
        self.0["cells"].as_array_mut().unwrap()
    }

    /// Writes the report of night N, dated January N, into the folder `N`. The report follows any previous night.
    pub fn report(mut self, project: &Project, night: u32) -> Value {
        self.0["started"] = json!(format!("2026-01-{night:02}T02:00:00Z"));
        project.write(&format!("{night}/results.json"), self.0.to_string());
        let baseline = if night > 1 {
            format!("--baseline {}", night - 1)
        } else {
            String::new()
        };
        project
            .run(&format!("report {night} {baseline} --json"))
            .json()
    }
}

impl Planted {
    pub fn change(cell: &mut Value, plant: impl Fn(&mut Self)) {
        let mut planted = Self(cell.take());
        plant(&mut planted);
        *cell = planted.0;
    }

    pub fn is(&self, package: &str) -> bool {
        self.0["cell"]["package"] == package
    }

    pub fn is_on(&self, host: &str) -> bool {
        self.0["provenance"]["host"] == host
    }

    pub fn has_new_cudnn(&self) -> bool {
        let cell = &self.0["cell"];
        cell["version"] == "9.25" || cell["dependencies"]["dev-libs/cudnn"] == "9.25"
    }

    fn stops(&mut self, verdict: &str, phase: &str, blame: &str, message: &str) {
        let cell = &self.0["cell"];
        let package = format!(
            "{}-{}",
            cell["package"].as_str().unwrap(),
            cell["version"].as_str().unwrap()
        );
        self.0["verdict"] = json!(verdict);
        self.0["failure"] =
            json!({ "phase": phase, "package": package, "blame": blame, "message": message });
    }

    pub fn fails_to_compile(&mut self) {
        self.stops(
            "failed",
            "compile",
            "package",
            "init.cc:12:3: error: no such member",
        );
        self.0["suites"] = json!([]);
    }

    pub fn loses_its_gpu(&mut self) {
        self.stops(
            "environment",
            "preflight",
            "environment",
            "cuInit gives 999",
        );
        self.0["failure"]["package"] = json!(null);
        self.0["suites"] = json!([]);
    }

    pub fn ends_a_test(&mut self, outcome: &str) {
        self.stops(
            "failed",
            "test",
            "package",
            &format!("tests: Graph key: {outcome}"),
        );
        let test = &mut self.0["suites"][0]["tests"][1];
        test["outcome"] = json!(outcome);
        test["message"] = json!(
            "serialize.cpp:136: REQUIRE( key == graph.key() ), with the expansion 1234567890123 == 9876543210987"
        );
    }
}
