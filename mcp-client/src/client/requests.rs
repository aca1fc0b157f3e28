//! Prompts, resources, completion, custom methods and notifications.

use futures_util::future::BoxFuture;
use mcp_types::{
    Era, decode,
    json::{DecodeError, JsonText, Node},
    jsonrpc,
    model::{
        ClientNotification, ClientRequest, Completion, PromptResult, Reference, ResourceBody,
        ResourceResult,
    },
};
use serde::{Serialize, de::DeserializeOwned};

use super::{
    Call, Client,
    call::{CompletionRequest, Plan, Request},
    conversation::Conversation,
};
use crate::{Error, ErrorKind};

impl Client {
    /// Gets a prompt. The arguments serialize to an object, or are `()`.
    ///
    /// The protocol has only strings here, so any other value is sent as its JSON text, and `null`
    /// is left out.
    pub fn prompt(&self, name: impl Into<String>, arguments: impl Serialize) -> Call<PromptResult> {
        let arguments = to_object(&arguments).and_then(|arguments| as_strings(&arguments));
        let request = arguments.map(|arguments| Request::Prompt { name: name.into(), arguments });
        Call::new(self, request, |plan| run(plan, decode::prompt_result))
    }

    /// Reads a resource.
    pub fn read(&self, uri: impl Into<String>) -> Call<ResourceResult> {
        let request = Request::Resource { uri: uri.into() };
        Call::new(self, Ok(request), |plan| run(plan, decode::resource_result))
    }

    /// Asks for suggestions for an argument of a prompt or a resource template, of which `value`
    /// has been typed so far.
    pub fn complete(
        &self,
        reference: Reference<'_>,
        argument: impl Into<String>,
        value: impl Into<String>,
    ) -> Call<Completion> {
        let reference = match reference {
            Reference::Prompt(name) => Ok((true, name)),
            Reference::Template(uri) => Ok((false, uri)),
            _ => Err(Error::new(ErrorKind::InvalidInput, "this reference cannot be completed")),
        };
        let request = reference.map(|(is_prompt, reference)| {
            Request::Completion(Box::new(CompletionRequest {
                is_prompt,
                reference: reference.into(),
                argument: argument.into(),
                value: value.into(),
                context: Vec::new(),
            }))
        });
        Call::new(self, request, |plan| run(plan, decode::completion))
    }

    /// Calls any method, such as one of an extension, and reads its result into `T`.
    ///
    /// The parameters serialize to an object, or are `()`. [`JsonText`] passes either side on as
    /// it is.
    pub fn request<T>(&self, method: impl Into<String>, params: impl Serialize) -> Call<T>
    where
        T: DeserializeOwned + 'static,
    {
        let request =
            to_object(&params).map(|params| Request::Custom { method: method.into(), params });
        Call::new(self, request, |plan| {
            let result = run(plan, decode::custom_result);
            Box::pin(async { from_json(result.await?.as_bytes()) })
        })
    }

    /// Sends a notification of any method.
    pub async fn notify(&self, method: &str, params: impl Serialize) -> Result<(), Error> {
        let params = to_object(&params)?;
        let notification = ClientNotification::Custom { method, params: Some(&params) };
        let session = self.live_session().await?;
        session.connection.notify(session.revision, notification).await
    }

    /// Tells the server that the roots have changed. From 2026-07-28 there is nothing to tell,
    /// because a server asks for them with each call.
    pub async fn roots_changed(&self) -> Result<(), Error> {
        let session = self.live_session().await?;
        if session.revision.era() != Era::Handshake {
            return Ok(());
        }
        session.connection.notify(session.revision, ClientNotification::RootsChanged).await
    }

    /// Checks that the server answers: with `ping`, or from 2026-07-28 with `server/discover`.
    pub async fn ping(&self) -> Result<(), Error> {
        let mut conversation = Conversation::new(self, None);
        let request = match conversation.session.revision.era() {
            Era::Handshake => ClientRequest::Ping,
            _ => ClientRequest::Introduce,
        };
        conversation.complete(request, |_| Ok(())).await
    }
}

impl Call<ResourceResult> {
    /// Awaits the read, and returns its text, with a line break between parts. A binary part is an
    /// error.
    pub async fn text(self) -> Result<String, Error> {
        let parts =
            self.await?.contents.into_iter().map(|part| match part.body {
                ResourceBody::Text(text) => Ok(text),
                _ => Err(Error::new(ErrorKind::InvalidOutput, "the resource is not text")
                    .after_sending()),
            });
        Ok(parts.collect::<Result<Vec<_>, _>>()?.join("\n"))
    }
}

impl Call<Completion> {
    /// Tells the server the value of an argument that is settled already.
    pub fn context(mut self, argument: impl Into<String>, value: impl Into<String>) -> Self {
        if let Some(Request::Completion(request)) = self.request_mut() {
            request.context.push((argument.into(), value.into()));
        }
        self
    }
}

fn run<T: Send + 'static>(
    plan: Plan,
    read: fn(Node<'_>) -> Result<T, DecodeError>,
) -> BoxFuture<'static, Result<T, Error>> {
    Box::pin(async move {
        let request = plan.request?;
        let mut conversation = Conversation::new(&plan.client, plan.options.as_deref());
        if let Request::Custom { method, params } = &request
            && conversation.session.mirrors_arguments()
        {
            conversation.custom_target = target_of(method, params);
        }
        conversation.complete(request.borrow(), read).await
    })
}

/// A core method that is sent as a custom one needs its `Mcp-Name` header all the same.
fn target_of(method: &str, params: &JsonText) -> Option<String> {
    let params = params.to_node().ok()?;
    let request = jsonrpc::Request { id: None, method: method.into(), params };
    request.target().map(str::to_owned)
}

/// Serializes arguments or parameters. `()` and `None` stand for none.
pub(super) fn to_object(value: &impl Serialize) -> Result<JsonText, Error> {
    let invalid = || Error::new(ErrorKind::InvalidInput, "the arguments must be a JSON object");
    match JsonText::new(value) {
        Ok(json) if json.is_object() => Ok(json),
        Ok(json) if json.as_bytes() == b"null" => Ok(JsonText::empty_object()),
        Ok(_) => Err(invalid()),
        Err(cause) => Err(invalid().with_source(cause)),
    }
}

fn as_strings(arguments: &JsonText) -> Result<JsonText, Error> {
    let arguments = arguments.to_node().map_err(|cause| {
        Error::new(ErrorKind::InvalidInput, "cannot read the arguments").with_source(cause)
    })?;
    let members = arguments.members().iter().filter_map(|(name, value)| match value {
        Node::Null => None,
        Node::String(_) => Some((name.clone(), value.clone())),
        other => Some((name.clone(), Node::String(other.to_string().into()))),
    });
    Ok(JsonText::from(&Node::Object(members.collect())))
}

pub(super) fn from_json<T: DeserializeOwned>(json: &[u8]) -> Result<T, Error> {
    serde_json::from_slice(json).map_err(|cause| {
        let message = format!("the result is no `{}`", std::any::type_name::<T>());
        Error::new(ErrorKind::InvalidOutput, message).with_source(cause).after_sending()
    })
}
