//! Several digests of one stream, each computed on a thread of its own.

use std::collections::BTreeSet;
use std::io::{self, Read};
use std::sync::Arc;
use std::sync::mpsc::{self, Receiver, SyncSender};
use std::thread::JoinHandle;

use sha2::Digest as _;

use crate::gentoo::{Digest, DistEntry, HashKind};

const CHUNK: u64 = 512 << 10;
/// With `CHUNK`, this bounds the memory that a stream takes.
const QUEUE: usize = 16;

type Chunk = Arc<Vec<u8>>;

pub struct Hashes {
    size: u64,
    workers: Vec<(HashKind, SyncSender<Chunk>, JoinHandle<Digest>)>,
}

impl Hashes {
    pub fn new(kinds: &BTreeSet<HashKind>) -> Self {
        let start = |&kind| {
            let (sender, chunks) = mpsc::sync_channel(QUEUE);
            (
                kind,
                sender,
                std::thread::spawn(move || digest(kind, &chunks)),
            )
        };
        Self {
            size: 0,
            workers: kinds.iter().map(start).collect(),
        }
    }

    /// Hashes the next part of `input`, and returns it. It is empty at the end.
    /// What arrived before a failure is returned too, so that a download can resume behind it.
    pub fn pull(&mut self, input: &mut impl Read) -> (Chunk, io::Result<()>) {
        let mut chunk = Vec::with_capacity(CHUNK as usize);
        let result = input.take(CHUNK).read_to_end(&mut chunk).map(drop);
        let chunk = Arc::new(chunk);
        self.size += chunk.len() as u64;
        for (_, sender, _) in &self.workers {
            sender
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
        let digests = self.workers.into_iter().map(|(kind, sender, worker)| {
            drop(sender);
            (kind, worker.join().expect("hashing does not panic"))
        });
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
        // The slowest of the three sets a download's pace, and the TLS library's is faster than sha2's.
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
