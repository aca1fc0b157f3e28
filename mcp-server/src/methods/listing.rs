//! Runs the functions that list what exists under a resource's template.

use std::sync::Arc;

use mcp_types::{
    encode,
    json::{JsonText, Node},
    jsonrpc::Error,
    model::{CacheHint, ListKind, Page, ResourceInfo},
};

use super::resource_lookup::find;
use crate::{
    base::seal::Keys,
    call::{
        Ctx, invoke,
        target::{OwnStart, Start, Target, wrong_kind},
    },
    define::{
        handler::{Policy, Work},
        outcome::{Outcome, Payload},
        resource::MountedResource,
    },
    server::request::{CallSetup, RequestScope},
    transport::Handled,
};

/// A place in what a listing function gives.
///
/// Its text has a check value, so that the function gets only cursors that it has made. Its own
/// error for any other would look like a failure of the server.
pub(super) struct ListerCursor {
    pub template: String,
    /// The function's own cursor.
    pub inner: String,
}

impl ListerCursor {
    const MARK: &str = "l:";

    fn write(&self, keys: &Keys) -> String {
        let place = format!("{}:{}:{}", self.template.len(), self.template, self.inner);
        format!("{}{}:{place}", Self::MARK, keys.cursor_check(&place))
    }

    pub fn read(text: &str, keys: &Keys) -> Option<Self> {
        let (check, place) = text.strip_prefix(Self::MARK)?.split_once(':')?;
        let (length, rest) = place.split_once(':').filter(|_| check == keys.cursor_check(place))?;
        let (template, inner) = rest.split_at_checked(length.parse().ok()?)?;
        Some(Self { template: template.to_owned(), inner: inner.strip_prefix(':')?.to_owned() })
    }
}

/// Answers with `items`, and then with what the listing functions give until one has a next page.
pub(super) fn run(
    scope: &mut RequestScope<'_>,
    listers: Vec<Arc<MountedResource>>,
    items: Vec<JsonText>,
    cursor: Option<String>,
    cache: CacheHint,
) -> Result<Handled, Error> {
    let holdings = scope.admit()?;
    let ctx = scope.take_ctx(CallSetup::for_author(""), holdings);
    let page = gather(ctx.clone(), listers, items, cursor);
    let work = async move { page.await.map(|page| Payload::Resources(page, cache)).into() };
    Ok(scope.run(ctx, Box::pin(work)))
}

async fn gather(
    ctx: Ctx,
    listers: Vec<Arc<MountedResource>>,
    mut items: Vec<JsonText>,
    mut cursor: Option<String>,
) -> Result<Page<JsonText>, Error> {
    for resource in listers {
        let template = &resource.info.uri;
        let run = ListerRun { resource: Arc::clone(&resource), cursor: cursor.take() };
        let outcome = invoke::as_part_of(&ctx, template, Arc::new(run))?.await;
        let page = match outcome.payload {
            Payload::Listed(page) => page,
            Payload::Error(error) => return Err(error),
            _ => return Err(wrong_kind(&ctx)),
        };
        for mut info in page.items.into_iter().filter(|info| is_visible(&ctx, &resource, info)) {
            info.mime_type = info.mime_type.or_else(|| resource.info.mime_type.clone());
            items.push(encode::resource(ctx.revision(), &info));
        }
        if let Some(inner) = page.next_cursor {
            let next = ListerCursor { template: template.clone(), inner };
            return Ok(Page::new(items, Some(next.write(ctx.server().keys()))));
        }
    }
    Ok(items.into())
}

/// An entry is listed only if a read of it would pass the filters.
fn is_visible(ctx: &Ctx, resource: &MountedResource, info: &ResourceInfo) -> bool {
    let access = ctx.access();
    let contents = ctx.server().contents();
    let has_filters = contents.lists_vary() || ctx.server().config().guards.has_filters();
    !has_filters
        || (access.sees(&resource.handler.policy.guards, ListKind::Resources, &info.uri)
            && find(&contents, &info.uri).is_none_or(|found| found.is_visible(access)))
}

/// One run of a listing function.
struct ListerRun {
    resource: Arc<MountedResource>,
    cursor: Option<String>,
}

impl OwnStart for ListerRun {
    fn begin(&self, arguments: &Node<'_>, ctx: &Ctx) -> Result<Work, Error> {
        let cursor = arguments.get("cursor").and_then(Node::as_str).map(str::to_owned);
        let list = self.resource.lister.clone().expect("only a resource with a lister is listed");
        let ctx = ctx.clone();
        Ok(Box::pin(async move { Outcome::of(list(cursor, ctx).await) }))
    }
}

impl Target for ListerRun {
    fn kind(&self) -> ListKind {
        ListKind::Resources
    }

    fn policy(&self) -> &Policy {
        &self.resource.handler.policy
    }

    fn arguments<'a>(&'a self, _params: Node<'a>) -> Node<'a> {
        let cursor =
            self.cursor.as_deref().map(|cursor| ("cursor".into(), Node::String(cursor.into())));
        Node::Object(cursor.into_iter().collect())
    }

    fn start(&self) -> Start<'_> {
        Start::Own(self)
    }

    fn finish(&self, ctx: &Ctx, result: &mut Payload) -> Result<(), Error> {
        matches!(result, Payload::Listed(_)).then_some(()).ok_or_else(|| wrong_kind(ctx))
    }
}
