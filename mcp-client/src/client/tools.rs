//! Tools: their list, their calls, and what their schemas ask of a call.

use std::{
    collections::HashMap,
    sync::{Arc, Mutex, OnceLock},
    time::Duration,
};

use futures_util::future::BoxFuture;
use mcp_schema::{MirroredHeader, Validator};
use mcp_types::{
    decode,
    json::{JsonText, Node},
    jsonrpc::code,
    model::{ClientRequest, Content, ListKind, ToolInfo, ToolResult},
};
use serde::{Serialize, de::DeserializeOwned};
use tokio::time::Instant;

use super::{
    Call, Client, List,
    call::{Plan, Request},
    conversation::Conversation,
    lists::TOOLS,
    requests::{from_json, to_object},
    tasks,
};
use crate::{
    Error, ErrorKind, lock,
    protocol::{self, Outcome},
    session::Session,
    transport::MirroredArgument,
};

/// A tool that the list lacks makes the client list again, but not more often than this.
const RELIST_TIME: Duration = Duration::from_secs(10);

impl Client {
    /// All of the server's tools.
    ///
    /// Over the HTTP of 2026-07-28, a tool with an invalid `x-mcp-header` is left out, as the
    /// specification requires.
    pub async fn tools(&self) -> Result<List<ToolInfo>, Error> {
        Ok(Conversation::new(self, None).list_tools().await?.list.clone())
    }

    /// Calls a tool. The arguments serialize to an object, or are `()`.
    ///
    /// A tool that reports a failure gives `Ok`, with [`ToolResult::is_error`] set. A structured
    /// result is checked against the tool's output schema. The client lists the tools by itself
    /// when it needs a schema.
    pub fn call(&self, tool: impl Into<String>, arguments: impl Serialize) -> Call<ToolResult> {
        let request =
            to_object(&arguments).map(|arguments| Request::Tool { name: tool.into(), arguments });
        Call::new(self, request, run)
    }
}

impl Call<ToolResult> {
    /// Takes a structured result as it comes, without checking it against the output schema.
    pub fn unchecked(self) -> Self {
        self.with_options(|options| options.skips_check = true)
    }

    /// Awaits the call, and reads its structured result into `T`. A tool's failure is an error.
    ///
    /// Before 2025-06-18 there are no structured results, so where there is none the text is read
    /// as JSON, or else as a string. `{"result": value}`, in which servers wrap what is no object,
    /// is unwrapped unless `T` takes it as it is.
    pub async fn structured<T: DeserializeOwned>(self) -> Result<T, Error> {
        let result = successful(self.await?)?;
        read_structured(&result).map_err(|error| error.with_result(result))
    }

    /// Awaits the call, and returns its text, with a line break between blocks. A tool's failure is
    /// an error.
    pub async fn text(self) -> Result<String, Error> {
        Ok(text_of(&successful(self.await?)?))
    }
}

fn successful(result: ToolResult) -> Result<ToolResult, Error> {
    if !result.is_error {
        return Ok(result);
    }
    let message = format!("the tool failed: {:.2000}", text_of(&result));
    Err(Error::new(ErrorKind::Tool, message).with_result(result))
}

fn read_structured<T: DeserializeOwned>(result: &ToolResult) -> Result<T, Error> {
    let Some(structured) = &result.structured else {
        let text = text_of(result);
        let as_string = |error| serde_json::from_value(text.as_str().into()).map_err(|_| error);
        return from_json(text.as_bytes()).or_else(as_string);
    };
    from_json(structured.as_bytes()).or_else(|error| match structured.to_node()?.members() {
        [(key, value)] if key == "result" => from_json(JsonText::from(value).as_bytes()),
        _ => Err(error),
    })
}

fn text_of(result: &ToolResult) -> String {
    result.content.iter().filter_map(Content::as_text).collect::<Vec<_>>().join("\n")
}

/// Runs the call of a tool, or the wait for a task's result.
pub(super) fn run(plan: Plan) -> BoxFuture<'static, Result<ToolResult, Error>> {
    Box::pin(async move {
        let request = plan.request?;
        let mut conversation = Conversation::new(&plan.client, plan.options.as_deref());
        let (tool, result) = match &request {
            Request::Tool { name, arguments } => {
                let result = match conversation.start_tool(name, arguments).await? {
                    Outcome::Done(result) => result,
                    Outcome::Task(task) => {
                        let result = Box::pin(conversation.await_or_cancel_task(&task.id)).await?;
                        decode::tool_result(result.to_node()?)?
                    }
                };
                (Some(name), result)
            }
            Request::Task { id, tool } => {
                let result = Box::pin(conversation.await_task(id)).await?;
                (tool.as_ref(), decode::tool_result(result.to_node()?)?)
            }
            _ => unreachable!("only tools and tasks have this runner"),
        };
        match tool {
            Some(tool) => conversation.checked(tool, result).await,
            None => Ok(result),
        }
    })
}

