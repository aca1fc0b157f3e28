//! What the macros expand to, besides the public builders. It is not part of the API.
//!
//! The constructors here make what `with_args` makes. They take a function pointer rather than a
//! closure, so that a user's crate compiles little more than one future for each handler.

pub use std::{
    boxed::Box,
    clone::Clone,
    convert::From,
    future::Future,
    marker::{Send, Sync},
    option::Option::{self, None, Some},
    path::PathBuf,
    result::Result::{Err, Ok},
    string::String,
    sync::Arc,
    vec::Vec,
};

use mcp_schema::ArgList;
pub use mcp_schema::{Arg, plain_text};
use mcp_types::jsonrpc::Error as RpcError;
use serde::Serialize;
pub use serde_json::json;

pub use super::{
    group::{Group, Service},
    method::{Method, finish as finish_method},
    output::{
        IntoMethodResult, IntoPage, IntoPrompt, IntoResource, IntoSuggestions, IntoToolResult,
    },
    prompt::{Prompt, finish as finish_prompt},
    resource::{Resource, finish as finish_resource},
    tool::{TaskSupport, Tool, finish as finish_tool},
};
use super::{handler::Definition, outcome::Outcome};
use crate::base::{BoxFuture, tool_error::ToolError};
pub use crate::call::Ctx;

/// The value that a service's methods share, or `()`.
pub trait State: Clone + Send + Sync + 'static {}

impl<S: Clone + Send + Sync + 'static> State for S {}

/// Makes the future of a call, which does nothing until it is polled.
type Begin<S, A> = fn(S, <A as ArgList>::Values, Ctx) -> BoxFuture<'static, Outcome>;

pub fn tool<S: State, A: ArgList>(name: &str, args: A, state: S, begin: Begin<S, A>) -> Tool {
    Tool::defined(Definition::with_state(name.into(), args, state, begin))
}

pub fn prompt<S: State, A: ArgList>(name: &str, args: A, state: S, begin: Begin<S, A>) -> Prompt {
    Prompt { definition: Definition::with_state(name.into(), args, state, begin) }
}

pub fn resource<S: State, A: ArgList>(
    name: &str,
    uri: &str,
    args: A,
    state: S,
    begin: Begin<S, A>,
) -> Resource {
    Resource::defined(Definition::with_state(name.into(), args, state, begin), uri.into())
}

pub fn method<S: State, A: ArgList>(name: &str, args: A, state: S, begin: Begin<S, A>) -> Method {
    Method { definition: Definition::with_state(name.into(), args, state, begin) }
}

/// A function's result, which may borrow, and so cannot be asked for its error's type at run time.
///
/// `Returned(&result).known_error()` asks at compile time instead. That method exists for the
/// types below, and any other reaches that of [`NoKnownError`] through `Deref`.
#[derive(Debug)]
pub struct Returned<'a, R>(pub &'a R);

#[derive(Debug)]
pub struct NoKnownError;

impl NoKnownError {
    pub fn known_error(&self) -> Option<ToolError> {
        None
    }
}

impl<R> std::ops::Deref for Returned<'_, R> {
    type Target = NoKnownError;

    fn deref(&self) -> &NoKnownError {
        &NoKnownError
    }
}

macro_rules! known_errors {
    ($($error:ty),*) => {$(
        impl<T> Returned<'_, Result<T, $error>> {
            pub fn known_error(&self) -> Option<ToolError> {
                ToolError::from_known_type(self.0.as_ref().err()?)
            }
        }

        impl<T> Returned<'_, Option<Result<T, $error>>> {
            pub fn known_error(&self) -> Option<ToolError> {
                Returned(self.0.as_ref()?).known_error()
            }
        }
    )*};
}

known_errors!(
    ToolError,
    RpcError,
    Box<RpcError>,
    anyhow::Error,
    Box<dyn std::error::Error>,
    Box<dyn std::error::Error + Send>,
    Box<dyn std::error::Error + Send + Sync>
);

/// The call of an `async fn`. The compiler shows the bound's line to whoever breaks it.
pub fn must_be_send<F>(future: F) -> BoxFuture<'static, F::Output>
where
    F: Future + 'static,
    F: Send, // End the value's block before the `.await`, or use `Arc` or tokio's `Mutex`.
{
    Box::pin(future)
}

/// The call of a plain `fn`. Without the box, tokio's task would be compiled again for each.
pub fn blocking(
    ctx: Ctx,
    work: Box<dyn FnOnce() -> Outcome + Send>,
) -> BoxFuture<'static, Outcome> {
    Box::pin(async move { ctx.run_plain_fn(work).await })
}

#[diagnostic::on_unimplemented(
    message = "a default goes into the schema, so `{Self}` needs `Serialize`",
    label = "cannot be written as JSON",
    note = "add `#[derive(serde::Serialize)]` to the type, or take an `Option` and remove `default`"
)]
pub trait GivenDefault: Sized {
    fn given(arg: Arg<Self>, value: Self) -> Arg<Self>;
}

#[diagnostic::do_not_recommend]
impl<T: Serialize> GivenDefault for T {
    fn given(arg: Arg<T>, value: T) -> Arg<T> {
        arg.default(value)
    }
}

#[diagnostic::on_unimplemented(
    message = "`default` without a value needs `Default` and `Serialize` on `{Self}`",
    label = "has no default that can go into the schema",
    note = "add `#[derive(Default, serde::Serialize)]` to the type, or write `default = …`"
)]
pub trait OwnDefault: Sized {
    fn own(arg: Arg<Self>) -> Arg<Self>;
}

#[diagnostic::do_not_recommend]
impl<T: Default + Serialize> OwnDefault for T {
    fn own(arg: Arg<T>) -> Arg<T> {
        arg.default(T::default())
    }
}
