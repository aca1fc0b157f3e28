//! What an extension needs of 2025-06-18, for a client of an earlier revision that declares it.
//! See [`Group::backport_for`](crate::Group::backport_for).

use mcp_types::{
    Revision::{self, V2025_06_18},
    encode,
    json::JsonText,
    jsonrpc::{Error, Id},
    model::{CacheHint, Meta, Page, ServerResult},
};

use super::{Server, contents::Contents, request::RequestScope};
use crate::{base::caller::Caller, call::Ctx, transport::Handled};

pub(crate) fn applies(server: &Server, caller: &Caller, revision: Revision) -> bool {
    revision < V2025_06_18
        && server.contents().backports.keys().any(|id| caller.client_extension(id).is_some())
}

/// Answers `tools/list` with a page whose entries have their `_meta`.
pub(crate) fn list_tools(
    scope: &mut RequestScope<'_>,
    mounted: &Contents,
    page: Page<&JsonText>,
    cache: CacheHint,
) -> Result<Handled, Error> {
    let with_meta = |entry: &JsonText| {
        let meta = meta_of(entry, mounted, scope.sourced.as_deref());
        match meta.and_then(|meta| JsonText::new(meta).ok()) {
            Some(meta) => with_member(entry, "_meta", meta.as_str()),
            None => entry.clone(),
        }
    };
    let entries: Vec<JsonText> = page.items.into_iter().map(with_meta).collect();
    let page = Page::new(entries.iter().collect(), page.next_cursor);
    scope.answer(ServerResult::Tools(&page, cache))
}

fn meta_of<'c>(
    entry: &JsonText,
    mounted: &'c Contents,
    sourced: Option<&'c Contents>,
) -> Option<&'c Meta> {
    let entry = entry.to_node().ok()?;
    let name = entry.get("name")?.as_str()?;
    let tool = mounted.tools.get(name).or_else(|| sourced?.tools.get(name))?;
    tool.labels.meta.as_ref()
}

/// Encodes the response of a call, for a client to which this [`applies`].
pub(crate) fn response(ctx: &Ctx, id: &Id, result: ServerResult<'_>) -> Vec<u8> {
    let encoder = ctx.server().encoder();
    let revision = ctx.revision();
    if let ServerResult::Tool { result: called, loose_output } = result
        && let Some(structured) = &called.structured
    {
        let structured = encode::structured_text(V2025_06_18, structured, loose_output);
        let plain = encoder.result(revision, result);
        let extended = with_member(&plain, "structuredContent", &structured);
        return encoder.response(revision, id, ServerResult::Custom(&extended));
    }
    // The `_meta` of its contents is all that 2025-06-18 adds to a read.
    let is_read = matches!(result, ServerResult::Resource(_));
    encoder.response(if is_read { V2025_06_18 } else { revision }, id, result)
}

/// Appends a member to an object that has some. Its own members keep their order and their digits.
fn with_member(object: &JsonText, key: &str, json: &str) -> JsonText {
    let open = object.as_str().strip_suffix('}').expect("the encoder wrote an object");
    let text = format!("{open},\"{key}\":{json}}}");
    let raw = serde_json::value::RawValue::from_string(text).expect("both parts are JSON");
    JsonText::new(&raw).expect("JSON text can be written")
}
