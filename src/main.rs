//! The `nvoverlay` program.

fn main() -> std::process::ExitCode {
    nvoverlay::run()
}
