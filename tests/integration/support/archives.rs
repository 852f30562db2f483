//! Small archives that are the same on every run.

use std::io::Write;

/// Returns an archive with one file, `folder/content`, in the format that `name` ends with.
/// For any other name, returns just `content`.
pub fn packed(name: &str, folder: &str, content: impl AsRef<[u8]>) -> Vec<u8> {
    let (path, content) = (format!("{folder}/content"), content.as_ref());
    let mut header = tar::Header::new_gnu();
    header.set_size(content.len() as u64);
    header.set_mode(0o644);
    let mut tar = tar::Builder::new(Vec::new());
    tar.append_data(&mut header, &path, content).unwrap();
    let tar = tar.into_inner().unwrap();

    match name.rsplit('.').next().unwrap() {
        "tar" => tar,
        "gz" | "tgz" => {
            let mut gzip = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::none());
            gzip.write_all(&tar).unwrap();
            gzip.finish().unwrap()
        }
        "xz" => liblzma::encode_all(&tar[..], 0).unwrap(),
        "zst" => zstd::encode_all(&tar[..], 1).unwrap(),
        "zip" => {
            let mut zip = zip::ZipWriter::new(std::io::Cursor::new(Vec::new()));
            zip.start_file(path, zip::write::SimpleFileOptions::default())
                .unwrap();
            zip.write_all(content).unwrap();
            zip.finish().unwrap().into_inner()
        }
        _ => content.to_vec(),
    }
}

impl super::Server {
    /// Serves an archive of the kind that `path` names, and returns its bytes.
    pub fn put_archive(&self, path: &str, content: impl AsRef<[u8]>) -> Vec<u8> {
        let bytes = packed(path, &folder_of(path), content);
        self.put(path, bytes.clone());
        bytes
    }
}

/// Returns the name of an archive's top folder. For a tag's archive, the name is the one that GitHub uses.
fn folder_of(path: &str) -> String {
    match path.split_once("/archive/refs/tags/") {
        Some((repository, tag)) => {
            let version = tag.trim_end_matches(".tar.gz").trim_start_matches('v');
            format!("{}-{version}", repository.rsplit('/').next().unwrap())
        }
        None => "top".to_owned(),
    }
}
