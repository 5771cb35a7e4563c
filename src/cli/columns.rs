//! Tables for people: a row a line, fitted to a terminal and whole in a pipe.

use unicode_width::{UnicodeWidthChar, UnicodeWidthStr};

use super::output::{Output, printable};

const GAP: &str = "  ";
/// One long cell must not push every other row's next column out of sight.
const PADDED_WIDTH_MAX: usize = 60;
const CLIPPED_WIDTH_MIN: usize = 12;

pub struct Columns<const COLUMNS: usize> {
    columns: [Column; COLUMNS],
    /// Set by the first rows, so that later pages line up with them.
    widths: Option<[usize; COLUMNS]>,
    screen_width: Option<usize>,
}

/// A heading, and what kind of cells stand under it.
#[derive(Clone, Copy)]
pub enum Column {
    /// Never cut, since people copy it into the next command.
    Name(&'static str),
    Number(&'static str),
    /// Cut to fit a terminal.
    Prose(&'static str),
    /// Cut like prose, but less, and shown in a terminal without `https://`.
    Url(&'static str),
}

impl<const COLUMNS: usize> Columns<COLUMNS> {
    pub fn new(columns: [Column; COLUMNS]) -> Self {
        let screen_width = console::Term::stdout().size_checked().map(|(_, width)| width.into());
        Self { columns, widths: None, screen_width }
    }

    /// Prints some rows, and the headings before the first.
    pub fn print(&mut self, out: &mut Output, rows: impl IntoIterator<Item = [String; COLUMNS]>) {
        for line in self.lines(rows) {
            out.line(line);
        }
    }

    fn lines(&mut self, rows: impl IntoIterator<Item = [String; COLUMNS]>) -> Vec<String> {
        let shown = |row: [String; COLUMNS]| std::array::from_fn(|at| self.cell(at, &row[at]));
        let mut rows: Vec<[String; COLUMNS]> = rows.into_iter().map(shown).collect();
        if self.widths.is_none() && !rows.is_empty() {
            rows.insert(0, self.columns.map(|column| column.heading().into()));
            self.widths = Some(self.measure(&rows));
        }
        rows.iter().map(|row| self.line(row)).collect()
    }

    fn cell(&self, at: usize, text: &str) -> String {
        let text = match (self.columns[at], self.screen_width) {
            (Column::Url(_), Some(_)) => text.strip_prefix("https://").unwrap_or(text),
            _ => text,
        };
        if text.is_empty() { "-".into() } else { printable(text).into() }
    }

    fn measure(&self, rows: &[[String; COLUMNS]]) -> [usize; COLUMNS] {
        let mut widths: [usize; COLUMNS] = std::array::from_fn(|at| {
            let widest = rows.iter().map(|row| row[at].width()).max().unwrap_or_default();
            widest.min(self.screen_width.unwrap_or(PADDED_WIDTH_MAX))
        });
        let needed = widths.iter().sum::<usize>() + GAP.len() * (COLUMNS - 1);
        for _ in self.screen_width.unwrap_or(needed)..needed {
            let urges =
                (0..COLUMNS).filter_map(|at| Some((self.columns[at].urge_to_cut(widths[at])?, at)));
            let Some((_, widest)) = urges.max() else { break };
            widths[widest] -= 1;
        }
        widths
    }

    fn line(&self, row: &[String; COLUMNS]) -> String {
        let cells = row.iter().zip(self.columns).zip(self.widths.into_iter().flatten());
        let padded = cells.map(|((cell, column), width)| {
            let cell = match column {
                Column::Prose(_) | Column::Url(_) if self.screen_width.is_some() => {
                    clipped(cell, width)
                }
                _ => cell.clone(),
            };
            let padding = " ".repeat(width.saturating_sub(cell.width()));
            if matches!(column, Column::Number(_)) { padding + &cell } else { cell + &padding }
        });
        padded.collect::<Vec<_>>().join(GAP).trim_end().into()
    }
}

impl Column {
    fn heading(self) -> &'static str {
        let (Self::Name(heading)
        | Self::Number(heading)
        | Self::Prose(heading)
        | Self::Url(heading)) = self;
        heading
    }

    /// Of the columns that can be cut, the one for which this is highest loses a character.
    fn urge_to_cut(self, width: usize) -> Option<usize> {
        match self {
            Self::Prose(_) if width > CLIPPED_WIDTH_MIN => Some(2 * width),
            Self::Url(_) if width > CLIPPED_WIDTH_MIN => Some(width),
            _ => None,
        }
    }
}

fn clipped(text: &str, width: usize) -> String {
    if text.width() <= width {
        return text.into();
    }
    let mut used = 0;
    let fitting = text.chars().take_while(|character| {
        used += character.width().unwrap_or_default();
        used < width
    });
    fitting.chain(['…']).collect()
}

#[cfg(test)]
mod tests {
    use super::Column::{Name, Number, Url};
    use super::*;

    fn lines(screen_width: Option<usize>) -> Vec<String> {
        let columns = [Name("CODE"), Number("CLICKS"), Url("URL")];
        let rows = [["短链短", "7", "https://example.com/long"], ["a\nb", "1,234", ""]];
        Columns { columns, widths: None, screen_width }.lines(rows.map(|row| row.map(String::from)))
    }

    #[test]
    fn columns_line_up_by_width_on_screen_and_a_row_stays_one_line() {
        let expected = [
            "CODE    CLICKS  URL",
            "短链短       7  https://example.com/long",
            r"a\nb     1,234  -",
        ];
        assert_eq!(lines(None), expected);
    }

    #[test]
    fn a_url_is_cut_to_fit_a_terminal_and_a_name_is_not() {
        assert_eq!(lines(Some(30))[1], "短链短       7  example.com/l…");
        assert_eq!(lines(Some(8))[1], "短链短       7  example…");
    }
}
