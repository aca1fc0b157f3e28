//! Another server's definitions, made ready once and then used for many requests.

use std::{
    fmt,
    sync::{Arc, OnceLock, Weak},
};

use mcp_schema::{Arg, Profile};
use mcp_types::{
    PerRevision, encode,
    json::{JsonText, Node},
    model::{Labels, PromptInfo, ResourceInfo, ToolInfo},
};
use serde_json::{Value, json};

use super::{Forwarded, Forwarding, Proxy};
use crate::{
    Ctx, TaskSupport, Tool,
    base::uri,
    define::{
        handler::{Definition, Handler, Work},
        prompt::MountedPrompt,
        resource::MountedResource,
        source::MountedSource,
        template::Template,
        tool::MountedTool,
    },
    server::contents::Contents,
};

/// One of another server's lists, whose entries are served as they are, whatever their names and
/// schemas hold.
///
/// Clones are cheap, and share the work of making the entries ready.
#[derive(Clone, Default)]
pub struct Offer(Arc<Entries>);

#[derive(Default)]
struct Entries {
    tools: Vec<ToolInfo>,
    profile: Option<Profile>,
    checks_arguments: bool,
    prompts: Vec<PromptInfo>,
    resources: Vec<ResourceInfo>,
    templates: Vec<ResourceInfo>,
    has_unlisted: bool,
    compiled: OnceLock<Compiled>,
}

/// The entries under the prefix and the guards of one source.
struct Compiled {
    source: Weak<MountedSource>,
    contents: Arc<Contents>,
}

impl Offer {
    /// Tools, with their schemas rewritten under a profile if one is given.
    pub fn tools(tools: Vec<ToolInfo>, profile: Option<Profile>) -> Self {
        Self(Arc::new(Entries { tools, profile, ..Entries::default() }))
    }

    /// The same, but arguments are checked against each tool's schema and repaired, as those of a
    /// local tool are. A tool whose schemas cannot be enforced is left out.
    pub fn checked_tools(tools: Vec<ToolInfo>, profile: Option<Profile>) -> Self {
        Self(Arc::new(Entries { tools, profile, checks_arguments: true, ..Entries::default() }))
    }

    /// Prompts.
    pub fn prompts(prompts: Vec<PromptInfo>) -> Self {
        Self(Arc::new(Entries { prompts, ..Entries::default() }))
    }

    /// Resources and resource templates.
    ///
    /// The proxy is also given the reads of URIs that nothing on the server has, unless a filter
    /// hides one of these entries from the caller: only the other server knows which URIs lead to it.
    pub fn resources(resources: Vec<ResourceInfo>, templates: Vec<ResourceInfo>) -> Self {
        Self(Arc::new(Entries { resources, templates, has_unlisted: true, ..Entries::default() }))
    }

    /// Whether it has a tool or a prompt of this name.
    pub fn has(&self, name: &str) -> bool {
        self.0.tools.iter().any(|tool| tool.labels.name == name)
            || self.0.prompts.iter().any(|prompt| prompt.labels.name == name)
    }

    pub(crate) fn has_unlisted(&self) -> bool {
        self.0.has_unlisted
    }

    /// The entries as this source serves them.
    pub(crate) fn contents(&self, source: &Arc<MountedSource>) -> Arc<Contents> {
        let compile = || Arc::new(self.0.compile(source));
        let compiled = self
            .0
            .compiled
            .get_or_init(|| Compiled { source: Arc::downgrade(source), contents: compile() });
        if compiled.source.as_ptr() == Arc::as_ptr(source) {
            return Arc::clone(&compiled.contents);
        }
        // One proxy is mounted twice, and the other place has other guards.
        compile()
    }
}

impl fmt::Debug for Offer {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.debug_struct("Offer").finish_non_exhaustive()
    }
}

impl Entries {
    /// Of two entries with one name, the first stays.
    fn compile(&self, source: &MountedSource) -> Contents {
        let mut contents = Contents::default();
        for info in &self.tools {
            match tool(source, info, self.profile, self.checks_arguments) {
                Ok(tool) => {
                    contents.tools.entry(tool.labels.name[..].into()).or_insert(tool.into());
                }
                Err(error) => tracing::warn!(tool = ?info.labels.name, error, "a tool is left out"),
            }
        }
        for info in &self.prompts {
            let prompt = prompt(source, info);
            contents.prompts.entry(prompt.name[..].into()).or_insert(prompt.into());
        }
        for info in &self.resources {
            // The other server may tell apart two URIs that have one normal form.
            let mut key = uri::key(&info.uri);
            if contents.resources.contains_key(key.as_str()) {
                key = format!(" {}", info.uri);
            }
            contents.resources.entry(key.into()).or_insert(resource(source, info, false).into());
        }
        for info in &self.templates {
            let template = resource(source, info, true);
            contents.templates.entry(info.uri[..].into()).or_insert(template.into());
        }
        contents
    }
}

fn forwarding(source: &MountedSource, name: &str) -> Forwarding {
    let proxy: &Arc<dyn Proxy> = source.proxy().expect("only a proxy makes offers");
    Forwarding { proxy: Arc::clone(proxy), name: name.into() }
}

fn prefixed(source: &MountedSource, labels: &Labels) -> Labels {
    let mut labels = labels.clone();
    labels.name.insert_str(0, &source.prefix);
    labels
}

