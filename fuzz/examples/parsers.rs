//! Fuzzes our own parsers. They are private to the crate, so their modules are compiled in here.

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
