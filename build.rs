//! Rebuilds the program when a built-in template or spec changes.

fn main() {
    println!("cargo::rerun-if-changed=templates");
    println!("cargo::rerun-if-changed=specs");
}
