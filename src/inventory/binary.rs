//! Reads an ELF file's soname, the libraries that it needs, the symbols that it exports, and its GPU code.

use std::collections::BTreeSet;
use std::fs::File;

use object::read::elf::ElfFile64;
use object::{Endianness, Object, ObjectSection, ObjectSymbol, ReadCache, elf};
use serde::{Deserialize, Serialize};

use super::gpu_code::{self, GpuCode};
use crate::cuda::Sm;

/// nvcc puts GPU code in these sections.
const GPU_SECTIONS: [&str; 2] = [".nv_fatbin", "__nv_relfatbin"];

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Binary {
    /// Only a library has a soname.
    pub soname: Option<String>,
    /// The sonames of the libraries that this file is linked to.
    pub needed: BTreeSet<String>,
    /// The symbols that a library exports, each as `name` or `name@version`.
    pub symbols: BTreeSet<String>,
    pub gpu_code: BTreeSet<GpuCode>,
}

impl Binary {
    /// Reads only the file's tables and headers, so even a library of a gigabyte takes little time and memory.
    pub(super) fn read(file: &File, path: &str) -> object::Result<Self> {
        let data = ReadCache::new(file);
        let elf = ElfFile64::<Endianness, _>::parse(&data)?;
        let text = |bytes: &[u8]| String::from_utf8_lossy(bytes).into_owned();
        let mut binary = Self {
            soname: library_name(path).map(str::to_owned),
            ..Self::default()
        };

        let table = elf.elf_dynamic_table()?;
        for entry in table.iter() {
            match entry.tag {
                elf::DT_SONAME => binary.soname = Some(text(table.string(entry)?)),
                elf::DT_NEEDED => drop(binary.needed.insert(text(table.string(entry)?))),
                _ => {}
            }
        }

        let versions = elf.elf_section_table().versions(elf.endian(), &data)?;
        let versions = versions.unwrap_or_default();
        let symbols = elf.dynamic_symbols().filter(|_| binary.soname.is_some());
        // A symbol that is in no section is imported, or is only the name of a version.
        for symbol in symbols.filter(|it| it.is_global() && it.section_index().is_some()) {
            let name = text(symbol.name_bytes()?);
            let index = versions.version_index(elf.endian(), symbol.index());
            binary
                .symbols
                .insert(match versions.version(index.index())? {
                    Some(version) => format!("{name}@{}", text(version.name())),
                    None => name,
                });
        }

        let sections = GPU_SECTIONS.iter().filter_map(|it| elf.section_by_name(it));
        for (start, size) in sections.filter_map(|it| it.file_range()) {
            let range = start..start.saturating_add(size);
            binary.gpu_code.extend(gpu_code::read(file, range));
        }
        Ok(binary)
    }

    pub fn runs_on(&self, gpu: Sm) -> bool {
        self.gpu_code.iter().any(|code| code.serves(gpu))
    }

    /// Checks whether this file exports the symbol. If `symbol` has no `@version`, any version of it matches.
    pub fn exports(&self, symbol: &str) -> bool {
        let versioned = format!("{symbol}@");
        let next = self.symbols.range(versioned.clone()..).next();
        self.symbols.contains(symbol) || next.is_some_and(|it| it.starts_with(&versioned))
    }
}

/// Returns the file's name if the path looks like that of a library. If a library has no soname, programs that are
/// linked to it ask for it by this name.
fn library_name(path: &str) -> Option<&str> {
    let (folder, name) = path.rsplit_once('/')?;
    let is_for_libraries = folder.ends_with("/lib") || folder.ends_with("/lib64");
    (is_for_libraries && name.ends_with(".so")).then_some(name)
}
