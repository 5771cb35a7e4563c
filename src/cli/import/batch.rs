//! As many rows as one request to `/api/import` can carry.

use linklet::http::BODY_BYTES_MAX;
use linklet::routes::wire;
use linklet::shortener::IMPORT_ROWS_MAX;
use linklet::transfer::Row;

use crate::cli::control::{Control, ControlError, decode};

const ROWS_BYTES_MAX: usize =
    BODY_BYTES_MAX - r#"{"dry_run":false,"salvage":false,"links":[]}"#.len();

pub struct Batch {
    salvage: bool,
    items: Vec<Item>,
    bytes: usize,
}

/// A row, with its place in the file.
#[derive(Clone)]
pub struct Item {
    pub line: u64,
    pub row: Row,
    json: String,
}

impl Batch {
    pub fn new(salvage: bool) -> Self {
        Self { salvage, items: Vec::new(), bytes: 0 }
    }

    pub fn emptied(&self) -> Self {
        Self::new(self.salvage)
    }

    pub fn has_room_for(&self, item: &Item) -> bool {
        self.items.len() < IMPORT_ROWS_MAX && self.bytes + item.bytes() <= ROWS_BYTES_MAX
    }

    pub fn push(&mut self, item: Item) {
        self.bytes += item.bytes();
        self.items.push(item);
    }

    pub fn items(&self) -> &[Item] {
        &self.items
    }

    pub fn send(
        &self,
        control: &Control,
        dry_run: bool,
    ) -> Result<wire::ImportReport, ControlError> {
        let rows: Vec<_> = self.items.iter().map(|item| item.json.as_str()).collect();
        let (salvage, rows) = (self.salvage, rows.join(","));
        let body = format!(r#"{{"dry_run":{dry_run},"salvage":{salvage},"links":[{rows}]}}"#);
        decode(control.request("POST", "/api/import", body.as_bytes())?)
    }
}

impl Item {
    /// None if the row would not fit a request even alone.
    pub fn new(line: u64, mut row: Row) -> Option<Self> {
        // The server has no use for it.
        row.short_url = None;
        let json = serde_json::to_string(&row).expect("numbers and text encode");
        Some(Self { line, row, json }).filter(|item| item.bytes() <= ROWS_BYTES_MAX)
    }

    /// The server is still sent the row that this was made of.
    pub fn reported_as(self, row: Row) -> Self {
        Self { row, ..self }
    }

    /// With its comma.
    fn bytes(&self) -> usize {
        self.json.len() + 1
    }
}
