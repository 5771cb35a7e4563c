//! `linklet notify`.

use clap::Args;
use linklet::routes::wire;

use super::control::Control;
use super::failure::Outcome;
use super::output::Output;

/// Show where notices of abuse and faults go, or send a test
#[derive(Args)]
#[command(after_help = "Example:\n  linklet notify --test")]
pub struct Notify {
    /// Send a test notice to `[notify] url`, and wait for the receiver's answer
    #[arg(long)]
    test: bool,
}

impl Notify {
    pub fn run(self, control: &Control, out: &mut Output) -> Outcome {
        if self.test {
            control.request("POST", "/api/notify/test", &[])?;
        }
        let status: wire::Status = control.get("/api/status")?;
        out.either(&status.notices, |out, notices| match notices {
            Some(notices) if self.test => {
                out.line(format_args!("{} took the test notice.", notices.host));
            }
            Some(notices) => out.line(format_args!("Notices go {}.", describe(notices))),
            None => out.line("Notices are off. Set `url` under `[notify]`, and restart."),
        });
        Ok(())
    }
}

pub fn describe(notices: &wire::Notices) -> String {
    let last = match (&notices.error, &notices.last_delivery_at) {
        (Some(error), _) => format!("the last failed: {error}"),
        (None, Some(time)) => format!("the last arrived at {time}"),
        (None, None) => "none was sent since the start".into(),
    };
    format!("to {}, with {} waiting; {last}", notices.host, notices.waiting)
}
