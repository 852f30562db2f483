//! The command line: a file for each command, and all printing.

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

Exit codes: 0 fine, 1 a finding, 2 bad input or usage, 3 the environment.";

#[derive(Parser)]
#[command(version, about, after_help = AFTER_HELP, max_term_width = 110)]
struct Cli {
    /// The project's folder, or one inside it
    #[arg(
        short = 'C',
        global = true,
        value_name = "DIR",
        default_value = ".",
        help_heading = "Everywhere"
    )]
    root: PathBuf,
    /// Print the result as JSON
    #[arg(long, global = true, help_heading = "Everywhere")]
    json: bool,
    /// Send nvoverlay's own requests for URLs that start with FROM to TO. Never changes SRC_URI
    #[arg(
        long,
        global = true,
        value_name = "FROM=TO",
        help_heading = "Everywhere"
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
    /// Print the JSON Schema of a kind of YAML file
    #[command(after_help = "Example:\n  nvoverlay schema > specs/package.schema.json")]
    Schema {
        #[arg(default_value = "package")]
        of: SchemaOf,
    },
    /// Print shell completions
    #[command(
        after_help = "Example:\n  nvoverlay completions bash > ~/.local/share/bash-completion/completions/nvoverlay"
    )]
    Completions {
        shell: clap_complete::Shell,
    },
    /// Write the man pages into a folder
    #[command(after_help = "Example:\n  nvoverlay man ~/.local/share/man/man1")]
    Man {
        folder: PathBuf,
    },
    /// What `test --slurm` runs on a node
    #[command(hide = true)]
    RunJob {
        file: PathBuf,
    },
}

/// What every command gets.
struct Context {
    root: PathBuf,
    mirrors: Vec<Mirror>,
    console: Console,
}

type CommandResult = Result<Exit, CommandError>;

/// clap quotes the argument that it refuses, and that may be a URL with credentials.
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
