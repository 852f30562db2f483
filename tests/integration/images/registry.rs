//! A registry on loopback that replaces Docker Hub, and podman stores that belong to one project.

use std::net::{TcpListener, TcpStream};
use std::process::{Child, Command, Stdio};

use crate::support::{Lab, Ran, rig, wait_until};

/// Bash functions for the tests. Each machine is a podman store, and `on NAME COMMAND...` runs a command there.
/// The images are small, because podman's settings give each container the /usr and /opt of the test environment.
const PRELUDE: &str = r#"
export CONTAINERS_CONF=$HOME/containers.conf CONTAINERS_REGISTRIES_CONF=$HOME/registries.conf
on() {
    printf '[storage]\ndriver = "overlay"\ngraphroot = "%s"\nrunroot = "%s"\n' ~/stores/$1/{graph,run} > ~/$1.conf
    CONTAINERS_STORAGE_CONF=~/$1.conf "${@:2}"
}
# publish NAME FOLDER [IMPORT OPTION]...: pushes the folder to the registry as an image, and prints the digest.
publish() {
    tar -C $2 -c . | on maker podman import -q "${@:3}" - $REGISTRY/$1 > /dev/null
    on maker podman push -q --digestfile ~/digest $REGISTRY/$1
    cat ~/digest
}
# stage3 DAYS: publishes a stage3 image whose packages were built this many days ago.
stage3() {
    if [[ ! -d ~/root ]]; then
        mkdir -p ~/root/{usr,opt,root}
        tar -C $NVOVERLAY_RIG/root -c bin sbin lib lib64 share etc tmp var/{db,tmp} | tar -C ~/root -x
    fi
    built=$(date -d "$1 days ago" +%s)
    for package in ~/root/var/db/pkg/*/*; do echo $built > $package/BUILD_TIME; done
    publish gentoo/stage3:latest ~/root
}
# tree DAYS: publishes a snapshot of ::gentoo of this age. Like Gentoo's image, it has a volume and cannot run bash.
tree() {
    mkdir -p ~/snapshot/var/db/repos
    [[ -d ~/gentoo ]] || cp -a $NVOVERLAY_RIG/gentoo ~
    date -uR -d "$1 days ago" > ~/gentoo/metadata/timestamp.chk
    cp -a ~/gentoo ~/snapshot/var/db/repos
    publish gentoo/portage:latest ~/snapshot --change VOLUME=/var/db/repos/gentoo
}
a_day_passes() {
    find $XDG_CACHE_HOME/nvoverlay/images -maxdepth 3 -type f -exec touch -d '1 day ago' {} +
}
"#;

pub struct Hub {
    pub lab: Lab,
    pub address: String,
    registry: Child,
}

impl Hub {
    pub fn new(lab: Lab) -> Self {
        let free = TcpListener::bind("127.0.0.1:0").unwrap().local_addr();
        let address = free.unwrap().to_string();
        let (home, root) = (lab.outside(""), rig().join("root"));
        let (home, root) = (home.display(), root.display());
        lab.write(
            "../registry.yml",
            format!(
                "version: 0.1\nstorage: {{filesystem: {{rootdirectory: {home}registry}}}}\nhttp: {{addr: '{address}'}}\n"
            ),
        );
        lab.write(
            "../registries.conf",
            format!(
                "[[registry]]\nprefix = 'docker.io'\nlocation = '{address}'\ninsecure = true\n\
                 [[registry]]\nlocation = '{address}'\ninsecure = true\n"
            ),
        );
        let rigs = std::fs::read_to_string(rig().join("containers.conf")).unwrap();
        let volumes =
            format!("[containers]\nvolumes = ['{root}/usr:/usr:O', '{root}/opt:/opt:ro']");
        let own = rigs
            .replace("[containers]", &volumes)
            .replace(&format!("{}/podman/", rig().display()), &home.to_string());
        lab.write("../containers.conf", own);

        let registry = Command::new("docker-registry")
            .arg("serve")
            .arg(lab.outside("registry.yml"))
            .stdout(Stdio::null())
            .stderr(Stdio::null())
            .spawn()
            .unwrap();
        wait_until("the registry listens", || {
            TcpStream::connect(&address).is_ok()
        });
        Self {
            lab,
            address,
            registry,
        }
    }

    /// Runs a bash script. On a Gentoo host, the host's own repositories are hidden from the script.
    pub fn bash(&self, script: &str) -> Ran {
        let hide = "[[ ! -d /var/db/repos ]] || mount -t tmpfs tmpfs /var/db/repos";
        let script = format!("{hide}\nREGISTRY={}\n{PRELUDE}{script}", self.address);
        self.lab.write("../script", script);
        self.lab
            .bash("export -f nvoverlay; unshare --mount bash -eo pipefail ~/script")
    }

    #[track_caller]
    pub fn prints(&self, script: &str) -> String {
        self.bash(script).ok().stdout.trim().to_owned()
    }

    pub fn go_down(&mut self) {
        let _ = self.registry.kill();
        let _ = self.registry.wait();
    }
}

impl Drop for Hub {
    fn drop(&mut self) {
        self.go_down();
    }
}
