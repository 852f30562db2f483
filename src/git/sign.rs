//! Commit signatures, made by the program that git itself would use. libgit2 does not sign.

use std::process::Command;

use git2::{Config, Signature};

use super::GitError;
use crate::sys::At;

/// `None` unless `commit.gpgsign` is on.
pub fn signature(
    config: &Config,
    committer: &Signature<'_>,
    commit: &[u8],
) -> Result<Option<String>, GitError> {
    if !config.get_bool("commit.gpgsign").unwrap_or(false) {
        return Ok(None);
    }
    let setting = |name: &str| config.get_string(name).ok();
    let format = setting("gpg.format").unwrap_or("openpgp".to_owned());
    let program =
        setting(&format!("gpg.{format}.program")).unwrap_or_else(|| match format.as_str() {
            "ssh" => "ssh-keygen".to_owned(),
            "x509" => "gpgsm".to_owned(),
            _ => setting("gpg.program").unwrap_or("gpg".to_owned()),
        });

    let folder = tempfile::tempdir().at(std::env::temp_dir())?;
    let payload = folder.path().join("commit");
    std::fs::write(&payload, commit).at(&payload)?;
    let mut command = Command::new(&program);
    if format == "ssh" {
        let key = setting("user.signingkey")
            .ok_or_else(|| GitError::Signing("set user.signingkey".to_owned()))?;
        command.args(["-Y", "sign", "-n", "git", "-f"]);
        // The setting is a path, or a public key whose private half the agent holds.
        match key
            .strip_prefix("key::")
            .or(key.starts_with("ssh-").then_some(&key))
        {
            Some(public) => {
                let file = folder.path().join("key");
                std::fs::write(&file, public).at(&file)?;
                command.arg(file).arg("-U")
            }
            None => command.arg(config.get_path("user.signingkey")?),
        };
    } else {
        command.args([
            "--status-fd=2",
            "-bsau",
            &setting("user.signingkey").unwrap_or(committer.to_string()),
        ]);
    }

    // In our own process group, so that it can ask for a passphrase on the terminal.
    let output = command
        .stdin(std::fs::File::open(&payload).at(&payload)?)
        .output();
    let output =
        output.map_err(|error| GitError::Signing(format!("cannot run {program}: {error}")))?;
    if !output.status.success() || output.stdout.is_empty() {
        return Err(GitError::Signing(format!(
            "{program}: {}",
            String::from_utf8_lossy(&output.stderr).trim()
        )));
    }
    Ok(Some(String::from_utf8_lossy(&output.stdout).into_owned()))
}
