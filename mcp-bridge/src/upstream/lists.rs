//! An upstream's lists, kept so that a call need not ask for them.

use std::{collections::HashMap, sync::Arc};

use mcp_client::{Client, Error, ErrorKind, PromptInfo, ResourceInfo, ToolInfo};
use mcp_server::{
    ListKind, Lookup, RpcError,
    proxy::{Offer, Party},
    types::model::Notification,
};

use super::Upstream;
use crate::{APPS, forward::failure};

const KINDS: [ListKind; 3] = [ListKind::Tools, ListKind::Prompts, ListKind::Resources];

#[derive(Default)]
pub(super) struct Lists(HashMap<ListKind, Kept>);

#[derive(Default)]
struct Kept {
    /// It stays when it is out of date, so that a name is not given to another server meanwhile.
    latest: Option<Fetched>,
    /// Counts the times that it may have changed.
    version: u64,
    /// Whether a client has asked for it, and may have gone without.
    was_missed: bool,
    /// Whether it has changed since a client was first given it.
    has_changed: bool,
}

struct Fetched {
    entries: Arc<Entries>,
    offer: Offer,
    version: u64,
}

#[derive(PartialEq)]
enum Entries {
    Tools(Vec<ToolInfo>),
    Prompts(Vec<PromptInfo>),
    Resources {
        fixed: Vec<ResourceInfo>,
        templates: Vec<ResourceInfo>,
    },
    /// The server has no such things.
    None,
}

impl Lists {
    fn of(&mut self, kind: ListKind) -> &mut Kept {
        self.0.entry(kind).or_default()
    }

    pub fn note_change(&mut self, kind: ListKind) {
        let kept = self.of(kind);
        kept.version += 1;
        kept.has_changed |= kept.latest.is_some();
    }

    pub fn forget_all(&mut self) {
        for kept in self.0.values_mut() {
            kept.version += 1;
        }
    }

    pub fn were_missed(&self) -> bool {
        self.0.values().any(|kept| kept.was_missed)
    }
}

impl Upstream {
    pub fn known_offer(&self, kind: ListKind) -> Option<Offer> {
        let state = self.state();
        let kept = state.lists.0.get(&kind)?;
        let latest = kept.latest.as_ref().filter(|latest| latest.version == kept.version)?;
        Some(latest.offer.clone())
    }

    pub async fn offer(self: &Arc<Self>, lookup: Lookup, asker: &Party) -> Result<Offer, RpcError> {
        let kind = lookup.kind;
        let Some(name) = &lookup.name else { return self.whole_list(kind, asker).await };
        // A resource need not be listed to be read.
        let will_do = |offer: &Offer| kind == ListKind::Resources || offer.has(name);
        if let Some(offer) = self.known_offer(kind).filter(will_do) {
            return Ok(offer);
        }
        let fetched = match kind {
            ListKind::Resources => self.fetch_resources_to_the_end().await,
            _ => self.fetch(kind).await.map(|(offer, _)| offer),
        };
        fetched.or_else(|error| self.latest_offer(kind).filter(will_do).ok_or(error))
    }

    /// The list as it was last fetched, out of date or not.
    pub fn latest_offer(&self, kind: ListKind) -> Option<Offer> {
        Some(self.state().lists.0.get(&kind)?.latest.as_ref()?.offer.clone())
    }

    /// A read gives up on a slow list. The fetch goes on, one at a time, for the next read.
    async fn fetch_resources_to_the_end(self: &Arc<Self>) -> Result<Offer, RpcError> {
        let turn = Arc::clone(&self.resource_fetch).lock_owned().await;
        if let Some(offer) = self.known_offer(ListKind::Resources) {
            return Ok(offer);
        }
        let upstream = Arc::clone(self);
        let fetching = tokio::spawn(async move {
            let _turn = turn;
            upstream.fetch(ListKind::Resources).await.map(|(offer, _)| offer)
        });
        fetching.await.unwrap_or_else(|_| Err(self.unavailable()))
    }

    async fn whole_list(&self, kind: ListKind, asker: &Party) -> Result<Offer, RpcError> {
        let mut waiting = Waiting { upstream: self, kind, is_served: false };
        self.client().await?;
        waiting.is_served = true;
        let (offer, entries) = self.fetch(kind).await?;
        // A shared connection declares Apps for all, and the model of a client that lacks them must
        // not be shown what is only for a view.
        let has_apps = asker.extensions().is_some_and(|all| all.contains_key(APPS));
        match &*entries {
            Entries::Tools(tools) if !has_apps && !self.has_one_client() => {
                if tools.iter().all(is_for_model) {
                    return Ok(offer);
                }
                let tools = tools.iter().filter(|tool| is_for_model(tool)).cloned();
                Ok(self.offer_of(&Entries::Tools(tools.collect())))
            }
            _ => Ok(offer),
        }
    }

