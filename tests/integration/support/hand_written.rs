//! An adopted overlay of hand-written packages, with their feeds on loopback.

use super::{Bot, Engine, Ran, run};

pub const HEAD: &str = "# Copyright 1999-2025 Gentoo Authors
# Distributed under the terms of the GNU General Public License v2

EAPI=8

DESCRIPTION=\"Written by hand\"
HOMEPAGE=\"https://example.org/\"
SRC_URI=\"https://github.com/example/${PN}/archive/refs/tags/v${PV}.tar.gz -> ${P}.tar.gz\"

LICENSE=\"MIT\"
SLOT=\"0\"
KEYWORDS=\"amd64\"
";
pub const PHASES: &str = "
src_test() {
\tgrep -q good content || die \"the content is not good\"
}

src_install() {
\tinsinto \"/usr/share/${PN}\"
\tdoins content
}
";

pub struct Overlay(Bot);

impl std::ops::Deref for Overlay {
    type Target = Bot;

    fn deref(&self) -> &Bot {
        &self.0
    }
}

impl Overlay {
    pub fn new() -> Self {
        let bot = Bot::bare(Engine::Real);
        bot.bash("rm -rf ./* .[a-z]*; mkdir profiles metadata; echo authors > profiles/repo_name")
            .ok();
        bot.write(
            "metadata/layout.conf",
            "masters = gentoo\nthin-manifests = true\nmanifest-hashes = BLAKE2B SHA512\n",
        );
        bot.write(".gitignore", "/metadata/md5-cache\n");
        bot.run("init . --adopt").ok();
        Self(bot)
    }

    /// Writes `app-misc/NAME-1.0`, whose source is on GitHub. `more` goes between the variables and the phases.
    pub fn add(&self, name: &str, more: &str) {
        self.remote_ids(name, &[("github", &format!("example/{name}"))]);
        self.ebuild(name, "1.0", &format!("{HEAD}{more}{PHASES}"));
        self.releases(name, &[("v1.0", "good\n")]);
    }

    pub fn ebuild(&self, name: &str, version: &str, text: &str) {
        self.write(&format!("app-misc/{name}/{name}-{version}.ebuild"), text);
        let release = version.split("-r").next().unwrap();
        let path = format!("/example/{name}/archive/refs/tags/v{release}.tar.gz");
        let bytes = self.server.put_archive(&path, "good\n");
        self.distfile(name, &format!("{name}-{release}.tar.gz"), &bytes);
    }

    /// Adds a distfile and its Manifest line. coreutils compute the line, so that it does not depend on nvoverlay.
    pub fn distfile(&self, name: &str, file: &str, bytes: &[u8]) {
        self.write(&format!("../distfiles/{file}"), bytes);
        let line = self.line_for(file);
        let manifest = format!("app-misc/{name}/Manifest");
        self.bash(&format!(
            "echo '{line}' >> {manifest}; LC_ALL=C sort -uo {manifest} {manifest}"
        ))
        .ok();
    }

    pub fn line_for(&self, file: &str) -> String {
        let script = format!(
            "cd ../distfiles; echo DIST {file} $(stat -c%s {file}) \
             BLAKE2B $(b2sum < {file} | cut -c-128) SHA512 $(sha512sum < {file} | cut -c-128)"
        );
        self.bash(&script).ok().stdout.trim().to_owned()
    }

    pub fn remote_ids(&self, name: &str, ids: &[(&str, &str)]) {
        let ids = ids
            .iter()
            .map(|(kind, id)| format!("\t\t<remote-id type=\"{kind}\">{id}</remote-id>\n"));
        self.write(
            &format!("app-misc/{name}/metadata.xml"),
            format!(
                "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n\
                 <!DOCTYPE pkgmetadata SYSTEM \"https://www.gentoo.org/dtd/metadata.dtd\">\n\
                 <pkgmetadata>\n\t<!-- maintainer-needed -->\n\t<upstream>\n{}\t</upstream>\n</pkgmetadata>\n",
                String::from_iter(ids)
            ),
        );
    }

    /// Serves these as all the tags, each with the content of its archive.
    pub fn releases(&self, name: &str, tags: &[(&str, &str)]) {
        let names = Vec::from_iter(tags.iter().map(|it| it.0));
        self.server.put_tags(&format!("example/{name}"), &names);
        for (tag, content) in tags {
            let path = format!("/example/{name}/archive/refs/tags/{tag}.tar.gz");
            self.server.put_archive(&path, content);
        }
    }

    pub fn started(self) -> Self {
        Self(self.0.started())
    }

    pub fn run(&self, line: &str) -> Ran {
        run(&mut self.equipped(&Vec::from_iter(line.split_whitespace())))
    }

    pub fn git(&self, line: &str) -> String {
        self.bash(&format!("git {line}")).ok().stdout
    }

    pub fn files(&self, name: &str) -> String {
        self.bash(&format!("echo $(ls app-misc/{name})"))
            .ok()
            .stdout
    }
}
