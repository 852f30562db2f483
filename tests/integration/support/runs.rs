//! Helpers that inspect a project's finished or running `nvoverlay test`.

use std::process::Command;

use serde_json::Value;

use super::{Project, run};

impl Project {
    pub fn results(&self) -> Value {
        serde_json::from_str(&self.read("results/results.json")).unwrap()
    }

    /// Checks whether the log of any cell, or of a running build, contains this text yet.
    pub fn has_logged(&self, text: &str) -> bool {
        let files = walkdir::WalkDir::new(self.path("results")).max_depth(4);
        let logs = files.into_iter().flatten();
        logs.filter(|file| file.path().extension().is_some_and(|it| it == "log"))
            .filter_map(|log| std::fs::read_to_string(log.path()).ok())
            .any(|log| log.contains(text))
    }

    /// Counts the containers of this project's runs that the container engine still has.
    pub fn containers(&self, engine: &str) -> usize {
        let ids = run(Command::new(engine).args(["ps", "--all", "--quiet"]))
            .ok()
            .stdout;
        let is_ours = |id: &&str| {
            run(Command::new(engine).args(["inspect", id]))
                .stdout
                .contains(self.root().to_str().unwrap())
        };
        ids.lines().filter(is_ours).count()
    }

    /// Returns one field of every cell, joined by spaces.
    pub fn cell_fields(&self, key: &str) -> String {
        let results = self.results();
        let cells = results["cells"].as_array().unwrap().iter();
        Vec::from_iter(cells.map(|cell| cell[key].to_string().replace('"', ""))).join(" ")
    }

    /// Lists this project's Slurm jobs in the order of their ids, each in squeue's `format`.
    pub fn slurm_jobs(&self, format: &str) -> Vec<String> {
        let mut squeue = Command::new("squeue");
        let queue = run(squeue.args(["--noheader", "--sort=i", &format!("--format=%Z {format}")]));
        let (queue, root) = (queue.ok().stdout, self.root());
        let ours = queue
            .lines()
            .filter(|line| line.contains(root.to_str().unwrap()));
        ours.map(|line| line.split_once(' ').unwrap().1.to_owned())
            .collect()
    }
}
