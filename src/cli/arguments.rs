//! The one definition that gives parsing, help, the man page and completions.

use std::ffi::OsStr;
use std::path::PathBuf;

use clap::{Arg, ArgAction, ArgMatches, Args, CommandFactory, FromArgMatches, Parser, Subcommand};
use linklet::config::{Source, Written};

use super::failure::{Failure, Outcome};
use super::output::note;
use super::{
    abuse, backup, bans, domains, export, import, keys, links, list, notify, setup, takedown,
};

/// Their output has a format of its own, so they take no `--json`.
const WITHOUT_JSON: [&str; 4] = ["serve", "export", "completions", "man"];

/// What the user asked for.
pub struct Invocation {
    pub place: Place,
    pub command: Command,
    pub json: bool,
}

/// A URL shortener for one small server
///
/// `linklet serve` runs the server. The other commands manage it through control.sock in its data
/// directory, so run them as the server's user or as root. The exit status is 0 for success, 1 for
/// a failure, and 2 for wrong usage or settings.
#[derive(Parser)]
#[command(name = "linklet", version)]
#[command(after_help = "Examples:
  linklet serve
  linklet add https://example.com/a/long/address
  linklet help add")]
struct Arguments {
    #[command(flatten)]
    place: Place,
    #[command(subcommand)]
    command: Command,
}

#[derive(Args)]
pub struct Place {
    /// The settings file [default: /etc/linklet/linklet.toml, if it exists]
    #[arg(long, global = true, env = "LINKLET_CONFIG", value_name = "FILE", display_order = 900)]
    config: Option<PathBuf>,
    /// The data directory [default: the settings file's, else linklet-data]
    #[arg(long, global = true, env = "LINKLET_DATA_DIR", value_name = "DIR", display_order = 901)]
    data_dir: Option<PathBuf>,
}

#[derive(Subcommand)]
pub enum Command {
    Setup(setup::Setup),
    /// Run the server
    ///
    /// SIGTERM and SIGINT make it finish its requests, save and exit. SIGHUP reloads the limits,
    /// abuse and redirect tables, `public` and `certificate_file`; a bad file changes nothing.
    #[command(after_help = "Examples:
  linklet serve
  linklet serve --base-url https://sho.rt --memory 64MiB")]
    Serve(Box<Written>),
    /// Check the settings and that the stored links fit, and print the memory plan
    #[command(after_help = "Examples:
  linklet check --config linklet.toml
  linklet check --memory 96MiB")]
    Check(Box<Written>),
    Add(links::Add),
    List(list::List),
    Show(links::Show),
    Stats(super::statistics::Statistics),
    Edit(links::Edit),
    Rm(links::Remove),
    Prune(links::Prune),
    #[command(subcommand)]
    Key(keys::Key),
    #[command(subcommand)]
    Domain(domains::Domain),
    /// Show how the server and its storage are doing
    #[command(after_help = "Example:\n  linklet status")]
    Status,
    /// List the ten busiest clients of late, with estimated counts
    #[command(after_help = "Example:\n  linklet top")]
    Top,
    Alerts(abuse::Alerts),
    Reports(abuse::Reports),
    Block(abuse::Block),
    Unblock(abuse::Unblock),
    Ban(bans::Ban),
    Unban(bans::Unban),
    Takedown(takedown::Takedown),
    Notify(notify::Notify),
    Import(import::Import),
    Export(export::Export),
    Backup(backup::Backup),
    Restore(backup::Restore),
    Verify(backup::Verify),
    /// Salvage every readable link of a stopped server's damaged data directory
    ///
    /// It says what was lost, and keeps the damaged files. A sound store is left as it is.
    #[command(after_help = "Example:\n  linklet repair")]
    Repair,
    /// Free the disk of deleted and edited links, even when it is full
    ///
    /// It works whether the server is running or stopped, and a crash meanwhile loses no write.
    #[command(after_help = "Example:\n  linklet compact")]
    Compact,
    /// Print a shell's completion script
    #[command(after_help = "Examples:
  linklet completions bash > /etc/bash_completion.d/linklet
  linklet completions fish > ~/.config/fish/completions/linklet.fish")]
    Completions {
        /// The shell
        shell: clap_complete::Shell,
    },
    /// Print the man page
    #[command(hide = true, after_help = "Example:\n  linklet man > linklet.1")]
    Man,
}

