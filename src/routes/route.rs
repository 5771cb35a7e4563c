//! A row of a table of routes, the API's or the pages': its path, who may use it, and its limit.

use super::exchange::{Answer, Exchange};
use super::typed::{self, Types};
use crate::admission::Action;
use crate::shortener::{Cause, Problem};

pub struct Route {
    pub method: &'static str,
    /// With at most one `{parameter}`, which stands for one segment.
    pub path: &'static str,
    pub(super) who: Who,
    pub(super) limit: Limit,
    /// It takes a turn at the disk before its handler runs.
    writes: bool,
    /// Its parameter may have a slash that is not escaped.
    takes_slash: bool,
    /// Its body names a link, whose domain may be in the query.
    takes_domain: bool,
    handler: Handler,
    pub(super) about: About,
}

#[derive(Clone, Copy)]
enum Handler {
    /// One that the OpenAPI document leaves out, such as a page's.
    Plain(fn(&mut Exchange) -> Answer),
    Typed(&'static dyn typed::Handler),
}

/// What the OpenAPI document says of a route, beyond its types.
#[derive(Clone, Copy)]
pub struct About {
    pub id: &'static str,
    pub tag: &'static str,
    pub summary: &'static str,
    /// Each status of success, and what it means.
    pub answers: &'static [(&'static str, &'static str)],
    /// Statuses that don't follow from the method, path, who, limit and input.
    pub refusals: &'static [&'static str],
}

#[derive(Clone, Copy, PartialEq)]
pub enum Who {
    /// Anyone, and not even a wrong key is looked at.
    Unchecked,
    Anyone,
    /// A writer, or anyone without a key where the instance allows that.
    Shorteners,
    /// Any key: in a header for the API, or signed in for a page.
    Key,
    /// Any key but a viewer's.
    Writer,
    Admin,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Limit {
    /// One request is charged before the handler runs. By default, to `[limits.other]`.
    Of(Action),
    /// The handler charges one, as a form does to show a refusal beside what was typed.
    Own,
    Free,
}

pub const fn get(path: &'static str, who: Who, handler: fn(&mut Exchange) -> Answer) -> Route {
    route("GET", path, who, handler)
}

pub const fn post(path: &'static str, who: Who, handler: fn(&mut Exchange) -> Answer) -> Route {
    route("POST", path, who, handler)
}

pub const fn route(
    method: &'static str,
    path: &'static str,
    who: Who,
    handler: fn(&mut Exchange) -> Answer,
) -> Route {
    Route::new(method, path, who, Handler::Plain(handler))
}

/// A route that the OpenAPI document describes.
pub const fn api(
    method: &'static str,
    path: &'static str,
    who: Who,
    handler: &'static dyn typed::Handler,
) -> Route {
    Route::new(method, path, who, Handler::Typed(handler))
}

impl Route {
    const fn new(method: &'static str, path: &'static str, who: Who, handler: Handler) -> Self {
        let about = About { id: "", tag: "", summary: "", answers: &[], refusals: &[] };
        // The handlers of unchecked routes know only later whether they will write.
        let writes =
            !matches!(method.as_bytes(), b"GET" | b"OPTIONS") && !matches!(who, Who::Unchecked);
        Self {
            method,
            path,
            who,
            limit: Limit::Of(Action::Other),
            writes,
            takes_slash: false,
            takes_domain: false,
            handler,
            about,
        }
    }

    /// For a POST that writes nothing, and so works while the disk stalls.
    pub(super) const fn without_disk(self) -> Self {
        Self { writes: false, ..self }
    }

    /// Proxies rewrite the `%2F` that the parameter would otherwise need.
    pub(super) const fn with_slash(self) -> Self {
        Self { takes_slash: true, ..self }
    }

    pub(super) const fn with_domain(self) -> Self {
        Self { takes_domain: true, ..self }
    }

    pub(super) fn takes_domain(&self) -> bool {
        self.takes_domain
            || (self.path.starts_with("/api/") && self.parameter_name() == Some("code"))
    }

