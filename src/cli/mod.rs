//! The command line: arguments in, a command run, an exit status out.

mod abuse;
mod arguments;
mod backup;
mod bans;
mod check;
mod columns;
mod compact;
mod control;
mod domains;
mod export;
mod failure;
mod filter;
mod import;
mod keys;
mod link_fields;
mod links;
mod list;
mod manual;
mod notify;
mod output;
mod reply;
mod setup;
mod spool;
mod statistics;
mod status;
mod takedown;

use std::process::ExitCode;

use linklet::config::{Source, Written};
use linklet::server::{self, ServeError};
use linklet::shortener::StartError;

use self::arguments::{Command, Invocation};
use self::control::Control;
use self::failure::{Failure, Outcome};
use self::output::Output;

pub fn run() -> ExitCode {
    let Invocation { place, command, json } = Invocation::from_process();
    let mut out = Output::new(json);
    let outcome = dispatch(command, |overrides| place.source(overrides), &mut out);
    let incomplete = |error| Failure::new(format_args!("the output is incomplete: {error}"));
    match out.finish().map_err(incomplete).and(outcome) {
        Ok(()) => ExitCode::SUCCESS,
        Err(failure) => {
            failure.print();
            failure.status()
        }
    }
}

fn dispatch(command: Command, source: impl Fn(Written) -> Source, out: &mut Output) -> Outcome {
    let settings = || source(Written::default()).load();
    let control = || settings().map(|settings| Control::of(&settings));
    if matches!(command, Command::Serve(_) | Command::Check(_)) {
        arguments::warn_of_unknown_variables(&source(Written::default()));
    }
    match command {
        Command::Serve(overrides) => serve(&source(*overrides)),
        Command::Setup(setup) => setup.run(&source(Written::default()), out),
        Command::Check(overrides) => check::run(&source(*overrides), out),
        Command::Add(add) => add.run(&control()?, out),
        Command::List(list) => list.run(&control()?, out),
        Command::Show(show) => show.run(&control()?, out),
        Command::Stats(statistics) => statistics.run(&control()?, out),
        Command::Edit(edit) => edit.run(&control()?, out),
        Command::Rm(remove) => remove.run(&control()?, out),
        Command::Prune(prune) => prune.run(&control()?, out),
        Command::Domain(domain) => domain.run(&control()?, out),
        Command::Key(key) => key.run(&control()?, out),
        Command::Status => status::run(&control()?, out),
        Command::Top => abuse::top(&control()?, out),
        Command::Alerts(alerts) => alerts.run(&control()?, out),
        Command::Reports(reports) => reports.run(&control()?, out),
        Command::Block(block) => block.run(&control()?, out),
        Command::Unblock(unblock) => unblock.run(&control()?, out),
        Command::Ban(ban) => ban.run(&control()?, out),
        Command::Unban(unban) => unban.run(&control()?, out),
        Command::Takedown(takedown) => takedown.run(&control()?, out),
        Command::Notify(notify) => notify.run(&control()?, out),
        Command::Import(import) => import.run(&settings()?, out),
        Command::Export(export) => export.run(&source(arguments::variables()?).load()?, out),
        Command::Backup(backup) => backup.run(&settings()?, out),
        Command::Restore(restore) => restore.run(&settings()?, out),
        Command::Verify(verify) => verify.run(&settings()?, out),
        Command::Repair => backup::repair(&settings()?, out),
        Command::Compact => compact::run(&source(arguments::variables()?).load()?, out),
        Command::Completions { shell } => manual::completions(shell, out),
        Command::Man => manual::page(out),
    }
}

fn serve(source: &Source) -> Outcome {
    server::logging::init()
        .map_err(|error| Failure::new(format_args!("can't start the log: {error}")))?;
    let served = server::serve(source).map_err(|error| {
        // Through the log, so that the journal gets it at an error's priority.
        log::error!("{error}");
        let failure = match error {
            ServeError::Settings(_)
            | ServeError::TooSmall { .. }
            | ServeError::Start(StartError::File(_)) => Failure::usage(error),
            _ => Failure::new(error),
        };
        if log::log_enabled!(log::Level::Error) { failure.already_told() } else { failure }
    });
    log::logger().flush();
    served
}
