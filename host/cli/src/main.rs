//! The `jobcell` binary: the daemon, and the commands that talk to it.

mod api_client;
mod commands;
mod confinement;
mod daemon;
mod doctor;
mod launcher;
mod offline;
mod project;
mod settings;
mod terminal;
mod transfer;

use std::process::ExitCode;

use clap::{CommandFactory, FromArgMatches, error::ErrorKind};
use jobcell_worker::printable;

use crate::{
    commands::list::{Arguments, Command},
    daemon::logging::setup as logging,
    settings::in_force::Settings,
    terminal::{output, wrong_usage::WrongUsage},
};

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> ExitCode {
    let matches = Arguments::command().get_matches();
    let Arguments { shared, command } =
        Arguments::from_arg_matches(&matches).unwrap_or_else(|error| error.exit());
    match &command {
        Command::Compile { layout } => {
            return jobcell_sandbox::compile_as_child(layout, confinement::confine_compiler);
        }
        Command::Launcher { redis_directory } => {
            let served = launcher::server::run(redis_directory.as_deref());
            return served.map_or(ExitCode::FAILURE, |()| ExitCode::SUCCESS);
        }
        _ => {}
    }

    let ran = Settings::resolve(shared, &matches).and_then(|settings| {
        // Guests and the API get threads of their own. This one is left for claims and leases.
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
        let ran = runtime.block_on(command.run(&settings));
        runtime.shutdown_background();
        ran
    });
    // The reader may have seen enough, as `head` does.
    let error = ran.err().filter(|error| !error.is::<output::Closed>());
    if let Some(WrongUsage(message)) = error.as_ref().and_then(|error| error.downcast_ref()) {
        Arguments::command().error(ErrorKind::ArgumentConflict, message).exit();
    }
    // An error can quote a guest or a file.
    let last_words = error.as_ref().map(|error| format!("error: {}\n", printable(&format!("{error:#}"))));
    logging::finish(&last_words.unwrap_or_default());
    if error.is_some() { ExitCode::FAILURE } else { ExitCode::SUCCESS }
}
