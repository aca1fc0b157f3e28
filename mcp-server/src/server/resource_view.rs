//! The server's own resources, as a handler may tell its caller of them.

use std::{fmt, sync::Arc};

use mcp_types::{
    jsonrpc::Error,
    model::{CacheHint, ListKind, ResourceInfo},
};

use super::contents::Contents;
use crate::{call::Ctx, define::resource::MountedResource, methods::resource_lookup::find};

impl Ctx {
    /// The mounted resources that this caller may read, for a method that tells of them.
    ///
    /// ```
    /// use mcp_server::{Json, Method};
    /// use serde_json::json;
    ///
    /// let count = Method::with_args("notes/count", (), |(), ctx| async move {
    ///     Json(json!({"count": ctx.resources().iter().count()}))
    /// });
    /// ```
    pub fn resources(&self) -> ResourceView<'_> {
        ResourceView { ctx: self, contents: self.server().contents_to_keep() }
    }
}

/// The resources with fixed URIs that were mounted at one moment, behind the filters and scopes of
/// the server and of their groups. Templates, and what sources give, are not among them.
pub struct ResourceView<'a> {
    ctx: &'a Ctx,
    contents: Arc<Contents>,
}

impl ResourceView<'_> {
    /// Those that the caller may read, in the order in which they were mounted.
    pub fn iter(&self) -> impl Iterator<Item = ResourceEntry> {
        let readable = self.contents.resources.values().filter(|resource| self.may_read(resource));
        readable.map(|resource| ResourceEntry(Arc::clone(resource)))
    }

    /// The one with this URI, in any spelling, if the caller may read it.
    pub fn get(&self, uri: &str) -> Option<ResourceEntry> {
        let resource = find(&self.contents, uri)?.resource;
        let is_readable = resource.template.is_none() && self.may_read(&resource);
        is_readable.then_some(ResourceEntry(resource))
    }

    /// Like [`get`](Self::get), for a URI that the caller asked for. As with a read, observers hear
    /// of a refusal, and a missing scope is the error that tells the client which scopes to get.
    pub fn admit(&self, uri: &str) -> Result<Option<ResourceEntry>, Error> {
        let found = find(&self.contents, uri).filter(|found| found.resource.template.is_none());
        let Some(found) = found else { return Ok(None) };
        match found.admit(self.ctx.access(), None, uri) {
            Ok(()) => Ok(Some(ResourceEntry(found.resource))),
            Err(error) if error.code == crate::code::FORBIDDEN => Err(error),
            Err(_) => Ok(None),
        }
    }

    /// How long a result that is made of these may be kept: the server's
    /// [`list_cache`](crate::Server::list_cache), and private if callers can be treated differently.
    pub fn cache_hint(&self) -> CacheHint {
        let config = self.ctx.server().config();
        let is_open = |resource: &Arc<MountedResource>| resource.handler.policy.guards.is_empty();
        let mut cache = config.list_cache;
        cache.public = cache.public
            && config.guards.is_empty()
            && self.ctx.target().is_none_or(|method| method.policy().guards.is_empty())
            && self.contents.resources.values().all(is_open);
        cache
    }

    /// The most entries on a page of a list: the server's [`page_size`](crate::Server::page_size).
    pub fn page_size(&self) -> usize {
        self.ctx.server().config().page_size
    }

    fn may_read(&self, resource: &MountedResource) -> bool {
        let guards = &resource.handler.policy.guards;
        self.ctx.access().sees(guards, ListKind::Resources, &resource.info.uri)
            && self.ctx.access().has_scopes(&guards.scopes)
    }
}

impl fmt::Debug for ResourceView<'_> {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.debug_struct("ResourceView").finish_non_exhaustive()
    }
}

/// One resource of a [`ResourceView`]. Clones are cheap.
#[derive(Clone)]
pub struct ResourceEntry(Arc<MountedResource>);

impl ResourceEntry {
    /// Its entry in `resources/list`.
    pub fn info(&self) -> &ResourceInfo {
        &self.0.info
    }

    /// The value of this type that was [attached](crate::Resource::attach) to it.
    pub fn attachment<T: Send + Sync + 'static>(&self) -> Option<&T> {
        self.0.attachments.get()
    }
}

impl fmt::Debug for ResourceEntry {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.debug_struct("ResourceEntry").field("uri", &self.0.info.uri).finish_non_exhaustive()
    }
}