    pub(super) const fn limit(self, limit: Limit) -> Self {
        Self { limit, ..self }
    }

    pub(super) const fn about(
        self,
        tag: &'static str,
        id: &'static str,
        summary: &'static str,
    ) -> Self {
        Self { about: About { id, tag, summary, ..self.about }, ..self }
    }

    pub(super) const fn answers(self, answers: &'static [(&'static str, &'static str)]) -> Self {
        Self { about: About { answers, ..self.about }, ..self }
    }

    pub(super) const fn refuses(self, refusals: &'static [&'static str]) -> Self {
        Self { about: About { refusals, ..self.about }, ..self }
    }

    pub(super) fn run(&self, exchange: &mut Exchange) -> Answer {
        if self.writes {
            exchange.take_disk_turn()?;
        }
        match self.handler {
            Handler::Plain(handler) => handler(exchange),
            Handler::Typed(handler) => handler.run(exchange),
        }
    }

    pub(super) fn types(&self) -> Option<Types> {
        match self.handler {
            Handler::Plain(_) => None,
            Handler::Typed(handler) => Some(handler.types()),
        }
    }

    pub(super) fn parameter_name(&self) -> Option<&'static str> {
        let (_, rest) = self.path.split_once('{')?;
        rest.split('}').next()
    }

    /// Charges the limit, and says whether the caller may go on. One who may not is charged to
    /// `[limits.other]`, whatever the route's own limit.
    pub(super) fn admit(&self, exchange: &mut Exchange) -> Result<bool, Problem> {
        let is_allowed = match self.who {
            Who::Unchecked | Who::Anyone => true,
            Who::Shorteners => exchange.may_shorten(),
            Who::Key => !exchange.is_anonymous(),
            Who::Writer => exchange.caller.may_write(),
            Who::Admin => exchange.caller.is_admin(),
        };
        match self.limit {
            _ if !is_allowed => exchange.admit(Action::Other)?,
            Limit::Of(action) => exchange.admit(action)?,
            Limit::Own | Limit::Free => {}
        }
        Ok(is_allowed)
    }

    /// Why a key was not admitted.
    pub(super) fn forbid(&self) -> Problem {
        match self.who {
            Who::Admin => Cause::Forbidden.because("this needs an admin key"),
            _ => Problem::read_only(),
        }
    }

    /// The raw parameter, or "" for a route without one, if `path` is this route's.
    fn parameter_in<'p>(&self, path: &'p str) -> Option<&'p str> {
        let Some((before, rest)) = self.path.split_once('{') else {
            return (self.path == path).then_some("");
        };
        let (_, after) = rest.split_once('}')?;
        let parameter = path.strip_prefix(before)?.strip_suffix(after)?;
        let fits = !parameter.is_empty() && (self.takes_slash || !parameter.contains('/'));
        fits.then_some(parameter)
    }
}

/// The row for a request, and its raw parameter.
pub fn find<'r, 'p>(
    routes: &'r [Route],
    method: &str,
    path: &'p str,
) -> Option<(&'r Route, &'p str)> {
    let mut of_method = routes.iter().filter(|route| route.method == method);
    of_method.find_map(|route| Some((route, route.parameter_in(path)?)))
}

pub fn methods_at(routes: &[Route], path: &str) -> Vec<&'static str> {
    let at_path = routes.iter().filter(|route| route.parameter_in(path).is_some());
    at_path.map(|route| route.method).collect()
}

/// Writes the `Allow` header, and returns its value.
pub fn allow(exchange: &mut Exchange, methods: &[&str]) -> String {
    let allowed = methods.join(", ").replace("GET", "GET, HEAD");
    exchange.response.header("Allow", &allowed);
    allowed
}

pub fn refuse_method(exchange: &mut Exchange, methods: &[&str]) -> Answer {
    let allowed = allow(exchange, methods);
    Err(Cause::MethodNotAllowed.because(format!("this path takes only {allowed}")))
}
