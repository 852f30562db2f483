//! A web server on loopback that can misbehave on request.

use std::collections::{HashMap, VecDeque};
use std::io::{BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::{Arc, Mutex};

use super::sha256;

/// A reply that the server gives to one request, instead of the usual reply.
#[derive(Clone)]
pub enum Reply {
    Status(u16, &'static str),
    /// Sends the usual reply with these header lines.
    With(String),
    Html,
    /// Sends this status with this body.
    Text(u16, &'static str),
    /// Hangs up after this many bytes of the body.
    CutAfter(usize),
    /// Falls silent after this many bytes, until the client hangs up.
    StallAfter(usize),
    IgnoreRange,
    /// Gives no length, and hangs up after this many bytes.
    NoLength(usize),
    /// Sends status 206 with at most this many bytes, whatever range the client asked for.
    Part(usize),
}

#[derive(Default)]
struct Site {
    files: HashMap<String, Arc<Vec<u8>>>,
    scripted: HashMap<String, VecDeque<Reply>>,
    requests: Vec<String>,
    head_status: Option<u16>,
    repositories: Option<PathBuf>,
}

pub struct Server {
    port: u16,
    site: Arc<Mutex<Site>>,
}

impl Server {
    pub fn new() -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let server = Self {
            port: listener.local_addr().unwrap().port(),
            site: Arc::default(),
        };
        let site = Arc::downgrade(&server.site);
        std::thread::spawn(move || {
            for (stream, site) in listener
                .incoming()
                .flatten()
                .map_while(|stream| Some((stream, site.upgrade()?)))
            {
                std::thread::spawn(move || answer(stream, &site));
            }
        });
        server
    }

    pub fn url(&self) -> String {
        format!("http://127.0.0.1:{}", self.port)
    }

    /// Serves `body` at `path`. A path with a query is served only for that query.
    /// The server itself lists the folder of a path that ends in `/`.
    pub fn put(&self, path: &str, body: impl Into<Vec<u8>>) {
        self.site
            .lock()
            .unwrap()
            .files
            .insert(path.to_owned(), Arc::new(body.into()));
    }

    pub fn put_folder(&self, prefix: &str, folder: &Path) {
        for (path, bytes) in super::Project::files_of(folder) {
            self.put(&format!("{prefix}/{}", path.display()), bytes);
        }
    }

    /// Makes `git http-backend` answer git's requests for the repositories below `folder`.
    pub fn put_repositories(&self, folder: &Path) {
        self.site.lock().unwrap().repositories = Some(folder.to_owned());
    }

    pub fn has(&self, path: &str) -> bool {
        self.site.lock().unwrap().files.contains_key(path)
    }

    pub fn remove(&self, path: &str) {
        self.site.lock().unwrap().files.remove(path).unwrap();
    }

    /// The next GET or POST requests for `path` get these replies, one each.
    pub fn script(&self, path: &str, replies: &[Reply]) {
        self.site
            .lock()
            .unwrap()
            .scripted
            .insert(path.to_owned(), replies.iter().cloned().collect());
    }

    /// Every HEAD request gets this status from now on.
    pub fn refuse_head(&self, status: u16) {
        self.site.lock().unwrap().head_status = Some(status);
    }

    /// Returns the request lines and headers of the requests that contain `text` and came after the last call.
    pub fn take_requests(&self, text: &str) -> Vec<String> {
        self.site
            .lock()
            .unwrap()
            .requests
            .drain(..)
            .filter(|request| request.contains(text))
            .collect()
    }
}

fn answer(mut stream: TcpStream, site: &Mutex<Site>) -> Option<()> {
    let mut reader = BufReader::new(stream.try_clone().ok()?);
    let lines: Vec<_> = (&mut reader)
        .lines()
        .map_while(Result::ok)
        .take_while(|line| !line.is_empty())
        .collect();
    let [method, target, _] = lines.first()?.split(' ').collect::<Vec<_>>()[..] else {
        return None;
    };
    let header = |name: &str| {
        lines
            .iter()
            .find_map(|line| line.to_lowercase().strip_prefix(name).map(str::to_owned))
    };
    // A request to a proxy has the whole URL instead of a path.
    let target = target
        .strip_prefix("http://")
        .map_or(target, |rest| &rest[rest.find('/').unwrap_or(0)..]);
    let path = target.split('?').next()?;

    let mut sent = vec![0; header("content-length: ").map_or(0, |it| it.parse().unwrap())];
    reader.read_exact(&mut sent).ok()?;

    let (body, reply, repositories) = {
        let mut site = site.lock().unwrap();
        site.requests.push(lines.join("\n"));
        let names = site
            .files
            .keys()
            .filter_map(|name| name.strip_prefix(path).filter(|name| !name.contains('/')));
        let listing = path.ends_with('/').then(|| {
            names
                .map(|name| format!("<a href='{name}'>{name}</a>\n"))
                .collect::<String>()
        });
        let body = site
            .files
            .get(target)
            .or(site.files.get(path))
            .cloned()
            .or(listing.map(|text| Arc::new(text.into_bytes())));
        let reply = match method {
            "GET" | "POST" => site.scripted.get_mut(path).and_then(VecDeque::pop_front),
            _ => site.head_status.map(|status| Reply::Status(status, "")),
        };
        (body, reply, site.repositories.clone())
    };
    if let Some(folder) = repositories.filter(|_| reply.is_none() && path.contains(".git/")) {
        let mut git = Command::new("git");
        git.arg("http-backend")
            .env("GIT_PROJECT_ROOT", folder)
            .env("GIT_HTTP_EXPORT_ALL", "1")
            .env("REQUEST_METHOD", method)
            .env("PATH_INFO", path)
            .env("QUERY_STRING", target.split_once('?').unwrap_or_default().1)
            .env("CONTENT_TYPE", header("content-type: ").unwrap_or_default())
            .env("GIT_PROTOCOL", header("git-protocol: ").unwrap_or_default());
        return stream.write_all(&run_cgi(&mut git, &sent)).ok();
    }
    let (mut status, mut headers, body) = match (&reply, body) {
        (Some(Reply::Status(status, headers)), _) => (*status, headers.to_string(), Arc::default()),
        (Some(Reply::Text(status, text)), _) => {
            (*status, String::new(), Arc::new(text.as_bytes().to_vec()))
        }
        (Some(Reply::Html), _) => (
            200,
            "Content-Type: text/html\r\n".to_owned(),
            Arc::new(b"<html>Sign in</html>".to_vec()),
        ),
        (Some(Reply::With(headers)), Some(body)) => (200, headers.clone(), body),
        (_, Some(body)) => (200, String::new(), body),
        (_, None) => (404, String::new(), Arc::default()),
    };

    let tag = format!("\"{}\"", sha256(&body[..body.len().min(1 << 20)]));
    let unchanged = header("if-range: ").is_none_or(|known| known == tag)
        && !matches!(reply, Some(Reply::IgnoreRange));
    let range = header("range: bytes=").filter(|_| status == 200 && unchanged);
    let bounds = range.as_ref().and_then(|range| range.split_once('-'));
    let start = bounds.map_or(0, |(first, _)| first.parse().unwrap());
    let end = match (
        &reply,
        bounds.and_then(|(_, last)| last.parse::<usize>().ok()),
    ) {
        (Some(Reply::Part(length)), _) => body.len().min(start + length),
        (_, last) => last.map_or(body.len(), |last| last + 1),
    };
    if start > 0 || end < body.len() {
        status = if start < body.len() { 206 } else { 416 };
        headers += &format!(
            "Content-Range: bytes {start}-{}/{}\r\n",
            end - 1,
            body.len()
        );
    }
    let rest = body.get(start..end).unwrap_or_default();
    if !matches!(reply, Some(Reply::NoLength(_))) {
        headers += &format!("Content-Length: {}\r\n", rest.len());
    }
    write!(
        stream,
        "HTTP/1.1 {status} X\r\nETag: {tag}\r\nConnection: close\r\n{headers}\r\n"
    )
    .ok()?;
    match reply {
        _ if method == "HEAD" => Some(()),
        Some(Reply::CutAfter(length) | Reply::NoLength(length)) => {
            stream.write_all(&rest[..length]).ok()
        }
        Some(Reply::StallAfter(length)) => stream
            .write_all(&rest[..length])
            .and_then(|()| stream.read(&mut [0]))
            .ok()
            .map(drop),
        _ => stream.write_all(rest).ok(),
    }
}

/// Returns the whole HTTP reply.
fn run_cgi(program: &mut Command, sent: &[u8]) -> Vec<u8> {
    let mut child = program
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .spawn()
        .unwrap();
    child.stdin.take().unwrap().write_all(sent).unwrap();
    let output = child.wait_with_output().unwrap().stdout;
    let status = output
        .strip_prefix(b"Status: ")
        .map_or(&b"200"[..], |rest| &rest[..3]);
    [
        b"HTTP/1.1 ",
        status,
        b" X\r\nConnection: close\r\n",
        &output,
    ]
    .concat()
}
