//! `completion/complete`.

use std::sync::Arc;

use mcp_types::{
    json::Node,
    jsonrpc::Error,
    model::{Completion, ListKind},
};

use super::custom::own_params;
use crate::{
    base::uri,
    call::{
        Ctx, invoke,
        target::{OwnStart, Start, Target, wrong_kind},
    },
    define::{
        handler::{Handler, Policy, Typed, Work},
        outcome::{Outcome, Payload},
        prompt::MountedPrompt,
        resource::MountedResource,
    },
    proxy::Forwarded,
    server::{access::unknown, request::RequestScope},
    transport::Handled,
};

/// The prompt or resource whose argument is being typed.
enum Completable {
    Prompt(Arc<MountedPrompt>),
    Resource(Arc<MountedResource>),
}

fn text<'n>(params: &'n Node<'_>, object: &str, key: &str) -> Result<&'n str, Error> {
    let text = params.get(object).and_then(|object| object.get(key)?.as_str());
    text.ok_or_else(|| Error::invalid_params(format!("`params` needs `{object}.{key}`, a string")))
}

pub(crate) fn complete(scope: &mut RequestScope<'_>) -> Result<Handled, Error> {
    let (kind, noun, key) = match text(&scope.params, "ref", "type")? {
        "ref/prompt" => (ListKind::Prompts, "prompt", "name"),
        "ref/resource" => (ListKind::Resources, "resource template", "uri"),
        _ => return Err(Error::invalid_params("`ref.type` must be ref/prompt or ref/resource")),
    };
    let asked_for = text(&scope.params, "ref", key)?.to_owned();
    let found = match kind {
        ListKind::Prompts => scope.find(|all| &all.prompts, &asked_for).map(Completable::Prompt),
        _ => scope
            .find(|all| &all.templates, &asked_for)
            .or_else(|| scope.find(|all| &all.resources, &uri::key(&asked_for)))
            .map(Completable::Resource),
    };
    let Some(found) = found else {
        return scope.ask_sources_or(kind, &asked_for, unknown(noun, &asked_for));
    };
    let name = found.name().to_owned();
    scope.access().admit(&found.policy().guards, kind, &name, || unknown(noun, &asked_for))?;
    invoke::without_questions(scope, &name, Arc::new(found))
}

impl Completable {
    fn name(&self) -> &str {
        match self {
            Self::Prompt(prompt) => &prompt.name,
            Self::Resource(resource) => &resource.info.uri,
        }
    }

    fn handler(&self) -> &Handler {
        match self {
            Self::Prompt(prompt) => &prompt.handler,
            Self::Resource(resource) => &resource.handler,
        }
    }

    /// The values of an enum that start with what is typed.
    fn choices(&self, argument: &str, typed: &str) -> Vec<String> {
        let start = typed.to_lowercase();
        let fields = self.handler().fields.iter().filter(|field| field.name == argument);
        let choices = fields.flat_map(|field| &field.choices);
        choices.filter(|choice| choice.to_lowercase().starts_with(&start)).cloned().collect()
    }
}

impl OwnStart for Completable {
    fn begin(&self, params: &Node<'_>, ctx: &Ctx) -> Result<Work, Error> {
        let argument = text(params, "argument", "name")?;
        let value = text(params, "argument", "value")?;
        let filled = params.get("context").and_then(|context| context.get("arguments"));
        let others = filled.map_or(&[][..], Node::members).iter();
        let others =
            others.filter_map(|(name, value)| Some((name.to_string(), value.as_str()?.to_owned())));
        let typed = Typed { value: value.to_owned(), others: others.collect() };
        if let Some(to) = &self.handler().forwarding {
            let kind = self.kind();
            let name = Arc::clone(&to.name);
            let argument = argument.to_owned();
            return Ok(
                to.forward(Forwarded::Completion { kind, name, argument, typed }, ctx.clone())
            );
        }
        let mut completers = self.handler().completers.iter();
        let Some((_, suggest)) = completers.find(|(name, _)| name == argument) else {
            let choices = Completion::from(self.choices(argument, value));
            return Ok(Box::pin(std::future::ready(choices.into())));
        };
        let suggest = Arc::clone(suggest);
        let ctx = ctx.clone();
        Ok(Box::pin(async move { Outcome::of(suggest(typed, ctx).await.map(Completion::from)) }))
    }
}

impl Target for Completable {
    fn kind(&self) -> ListKind {
        match self {
            Self::Prompt(_) => ListKind::Prompts,
            Self::Resource(_) => ListKind::Resources,
        }
    }

    fn policy(&self) -> &Policy {
        &self.handler().policy
    }

    fn arguments<'a>(&'a self, params: Node<'a>) -> Node<'a> {
        own_params(params)
    }

    fn start(&self) -> Start<'_> {
        Start::Own(self)
    }

    fn finish(&self, ctx: &Ctx, result: &mut Payload) -> Result<(), Error> {
        matches!(result, Payload::Completion(_)).then_some(()).ok_or_else(|| wrong_kind(ctx))
    }
}