impl Conversation<'_> {
    /// Calls a tool as its definition asks, up to its result or its task.
    pub(super) async fn start_tool(
        &mut self,
        name: &str,
        arguments: &JsonText,
    ) -> Result<Outcome<ToolResult>, Error> {
        let mut has_relisted = false;
        loop {
            if self.session.mirrors_arguments() || tasks::has_experimental_tasks(&self.session) {
                let tools = self.tools_with(name).await?;
                let terms = tools.terms_of(name);
                if terms.is_some_and(|terms| terms.needs_task) && !self.session.mirrors_arguments()
                {
                    return Box::pin(self.start_experimental_task(name, arguments)).await;
                }
                self.mirrored = terms.map_or_else(Vec::new, |terms| terms.mirror(arguments));
            }
            let request = ClientRequest::CallTool { name, arguments: Some(arguments) };
            match protocol::run_rounds(self, request, decode::tool_result).await {
                // The tool has changed since it was listed. The server has not run it.
                Err(error) if self.is_header_mismatch(&error) && !has_relisted => {
                    has_relisted = true;
                    self.session.router().forget_list(ListKind::Tools);
                }
                outcome => return outcome,
            }
        }
    }

    /// Where no headers are sent, this code can only be a tool's own.
    fn is_header_mismatch(&self, error: &Error) -> bool {
        self.session.mirrors_arguments()
            && error.rpc_code() == Some(code::HEADER_MISMATCH)
            && !error.may_have_run()
    }

    /// Checks a result against its tool's output schema.
    pub(super) async fn checked(
        &self,
        name: &str,
        result: ToolResult,
    ) -> Result<ToolResult, Error> {
        let skips_check =
            result.is_error || self.options.is_some_and(|options| options.skips_check);
        let Some(structured) = result.structured.as_ref().filter(|_| !skips_check) else {
            return Ok(result);
        };
        let mut has_relisted = false;
        loop {
            // The call has run, so its result must not be lost for want of a list.
            let Ok(tools) = self.tools_with(name).await else {
                return Ok(result);
            };
            let validator = tools.terms_of(name).and_then(|terms| terms.output.as_ref());
            let Some(Err(faults)) = validator.map(|it| it.validate(structured)) else {
                return Ok(result);
            };
            if has_relisted {
                let message = format!("the result of `{name}` breaks its output schema:\n{faults}");
                return Err(Error::new(ErrorKind::InvalidOutput, message).with_result(result));
            }
            // The schema may have changed since it was listed.
            has_relisted = true;
            self.session.router().forget_list(ListKind::Tools);
        }
    }

    async fn list_tools(&mut self) -> Result<Arc<ToolIndex>, Error> {
        let session = self.session.clone();
        let version = session.router().list_version(ListKind::Tools);
        session.lists.known_tools.drop_unless(version);
        let list = self.list(&TOOLS).await?;
        Ok(session.lists.known_tools.replace(list, version))
    }

    /// The tools as they were last listed, or anew if that list is out of date or lacks this one.
    async fn tools_with(&self, name: &str) -> Result<Arc<ToolIndex>, Error> {
        match self.usable_tools(name) {
            Some(tools) => Ok(tools),
            None => Box::pin(self.deadline.bound(self.relist_for(name))).await,
        }
    }

    fn usable_tools(&self, name: &str) -> Option<Arc<ToolIndex>> {
        let tools = lock(&self.session.lists.known_tools.latest).clone()?;
        let is_current = tools.version == self.session.router().list_version(ListKind::Tools);
        let is_enough = tools.terms_of(name).is_some() || tools.listed.elapsed() < RELIST_TIME;
        (is_current && is_enough).then_some(tools)
    }

    async fn relist_for(&self, name: &str) -> Result<Arc<ToolIndex>, Error> {
        let known = &self.session.lists.known_tools;
        let _one_at_a_time = known.relisting.lock().await;
        if let Some(tools) = self.usable_tools(name) {
            return Ok(tools);
        }
        let router = self.session.router();
        router.forget_list(ListKind::Tools);
        let version = router.list_version(ListKind::Tools);
        match self.aside().list_tools().await {
            Err(error) if spares_calls(&error) => {
                tracing::warn!(%error, "calling without schemas, as the tools cannot be listed");
                Ok(known.replace(List::new(Vec::new(), None), version))
            }
            outcome => outcome,
        }
    }
}

