//! Every command, and the function that runs it.

use anyhow::Result;
use clap::{CommandFactory, Parser, Subcommand};

use super::{
    batches, config, connections, control, dev, doctor, download, drupal, enqueue, handlers, jobs, logs,
    manual, operations, project, queues, records, replay, run, runtimes, schedules, secrets, serve, state,
    steps, tenants, test, tokens, versions,
};
use crate::{
    api_client::ApiClient,
    daemon::logging::setup as logging,
    settings::{flags::Shared, in_force::Settings},
};

#[derive(Subcommand)]
#[allow(clippy::large_enum_variant, reason = "there is one in a process")]
pub(crate) enum Command {
    /// Run the daemon: work every queue that has a handler, and serve the API
    Serve(serve::Serve),
    /// Write a new handler's project
    New(project::New),
    /// Build the project in this folder, and print each component's path
    #[command(after_help = "Example:\n  jobcell run \"$(jobcell build)\" hello")]
    Build,
    /// Run one attempt of a handler without Redis, and print its result
    Run(run::Run),
    /// Build the project in this folder, and run its cases
    Test(test::Test),
    /// Deploy the project in this folder on every save, and print its jobs as they end
    #[command(
        after_help = "It uses the private Redis, or one that you name with --redis.\n\nExample:\n  cd greet && jobcell dev"
    )]
    Dev,
    /// Run an exported attempt again, offline
    Replay(replay::Replay),
    #[command(flatten)]
    Call(Call),
    /// Manage the runtimes, which run handlers that are deployed as source
    #[command(subcommand)]
    #[command(after_help = "Example:\n  jobcell runtime install python")]
    Runtime(runtimes::RuntimeCommand),
    /// Examine this machine, the config and Redis, and say how to mend what is wrong
    #[command(after_help = "Example:\n  jobcell doctor --config /etc/jobcell/config.toml")]
    Doctor,
    /// Print the script that completes commands in a shell
    #[command(after_help = "Example:\n  source <(jobcell completions bash)")]
    Completions {
        /// The shell
        shell: clap_complete::Shell,
    },
    /// Write the man pages into a folder.
    #[command(hide = true)]
    Manual { folder: std::path::PathBuf },
    /// The child process that compiles a component.
    #[command(hide = true)]
    Compile { layout: String },
    /// The child process that starts compilers and the private Redis.
    #[command(hide = true)]
    Launcher { redis_directory: Option<std::path::PathBuf> },
}

