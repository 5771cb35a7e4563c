//! What an API handler takes and gives, as types in its signature. The OpenAPI document is made
//! from the same types, so the two can't differ.

use std::borrow::Cow;
use std::io::{self, Write};
use std::marker::PhantomData;

use schemars::{JsonSchema, Schema, SchemaGenerator};
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::exchange::{Answer, Exchange, JSON};
use super::input::{self, Fields};
use crate::http::Request;
use crate::shortener::Problem;

/// A handler as a row names it: `&Typed(keys::create)`.
pub struct Typed<I, O>(pub fn(&mut Exchange, I) -> Reply<O>);

/// A [`Typed`] of any types, so that one table holds them all.
pub trait Handler {
    fn run(&self, exchange: &mut Exchange) -> Answer;
    fn types(&self) -> Types;
}

pub struct Types {
    pub query: Option<Shape>,
    pub body: &'static [Content],
    pub answer: &'static [Content],
}

impl<I: Input, O: Output> Handler for Typed<I, O> {
    fn run(&self, exchange: &mut Exchange) -> Answer {
        let input = I::read(exchange.request)?;
        self.0(exchange, input)?;
        Ok(())
    }

    fn types(&self) -> Types {
        Types { query: I::QUERY, body: I::BODY, answer: O::CONTENT }
    }
}

/// One form that a body can have.
pub struct Content {
    pub media_type: &'static str,
    pub shape: Option<Shape>,
}

/// A schema, and its name among the document's components.
#[derive(Clone, Copy)]
pub struct Shape {
    pub name: fn() -> Cow<'static, str>,
    pub schema: fn(&mut SchemaGenerator) -> Schema,
}

impl Content {
    pub const fn json(shape: Shape) -> Self {
        Self { media_type: JSON, shape: Some(shape) }
    }

    pub const fn of_type(media_type: &'static str) -> Self {
        Self { media_type, shape: None }
    }
}

impl Shape {
    pub const fn of<T: JsonSchema>() -> Self {
        Self { name: T::schema_name, schema: T::json_schema }
    }
}

/// What a handler takes from the request, besides the path's parameter.
pub trait Input: Sized {
    const QUERY: Option<Shape> = None;
    const BODY: &[Content] = &[];

    fn read(request: &Request) -> Result<Self, Problem>;
}

/// What a handler answers with, unless it refuses.
pub trait Output {
    const CONTENT: &[Content];
}

impl Input for () {
    fn read(_: &Request) -> Result<Self, Problem> {
        Ok(())
    }
}

impl Output for () {
    const CONTENT: &[Content] = &[];
}

/// A body, of a request or of an answer.
pub struct Json<T>(pub T);

impl<T: DeserializeOwned + JsonSchema> Input for Json<T> {
    const BODY: &[Content] = &[Content::json(Shape::of::<T>())];

    fn read(request: &Request) -> Result<Self, Problem> {
        input::json(request).map(Self)
    }
}

impl<T: JsonSchema> Output for Json<T> {
    const CONTENT: &[Content] = &[Content::json(Shape::of::<T>())];
}

/// A query with the fields of `T`, each optional, and no others.
pub struct Query<T>(pub T);

pub trait FromFields: Sized {
    fn take(fields: &mut Fields) -> Result<Self, Problem>;
}

impl<T: FromFields + JsonSchema> Input for Query<T> {
    const QUERY: Option<Shape> = Some(Shape::of::<T>());

    fn read(request: &Request) -> Result<Self, Problem> {
        let mut fields = Fields::of_query(request)?;
        let query = T::take(&mut fields)?;
        fields.finish()?;
        Ok(Self(query))
    }
}

/// An input so large that the handler waits for its turn before reading it.
pub struct Unread<I>(PhantomData<I>);

impl<I: Input> Input for Unread<I> {
    const QUERY: Option<Shape> = I::QUERY;
    const BODY: &[Content] = I::BODY;

    fn read(_: &Request) -> Result<Self, Problem> {
        Ok(Self(PhantomData))
    }
}

impl<I: Input> Unread<I> {
    pub fn read_now(self, request: &Request) -> Result<I, Problem> {
        I::read(request)
    }
}

pub type Reply<O> = Result<Sent<O>, Problem>;

/// Shows that an answer of type `O` has been sent. Only the functions below make one.
pub struct Sent<O>(PhantomData<O>);

/// Can yield.
pub fn json<T: Serialize>(exchange: &mut Exchange, status: u16, value: &T) -> Reply<Json<T>> {
    by_hand(exchange.send_json(status, value))
}

pub fn nothing(exchange: &mut Exchange) -> Reply<()> {
    by_hand(exchange.send_nothing())
}

/// For a body that is too long to hold, or is no JSON. Only the tests check that it is an `O`.
/// Can yield.
pub fn stream<O>(
    exchange: &mut Exchange,
    status: u16,
    content_type: &str,
    write: impl FnOnce(&mut dyn Write) -> io::Result<()>,
) -> Reply<O> {
    by_hand(exchange.send_with(status, content_type, write))
}

/// Takes the handler's word that what it has sent is an `O`.
pub fn by_hand<O>(answer: Answer) -> Reply<O> {
    answer.map(|()| Sent(PhantomData))
}
