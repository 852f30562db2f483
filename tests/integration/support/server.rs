//! A web server on loopback that can misbehave on request.

use std::collections::{HashMap, VecDeque};
use std::io::{BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::path::Path;
use std::sync::{Arc, Mutex};

use super::sha256;

/// What to do with one request, in place of the usual.
#[derive(Clone)]
pub enum Reply {
    Status(u16, &'static str),
    /// The usual reply with these header lines.
    With(String),
    Html,
    /// Hangs up after this many bytes of the body.
    CutAfter(usize),
    /// Falls silent after this many bytes, until the client hangs up.
    StallAfter(usize),
    IgnoreRange,
    /// Gives no length, and hangs up after this many bytes.
    NoLength(usize),
    /// A 206 with at most this many bytes, whatever was asked for.
    Part(usize),
}

#[derive(Default)]
struct Site {
    files: HashMap<String, Arc<Vec<u8>>>,
    scripted: HashMap<String, VecDeque<Reply>>,
    requests: Vec<String>,
    head_status: Option<u16>,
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

    /// A path with a query is served for that query alone. A path that ends in `/` lists its folder by itself.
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

    pub fn remove(&self, path: &str) {
        self.site.lock().unwrap().files.remove(path).unwrap();
    }

    /// The next GET requests for `path` get these replies, one each.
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

    /// The heads of the requests since the last call that contain `text`.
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
    let lines: Vec<_> = BufReader::new(&stream)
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
    // A proxy is asked for the whole URL.
    let target = target
        .strip_prefix("http://")
        .map_or(target, |rest| &rest[rest.find('/').unwrap_or(0)..]);
    let path = target.split('?').next()?;

    let (body, reply) = {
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
            "GET" => site.scripted.get_mut(path).and_then(VecDeque::pop_front),
            _ => site.head_status.map(|status| Reply::Status(status, "")),
        };
        (body, reply)
    };
    let (mut status, mut headers, body) = match (&reply, body) {
        (Some(Reply::Status(status, headers)), _) => (*status, headers.to_string(), Arc::default()),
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
