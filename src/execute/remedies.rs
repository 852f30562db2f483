//! Finds advice for a container that does not start, from the container engine's error message.

/// Each entry has some words and a remedy. The first entry whose words are all in the message applies.
const REMEDIES: [(&[&str], &str); 8] = [
    (
        &["could not select device driver"],
        "For --gpus, install the NVIDIA Container Toolkit, run `nvidia-ctk runtime configure`, and restart docker.",
    ),
    (
        &["unresolvable CDI devices"],
        "This podman cannot read the CDI file. From version 1.19.1, the Container Toolkit writes additionalGids, which \
         podman 4.9 does not know. Use a newer podman, or run `nvidia-ctk cdi generate` again with \
         `--feature-flag no-additional-gids-for-device-nodes`.",
    ),
    (
        &["unshare", "unrecognized option", "--map-auto"],
        "Without root, bubblewrap needs util-linux 2.38, and Ubuntu 22.04 has 2.37. Use podman, or run as root.",
    ),
    (
        &["unshare", "/etc/sub"],
        "Give this user a range of ids: usermod --add-subuids 100000-165535 --add-subgids 100000-165535 USER",
    ),
    (
        &["unshare", "newuidmap"],
        "Install newuidmap: Debian's package is uidmap, and Gentoo's is sys-apps/shadow.",
    ),
    (&["unshare", "Permission denied"], USER_NAMESPACES),
    (&["unshare", "Operation not permitted"], USER_NAMESPACES),
    (&["backing file system is unsupported"], LOCAL_STORE),
];
pub const LOCAL_STORE: &str = "The container engine must keep its images on this machine's own disk. \
    For rootless podman, export XDG_DATA_HOME=/var/tmp/$USER. \
    If podman still names the old folder, it has remembered the error: \
    remove its file overlay-false, which is below $XDG_RUNTIME_DIR or /tmp on this machine.";
const USER_NAMESPACES: &str = "This system does not let ordinary programs create user namespaces. \
    Ubuntu 24.04 forbids that through AppArmor. \
    Use podman, run as root, or set the sysctl kernel.apparmor_restrict_unprivileged_userns to 0.";
const LINGER: &str = "Rootless podman needs its user's systemd instance, which a service or a cron job has only \
    after `loginctl enable-linger USER`.";
/// podman prints one of these texts when the user's systemd instance is missing.
const NO_USER_SYSTEMD: [&str; 3] = [
    "no systemd user session",
    "Interactive authentication required",
    "/run/user/",
];

pub fn remedy(message: &str) -> Option<&'static str> {
    let says = |words: &&str| message.contains(words);
    let found = REMEDIES.iter().find(|(words, _)| words.iter().all(says));
    let found = found.map(|(_, remedy)| *remedy);
    found.or(NO_USER_SYSTEMD.iter().any(says).then_some(LINGER))
}

#[cfg(test)]
mod tests {
    use super::remedy;

    #[test]
    fn each_engines_complaint_gets_its_own_remedy() {
        for (message, advice) in [
            (
                r#"docker: Error response from daemon: could not select device driver "" with capabilities: [[gpu]]."#,
                "nvidia-ctk runtime configure",
            ),
            (
                "Error: setting up CDI devices: unresolvable CDI devices nvidia.com/gpu=0",
                "no-additional-gids-for-device-nodes",
            ),
            (
                "unshare: unrecognized option '--map-auto'",
                "util-linux 2.38",
            ),
            (
                r#"unshare: no line matching user "bot" in /etc/subuid"#,
                "--add-subuids",
            ),
            (
                "unshare: failed to execute newuidmap: No such file or directory",
                "uidmap",
            ),
            (
                "unshare: cannot change root filesystem propagation: Permission denied",
                "apparmor_restrict_unprivileged_userns",
            ),
            (
                "The cgroupv2 manager is set to systemd but there is no systemd user session available",
                "enable-linger",
            ),
        ] {
            assert!(remedy(message).unwrap().contains(advice), "{message}");
        }
        assert_eq!(remedy("bash: Permission denied"), None);
    }
}
