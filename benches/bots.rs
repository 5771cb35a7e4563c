//! How well the bot marks sort user agents, and what reading one costs.
//!
//! `BOTS=file BROWSERS=file cargo bench --bench bots`. Each file has an agent a line, or is a YAML
//! list of them; `#` starts a comment. `VERBOSE=1` prints the agents that were sorted wrongly.

use std::hint::black_box;
use std::process::ExitCode;
use std::time::Instant;

use linklet::clicks::{browser_of, device_of, is_bot};

const BROWSER: &str = "Mozilla/5.0 (Windows NT 10.0; Win64; x64) AppleWebKit/537.36 \
                       (KHTML, like Gecko) Chrome/140.0.0.0 Safari/537.36";

fn main() -> ExitCode {
    time("is_bot, a browser", |_| _ = black_box(is_bot(black_box(BROWSER.as_bytes()))));
    time("device_of", |_| _ = black_box(device_of(black_box(BROWSER.as_bytes()))));
    time("browser_of", |_| _ = black_box(browser_of(black_box(BROWSER.as_bytes()))));

    let caught_enough = share_marked("BOTS", true).is_none_or(|share| share >= 0.9);
    let spared_enough = share_marked("BROWSERS", false).is_none_or(|share| share < 0.01);
    if caught_enough && spared_enough {
        return ExitCode::SUCCESS;
    }
    eprintln!("missed the target: at least 90% of bots, and under 1% of browsers");
    ExitCode::FAILURE
}

/// Prints the best of many short rounds, which other work on the machine disturbs least.
fn time(name: &str, mut work: impl FnMut(u32)) {
    const TURNS: u32 = 5000;
    let rounds = (0..200).map(|round| {
        let start = Instant::now();
        (round * TURNS..(round + 1) * TURNS).for_each(&mut work);
        start.elapsed() / TURNS
    });
    println!("{name}: {:?}", rounds.min().unwrap_or_default());
}

fn share_marked(variable: &str, are_bots: bool) -> Option<f64> {
    let Some(path) = std::env::var_os(variable) else {
        println!("{variable} is not set: not measured");
        return None;
    };
    let text = std::fs::read_to_string(path).unwrap_or_else(|error| panic!("{variable}: {error}"));
    let agents: Vec<_> = (text.lines().map(str::trim))
        .filter(|line| !line.is_empty() && !line.starts_with('#') && !line.ends_with(':'))
        .map(|line| line.trim_start_matches("- ").trim_matches(['"', '\'']))
        .collect();
    if std::env::var_os("VERBOSE").is_some() {
        let wrong = agents.iter().filter(|agent| is_bot(agent.as_bytes()) != are_bots);
        wrong.for_each(|agent| println!("  {agent}"));
    }
    let marked = agents.iter().filter(|agent| is_bot(agent.as_bytes())).count();
    let share = marked as f64 / agents.len() as f64;
    println!("{variable}: {marked} of {} marked as bots ({:.1}%)", agents.len(), share * 100.0);
    Some(share)
}
