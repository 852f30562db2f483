//! Rebuilds the program when a built-in template or spec, or one of the Python programs, changes.

fn main() {
    println!("cargo::rerun-if-changed=templates");
    println!("cargo::rerun-if-changed=specs");
    println!("cargo::rerun-if-changed=runner");
    println!("cargo::rerun-if-changed=stack");
}
