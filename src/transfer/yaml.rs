//! YAML as the JSON that says the same on the same lines, so that `json` can find the links.

use std::cell::Cell;
use std::collections::BTreeMap;

use saphyr_parser::{Event, Parser, ScalarStyle};

use super::cells::is_url;
use super::outcome::{ReadError, YAML_BYTES_MAX};
use super::text::{Rewritten, content_lines};

/// The parser may hold all of a `[...]` before it gives any, at up to 180 bytes a character.
const READ_AHEAD_CHARS_MAX: usize = 128 << 10;
const ANCHORS_MAX: usize = 10_000;
const DEPTH_MAX: usize = 32;

/// Most of its lines are `name: ...`, which no table's are.
pub fn begins(text: &[u8]) -> bool {
    let is_pair = |line: &&&str| {
        let name = line.split_once(':').filter(|(_, rest)| !rest.starts_with(|it| it > ' '));
        name.is_some_and(|(name, _)| !name.contains([',', ';', '|', '\t']))
    };
    let lines = content_lines(text);
    let others = lines.iter().filter(|line| !line.starts_with([' ', '-']) && !is_pair(line));
    // YAML would join a list's URLs under a heading into one.
    let is_lone_url = |line: &&str| is_url(line.trim()) && !line.trim().contains(' ');
    lines.iter().filter(is_pair).count() > others.count()
        && !lines.windows(2).any(|two| two.iter().all(is_lone_url))
}

/// Every value becomes text or null, so that `007` and `no` stay the codes that they are.
pub fn to_json(yaml: &str) -> Result<Rewritten, ReadError> {
    // Markdown's fences may have been copied with it.
    let fenced = yaml.strip_prefix("```").map(|rest| rest.trim_start_matches(char::is_alphabetic));
    let yaml = fenced.map_or(yaml, |inside| inside.trim_end().trim_end_matches('`'));
    let mut json = Rewritten::default();
    let mut anchored = BTreeMap::new();
    // For each open collection: whether it is a map, and how many keys and values it has had.
    let mut open: Vec<(bool, usize)> = Vec::new();
    let (read_ahead, mut line) = (Cell::new(0), 1);
    let characters = yaml.chars().take_while(|_| {
        read_ahead.set(read_ahead.get() + 1);
        read_ahead.get() <= READ_AHEAD_CHARS_MAX
    });
    for event in Parser::new_from_iter(characters) {
        let fault = |line: usize, cause: &str| ReadError::At {
            line: line as u64,
            cause: format!("the YAML can't be read: {}", cause.replace(char::is_control, " ")),
        };
        if read_ahead.take() > READ_AHEAD_CHARS_MAX {
            return Err(fault(line, "what follows is too long in one piece; write it as JSON"));
        }
        let (event, span) = event.map_err(|error| fault(error.marker().line(), error.info()))?;
        line = span.start.line();
        if open.len() > DEPTH_MAX
            || matches!(event, Event::Scalar(_, _, anchor, _) | Event::MappingStart(anchor, _)
                | Event::SequenceStart(anchor, _) if anchor > ANCHORS_MAX)
        {
            return Err(fault(line, "it is nested too deep, or has too many anchors"));
        }
        let is_key = open.last().is_some_and(|&(is_map, items)| is_map && items % 2 == 0);
        let start = match &event {
            Event::Scalar(text, style, anchor, _) => {
                let is_null = *style == ScalarStyle::Plain && matches!(&**text, "" | "~" | "null");
                let value = serde_json::json!((is_key || !is_null).then_some(text)).to_string();
                if *anchor != 0 {
                    anchored.insert(*anchor, value.clone());
                }
                value
            }
            Event::Alias(anchor) => (anchored.get(anchor).cloned())
                .ok_or_else(|| fault(line, "an alias stands for a list or a map; write it out"))?,
            Event::MappingStart(..) => "{".into(),
            Event::SequenceStart(..) => "[".into(),
            Event::MappingEnd | Event::SequenceEnd => {
                json.text.push(if matches!(open.pop(), Some((true, _))) { '}' } else { ']' });
                continue;
            }
            _ => continue,
        };
        if let Some((is_map, items)) = open.last_mut() {
            json.text.extend((*items > 0).then_some(if *is_map && !is_key { ':' } else { ',' }));
            *items += 1;
        }
        json.push_on_line(line, &start);
        if matches!(&*start, "{" | "[") {
            open.push((start == "{", 0));
        }
        // Aliases can make much of little.
        if json.text.len() > 2 * YAML_BYTES_MAX {
            return Err(ReadError::TooLarge { bytes_max: YAML_BYTES_MAX });
        }
    }
    Ok(json)
}