    async fn fetch(&self, kind: ListKind) -> Result<(Offer, Arc<Entries>), RpcError> {
        let mut may_try_again = true;
        let (entries, version) = loop {
            let client = self.client().await?;
            // Taken first, so that a change while the pages arrive leaves them out of date.
            let version = self.state().lists.of(kind).version;
            match Entries::fetch(&client, kind).await {
                Ok(entries) => break (entries, version),
                Err(_) if !client.is_connected() && may_try_again => may_try_again = false,
                Err(error) => return Err(failure(&self.settings.name, error)),
            }
        };
        let mut state = self.state();
        let latest = &mut state.lists.of(kind).latest;
        let fetched = match latest.take().filter(|earlier| *earlier.entries == entries) {
            Some(same) => Fetched { version, ..same },
            None => Fetched { offer: self.offer_of(&entries), entries: Arc::new(entries), version },
        };
        let fetched = latest.insert(fetched);
        Ok((fetched.offer.clone(), Arc::clone(&fetched.entries)))
    }

    fn offer_of(&self, entries: &Entries) -> Offer {
        match entries {
            Entries::Tools(tools) if self.settings.checks_arguments => {
                Offer::checked_tools(tools.clone(), self.settings.profile)
            }
            Entries::Tools(tools) => Offer::tools(tools.clone(), self.settings.profile),
            Entries::Prompts(prompts) => Offer::prompts(prompts.clone()),
            Entries::Resources { fixed, templates } => {
                Offer::resources(fixed.clone(), templates.clone())
            }
            Entries::None => Offer::default(),
        }
    }

    /// Has clients ask again for the lists that they went without, or had of an earlier process.
    pub(super) fn tell_of_start(&self) {
        self.tell_of_lists(|kept| std::mem::take(&mut kept.was_missed) || kept.latest.is_some());
    }

    /// What a connection had added to a list has gone with it.
    pub(super) fn tell_of_end(&self) {
        self.state().watches.stop_all();
        self.tell_of_lists(|kept| kept.has_changed);
    }

    fn tell_of_lists(&self, is_due: impl Fn(&mut Kept) -> bool) {
        for kind in KINDS {
            if is_due(self.state().lists.of(kind)) {
                self.party.tell(Notification::ListChanged(kind));
            }
        }
    }
}

/// A request for a list that waits for the connection. It may fail, or give up.
struct Waiting<'a> {
    upstream: &'a Upstream,
    kind: ListKind,
    is_served: bool,
}

impl Drop for Waiting<'_> {
    fn drop(&mut self) {
        if !self.is_served {
            self.upstream.state().lists.of(self.kind).was_missed = true;
            self.upstream.supervisor_wake.notify_one();
        }
    }
}

impl Entries {
    async fn fetch(client: &Client, kind: ListKind) -> Result<Self, Error> {
        let offered = client.server().capabilities;
        Ok(match kind {
            // Some servers have tools and declare nothing at all.
            ListKind::Tools if offered.tools || offered == Default::default() => {
                Self::Tools(client.tools().await?.to_vec())
            }
            ListKind::Prompts if offered.prompts => Self::Prompts(client.prompts().await?.to_vec()),
            ListKind::Resources if offered.resources => {
                let (fixed, templates) = tokio::join!(client.resources(), client.templates());
                let templates = match templates {
                    // Servers without templates refuse the method with all kinds of codes.
                    Err(error) if error.kind() == ErrorKind::Rpc => {
                        tracing::warn!(error = ?error.to_string(), "its templates are left out");
                        Vec::new()
                    }
                    templates => templates?.to_vec(),
                };
                Self::Resources { fixed: fixed?.to_vec(), templates }
            }
            _ => Self::None,
        })
    }
}

fn is_for_model(tool: &ToolInfo) -> bool {
    let view = tool.labels.meta.as_ref().and_then(|meta| meta.get("ui"));
    let audience = view.and_then(|view| view["visibility"].as_array());
    audience.is_none_or(|audience| audience.iter().any(|who| who == "model"))
}
