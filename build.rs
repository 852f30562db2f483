//! Rebuilds the program when a built-in template or spec, or the test runner, changes.

fn main() {
    println!("cargo::rerun-if-changed=templates");
    println!("cargo::rerun-if-changed=specs");
    println!("cargo::rerun-if-changed=runner");
}
