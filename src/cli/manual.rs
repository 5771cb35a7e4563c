//! The man page and the shells' completions.

use std::io::{self, Write};

use clap::Command;
use clap_complete::Shell;
use clap_mangen::Man;

use super::arguments::definition;
use super::failure::{Failure, Outcome};
use super::output::Output;

const CLOSING_SECTIONS: &str = "\
.SH ENVIRONMENT
\\fBLINKLET_CONFIG\\fR and \\fBLINKLET_DATA_DIR\\fR stand for their flags, as do
\\fBLINKLET_MEMORY\\fR, \\fBLINKLET_BASE_URL\\fR and so on for the other settings of \\fBserve\\fR.
A flag beats a variable, which beats the settings file.
\\fBRUST_LOG\\fR filters the server's log.
.SH FILES
.TP
.I /etc/linklet/linklet.toml
The settings, unless \\fB\\-\\-config\\fR or \\fBLINKLET_CONFIG\\fR names another file.
.TP
.IB data_dir /control.sock
The socket through which commands reach the running server.
";

pub fn completions(shell: Shell, out: &mut Output) -> Outcome {
    // The generator panics if a write fails.
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut definition(), "linklet", &mut script);
    out.raw(script);
    Ok(())
}

/// One page, with a subsection for each command.
pub fn page(out: &mut Output) -> Outcome {
    let mut page = Vec::new();
    write_page(&mut page).map_err(Failure::new)?;
    out.raw(page);
    Ok(())
}

fn write_page(page: &mut Vec<u8>) -> io::Result<()> {
    let program = definition();
    let man = Man::new(program.clone());
    man.render_title(page)?;
    man.render_name_section(page)?;
    man.render_synopsis_section(page)?;
    man.render_description_section(page)?;
    man.render_options_section(page)?;
    writeln!(page, ".SH COMMANDS")?;
    write_commands(&program, "linklet", page)?;
    page.write_all(CLOSING_SECTIONS.as_bytes())
}

fn write_commands(parent: &Command, parent_name: &str, page: &mut Vec<u8>) -> io::Result<()> {
    for command in parent.get_subcommands().filter(|command| !command.is_hide_set()) {
        let name = format!("{parent_name} {}", command.get_name());
        if command.has_subcommands() {
            write_commands(command, &name, page)?;
            continue;
        }
        writeln!(page, ".SS \"{name}\"")?;
        let man = Man::new(command.clone().bin_name(name).disable_help_flag(true));
        for render in [
            Man::render_synopsis_section,
            Man::render_description_section,
            Man::render_options_section,
        ] {
            write_paragraph(page, |text| render(&man, text))?;
        }
        writeln!(page, ".nf")?;
        write_paragraph(page, |text| man.render_extra_section(text))?;
        writeln!(page, ".fi")?;
    }
    Ok(())
}

/// Writes a section without its heading, and without the preamble that the page already has.
fn write_paragraph(
    page: &mut Vec<u8>,
    render: impl FnOnce(&mut dyn Write) -> io::Result<()>,
) -> io::Result<()> {
    let mut section = Vec::new();
    render(&mut section)?;
    let section = String::from_utf8_lossy(&section);
    for line in section.lines().skip_while(|line| !line.starts_with(".SH")) {
        writeln!(page, "{}", if line.starts_with(".SH") { ".PP" } else { line })?;
    }
    Ok(())
}
