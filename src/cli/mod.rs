//! The command line. Each command has its own file, and all printing happens in this module.

mod accept;
mod bump;
mod cells;
mod check;
mod console;
mod doctor;
mod drop;
mod exit;
mod generate;
mod init;
mod manuals;
mod network;
mod new;
mod nightly;
mod outdated;
mod plan;
mod publish;
mod remarks;
mod report;
mod running;
mod summary;
mod survey;
mod terms;
mod test;
mod test_pin;
mod test_progress;
mod test_setup;

mod upgrade;
mod verify;
mod writer;

use std::path::PathBuf;
use std::process::ExitCode;

use clap::{Parser, Subcommand};
use console::Console;
use exit::{CommandError, Exit};

use crate::fetch::Mirror;
use crate::spec::{Project, SchemaOf};
use crate::sys::secrets::hide_credentials;

const AFTER_HELP: &str = "\
Examples:
  nvoverlay init my-overlay && nvoverlay -C my-overlay generate
  nvoverlay bump --commit
  nvoverlay test sci-ml/cudnn-frontend --cuda 13.0 --accept-license '*'

Exit codes:
  0  Success.
  1  Something needs attention, such as a failed test, a newer release or an out-of-date overlay.
  2  A file or an argument is wrong.
  3  The environment failed: the network, upstream, the container engine, the GPU or the disk.";

#[derive(Parser)]
#[command(version, about, max_term_width = 110)]
#[command(after_help = terms::after_help(
    &[terms::PROJECT, terms::SPEC, terms::LOCK, terms::CELL, terms::FINDING],
    AFTER_HELP
))]
struct Cli {
    /// The project's folder, or any folder inside the project
    #[arg(
        short = 'C',
        global = true,
        value_name = "DIR",
        default_value = ".",
        help_heading = "Options for every command"
    )]
    root: PathBuf,
    /// Print the result as JSON
    #[arg(long, global = true, help_heading = "Options for every command")]
    json: bool,
    /// When nvoverlay requests a URL that starts with FROM, replace FROM with TO. SRC_URI in the ebuilds does not
    /// change
    #[arg(
        long,
        global = true,
        value_name = "FROM=TO",
        help_heading = "Options for every command"
    )]
    mirror: Vec<Mirror>,
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    Init(init::Args),
    Upgrade(upgrade::Args),
    Generate(generate::Args),
    Check(check::Args),
    New(new::Args),
    Outdated(outdated::Args),
    Bump(bump::Args),
    Drop(drop::Args),
    Accept(accept::Args),
    Verify(verify::Args),
    Publish(publish::Args),
    Plan(plan::Args),
    Test(Box<test::Args>),
    Nightly(Box<nightly::Args>),
    Report(report::Args),
    Doctor(doctor::Args),
    /// Print the JSON Schema of package.yaml, overlay.yaml or compat.yaml
    #[command(after_help = "Example:\n  nvoverlay schema > specs/package.schema.json")]
    Schema {
        /// The kind of YAML file whose schema to print
        #[arg(default_value = "package")]
        of: SchemaOf,
    },
    /// Print a completion script for a shell
    #[command(
        after_help = "Example:\n  nvoverlay completions bash > ~/.local/share/bash-completion/completions/nvoverlay"
    )]
    Completions {
        /// The shell that will read the script
        shell: clap_complete::Shell,
    },
    /// Write the man pages into a folder
    #[command(after_help = "Example:\n  nvoverlay man ~/.local/share/man/man1")]
    Man {
        /// The folder in which to write the pages
        folder: PathBuf,
    },
    /// Run one job on a Slurm node. `test --slurm` submits this command
    #[command(hide = true)]
    RunJob {
        file: PathBuf,
    },
}

/// The global options and the console, which every command receives.
struct Context {
    root: PathBuf,
    mirrors: Vec<Mirror>,
    console: Console,
}

type CommandResult = Result<Exit, CommandError>;

/// Prints clap's error without credentials. clap quotes a bad argument, which may be a URL with a password.
fn refuse_arguments(error: &clap::Error) -> ExitCode {
    if !error.use_stderr() {
        error.exit();
    }
    anstream::eprint!("{}", hide_credentials(&error.render().ansi().to_string()));
    ExitCode::from(Exit::Input as u8)
}

/// Runs the program with this process's arguments.
pub fn run() -> ExitCode {
    let cli = match Cli::try_parse() {
        Ok(cli) => cli,
        Err(error) => return refuse_arguments(&error),
    };
    let context = Context {
        root: match cli.command {
            Command::Init(_) => cli.root,
            _ => Project::find_root(&cli.root),
        },
        mirrors: cli.mirror,
        console: Console::new(cli.json),
    };
    let result = match cli.command {
        Command::Init(args) => args.run(&context),
        Command::Upgrade(args) => args.run(&context),
        Command::Generate(args) => args.run(&context),
        Command::Check(args) => args.run(&context),
        Command::New(args) => args.run(&context),
        Command::Outdated(args) => args.run(&context),
        Command::Bump(args) => args.run(&context),
        Command::Drop(args) => args.run(&context),
        Command::Accept(args) => args.run(&context),
        Command::Verify(args) => args.run(&context),
        Command::Publish(args) => args.run(&context),
        Command::Plan(args) => args.run(&context),
        Command::Test(args) => args.run(&context),
        Command::Nightly(args) => args.run(&context),
        Command::Report(args) => args.run(&context),
        Command::Doctor(args) => args.run(&context),
        Command::Schema { of } => context
            .console
            .raw(of.text().as_bytes())
            .map(|()| Exit::Fine),
        Command::Completions { shell } => manuals::completions(&context, shell),
        Command::Man { folder } => manuals::man(&context, &folder),
        Command::RunJob { file } => crate::execute::run_assigned(&file)
            .map(|()| Exit::Fine)
            .map_err(CommandError::from),
    };
    let exit = result.unwrap_or_else(|error| {
        context.console.error(&error);
        let _ = context
            .console
            .result(&serde_json::json!({ "error": error }), String::new);
        error.exit
    });
    ExitCode::from(exit as u8)
}
