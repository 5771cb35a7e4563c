//! `linklet check`.

use std::collections::BTreeMap;

use linklet::config::{MemoryPlan, Source};
use serde::Serialize;

use super::columns::Column::{Name, Number};
use super::columns::Columns;
use super::failure::Outcome;
use super::output::{Grouped, Output, size};

#[derive(Serialize)]
struct Checked {
    /// Null when there is no settings file.
    config: Option<String>,
    data_dir: String,
    listen: String,
    base_url: String,
    mode: &'static str,
    memory: usize,
    shares: BTreeMap<&'static str, usize>,
    max_connections: usize,
    sketch_width: usize,
    sketch_depth: usize,
    links_capacity: usize,
}

pub fn run(source: &Source, out: &mut Output) -> Outcome {
    let settings = source.load()?;
    let plan = MemoryPlan::new(&settings)?;
    let checked = Checked {
        config: source.path().map(|path| path.display().to_string()),
        data_dir: settings.data_dir.display().to_string(),
        listen: settings.listen.to_string(),
        base_url: settings.base_url_at(&settings.listen).as_str().trim_end_matches('/').into(),
        mode: settings.access().name(),
        memory: plan.memory_bytes,
        shares: plan.shares().into_iter().collect(),
        max_connections: plan.connections.connections,
        sketch_width: plan.admission.width,
        sketch_depth: plan.admission.depth,
        links_capacity: plan.links_capacity(),
    };
    out.either(&checked, |out, checked| {
        out.fields(&[
            ("Settings file", Some(checked.config.clone().unwrap_or("none".into()))),
            ("Data directory", Some(checked.data_dir.clone())),
            ("Listens on", Some(checked.listen.clone())),
            ("Short URLs", Some(format!("{}/CODE", checked.base_url))),
            ("Mode", Some(settings.access().describe().into())),
            ("Connections", Some(format!("{} at once", Grouped(checked.max_connections)))),
        ]);
        out.line("");
        let shares = plan.shares().into_iter().chain([("total", plan.memory_bytes)]);
        let rows = shares.map(|(part, bytes)| [part.into(), size(bytes as u64)]);
        Columns::new([Name("PART"), Number("MEMORY")]).print(out, rows);
        out.line("");
        out.line(format_args!(
            "The settings are valid. About {} links of typical length fit.",
            Grouped(checked.links_capacity)
        ));
    });
    Ok(())
}
