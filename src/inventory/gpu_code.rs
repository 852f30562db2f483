//! The GPU code in a library or a program, and the GPUs that can run it.
//!
//! nvcc stores the code as a sequence of containers. Each container has an entry for every GPU architecture. NVIDIA
//! does not document their headers, so a test compares what this module reads with what nvcc was asked to compile.

use std::collections::BTreeSet;
use std::fs::File;
use std::ops::Range;
use std::os::unix::fs::FileExt;

use serde::{Deserialize, Serialize};

use crate::cuda::Sm;

const MAGIC: u64 = 0xBA55_ED50;
/// Containers start at a multiple of this many bytes. The gaps between them are filled with zeros.
const ALIGNMENT: u64 = 8;
const KIND_PTX: u64 = 1;
const KIND_NATIVE: u64 = 2;
/// Code with no function has at most this many bytes.
const LARGEST_EMPTY_PTX: u64 = 80;
const LARGEST_EMPTY_NATIVE: u64 = 2400;
/// This flag marks a GPU architecture such as `90a`.
const FLAG_ONE_GPU: u64 = 1 << 20;
/// This flag marks a GPU architecture such as `100f`.
const FLAG_ONE_MAJOR: u64 = 1 << 21;

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum GpuCode {
    /// The code runs only on this GPU architecture.
    Only(Sm),
    /// The code runs on this GPU architecture, and on later ones with the same major version. Ordinary machine code for
    /// a GPU behaves like this.
    Major(Sm),
    /// The code runs on this GPU architecture and on all later ones. Ordinary PTX behaves like this.
    From(Sm),
}

impl GpuCode {
    pub fn serves(self, gpu: Sm) -> bool {
        match self {
            Self::Only(sm) => gpu == sm,
            // A Jetson cannot run the machine code of any other GPU.
            Self::Major(sm) if gpu.is_embedded() => gpu == sm,
            Self::Major(sm) => gpu >= sm && gpu.major() == sm.major(),
            Self::From(sm) => gpu >= sm,
        }
    }
}

/// Lists the GPU code in this part of the file. Bytes that cannot be read as a container are ignored.
pub fn read(file: &File, section: Range<u64>) -> BTreeSet<GpuCode> {
    let mut found = BTreeSet::new();
    let mut place = section.start;
    while let Some(header) = header::<16>(file, place).filter(|_| place < section.end) {
        if number(&header[..4]) != MAGIC {
            place += ALIGNMENT;
            continue;
        }
        let start = place + number(&header[6..8]).max(ALIGNMENT);
        let end = start.saturating_add(number(&header[8..])).min(section.end);
        found.extend(entries(file, start..end));
        place = section.start + (end - section.start).next_multiple_of(ALIGNMENT);
    }
    found
}

/// Lists the GPU code in one container. The list is empty if the container has no function, because nvcc links such a
/// container, for its default GPU, into every binary.
fn entries(file: &File, container: Range<u64>) -> Vec<GpuCode> {
    let mut found = Vec::new();
    let mut has_function = false;
    let mut place = container.start;
    while let Some(header) = header::<64>(file, place).filter(|_| place < container.end) {
        let (kind, flags) = (number(&header[..2]), number(&header[40..48]));
        let sm = number(&header[28..32]).to_string().parse().ok();
        found.extend(sm.and_then(|sm| match kind {
            KIND_PTX | KIND_NATIVE if flags & FLAG_ONE_GPU != 0 => Some(GpuCode::Only(sm)),
            KIND_PTX if flags & FLAG_ONE_MAJOR == 0 => Some(GpuCode::From(sm)),
            KIND_PTX | KIND_NATIVE => Some(GpuCode::Major(sm)),
            _ => None,
        }));
        let size = number(&header[4..8]).saturating_add(number(&header[8..16]));
        has_function =
            has_function || holds_a_function(file, kind, place, size, number(&header[56..]));
        place = place.saturating_add(size.max(header.len() as u64));
    }
    found.retain(|_| has_function);
    found
}

/// Checks whether an entry contains a function. `unpacked` is the size after decompression, or 0 if the entry is not
/// compressed. For a compressed entry, only that size is checked.
fn holds_a_function(file: &File, kind: u64, place: u64, size: u64, unpacked: u64) -> bool {
    let (sign, largest_empty): (&[u8], _) = match kind {
        KIND_PTX => (b"{", LARGEST_EMPTY_PTX),
        _ => (b".text.", LARGEST_EMPTY_NATIVE),
    };
    if unpacked != 0 {
        return unpacked > largest_empty;
    }
    if size > 2 * LARGEST_EMPTY_NATIVE {
        return true;
    }
    let mut entry = vec![0; size as usize];
    file.read_exact_at(&mut entry, place).is_ok()
        && entry.windows(sign.len()).skip(64).any(|it| it == sign)
}

fn header<const SIZE: usize>(file: &File, place: u64) -> Option<[u8; SIZE]> {
    let mut bytes = [0; SIZE];
    file.read_exact_at(&mut bytes, place).ok().map(|()| bytes)
}

fn number(little_endian: &[u8]) -> u64 {
    let bytes = little_endian.iter().rev();
    bytes.fold(0, |number, byte| number << 8 | u64::from(*byte))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn native_code_serves_its_major_and_ptx_every_later_gpu() {
        let sm = |text: &str| text.parse::<Sm>().unwrap();
        for (code, served) in [
            (GpuCode::Major(sm("70")), "70 75"),
            (GpuCode::Major(sm("80")), "80"),
            (GpuCode::Major(sm("100")), "100 103"),
            (GpuCode::Only(sm("100")), "100"),
            (GpuCode::From(sm("75")), "75 80 87 100 103 120"),
        ] {
            let gpus = "61 70 75 80 87 100 103 120".split(' ');
            let found = Vec::from_iter(gpus.filter(|gpu| code.serves(sm(gpu))));
            assert_eq!(found.join(" "), served, "{code:?}");
        }
    }
}
