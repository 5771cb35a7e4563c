//! The package's units, through `systemctl`.

use std::process::{Command, Stdio};

use linklet::config::HttpsSettings;

use crate::cli::failure::{Failure, Outcome};

const SERVICE: &str = "linklet.service";
const SOCKET: &str = "linklet-https.socket";

/// Whether systemd holds ports 443 and 80 for linklet already. Fails without the units.
pub fn holds_ports() -> Outcome<bool> {
    let states = systemctl(&["show", "--property=LoadState,ActiveState", SOCKET])
        .map_err(|failure| failure.with_line("Without systemd, follow the manual's https.md."))?;
    if states.contains("LoadState=not-found") {
        return Err(Failure::new(format_args!("{SOCKET} is not installed; install the package")));
    }
    Ok(states.contains("ActiveState=active"))
}

/// systemd refuses to start a socket beside its running service, but does so within a restart.
pub fn restart(https: &HttpsSettings) -> Outcome {
    match https.listen.map(|address| address.port()) {
        Some(443) => systemctl(&["enable", SERVICE, SOCKET]),
        Some(_) => systemctl(&["enable", SERVICE]),
        None => systemctl(&["disable", "--now", SOCKET]),
    }?;
    // Earlier failures may have used up its starts. It fails for a unit that has never run.
    let _ = systemctl(&["reset-failed", SERVICE]);
    let advice = format!("See why with `journalctl -u linklet -u {SOCKET}`.");
    systemctl(&["restart", SERVICE]).map(drop).map_err(|failure| failure.with_line(&advice))
}

pub fn reload() -> Outcome {
    systemctl(&["reload", SERVICE]).map(drop)
}

/// Gives what it printed.
fn systemctl(arguments: &[&str]) -> Outcome<String> {
    let output = Command::new("systemctl").args(arguments).stdin(Stdio::null()).output();
    let output =
        output.map_err(|error| Failure::new(format_args!("can't run systemctl: {error}")))?;
    if output.status.success() {
        return Ok(String::from_utf8_lossy(&output.stdout).into());
    }
    let complaint = String::from_utf8_lossy(&output.stderr);
    let cause = complaint.lines().next().unwrap_or_default();
    Err(Failure::new(format_args!("`systemctl {}` failed: {cause}", arguments.join(" "))))
}