/// The commands that are calls to the API.
#[derive(Subcommand)]
pub(crate) enum Call {
    /// Check a component or a file of source, and make it a job type's handler
    Deploy(handlers::Deploy),
    /// Add a job, or one for each line of a file
    Enqueue(enqueue::Enqueue),
    /// Show one job, with its steps and its failed attempts
    #[command(after_help = "Example:\n  jobcell job --type send-mail --idempotency-key order-7")]
    Job(jobs::Show),
    /// Save the files that a done job has written
    Download(download::Download),
    /// Say what a job waits for
    #[command(after_help = "Example:\n  jobcell why \"$(jobcell enqueue send-mail --delay 1h)\"")]
    Why {
        /// The job's id
        id: jobcell_queue::JobId,
    },
    /// List the jobs of a type or of a batch
    #[command(after_help = "Example:\n  jobcell jobs --type send-mail --state abandoned")]
    Jobs(jobs::List),
    /// List the order keys that have the most jobs, and the job that each waits for
    #[command(after_help = "Example:\n  jobcell backlogs --type send-webhook")]
    Backlogs(jobs::Backlogs),
    /// Save a job's last failed attempt as a file
    Export(replay::Export),
    /// Show what handlers have printed, and how they have failed
    Logs(logs::Logs),
    /// Count the jobs of every queue
    #[command(after_help = "Example:\n  jobcell status --tenant acme --json")]
    Status,
    /// Make abandoned jobs ready again, unless they are past their deadline
    Retry(control::OneOrMany),
    /// Make delayed jobs ready now, also those that wait for their next attempt
    Promote(control::OneOrMany),
    /// Cancel jobs in any state, and stop those that are running
    Cancel(control::OneOrMany),
    /// Send a signal to a run, for its `steps.wait`
    Signal(steps::Signal),
    /// Move a type's unfinished runs to its current version
    Migrate(steps::Migrate),
    /// Delete jobs, and all that is kept of them
    Purge(control::Purge),
    /// Claim no more jobs of a type, or of the tenant
    #[command(after_help = "Example:\n  jobcell pause send-mail")]
    Pause(control::Pausable),
    /// Undo a pause
    #[command(after_help = "Example:\n  jobcell resume send-mail")]
    Resume(control::Pausable),
    /// Count jobs together, and follow them up
    #[command(subcommand)]
    Batch(batches::BatchCommand),
    /// Enqueue jobs at set times
    #[command(subcommand)]
    #[command(after_help = "Example:\n  jobcell schedule set nightly --type report --cron '30 2 * * *'")]
    Schedule(schedules::ScheduleCommand),
    /// End a handler's canary or, without one, go back to the version before
    Rollback(versions::Rollback),
    /// List the daemons, and their problems
    #[command(after_help = "Example:\n  jobcell daemons --json")]
    Daemons,
    /// Verify the queues' invariants
    #[command(after_help = "Example:\n  jobcell check --tenant acme")]
    Check,
    /// Show what each job type has used, by day
    #[command(after_help = "Example:\n  jobcell usage --from 2026-12-01 --csv")]
    Usage(records::Usage),
    /// Show who changed what, newest first
    #[command(after_help = "Example:\n  jobcell audit --tenant acme")]
    Audit,
    /// List, show, change or remove handlers
    #[command(subcommand)]
    #[command(after_help = "Example:\n  jobcell handler set send-mail --rate 100/1m")]
    Handler(handlers::HandlerCommand),
    /// Manage a handler's config values
    #[command(subcommand)]
    #[command(after_help = "Example:\n  jobcell config set sender shop@example.com --type send-mail")]
    Config(config::ConfigCommand),
    /// Manage the secrets of the tenant, and of its handlers
    #[command(subcommand)]
    #[command(after_help = "Example:\n  jobcell secret set api-key --type send-mail < key.txt")]
    Secret(secrets::SecretCommand),
    /// Manage connections to databases and mail servers
    #[command(subcommand)]
    #[command(after_help = "Example:\n  echo \"$DATABASE_URL\" | jobcell connection set shop")]
    Connection(connections::ConnectionCommand),
    /// Read and change the tenant's key-value state
    #[command(subcommand)]
    #[command(after_help = "Example:\n  jobcell state get words")]
    State(state::StateCommand),
    /// Manage queues
    #[command(subcommand)]
    #[command(after_help = "Example:\n  jobcell queue delete send-mail")]
    Queue(queues::QueueCommand),
    /// Use a Drupal queue as Drupal's own interface does
    #[command(subcommand)]
    #[command(after_help = "Example:\n  jobcell drupal claim-item mail")]
    Drupal(drupal::DrupalCommand),
    /// Manage tenants
    #[command(subcommand)]
    #[command(after_help = "Example:\n  jobcell tenant create acme --weight 2 --max-queued 10000")]
    Tenant(tenants::TenantCommand),
    /// Manage API tokens
    #[command(subcommand)]
    #[command(after_help = "Example:\n  jobcell token create --scope enqueue,read --tenant acme")]
    Token(tokens::TokenCommand),
}

