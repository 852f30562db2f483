//! A throwaway Gentoo-like system: the test environment's root folder with real Portage, and a project's overlay.

use std::path::PathBuf;
use std::process::Command;

use super::{Project, Ran, repository, rig, run, scratch};

const ENTER: &str = r#"mount -t overlay overlay -o "lowerdir=$1,upperdir=$2/upper,workdir=$2/work" "$2/root" &&
    root=$2/root && shift 2 && exec bwrap --bind "$root" / --dev /dev --proc /proc --clearenv --setenv HOME /root "$@""#;

pub struct System {
    folder: tempfile::TempDir,
    binds: Vec<(PathBuf, String)>,
}

impl System {
    /// Makes a system with the project at /project, this repository at /source, and `nvoverlay` on the PATH.
    pub fn new(project: &Project) -> Self {
        let mut system = Self {
            folder: scratch(),
            binds: Vec::new(),
        };
        for name in ["upper", "work", "root"] {
            std::fs::create_dir(system.folder.path().join(name)).unwrap();
        }
        std::fs::create_dir_all(project.outside("distfiles")).unwrap();
        system.bind(project.root(), "/project");
        system.bind(project.outside("distfiles"), "/var/cache/distfiles");
        system.bind(rig().join("gentoo"), "/var/db/repos/gentoo");
        // Portage checks each entry against its ebuild's digest, so the tests can share what it has read.
        let metadata = PathBuf::from(env!("CARGO_TARGET_TMPDIR")).join("portage-metadata");
        std::fs::create_dir_all(&metadata).unwrap();
        system.bind(metadata, "/var/cache/edb/dep");
        system.bind(repository().join("tests"), "/source/tests");
        system.bind(
            env!("CARGO_BIN_EXE_nvoverlay").into(),
            "/usr/local/bin/nvoverlay",
        );
        system
            .sh(r#"printf '[nvidia-stack]\nlocation = /project/overlay\npriority = 50\n' > /etc/portage/repos.conf/overlay.conf
                echo 'FEATURES="${FEATURES} -pid-sandbox -ipc-sandbox -network-sandbox -merge-sync"' >> /etc/portage/make.conf
                echo '[ ! -e /etc/profile.env ] || . /etc/profile.env' > /etc/profile
                mkdir -p /etc/portage/package.{accept_keywords,license,mask,unmask,use}
                echo '*/*::nvidia-stack' > /etc/portage/package.accept_keywords/overlay"#)
            .ok();
        system
    }

    pub fn bind(&mut self, host: PathBuf, inside: &str) {
        self.binds.push((host, inside.to_owned()));
    }

    /// Runs bash as root, with the environment of a fresh login. Changes to the system stay for later calls.
    pub fn sh(&self, script: &str) -> Ran {
        let mut command = Command::new("unshare");
        command
            .args(["--mount", "sh", "-c", ENTER, "sh"])
            .arg(rig().join("root"))
            .arg(self.folder.path());
        for (host, inside) in &self.binds {
            command
                .arg(if inside == "/var/db/repos/gentoo" {
                    "--ro-bind"
                } else {
                    "--bind"
                })
                .arg(host)
                .arg(inside);
        }
        let login = "export PATH=/usr/local/bin:/usr/sbin:/usr/bin LANG=C.UTF-8; [ ! -e /etc/profile.env ] || . /etc/profile.env; cd /tmp";
        run(command.args([
            "bash",
            "-eo",
            "pipefail",
            "-c",
            &format!("{login}\n{script}"),
        ]))
    }

    /// Installs the overlay's snippet for /etc/portage, as the manual says.
    pub fn add_snippet(&self) {
        self.sh("for file in /project/overlay/metadata/etc-portage/*; do cp $file /etc/portage/${file##*/}/nvidia-stack; done").ok();
    }

    #[track_caller]
    pub fn emerge(&self, arguments: &str) -> Ran {
        self.sh(&format!(
            "emerge --color=n --nospinner --quiet-build=n {arguments}"
        ))
        .ok()
        .never_says("collision")
        .never_says("ACCESS DENIED")
    }

    #[track_caller]
    pub fn has_no_dangling_link(&self) {
        assert_eq!(
            self.sh("find /opt -path /opt/portage -prune -o -xtype l -print")
                .ok()
                .stdout,
            ""
        );
    }
}

/// Makes a project with the shipped specs, locked to the test archives. The archives are in the project's DISTDIR.
pub fn stack_project() -> Project {
    let project = Project::frozen();
    let standins = rig().join("standins");
    project
        .bash("rm specs/{dev-util/cuda,dev-libs/cu*,sci-ml/tensorrt}/lock.json")
        .ok();
    project.edit("specs/overlay.yaml", "[amd64, arm64]", "[amd64]");
    // The test archives have empty CUDA libraries and headers, so only the toolkit's test of compat.yaml is kept.
    project.append(
        "specs/dev-util/cuda/package.yaml",
        r#"  ">=12": {test: {commands: null}}
  ">=12.0": {test: {commands: {hold compat.yaml against nvcc: 'bash "${FILESDIR}"/check-compat.sh'}}}
"#,
    );
    // The real cuDSS calls functions that those libraries lack.
    project.edit(
        "specs/dev-libs/cudss/package.yaml",
        "-lcudss",
        "-lcudss -Xlinker --allow-shlib-undefined",
    );
    for product in ["cuda", "cudnn", "cudss", "cutensor"] {
        project.server.put_folder(
            &format!("/compute/{product}/redist"),
            &standins.join(product),
        );
    }
    project
        .bash(&format!(
            "nvoverlay bump cuda --to 12.9.1; nvoverlay bump cuda --to 13.0.2; nvoverlay bump cudnn cudss cutensor
            for v in 10.5.0 10.16.1 11.5.0; do nvoverlay bump tensorrt --to $v --digests {0}/tensorrt/redistrib_$v.json; done
            mkdir -p $DISTDIR; find {0} -name '*.tar.*' -exec cp -t $DISTDIR {{}} +",
            standins.display()
        ))
        .ok();
    project
}
