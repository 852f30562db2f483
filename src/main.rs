//! The `nvoverlay` program.

/// mimalloc suits this program, because reading specs and rendering templates make many small allocations on several
/// threads.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> std::process::ExitCode {
    nvoverlay::run()
}
