//! Fuzzes nvoverlay's own parsers. The parsers are private to the crate, so this file compiles their modules itself.

#![no_main]
#![allow(
    dead_code,
    unused_imports,
    reason = "only the parsers of these modules are used"
)]

#[path = "../../src/gentoo/mod.rs"]
mod gentoo;
#[path = "../../src/parser_properties.rs"]
mod parser_properties;
#[path = "../../src/text_type.rs"]
mod text_type;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    parser_properties::check(bytes);
});
