//! What a server calls for each request.

use ipnet::IpNet;

use super::request::Request;
use super::response::Response;

/// Answers requests.
pub trait Handler: Send + Sync + 'static {
    /// Runs on a coroutine, and may yield. A panic becomes a 500.
    fn respond(&self, request: &Request<'_>, response: &mut Response<'_>);

    /// The peers whose connections count as those of the clients that they forward.
    fn trusted_proxies(&self) -> &[IpNet] {
        &[]
    }
}
