//! Signs commits with the program that git itself would use, because libgit2 cannot sign.

use std::ffi::OsString;
use std::path::Path;
use std::process::Command;

use git2::{Config, Signature};

use super::GitError;
use crate::sys::At;

const KEY: &str = "user.signingkey";

/// Returns the commit's signature, or `None` if `commit.gpgsign` is off.
pub fn signature(
    config: &Config,
    committer: &Signature<'_>,
    commit: &[u8],
) -> Result<Option<String>, GitError> {
    if !config.get_bool("commit.gpgsign").unwrap_or(false) {
        return Ok(None);
    }
    let folder = tempfile::tempdir().at(std::env::temp_dir())?;
    let payload = folder.path().join("commit");
    std::fs::write(&payload, commit).at(&payload)?;

    let format = config
        .get_string("gpg.format")
        .unwrap_or("openpgp".to_owned());
    let program = program(config, &format);
    let mut command = Command::new(&program);
    if format == "ssh" {
        command.args(["-Y", "sign", "-n", "git"]);
        command.args(ssh_key_arguments(config, folder.path())?);
    } else {
        let key = config.get_string(KEY).unwrap_or(committer.to_string());
        command.args(["--status-fd=2", "-bsau", &key]);
    }
    command.stdin(std::fs::File::open(&payload).at(&payload)?);

    // The program stays in this process group, so that it can ask for a passphrase on the terminal.
    let output = command
        .output()
        .map_err(|error| GitError::Signing(format!("cannot run {program}: {error}")))?;
    if !output.status.success() || output.stdout.is_empty() {
        let complaint = String::from_utf8_lossy(&output.stderr);
        return Err(GitError::Signing(format!(
            "{program}: {}",
            complaint.trim()
        )));
    }
    Ok(Some(String::from_utf8_lossy(&output.stdout).into_owned()))
}

fn program(config: &Config, format: &str) -> String {
    if let Ok(program) = config.get_string(&format!("gpg.{format}.program")) {
        return program;
    }
    match format {
        "ssh" => "ssh-keygen".to_owned(),
        "x509" => "gpgsm".to_owned(),
        _ => config.get_string("gpg.program").unwrap_or("gpg".to_owned()),
    }
}

/// Returns the key arguments for ssh-keygen. `user.signingkey` is a path, or a public key whose private key is in the
/// SSH agent.
fn ssh_key_arguments(config: &Config, scratch: &Path) -> Result<Vec<OsString>, GitError> {
    let key = config
        .get_string(KEY)
        .map_err(|_| GitError::Signing(format!("git has no key to sign with; set {KEY}")))?;
    if !key.starts_with("key::") && !key.starts_with("ssh-") {
        return Ok(vec!["-f".into(), config.get_path(KEY)?.into()]);
    }
    let file = scratch.join("key");
    std::fs::write(&file, key.trim_start_matches("key::")).at(&file)?;
    Ok(vec!["-f".into(), file.into(), "-U".into()])
}
