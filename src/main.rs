//! The `nvoverlay` program.

/// Reading specs and rendering templates are mostly small allocations, on several threads.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> std::process::ExitCode {
    nvoverlay::run()
}
