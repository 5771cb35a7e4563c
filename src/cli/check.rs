//! `linklet check`.

use std::collections::BTreeMap;

use linklet::certificates::Supply;
use linklet::config::{MemoryPlan, Settings, Source};
use linklet::server::ServeError;
use linklet::shortener::check_country_database;
use linklet::store::{OpenError, Store};
use serde::Serialize;

use super::columns::Column::{Name, Number};
use super::columns::Columns;
use super::failure::{Failure, Outcome};
use super::output::{Grouped, Output, note, size};

#[derive(Serialize)]
struct Checked {
    /// Null when there is no settings file.
    config: Option<String>,
    data_dir: String,
    listen: String,
    /// Null when HTTPS is off.
    https_listen: Option<String>,
    http_listen: Option<String>,
    certificate: Option<String>,
    base_url: String,
    mode: &'static str,
    /// Null when notices are off. The rest of their URL is a secret.
    notify_host: Option<String>,
    memory: usize,
    shares: BTreeMap<&'static str, usize>,
    max_connections: usize,
    sketch_width: usize,
    sketch_depth: usize,
    links_capacity: usize,
    /// What of `blocklist_files` a start would not put in force.
    blocklist_warning: Option<String>,
    /// If `certificate_file` is not for `base_url`'s host.
    certificate_warning: Option<String>,
}

pub fn run(source: &Source, out: &mut Output) -> Outcome {
    let settings = source.load()?;
    let supply = Supply::of(&settings)?;
    let mut plan = MemoryPlan::new(&settings)?;
    check_country_database(&settings).map_err(Failure::usage)?;
    fit_stored_links(&mut plan, &settings)?;
    let blocklist_warning = plan.blocklist_shortfall(plan.listed_domains).map(|shortfall| {
        let mib = plan.mib_needed(&settings, plan.table_bytes);
        format!("from the next start, {shortfall}; set memory = \"{mib}MiB\", or shorten the files")
    });
    let base_url = settings.base_url_at(&settings.listen);
    let certificate_warning = match &supply {
        Some(Supply::Files(pair)) => pair.misfit(&[base_url.host_str().unwrap_or_default().into()]),
        _ => None,
    };
    let checked = Checked {
        config: source.path().map(|path| path.display().to_string()),
        data_dir: settings.data_dir.display().to_string(),
        listen: settings.listen.to_string(),
        https_listen: settings.https.listen.map(|address| address.to_string()),
        http_listen: settings.https.listen.and(settings.https.http_listen).map(|it| it.to_string()),
        certificate: supply.map(|supply| supply.describe()),
        base_url: base_url.as_str().trim_end_matches('/').into(),
        mode: settings.access().name(),
        notify_host: linklet::notify::host_in(&settings.notify),
        memory: plan.memory_bytes,
        shares: plan.shares().into_iter().collect(),
        max_connections: plan.connections.connections,
        sketch_width: plan.admission.width,
        sketch_depth: plan.admission.depth,
        links_capacity: plan.links_capacity(),
        blocklist_warning,
        certificate_warning,
    };
    out.either(&checked, |out, checked| {
        out.fields(&[
            ("Settings file", Some(checked.config.clone().unwrap_or("none".into()))),
            ("Data directory", Some(checked.data_dir.clone())),
            ("Listens on", Some(checked.listen.clone())),
            ("HTTPS on", checked.https_listen.clone()),
            ("HTTP on", checked.http_listen.clone()),
            ("Certificate", checked.certificate.clone()),
            ("Short URLs", Some(format!("{}/CODE", checked.base_url))),
            ("Mode", Some(settings.access().describe().into())),
            ("Notices to", checked.notify_host.clone()),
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
    for warning in checked.blocklist_warning.iter().chain(&checked.certificate_warning) {
        note(format_args!("warning: {warning}"));
    }
    Ok(())
}

/// Changes the plan as a start would, and fails if a start would.
pub fn fit_stored_links(plan: &mut MemoryPlan, settings: &Settings) -> Outcome {
    let needed = match plan.fit_stored_links(settings, &|| ()) {
        Ok(needed) if needed <= plan.table_bytes => return Ok(()),
        Ok(needed) => needed,
        Err(error) if error.is_for_lack_of_permission() => {
            note("warning: this user may not read the stored links, so they may not fit; use sudo");
            return Ok(());
        }
        Err(error) => return Err(Failure::new(error)),
    };
    // Loading can still squeeze them in, but beside a server there is no memory to try it.
    let needed = match Store::open_stopped(&settings.data_dir, plan.table_bytes) {
        Ok(_) => return Ok(()),
        Err(OpenError::TooSmall { table_bytes_needed }) => table_bytes_needed,
        Err(OpenError::Locked(_)) => needed,
        Err(error) => return Err(Failure::new(error)),
    };
    Err(Failure::usage(ServeError::TooSmall { mib_needed: plan.mib_needed(settings, needed) }))
}
