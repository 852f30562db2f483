//! `nvoverlay completions` and `nvoverlay man`.

use std::path::Path;

use clap::CommandFactory;

use super::{Cli, CommandResult, Context, Exit};
use crate::sys::{At, fs};

pub fn completions(context: &Context, shell: clap_complete::Shell) -> CommandResult {
    let mut script = Vec::new();
    clap_complete::generate(
        shell,
        &mut Cli::command(),
        env!("CARGO_PKG_NAME"),
        &mut script,
    );
    context.console.raw(&script).map(|()| Exit::Fine)
}

pub fn man(context: &Context, folder: &Path) -> CommandResult {
    fs::create_dir(folder)?;
    clap_mangen::generate_to(Cli::command(), folder).at(folder)?;
    context
        .console
        .result(&serde_json::json!({ "folder": folder }), String::new)
        .map(|()| Exit::Fine)
}