/// A definition that takes its arguments as they are. Its name is replaced once it is compiled,
/// since the other server's need not be one that we would allow.
fn definition<S: Clone + Send + Sync + 'static>(
    source: &MountedSource,
    schema: Value,
    state: S,
    begin: fn(S, JsonText, Ctx) -> Work,
) -> Definition {
    let mut definition =
        Definition::with_state("forwarded".into(), Arg::<JsonText>::all_arguments(), state, begin);
    definition.guards = (*source.policy.guards).clone();
    definition.written_schema = Some(schema);
    definition.is_unchecked = true;
    // The other server's call is under way while a question is open, and must not be made twice.
    definition.replay = Some(false);
    definition
}

fn handler<S: Clone + Send + Sync + 'static>(
    source: &MountedSource,
    to: Forwarding,
    state: S,
    begin: fn(S, JsonText, Ctx) -> Work,
) -> Handler {
    let definition = definition(source, json!({"type": "object"}), state, begin);
    let (_, mut handler) = definition.compile(false).expect("the source's guards are valid");
    handler.forwarding = Some(to);
    handler
}

fn tool(
    source: &MountedSource,
    info: &ToolInfo,
    profile: Option<Profile>,
    checks_arguments: bool,
) -> Result<MountedTool, String> {
    let compile = |is_unchecked: bool, profile: Option<Profile>| {
        let to = forwarding(source, &info.labels.name);
        let mut definition = definition(source, info.input_schema.clone(), to, call_tool);
        definition.is_unchecked = is_unchecked;
        let mut tool = Tool::defined(definition).task(TaskSupport::Optional).defer_task();
        if let Some(schema) = &info.output_schema {
            tool = tool.output_schema(schema.clone());
        }
        if let Some(profile) = profile {
            tool = tool.profile(profile);
        }
        tool.compile().map_err(|error| error.to_string())
    };
    let mut tool = match profile {
        _ if checks_arguments => compile(false, profile)?,
        // A model sends `null` for what it would leave out, and only the check removes that again.
        Some(Profile::OpenAiStrict) => compile(false, profile).or_else(|error| {
            tracing::warn!(tool = ?info.labels.name, error, "a tool is portable, but not strict");
            compile(true, Some(Profile::Portable))
        })?,
        _ => compile(true, profile)?,
    };
    let info = without_execution(info)?;
    tool.is_unchecked = true;
    tool.labels = prefixed(source, &info.labels);
    for (key, value) in &source.tool_meta {
        tool.labels.meta.get_or_insert_default().insert(key.clone(), value.clone());
    }
    tool.hints = info.hints;
    tool.extra_hints = info.extra_hints;
    tool.extra = info.extra;
    Ok(tool)
}

fn call_tool(to: Forwarding, arguments: JsonText, ctx: Ctx) -> Work {
    to.proxy.forward(Forwarded::Tool { name: to.name, arguments }, ctx)
}

/// `execution` would have a client of 2025-11-25 use the experimental tasks, which are not served.
fn without_execution(info: &ToolInfo) -> Result<ToolInfo, String> {
    if info.extra.get("execution").is_none() {
        return Ok(info.clone());
    }
    let json = JsonText::new(info).map_err(|error| error.to_string())?;
    let mut entry = json.to_node().map_err(|error| error.to_string())?;
    if let Node::Object(members) = &mut entry {
        members.retain(|(key, _)| key != "execution");
    }
    serde_json::from_slice(JsonText::from(&entry).as_bytes()).map_err(|error| error.to_string())
}

fn prompt(source: &MountedSource, info: &PromptInfo) -> MountedPrompt {
    let to = forwarding(source, &info.labels.name);
    let handler = handler(source, to.clone(), to, |to, arguments, ctx| {
        to.proxy.forward(Forwarded::Prompt { name: to.name, arguments }, ctx)
    });
    let mut info = info.clone();
    info.labels = prefixed(source, &info.labels);
    let encoded = PerRevision::new(|revision| encode::prompt(revision, &info));
    MountedPrompt { name: info.labels.name, handler, encoded }
}

/// A template that we cannot match is only listed. Its URIs are read as unlisted ones.
fn resource(source: &MountedSource, info: &ResourceInfo, is_template: bool) -> MountedResource {
    let parse = || Template::parse(&info.uri).ok().flatten().filter(|_| is_template);
    let to = forwarding(source, &info.uri);
    let handler = handler(source, to.clone(), (to, parse().map(Arc::new)), read_resource);
    let mut info = info.clone();
    info.labels = prefixed(source, &info.labels);
    let encode = if is_template { encode::template } else { encode::resource };
    let encoded = PerRevision::new(|revision| encode(revision, &info));
    MountedResource {
        template: parse(),
        info,
        handler,
        lister: None,
        encoded,
        cache: None,
        attachments: http::Extensions::new(),
    }
}

/// A resource for a URI that is in none of a proxy's lists.
pub(crate) fn unlisted_resource(source: &MountedSource, uri: &str) -> MountedResource {
    resource(source, &ResourceInfo::new(uri, ""), false)
}

fn read_resource(
    (to, template): (Forwarding, Option<Arc<Template>>),
    variables: JsonText,
    ctx: Ctx,
) -> Work {
    let params = ctx.info().params();
    let requested = params.get("uri").and_then(Node::as_str).unwrap_or_default();
    // A hook may have given the template other variables.
    let meant = template.and_then(|template| {
        Some(template.encoded_uri(&variables.to_node().ok()?) + template.query_of(ctx.name()))
    });
    let uri = meant.filter(|meant| meant != ctx.name()).unwrap_or_else(|| requested.to_owned());
    drop(params);
    to.proxy.forward(Forwarded::Resource { uri }, ctx)
}
