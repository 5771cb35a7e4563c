//! The files that pages load, all inside the binary.

use std::sync::LazyLock;

pub struct Asset {
    pub content_type: &'static str,
    pub bytes: &'static [u8],
}

pub static STYLESHEET: Asset = Asset {
    content_type: "text/css; charset=utf-8",
    bytes: concat!(
        include_str!("assets/base.css"),
        include_str!("assets/controls.css"),
        include_str!("assets/visitor.css"),
        include_str!("assets/dashboard.css"),
    )
    .as_bytes(),
};
/// Only the list of links loads it, which keeps the other pages light.
pub static LINKS_STYLESHEET: Asset =
    Asset { content_type: STYLESHEET.content_type, bytes: include_bytes!("assets/links.css") };
/// Likewise for the pages with statistics.
pub static STATISTICS_STYLESHEET: Asset =
    Asset { content_type: STYLESHEET.content_type, bytes: include_bytes!("assets/stats.css") };
pub static SCRIPT: Asset = Asset {
    content_type: "text/javascript; charset=utf-8",
    bytes: include_bytes!("assets/script.js"),
};
pub static ICON: Asset =
    Asset { content_type: "image/svg+xml", bytes: include_bytes!("assets/icon.svg") };
pub static FAVICON: Asset =
    Asset { content_type: "image/x-icon", bytes: include_bytes!("assets/favicon.ico") };

/// The query of an asset's URL. It changes with the assets, so browsers may keep them for good.
pub fn version() -> &'static str {
    static VERSION: LazyLock<String> = LazyLock::new(|| {
        let mut checksum = crc32fast::Hasher::new();
        [&STYLESHEET, &LINKS_STYLESHEET, &STATISTICS_STYLESHEET, &SCRIPT, &ICON]
            .iter()
            .for_each(|asset| checksum.update(asset.bytes));
        format!("v={:08x}", checksum.finalize())
    });
    &VERSION
}
