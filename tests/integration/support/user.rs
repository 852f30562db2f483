//! A user's machine, on which `nvidia-stack` runs.

use super::{Project, Ran, System};

/// The command that starts `nvidia-stack` before it is installed.
pub const CHOOSE: &str = "python3 /project/overlay/scripts/choose-stack.py";
pub const TOOLKIT: &str = "dev-util/nvidia-cuda-toolkit";

impl System {
    /// Makes a stable system that has only added the overlay. `FAKE_GPUS` and `FAKE_DRIVER` set what nvidia-smi says.
    pub fn of_a_user(project: &Project) -> Self {
        project.run("generate").ok();
        let system = Self::new(project);
        system
            .sh("rm /etc/portage/package.accept_keywords/overlay; cp /source/tests/doubles/nvidia-smi /usr/bin")
            .ok();
        system
    }

    pub fn choose(&self, options: &str) -> Ran {
        self.sh(&format!("{CHOOSE} {options} --yes"))
    }

    pub fn pretend(&self, arguments: &str) -> Ran {
        self.sh(&format!("emerge -pqv --color=n {arguments}"))
    }

    /// Adds the small packages of `tests/fixtures/consumers`, as a repository that a test may change.
    pub fn add_consumers(&self) {
        self.sh("cp -r /source/tests/fixtures/consumers /var/db/repos")
            .ok();
        self.add_repository("consumers");
    }

    /// Adds a repository that is in /var/db/repos, with a higher priority than the overlay.
    pub fn add_repository(&self, name: &str) {
        let entry = format!("[{name}]\nlocation = /var/db/repos/{name}\npriority = 100");
        self.sh(&format!(
            "echo '{entry}' > /etc/portage/repos.conf/{name}.conf"
        ))
        .ok();
    }

    /// Writes an ebuild into the repository `consumers`. `cpv` is like `sci-ml/app-1`, and `body` is bash code.
    pub fn add_ebuild(&self, cpv: &str, body: &str) {
        let (package, _) = cpv.split_at(cpv.find(|it: char| it.is_ascii_digit()).unwrap() - 1);
        let (category, file) = cpv.split_once('/').unwrap();
        self.sh(&format!(
            "cd /var/db/repos/consumers; mkdir -p {package}; echo {category} >> profiles/categories
            cat > {package}/{file}.ebuild <<'EOF'\nEAPI=8\nS=${{WORKDIR}}\nSLOT=0\nKEYWORDS=amd64\n{body}\nEOF"
        ))
        .ok();
    }
}
