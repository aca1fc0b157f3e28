//! Finds the resource that a URI names, in any spelling, and judges who may have it.

use std::{
    cell::OnceCell,
    sync::{Arc, OnceLock},
};

use mcp_types::{json::Node, jsonrpc::Error, model::ListKind};

use crate::{
    base::uri::{self, HostCase},
    define::{
        resource::{MountedResource, not_found},
        template::{MOST_URI_BYTES, Template},
    },
    server::{
        access::{Access, RefusalReason, or_deny},
        contents::Contents,
    },
};

/// A resource, and the URI by which it was found.
pub(crate) struct Found {
    pub resource: Arc<MountedResource>,
    /// The normal form of that URI, which fits the resource's template if it has one.
    normal: String,
    meant_variables: OnceLock<Node<'static>>,
}

/// The resource that a URI names, unless that is a way around the guards of another.
pub(crate) fn find(contents: &Contents, uri: &str) -> Option<Found> {
    first_that_fits(contents, uri).filter(|found| !found.bypasses_another(contents))
}

/// The resource with this URI, or else the first template that it fits.
fn first_that_fits(contents: &Contents, uri: &str) -> Option<Found> {
    if uri.len() > MOST_URI_BYTES {
        return None;
    }
    if !contents.resources.is_empty() {
        let key = uri::key(uri);
        if let Some(resource) = contents.resources.get(key.as_str()) {
            return Some(Found::new(resource, key));
        }
    }
    let as_sent = uri::normalize(uri, HostCase::Kept)?;
    let has_capitals = as_sent.bytes().any(|byte| byte.is_ascii_uppercase());
    let lowered = has_capitals.then(|| uri::key(uri)).filter(|lowered| *lowered != as_sent);
    let mut spellings = [Some(as_sent), lowered].map(|text| text.map(Spelling::new));
    for resource in contents.templates.values() {
        // A proxy may list a template that we cannot match.
        let Some(template) = &resource.template else { continue };
        if let Some(normal) = spellings.iter_mut().flatten().find_map(|one| one.take_for(template))
        {
            return Some(Found::new(resource, normal));
        }
    }
    None
}

/// A normal URI, which also goes by `host/` if it ends with its host.
struct Spelling {
    normal: String,
    /// Made once a template has not fitted the other.
    with_root: OnceCell<Option<String>>,
}

impl Spelling {
    fn new(normal: String) -> Self {
        Self { normal, with_root: OnceCell::new() }
    }

    /// Gives up the form that fits a template, if one does.
    fn take_for(&mut self, template: &Template) -> Option<String> {
        if template.capture(&self.normal).is_some() {
            return Some(std::mem::take(&mut self.normal));
        }
        let with_root =
            self.with_root.get_or_init(|| uri::with_root_path(&self.normal)).as_ref()?;
        template.capture(with_root).is_some().then(|| with_root.clone())
    }
}

/// The same among what is mounted, and then among what the sources gave.
pub(crate) fn find_in(mounted: &Contents, sourced: Option<&Contents>, uri: &str) -> Option<Found> {
    find(mounted, uri).or_else(|| find(sourced?, uri))
}

impl Found {
    fn new(resource: &Arc<MountedResource>, normal: String) -> Self {
        Self { resource: Arc::clone(resource), normal, meant_variables: OnceLock::new() }
    }