impl Invocation {
    /// Exits on wrong usage. All that the parser built is freed on return, since it would count
    /// against a server's `memory`.
    pub fn from_process() -> Self {
        let matches = definition().get_matches();
        let Arguments { place, command } =
            Arguments::from_arg_matches(&matches).unwrap_or_else(|error| error.exit());
        Self { place, command, json: asks_for_json(&matches) }
    }
}

impl Place {
    pub fn source(&self, mut overrides: Written) -> Source {
        overrides.data_dir.clone_from(&self.data_dir);
        let texts = std::env::vars_os().filter_map(|(name, text)| {
            let name = name.into_string().ok().filter(|name| name.starts_with("LINKLET_"))?;
            Some((name, text.to_string_lossy().into_owned()))
        });
        Source { file: self.config.clone(), overrides, variables: texts.collect() }
    }
}

pub fn definition() -> clap::Command {
    without_empty_variables(Arguments::command()).mut_subcommands(with_json)
}

/// The settings in `LINKLET_*` variables, for a command that has no flags for them.
pub fn variables() -> Outcome<Written> {
    without_empty_variables(Written::augment_args(clap::Command::new("linklet")))
        .try_get_matches_from(["linklet"])
        .and_then(|matches| Written::from_arg_matches(&matches))
        .map_err(|error| {
            let cause = error.to_string();
            let cause = cause.lines().next().unwrap_or_default().trim_start_matches("error: ");
            Failure::usage(format_args!("a LINKLET_ variable is wrong: {cause}"))
        })
}

/// Only a warning, since Kubernetes sets such variables for a service called linklet.
pub fn warn_of_unknown_variables(source: &Source) {
    let flags = Place::augment_args(Written::augment_args(clap::Command::new("linklet")));
    let is_of_a_flag =
        |name: &str| flags.get_arguments().any(|flag| flag.get_env() == Some(name.as_ref()));
    let is_known = |name: &str| is_of_a_flag(name) || name == import::KEY_VARIABLE;
    for name in source.variables_of_no_table().filter(|name| !is_known(name)) {
        note(format_args!("warning: the variable {name} is no setting, and is ignored"));
    }
}

/// Compose passes an unset variable on as an empty one.
fn without_empty_variables(command: clap::Command) -> clap::Command {
    let is_empty = |name: &OsStr| std::env::var(name).is_ok_and(|text| text.trim().is_empty());
    command
        .mut_args(|flag| if flag.get_env().is_some_and(is_empty) { flag.env(None) } else { flag })
        .mut_subcommands(without_empty_variables)
}

fn with_json(command: clap::Command) -> clap::Command {
    if command.has_subcommands() {
        return command.mut_subcommands(with_json);
    }
    if WITHOUT_JSON.contains(&command.get_name()) {
        return command;
    }
    let json = Arg::new("json").long("json").action(ArgAction::SetTrue).help_heading(None);
    command.arg(json.help("Print JSON, for scripts").display_order(899))
}

fn asks_for_json(matches: &ArgMatches) -> bool {
    match matches.subcommand() {
        Some((_, inner)) => asks_for_json(inner),
        None => matches!(matches.try_get_one("json"), Ok(Some(true))),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_help_text_has_an_example_that_parses() {
        let mut commands = vec![definition()];
        while let Some(command) = commands.pop() {
            let help = command.get_after_help().map(ToString::to_string).unwrap_or_default();
            assert!(help.lines().count() > 1, "{} has no example", command.get_name());
            for example in help.lines().skip(1) {
                let words =
                    example.split_whitespace().take_while(|word| !["|", ">"].contains(word));
                if let Err(error) = definition().try_get_matches_from(words) {
                    assert!(!error.use_stderr(), "{example}: {error}");
                }
            }
            commands.extend(command.get_subcommands().cloned());
        }
    }
}