impl Command {
    pub(crate) async fn run(self, settings: &Settings) -> Result<()> {
        match &self {
            // Its log has a thread, which must not start before the confinement.
            Self::Serve(_) => {}
            // They print what they would be warned of.
            Self::Dev | Self::Doctor => logging::start("error")?,
            _ => logging::start("warn")?,
        }
        match self {
            Self::Serve(serve) => serve.run(settings).await,
            Self::New(new) => new.run(settings.json),
            Self::Build => project::build(settings.json),
            Self::Run(run) => run.run(settings).await,
            Self::Test(test) => test.run(settings).await,
            Self::Dev => dev::run(settings).await,
            Self::Replay(replay) => replay.run(settings).await,
            Self::Call(call) => {
                let api = ApiClient::connect(settings).await?;
                call.run(&api, settings.json).await?;
                api.ensure_nothing_was_left_out()
            }
            Self::Runtime(command) => command.run(settings).await,
            Self::Doctor => doctor::run(settings).await,
            Self::Completions { shell } => manual::completions(shell, Arguments::command()),
            Self::Manual { folder } => manual::write_pages(&folder, Arguments::command()),
            Self::Compile { .. } | Self::Launcher { .. } => {
                unreachable!("`main` runs it before anything else is set up")
            }
        }
    }
}

impl Call {
    pub(super) async fn run(self, api: &ApiClient, json: bool) -> Result<()> {
        match self {
            Self::Deploy(deploy) => deploy.run(api, json).await,
            Self::Enqueue(enqueue) => enqueue.run(api, json).await,
            Self::Job(show) => show.run(api, json).await,
            Self::Download(download) => download.run(api, json).await,
            Self::Jobs(list) => list.run(api, json).await,
            Self::Backlogs(backlogs) => backlogs.run(api, json).await,
            Self::Export(export) => export.run(api, json).await,
            Self::Logs(logs) => logs.run(api, json).await,
            Self::Status => queues::status(api, json).await,
            Self::Retry(jobs) => jobs.run(("retry", "retried"), api, json).await,
            Self::Promote(jobs) => jobs.run(("promote", "promoted"), api, json).await,
            Self::Cancel(jobs) => jobs.run(("cancel", "cancelled"), api, json).await,
            Self::Signal(signal) => signal.run(api, json).await,
            Self::Migrate(migrate) => migrate.run(api, json).await,
            Self::Purge(purge) => purge.run(api, json).await,
            Self::Pause(what) => what.run(("pause", "paused"), api, json).await,
            Self::Resume(what) => what.run(("resume", "resumed"), api, json).await,
            Self::Batch(command) => command.run(api, json).await,
            Self::Schedule(command) => command.run(api, json).await,
            Self::Why { id } => operations::why(&id, api, json).await,
            Self::Rollback(rollback) => rollback.run(api, json).await,
            Self::Daemons => operations::daemons(api, json).await,
            Self::Check => queues::check(api, json).await,
            Self::Usage(usage) => usage.run(api, json).await,
            Self::Audit => records::audit(api, json).await,
            Self::Handler(command) => command.run(api, json).await,
            Self::Config(command) => command.run(api, json).await,
            Self::Secret(command) => command.run(api, json).await,
            Self::Connection(command) => command.run(api, json).await,
            Self::State(command) => command.run(api, json).await,
            Self::Queue(command) => command.run(api, json).await,
            Self::Drupal(command) => command.run(api, json).await,
            Self::Tenant(command) => command.run(api, json).await,
            Self::Token(command) => command.run(api, json).await,
        }
    }
}

const EXAMPLES: &str = "\
Examples:
  jobcell serve                          run the daemon, on a private Redis
  jobcell runtime install python         let it run Python, once
  jobcell deploy hello.py --type hello   give a job type its handler
  jobcell enqueue hello Ada --wait       run a job and print its result
  jobcell status                         count the jobs of every queue
  jobcell new greet --lang python        start a project, for packages and tests";

/// A Redis job queue that runs every job in its own WebAssembly sandbox
#[derive(Parser)]
#[command(name = "jobcell", version, after_help = EXAMPLES)]
pub(crate) struct Arguments {
    #[command(flatten)]
    pub(crate) shared: Shared,
    #[command(subcommand)]
    pub(crate) command: Command,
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
