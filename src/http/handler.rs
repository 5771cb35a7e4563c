//! What a server calls for each request.

use super::request::Request;
use super::response::Response;

/// Answers requests.
pub trait Handler: Send + Sync + 'static {
    /// Runs on a coroutine, and may yield. A panic becomes a 500.
    fn respond(&self, request: &Request<'_>, response: &mut Response<'_>);
}