    /// The variables of its template, as text.
    pub fn variables(&self) -> Node<'_> {
        let template = self.resource.template.as_ref();
        template.and_then(|template| template.capture(&self.normal)).unwrap_or_default()
    }

    /// Whether its handler would open what belongs to a resource with more guards. `a%2Fb` and
    /// `a//b` miss a template for the folder `a/`, and reach a wider one as that folder's file.
    fn bypasses_another(&self, contents: &Contents) -> bool {
        let Some(template) = &self.resource.template else { return false };
        if !uri::has_odd_separator(template.without_query(&self.normal)) {
            return false;
        }
        self.lacks_guards_of(contents, &template.encoded_uri_as_path(&self.variables()))
    }

    /// The same once its variables are repaired and its query is left out: `note://1.0` and
    /// `note://1?rev=2` miss a fixed `note://1`, and reach a template as that very number.
    fn bypasses_another_by_repair(&self, access: Access<'_>, contents: &Contents) -> bool {
        let Some(template) = &self.resource.template else { return false };
        let is_itself = |other: &Arc<MountedResource>| Arc::ptr_eq(other, &self.resource);
        if contents.resources.is_empty() && contents.templates.values().all(is_itself) {
            return false;
        }
        let meant = template.encoded_uri(self.meant_variables(access));
        meant != self.normal && self.lacks_guards_of(contents, &meant)
    }

    fn lacks_guards_of(&self, contents: &Contents, other_uri: &str) -> bool {
        let guards = &self.resource.handler.policy.guards;
        first_that_fits(contents, other_uri)
            .is_some_and(|other| !guards.include(&other.resource.handler.policy.guards))
    }

    /// The variables as the handler will read them: `note://1.0` reads `note://1`.
    fn meant_variables(&self, access: Access<'_>) -> &Node<'static> {
        self.meant_variables.get_or_init(|| {
            let mut variables = self.variables();
            let options = access.server.check_options(self.normal.len());
            // What does not fit never reaches the handler.
            drop(self.resource.handler.signature.check(&mut variables, options));
            variables.into_owned()
        })
    }

    /// The one spelling of the URI that handlers and hooks are shown.
    pub fn canonical_uri(&self, access: Access<'_>) -> String {
        let Some(template) = &self.resource.template else { return self.resource.info.uri.clone() };
        let query = template.query_of(&self.normal);
        template.encoded_uri(self.meant_variables(access)) + query
    }

    /// Whether the filters allow every name that it goes by, so that no spelling gets around one.
    pub fn is_visible(&self, access: Access<'_>) -> bool {
        let guards = &self.resource.handler.policy.guards;
        if !guards.has_filters() && !access.server.config().guards.has_filters() {
            return true;
        }
        let mut names = vec![self.resource.info.uri.clone()];
        if let Some(template) = &self.resource.template {
            let variables = self.meant_variables(access);
            names.push(self.canonical_uri(access));
            names.push(template.encoded_uri(variables));
            names.push(template.decoded_uri(variables));
            names.push(template.uri_as_path(variables));
            names.dedup();
        }
        names.iter().all(|name| access.sees(guards, ListKind::Resources, name))
    }

    /// Admits a caller who has asked for it as `uri`. `sourced` is what the sources gave for that.
    pub fn admit(
        &self,
        access: Access<'_>,
        sourced: Option<&Contents>,
        uri: &str,
    ) -> Result<(), Error> {
        if !self.is_visible(access) {
            access.report(uri, RefusalReason::Filtered);
            return Err(not_found(uri));
        }
        access.require_scopes(self.scopes(), uri)?;
        // It was found in one of these two, and may be a way around the guards in the other.
        let is_bypass = |contents: &Contents| {
            (sourced.is_some() && self.bypasses_another(contents))
                || self.bypasses_another_by_repair(access, contents)
        };
        if is_bypass(&access.server.contents()) || sourced.is_some_and(is_bypass) {
            return Err(not_found(uri));
        }
        Ok(())
    }

    pub fn scopes(&self) -> &[String] {
        &self.resource.handler.policy.guards.scopes
    }
}

/// Whether a subscriber may hear now that this URI has changed.
///
/// If the resource is not mounted, as when a source has it, it is judged by the scopes that it had
/// at the subscription and by the filters that are known without asking.
pub(crate) fn may_hear_of(access: Access<'_>, uri: &str, scopes_then: &[String]) -> bool {
    or_deny(|| {
        let contents = access.server.contents();
        if let Some(found) = find(&contents, uri) {
            return found.is_visible(access) && access.has_scopes(found.scopes());
        }
        let sees = |guards| access.sees(guards, ListKind::Resources, uri);
        let mut sources = contents.sources.values();
        access.has_scopes(scopes_then)
            && sees(&access.server.config().guards)
            && (sources.len() == 0 || sources.any(|source| sees(&source.policy.guards)))
    })
}
