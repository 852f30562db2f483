//! Computes several digests of one stream, each on its own thread.

use std::collections::{BTreeMap, BTreeSet};
use std::io::{self, Read};
use std::sync::Arc;
use std::sync::mpsc::{self, Receiver, SyncSender};
use std::thread::JoinHandle;

use sha2::Digest as _;

use crate::gentoo::{Digest, DistEntry, HashKind};

const CHUNK: u64 = 512 << 10;
/// The number of chunks that may wait for a hash thread. Together with `CHUNK`, this limits a stream's memory.
const QUEUE: usize = 16;

type Chunk = Arc<Vec<u8>>;

pub struct Hashes {
    size: u64,
    hashers: BTreeMap<HashKind, Hasher>,
}

struct Hasher {
    chunks: SyncSender<Chunk>,
    thread: JoinHandle<Digest>,
}

impl Hasher {
    fn start(kind: HashKind) -> Self {
        let (chunks, receiver) = mpsc::sync_channel(QUEUE);
        let thread = std::thread::spawn(move || digest(kind, &receiver));
        Self { chunks, thread }
    }

    fn finish(self) -> Digest {
        drop(self.chunks);
        self.thread.join().expect("hashing does not panic")
    }
}

impl Hashes {
    pub fn new(kinds: &BTreeSet<HashKind>) -> Self {
        Self {
            size: 0,
            hashers: kinds
                .iter()
                .map(|&kind| (kind, Hasher::start(kind)))
                .collect(),
        }
    }

    /// Hashes the next chunk of `input`, and returns the chunk. The chunk is empty at the end of the input.
    /// The bytes that arrived before a failure are returned too, so that a download can resume after them.
    pub fn pull(&mut self, input: &mut impl Read) -> (Chunk, io::Result<()>) {
        let mut chunk = Vec::with_capacity(CHUNK as usize);
        let result = input.take(CHUNK).read_to_end(&mut chunk).map(drop);
        let chunk = Arc::new(chunk);
        self.size += chunk.len() as u64;
        for hasher in self.hashers.values() {
            hasher
                .chunks
                .send(Arc::clone(&chunk))
                .expect("a hash thread lives as long as its sender");
        }
        (chunk, result)
    }

    pub fn pull_all(&mut self, input: &mut impl Read) -> io::Result<()> {
        loop {
            match self.pull(input) {
                (chunk, Ok(())) if !chunk.is_empty() => {}
                (_, result) => return result,
            }
        }
    }

    pub fn size(&self) -> u64 {
        self.size
    }

    pub fn finish(self) -> DistEntry {
        let digests = self
            .hashers
            .into_iter()
            .map(|(kind, hasher)| (kind, hasher.finish()));
        DistEntry {
            size: self.size,
            digests: digests.collect(),
        }
    }
}

fn digest(kind: HashKind, chunks: &Receiver<Chunk>) -> Digest {
    match kind {
        HashKind::Sha256 => {
            let hash = chunks.iter().fold(sha2::Sha256::new(), |hash, chunk| {
                hash.chain_update(&*chunk)
            });
            Digest::from_bytes(&hash.finalize())
        }
        // The slowest of the three hashes limits a download's speed, and ring's SHA-512 is faster than sha2's.
        HashKind::Sha512 => {
            let mut context = ring::digest::Context::new(&ring::digest::SHA512);
            chunks.iter().for_each(|chunk| context.update(&chunk));
            Digest::from_bytes(context.finish().as_ref())
        }
        HashKind::Blake2b => {
            let mut state = blake2b_simd::State::new();
            for chunk in chunks {
                state.update(&chunk);
            }
            Digest::from_bytes(state.finalize().as_bytes())
        }
    }
}
