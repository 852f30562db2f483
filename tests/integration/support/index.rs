//! An index of Python packages on the tests' server, with small wheels and sdists that really install.

use std::io::Write;

use serde_json::{Value, json};

use super::{Server, sha256};

const SETUPTOOLS: &str =
    "[build-system]\nrequires = ['setuptools']\nbuild-backend = 'setuptools.build_meta'\n";

/// Writes a release's metadata. A line without a key is a requirement.
pub fn metadata(name: &str, version: &str, lines: &[&str]) -> String {
    let mut text = format!("Metadata-Version: 2.1\nName: {name}\nVersion: {version}\n");
    for line in lines {
        let key = if line.contains(": ") {
            ""
        } else {
            "Requires-Dist: "
        };
        text += &format!("{key}{line}\n");
    }
    text
}

/// One file of a release.
#[derive(Clone)]
pub struct Upload {
    pub name: String,
    pub metadata: String,
    /// The files other than the metadata, each with its path in the wheel or in the sdist's folder.
    pub members: Vec<(String, Vec<u8>)>,
    /// The keys that override the file's entry in the index. The value `null` removes a key.
    pub listed: Value,
}

impl Upload {
    pub fn new(name: &str, metadata: &str) -> Self {
        Self {
            name: name.to_owned(),
            metadata: metadata.to_owned(),
            members: Vec::new(),
            listed: json!({}),
        }
    }

    pub fn wheel(project: &str, version: &str, tags: &str, lines: &[&str]) -> Self {
        let name = format!("{}-{version}-{tags}.whl", project.replace('-', "_"));
        Self::new(&name, &metadata(project, version, lines))
    }

    pub fn sdist(project: &str, version: &str, lines: &[&str]) -> Self {
        let name = format!("{}-{version}.tar.gz", project.replace('-', "_"));
        Self::new(&name, &metadata(project, version, lines)).with("pyproject.toml", SETUPTOOLS)
    }

    pub fn with(mut self, path: &str, content: impl Into<Vec<u8>>) -> Self {
        self.members.retain(|(other, _)| other != path);
        self.members.push((path.to_owned(), content.into()));
        self
    }

    pub fn listed(self, listed: Value) -> Self {
        Self { listed, ..self }
    }

    pub fn bytes(&self) -> Vec<u8> {
        if self.name.ends_with(".whl") {
            let folder = Vec::from_iter(self.name.split('-').take(2)).join("-") + ".dist-info";
            let wheel = "Wheel-Version: 1.0\nRoot-Is-Purelib: false\n";
            let described = [
                ("METADATA", &*self.metadata),
                ("WHEEL", wheel),
                ("RECORD", ""),
            ];
            let described = described.map(|(name, text)| (format!("{folder}/{name}"), text.into()));
            return zipped(self.members.iter().cloned().chain(described));
        }
        let folder = self
            .name
            .trim_end_matches(".tar.gz")
            .trim_end_matches(".zip");
        let members = self.clone().with("PKG-INFO", &*self.metadata).members;
        let members = members
            .into_iter()
            .map(|(path, it)| (format!("{folder}/{path}"), it));
        if self.name.ends_with(".zip") {
            return zipped(members);
        }
        let gzip = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
        let mut tar = tar::Builder::new(gzip);
        for (path, content) in members {
            let mut header = tar::Header::new_gnu();
            header.set_size(content.len() as u64);
            header.set_mode(0o644);
            header.set_mtime(1_700_000_000);
            tar.append_data(&mut header, path, &content[..]).unwrap();
        }
        tar.into_inner().unwrap().finish().unwrap()
    }
}

fn zipped(members: impl Iterator<Item = (String, Vec<u8>)>) -> Vec<u8> {
    let mut zip = zip::ZipWriter::new(std::io::Cursor::new(Vec::new()));
    for (path, content) in members {
        let options = zip::write::SimpleFileOptions::DEFAULT;
        zip.start_file(path, options).unwrap();
        zip.write_all(&content).unwrap();
    }
    zip.finish().unwrap().into_inner()
}

impl Server {
    /// Serves these as all the files of a project, each with its metadata.
    pub fn put_index(&self, project: &str, uploads: &[Upload]) {
        let entry = |upload: &Upload| {
            let (name, bytes) = (&upload.name, upload.bytes());
            let mut lines = upload.metadata.lines();
            let mut entry = json!({
                "filename": name,
                "url": format!("../../files/{name}"),
                "hashes": {"sha256": sha256(&bytes)},
                "size": bytes.len(),
                "requires-python": lines.find_map(|it| it.strip_prefix("Requires-Python: ")),
                "core-metadata": {"sha256": sha256(&upload.metadata)},
            });
            let keys = entry.as_object_mut().unwrap();
            keys.extend(upload.listed.as_object().unwrap().clone());
            keys.retain(|_, value| !value.is_null());
            self.put(&format!("/files/{name}"), bytes);
            self.put(&format!("/files/{name}.metadata"), &*upload.metadata);
            entry
        };
        let files = Vec::from_iter(uploads.iter().map(entry));
        let page = json!({"meta": {"api-version": "1.1"}, "name": project, "files": files});
        self.put(&format!("/simple/{project}/"), page.to_string());
    }
}

impl super::Project {
    /// Reads a variable from an ebuild, with one space between its words and `[U]` for `[${PYTHON_USEDEP}]`.
    pub fn variable(&self, package: &str, version: &str, name: &str) -> String {
        let file = format!("{}-{version}.ebuild", package.split_once('/').unwrap().1);
        let ebuild = self.read(&format!("overlay/{package}/{file}"));
        let pattern = format!(r#"(?ms)^{name}=(?:"$(.*?)^"$|"([^\n]*)"$|\((.*?)\)$|(\S*))"#);
        let found = regex::Regex::new(&pattern).unwrap().captures(&ebuild);
        let text = found.and_then(|it| it.iter().skip(1).flatten().next());
        let words = Vec::from_iter(text.map_or("", |it| it.as_str()).split_whitespace());
        words.join(" ").replace("${PYTHON_USEDEP}", "U")
    }
}
