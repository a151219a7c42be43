//! The command line, apart from each command's own arguments.

use std::path::PathBuf;

use clap::{Args, CommandFactory, Parser, error::ErrorKind};
use jobcell_queue::TenantName;

use crate::commands::Command;

const EXAMPLES: &str = "\
Examples:
  jobcell new greet --lang python                write a handler
  jobcell serve                                  run the daemon, on a private Redis
  jobcell deploy markdown.wasm --type markdown   give a job type its handler
  jobcell enqueue markdown @README.md --wait     run a job and print its result
  jobcell status                                 count the jobs of every queue";

/// A Redis job queue that runs every job in its own WebAssembly sandbox
#[derive(Parser)]
#[command(name = "jobcell", version, after_help = EXAMPLES)]
pub(crate) struct Arguments {
    #[command(flatten)]
    pub(crate) shared: Shared,
    #[command(subcommand)]
    pub(crate) command: Command,
}

#[derive(Args)]
#[command(next_help_heading = "Options of every command")]
pub(crate) struct Shared {
    /// Work on this Redis directly: redis://, redis+unix://, redis+sentinel:// or redis+cluster://; rediss for TLS
    #[arg(long, global = true, env = "JOBCELL_REDIS", hide_env_values = true, value_name = "URL")]
    pub(crate) redis: Option<String>,

    /// Work through the API of the daemon at this address
    #[arg(long, global = true, env = "JOBCELL_URL", hide_env_values = true)]
    pub(crate) url: Option<String>,

    /// The API token, with --url
    #[arg(long, global = true, env = "JOBCELL_TOKEN", hide_env_values = true)]
    pub(crate) token: Option<String>,

    /// Where the compile cache and the private Redis live [default: ~/.local/share/jobcell]
    #[arg(long, global = true, env = "JOBCELL_DATA", value_name = "DIR")]
    pub(crate) data: Option<PathBuf>,

    /// The tenant to act on [default: the token's, or `default`]
    #[arg(long, global = true, env = "JOBCELL_TENANT", value_name = "NAME")]
    pub(crate) tenant: Option<TenantName>,

    /// A TOML file of settings; flags and the environment take precedence [default: ~/.config/jobcell/config.toml]
    #[arg(long, global = true, env = "JOBCELL_CONFIG", value_name = "FILE")]
    pub(crate) config: Option<PathBuf>,

    /// Print JSON, a line per item
    #[arg(long, global = true)]
    pub(crate) json: bool,
}

/// For what clap cannot see. It exits with status 2, as clap does.
pub(crate) fn wrong_usage(message: &str) -> ! {
    Arguments::command().error(ErrorKind::ArgumentConflict, message).exit()
}

#[cfg(test)]
mod tests {
    use clap::{Command, CommandFactory};

    #[test]
    fn every_command_s_help_has_an_example() {
        for command in super::Arguments::command().get_subcommands().filter(|it| !it.is_hide_set()) {
            assert!(
                command.get_after_help().is_some_and(|help| help.to_string().contains("Example")),
                "{command}"
            );
        }
    }

    /// clap would mix the two values up, and panic when the command is used.
    #[test]
    fn no_command_has_an_argument_named_like_a_shared_one() {
        fn check(command: &Command, shared: &Command) {
            for subcommand in command.get_subcommands() {
                for argument in subcommand.get_arguments() {
                    assert!(
                        shared.get_arguments().all(|it| it.get_id() != argument.get_id()),
                        "{argument:?}"
                    );
                }
                check(subcommand, shared);
            }
        }
        let root = super::Arguments::command();
        check(&root, &root);
    }
}
