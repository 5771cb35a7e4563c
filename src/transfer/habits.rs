//! What a product does with every link, and so leaves out of its exports.

use super::cells;
use super::columns::{Cells, Column, Source};
use super::{Outcome, quoted};

/// Templates of golink's that do what `forward_path` does.
const APPENDED_PATHS: [&str; 2] = ["{{with .Path}}/{{.}}{{end}}", "/{{.Path}}"];

/// Fills it in. An error is what becomes of the row instead.
pub fn apply(source: Source, cells: &mut Cells) -> Result<(), Outcome> {
    let forwards_query = matches!(source, Source::Shlink | Source::Golink | Source::Redirects);
    if forwards_query && cells.get(Column::ForwardQuery).is_empty() {
        cells.set(Column::ForwardQuery, "true".into());
    }
    let url = cells.get(Column::Url);
    match source {
        _ if cells.get(Column::Status).eq_ignore_ascii_case("deleted") => {
            return Err(Outcome::Skipped("the link was deleted".into()));
        }
        Source::Shlink => shlink(cells),
        Source::Golink => {
            let start = APPENDED_PATHS.iter().find_map(|end| url.strip_suffix(end));
            let url = start.filter(|start| !start.contains(['?', '#'])).unwrap_or(url);
            if url.contains("{{") {
                let cause = format!("{} is a template, which can't be carried over", quoted(url));
                return Err(Outcome::Refused(cause));
            }
            cells.set(Column::Url, url.into());
            cells.set(Column::ForwardPath, "true".into());
        }
        Source::Bookmarks if url.starts_with("place:") || url.starts_with("javascript:") => {
            return Err(Outcome::Skipped("the bookmark is a script or a saved search".into()));
        }
        Source::Bookmarks if url.contains("%s") && !cells.get(Column::Code).is_empty() => {
            cells.remarks.push("the %s of this search stays as it is".into());
        }
        _ => {}
    }
    Ok(())
}

/// What a product's links lose, whatever each row says. `has` tells whether there is a column.
pub fn note(source: Source, has: impl Fn(Column) -> bool) -> Option<String> {
    let note = match source {
        Source::Shlink if !has(Column::MaxClicks) => {
            "Shlink's CSV has no limits, start and end times or rules; to keep them, use \
             `linklet import --from shlink URL` instead"
        }
        Source::Golink => "golink ignores the hyphens in a name; here they must be typed as stored",
        _ => return None,
    };
    Some(note.into())
}

fn shlink(cells: &mut Cells) {
    let count = |column| cells::count(cells.get(column));
    if let (Some(visits), Some(limit)) = (count(Column::AllVisits), count(Column::MaxClicks))
        && visits >= limit
        && count(Column::Clicks) < Some(limit)
    {
        cells.set(Column::Clicks, limit.to_string());
        cells.remarks.push("bots had used up its limit, so their visits count as clicks".into());
    }
    if cells.get(Column::HasRules) == "true" && cells.get(Column::Rules).is_empty() {
        let remark = "its rules are not in the file; only --from shlink reads them";
        cells.remarks.push(remark.into());
    }
}
