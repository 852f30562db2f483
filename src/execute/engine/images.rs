//! The images in podman's or docker's store, and their registries.

use std::path::Path;

use super::oci::Oci;
use crate::execute::choice::Image;
use crate::execute::error::HostError;
use crate::execute::remedies;
use crate::execute::setup::EngineKind;
use crate::sys::child;

const NAMES: &str = "{{range .RepoTags}} {{.}}{{end}}{{range .RepoDigests}} {{.}}{{end}}";

impl Oci {
    /// Finds an image in the container engine's own store, without asking a registry. `name` may be an id.
    pub fn find(&self, name: &str) -> Option<Image> {
        // podman also lists the digest of the image for this CPU architecture only, which another kind of node could
        // not run. So the digest that was pulled is preferred.
        let pulled = match self.0 {
            EngineKind::Podman => "{{json .Digest}}",
            _ => "-",
        };
        let fields = ["{{.Id}} {{json .Created}} ", pulled, NAMES].concat();
        parse(name, &self.inspect(name, &fields).ok()?)
    }

    pub fn check(&self) -> Result<(), HostError> {
        let remedy = format!(
            "Check that `{} info` works for this user, or choose another --engine.",
            self.0
        );
        let answer = child::output(&mut self.cli(&["info"]));
        answer.map(drop).map_err(|error| {
            let known = remedies::remedy(&error.to_string());
            HostError::new(error, known.unwrap_or(&remedy))
        })
    }

    pub fn pull(&self, name: &str, say: &dyn Fn(String)) -> Result<Image, HostError> {
        say(format!("pulling {name}"));
        self.copy(&["pull", "--", name], &|line| say(format!("  {line}")))
            .map_err(|error| HostError::plain(format!("cannot pull {name}: {error}")))?;
        let lost = || HostError::plain(format!("{} has pulled {name}, but cannot find it", self.0));
        self.find(name).ok_or_else(lost)
    }

    /// Gives an image a name. Errors are ignored, because the next run then only has to try the other image again.
    pub fn name_image(&self, id: &str, name: &str) {
        let _ = child::output(&mut self.cli(&["tag", "--", id, name]));
    }

    /// Tries to remove an image. The engine may refuse while a container or a layer needs the image.
    pub fn remove_image(&self, id: &str) {
        let _ = child::output(&mut self.cli(&["rmi", "--", id]));
    }

    /// Writes the image's files to a tar archive. Nothing runs, so the image may be for another CPU architecture. If
    /// the image declares the folder `volume` as a volume, a tmpfs stops the engine from copying that folder.
    pub fn export(
        &self,
        id: &str,
        volume: &str,
        container: &str,
        archive: &Path,
    ) -> Result<(), HostError> {
        let create = ["create", "--name", container, "--network=none"];
        let output = format!("--output={}", archive.display());
        let exported = self
            .copy(
                &[&create[..], &["--tmpfs", volume, "--", id, "true"]].concat(),
                &|_| {},
            )
            .and_then(|()| self.copy(&["export", &output, container], &|_| {}));
        let _ = child::output(&mut self.cli(&["rm", "--force", "--volumes", container]));
        exported
    }
}

fn parse(name: &str, fields: &str) -> Option<Image> {
    let mut words = fields.split_whitespace().map(|it| it.trim_matches('"'));
    let id = words.next()?.to_owned();
    let created = words.next().unwrap_or_default();
    let pulled = words.next().unwrap_or_default();
    let (mut digests, tags): (Vec<_>, Vec<_>) = words.partition(|word| word.contains('@'));
    digests.sort_by_key(|it| !it.ends_with(pulled));
    let by_digest = if name.contains('@') {
        Some(name.to_owned())
    } else {
        digests.iter().find_map(|it| in_registry(name, it))
    };
    Some(Image {
        id,
        by_digest,
        created: humantime::parse_rfc3339(created).ok(),
        has_tag: !tags.is_empty(),
    })
}

/// Returns `by_digest` as `REPOSITORY@DIGEST` with the registry's host, if its repository is the same as that of
/// `name`. An engine also gives digests to images that were built locally, and only the host shows that an image is in
/// a registry.
fn in_registry(name: &str, by_digest: &str) -> Option<String> {
    let (theirs, digest) = by_digest.split_once('@')?;
    let tagged = name.rsplit_once(':').filter(|(_, tag)| !tag.contains('/'));
    let ours = tagged.map_or(name, |(repository, _)| repository);
    let includes = |long: &str, short: &str| long == short || long.ends_with(&format!("/{short}"));
    let repository = if includes(ours, theirs) {
        ours
    } else {
        includes(theirs, ours).then_some(theirs)?
    };
    let (host, _) = repository.split_once('/')?;
    host.contains(['.', ':'])
        .then(|| format!("{repository}@{digest}"))
}

#[cfg(test)]
mod tests {
    use super::{in_registry, parse};

    #[test]
    fn the_digest_for_all_processors_is_preferred() {
        let fields = r#"1 "" "sha256:all" a.org/b:latest a.org/b@sha256:one a.org/b@sha256:all"#;
        let image = parse("a.org/b", fields).unwrap();
        assert_eq!(image.by_digest.unwrap(), "a.org/b@sha256:all");
    }

    #[test]
    fn only_a_repository_with_a_registrys_host_can_be_pulled_by_digest() {
        for (name, engines, expected) in [
            ("a.org/b/c:latest", "a.org/b/c", Some("a.org/b/c")),
            ("docker.io/b/c:latest", "b/c", Some("docker.io/b/c")),
            ("b/c", "docker.io/b/c", Some("docker.io/b/c")),
            ("host:5000/c", "host:5000/c", Some("host:5000/c")),
            ("c:1", "localhost/c", None),
            ("b/c", "b/c", None),
            ("a.org/b/c", "other.org/b/c", None),
        ] {
            let expected = expected.map(|repository| format!("{repository}@digest"));
            let found = in_registry(name, &format!("{engines}@digest"));
            assert_eq!(found, expected, "{name}");
        }
    }
}
