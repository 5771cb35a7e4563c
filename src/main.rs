use std::path::PathBuf;
use std::process::ExitCode;

use clap::Parser;
use linklet::config::{Source, Written};
use linklet::server::{self, ServeError};

#[derive(Parser)]
enum Command {
    /// Run the server
    Serve {
        #[arg(long, env = "LINKLET_CONFIG")]
        config: Option<PathBuf>,
        #[arg(long, env = "LINKLET_DATA_DIR")]
        data_dir: Option<PathBuf>,
        #[command(flatten)]
        settings: Written,
    },
}

fn main() -> ExitCode {
    let Command::Serve { config, data_dir, mut settings } = Command::parse();
    settings.data_dir = data_dir;
    server::logging::init();
    let Err(error) = server::serve(&Source { file: config, overrides: settings }) else {
        return ExitCode::SUCCESS;
    };
    eprintln!("linklet: {error}");
    ExitCode::from(if matches!(error, ServeError::Settings(_)) { 2 } else { 1 })
}
