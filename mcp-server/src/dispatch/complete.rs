//! `completion/complete`.

use mcp_types::{json::Node, jsonrpc::Error, model::ListKind};

use super::{
    invoke::{authorize, hooked, unknown},
    job::{Answered, Job},
};
use crate::{
    base::BoxFuture,
    define::{handler::Typed, outcome::Done},
    live::running::Running,
};

pub(super) fn complete(job: &mut Job<'_>) -> Answered {
    let (server, params) = (job.server, std::mem::take(&mut job.params));
    let text = |object: &str, key: &str| {
        let text = params.get(object).and_then(|object| object.get(key)?.as_str());
        text.ok_or_else(|| {
            Error::invalid_params(format!("`params` needs `{object}.{key}`, a string"))
        })
    };
    let contents = server.0.registry.contents();
    let (kind, noun, name, handler) = match text("ref", "type")? {
        "ref/prompt" => {
            let name = text("ref", "name")?;
            (
                ListKind::Prompts,
                "prompt",
                name,
                contents.prompts.get(name).map(|prompt| &prompt.handler),
            )
        }
        "ref/resource" => {
            let uri = text("ref", "uri")?;
            let resource = contents.templates.get(uri).or_else(|| contents.resources.get(uri));
            (
                ListKind::Resources,
                "resource template",
                uri,
                resource.map(|resource| &resource.handler),
            )
        }
        _ => {
            return Err(
                Error::invalid_params("`ref.type` must be ref/prompt or ref/resource").into()
            );
        }
    };
    let handler = handler
        .filter(|_| server.allows(&job.peer.caller, kind, name))
        .ok_or_else(|| unknown(noun, name))?;
    authorize(handler, &job.peer.caller)?;

    let (argument, value) = (text("argument", "name")?, text("argument", "value")?);
    let ctx = job.ctx_without_questions("completion/complete", name)?;
    let work: BoxFuture<'static, Done> =
        match handler.completers.iter().find(|(name, _)| name == argument) {
            Some((_, suggest)) => {
                let filled = params
                    .get("context")
                    .and_then(|context| context.get("arguments"))
                    .map_or(&[][..], Node::members);
                let others = filled.iter().filter_map(|(name, value)| {
                    Some((name.to_string(), value.as_str()?.to_owned()))
                });
                let (suggest, ctx) = (suggest.clone(), ctx.clone());
                let typed = Typed { value: value.to_owned(), others: others.collect() };
                Box::pin(async move {
                    let values = suggest(typed, ctx)
                        .await
                        .map_err(|error| Error::internal(error.to_string()));
                    values.map(|values| Done::Completion(values.into())).into()
                })
            }
            None => {
                let start = value.to_lowercase();
                let choices = handler
                    .fields
                    .iter()
                    .filter(|field| field.name == argument)
                    .flat_map(|field| &field.choices);
                let values: Vec<String> = choices
                    .filter(|choice| choice.to_lowercase().starts_with(&start))
                    .cloned()
                    .collect();
                Box::pin(std::future::ready(Done::Completion(values.into())))
            }
        };
    job.run(Running::new(ctx.clone(), job.span.clone(), hooked(server, ctx, work)))
}