/// Whether a call may succeed although the list failed in this way.
fn spares_calls(error: &Error) -> bool {
    match error.kind() {
        ErrorKind::Connect | ErrorKind::Closed | ErrorKind::Disconnected => false,
        ErrorKind::Unauthorized => error.status() == Some(403),
        _ => true,
    }
}

/// Leaves out the tools of a page whose `x-mcp-header` is not valid, where headers are sent.
pub(super) fn sift(session: &Session, page: &[u8], tools: &mut Vec<ToolInfo>) {
    // Most pages never mention it, and searching the text is far quicker than walking the schemas.
    if session.mirrors_arguments() && memchr::memmem::find(page, b"x-mcp-header").is_some() {
        tools.retain(has_valid_headers);
    }
}

fn has_valid_headers(tool: &ToolInfo) -> bool {
    let headers = MirroredHeader::all_in(&tool.input_schema);
    let warn = |error: &_| tracing::warn!(tool = ?tool.labels.name, %error, "a tool was left out");
    headers.inspect_err(warn).is_ok()
}

/// The last list of tools, fresh or not, for the calls that need a schema.
#[derive(Default)]
pub(super) struct KnownTools {
    latest: Mutex<Option<Arc<ToolIndex>>>,
    relisting: tokio::sync::Mutex<()>,
}

impl KnownTools {
    /// Frees a list that is out of date before the next is read, so that both are never held.
    fn drop_unless(&self, version: u64) {
        lock(&self.latest).take_if(|index| index.version != version);
    }

    fn replace(&self, list: List<ToolInfo>, version: u64) -> Arc<ToolIndex> {
        let mut latest = lock(&self.latest);
        // A list from the cache is the one that is indexed, and its validators are kept.
        let is_same = |index: &&Arc<ToolIndex>| std::ptr::eq(&index.list[..], &list[..]);
        let by_name = latest.as_ref().filter(is_same).map(|index| index.by_name.clone());
        let by_name = by_name.unwrap_or_default();
        latest
            .insert(Arc::new(ToolIndex { list, version, listed: Instant::now(), by_name }))
            .clone()
    }
}

struct ToolIndex {
    list: List<ToolInfo>,
    version: u64,
    listed: Instant,
    /// Made at the first call, since a program that only lists needs none of it.
    by_name: Arc<OnceLock<HashMap<String, IndexEntry>>>,
}

struct IndexEntry {
    position: usize,
    terms: OnceLock<Box<Terms>>,
}

impl ToolIndex {
    fn terms_of(&self, name: &str) -> Option<&Terms> {
        let by_name = self.by_name.get_or_init(|| {
            let entry = |position| IndexEntry { position, terms: OnceLock::new() };
            let tools = self.list.iter().enumerate();
            tools.map(|(position, tool)| (tool.labels.name.clone(), entry(position))).collect()
        });
        let entry = by_name.get(name)?;
        Some(entry.terms.get_or_init(|| Box::new(Terms::of(&self.list[entry.position]))))
    }
}

/// What a tool's definition asks of its calls.
struct Terms {
    headers: Vec<MirroredHeader>,
    /// `None` also where the schema cannot be compiled, which must not make the tool uncallable.
    output: Option<Validator>,
    needs_task: bool,
}

impl Terms {
    fn of(tool: &ToolInfo) -> Self {
        let name = &tool.labels.name;
        let warn =
            |error: &_| tracing::warn!(tool = ?name, %error, "its results cannot be checked");
        let output = tool.output_schema.as_ref().map(Validator::new);
        Self {
            headers: MirroredHeader::all_in(&tool.input_schema).unwrap_or_default(),
            output: output.and_then(|compiled| compiled.inspect_err(warn).ok()),
            needs_task: tasks::needs_experimental_task(tool),
        }
    }

    fn mirror(&self, arguments: &JsonText) -> Vec<MirroredArgument> {
        if self.headers.is_empty() {
            return Vec::new();
        }
        let arguments = arguments.to_node().unwrap_or_default();
        let mirrored = self.headers.iter().filter_map(|header| {
            let value = header.path.iter().try_fold(&arguments, |inside, key| inside.get(key))?;
            let value = match value {
                Node::String(text) => text.to_string(),
                Node::Number(digits) => digits.strip_suffix(".0").unwrap_or(digits).to_owned(),
                other => other.to_string(),
            };
            Some(MirroredArgument { name: header.name.clone(), value })
        });
        mirrored.collect()
    }
}
