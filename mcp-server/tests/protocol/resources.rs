//! Resources, and lists in pages.

use mcp_server::{
    CacheHint, Ctx, Group, Page, Prompt, Resource, ResourceContents, ResourceInfo, Server,
    ToolError, resource, testing::TestClient, tools,
};
use serde_json::{Value, json};

use crate::support::*;

/// The logo.
#[resource(uri = "app://logo", mime_type = "image/png", cache = CacheHint::public(60 * SECOND))]
fn logo() -> Vec<u8> {
    vec![1, 2, 3]
}

async fn numbers(cursor: Option<String>, _ctx: &Ctx) -> Page<ResourceInfo> {
    let (n, next) = if cursor.is_none() { (1, Some(String::new())) } else { (2, None) };
    Page::new(vec![ResourceInfo::new(format!("note://{n}"), "note")], next)
}

/// A note.
#[resource(uri = "note://{number}", mime_type = "text/plain", list = numbers)]
async fn note(number: u32) -> Result<Option<String>, ToolError> {
    match number {
        0 => Err("The disk is gone.".into()),
        _ => Ok((number < 3).then(|| format!("note {number}"))),
    }
}

/// A file.
#[resource(uri = "file:///{+path}{?line}", mime_type = "text/plain")]
async fn file(path: String, line: Option<u32>) -> ResourceContents {
    ResourceContents::text("", format!("{path} {line:?}")).mime_type("text/markdown")
}

/// What the user agrees to see.
#[resource(uri = "app://diary", cache = CacheHint::public(60 * SECOND))]
async fn diary(ctx: &Ctx) -> Result<String, ToolError> {
    Ok(ctx.confirm("sure", "Sure?").await?.to_string())
}

fn library() -> Server {
    server().mount(tools![logo, note, file, diary])
}

#[tokio::test]
async fn a_read_has_its_uri_type_and_body() {
    for revision in ALL {
        let mut client = client(&library(), revision);
        for expected in [
            json!({"uri": "app://logo", "mimeType": "image/png", "blob": "AQID"}),
            json!({"uri": "note://2", "mimeType": "text/plain", "text": "note 2"}),
            json!({"uri": "file:///a/b%20c?line=4", "mimeType": "text/markdown", "text": "a/b c Some(4)"}),
        ] {
            let read = client.read(expected["uri"].as_str().unwrap()).await.unwrap();
            assert_eq!(read["contents"], json!([expected]));
            assert_eq!(read.get("ttlMs").is_some(), revision == NEW);
        }
    }
}

#[tokio::test]
async fn what_is_not_there_has_the_code_of_its_revision() {
    for revision in ALL {
        let mut client = client(&library(), revision);
        for uri in ["app://nothing", "note://9", "note://nine"] {
            let error = client.read(uri).await.unwrap_err();
            assert_eq!(error.code, if revision == NEW { -32602 } else { -32002 });
            assert_eq!(error.data.unwrap()["uri"], uri);
        }
        assert_eq!(client.read("note://0").await.unwrap_err().code, -32603);
    }
}

#[tokio::test]
async fn only_what_is_the_same_for_all_may_be_cached() {
    let hint =
        |result: &Value| format!("{} {}", result["ttlMs"], result["cacheScope"].as_str().unwrap());
    let server = library().list_cache(CacheHint::public(SECOND));
    let mut reader = client(&server, NEW).answering(|_| yes());
    for (uri, expected) in
        [("app://logo", "60000 public"), ("note://1", "0 private"), ("app://diary", "0 private")]
    {
        assert_eq!(hint(&reader.read(uri).await.unwrap()), expected, "{uri}");
    }
    let mut filtered = client(&server.filter(|_, _, _| true), NEW);
    let templates = "resources/templates/list";
    assert_eq!(hint(&reader.request(templates, json!({})).await.unwrap()), "1000 public");
    assert_eq!(hint(&reader.request("resources/list", json!({})).await.unwrap()), "1000 private");
    assert_eq!(hint(&filtered.request(templates, json!({})).await.unwrap()), "1000 private");
}

async fn pages(client: &mut TestClient, method: &str, list: &str, key: &str) -> Value {
    let (mut pages, mut params) = (Vec::new(), json!({}));
    loop {
        let page = client.request(method, params).await.unwrap();
        pages.push(column(&page[list], key));
        match page.get("nextCursor") {
            Some(cursor) => params = json!({ "cursor": cursor }),
            None => return pages.into(),
        }
    }
}

#[tokio::test]
async fn listed_resources_follow_the_fixed_ones() {
    for revision in ALL {
        let whole =
            pages(&mut client(&library(), revision), "resources/list", "resources", "uri").await;
        assert_eq!(whole, json!([["app://logo", "app://diary", "note://1"], ["note://2"]]));
        let mut paged = client(&library().page_size(1), revision);
        let split = pages(&mut paged, "resources/list", "resources", "uri").await;
        assert_eq!(split, json!([["app://logo"], ["app://diary", "note://1"], ["note://2"]]));
        let templates =
            pages(&mut paged, "resources/templates/list", "resourceTemplates", "uriTemplate").await;
        assert_eq!(templates, json!([["note://{number}"], ["file:///{+path}{?line}"]]));
    }
}

#[tokio::test]
async fn every_list_has_pages_in_the_order_of_mounting() {
    let all = ["c", "a", "hidden", "b"].map(|name| {
        Group::new()
            .with(simple(name, |_| async {}))
            .with(Prompt::with_args(name, (), |(), _| async { "" }))
            .with(Resource::with_args(name, format!("app://{name}"), (), |(), _| async { "" }))
    });
    let server =
        server().mount(Group::from_iter(all)).filter(|_, _, name| !name.ends_with("hidden"));
    for revision in ALL {
        for list in ["tools", "prompts", "resources"] {
            let method = format!("{list}/list");
            let whole = pages(&mut client(&server, revision), &method, list, "name").await;
            assert_eq!(whole, json!([["c", "a", "b"]]));
            let mut paged = client(&server.clone().page_size(2), revision);
            assert_eq!(pages(&mut paged, &method, list, "name").await, json!([["c", "a"], ["b"]]));
            for cursor in [json!("x"), json!("n:hidden"), json!("l:99:é"), json!("l:1:é"), json!(1)]
            {
                let error = paged.request(&method, json!({ "cursor": cursor })).await.unwrap_err();
                assert_eq!(error.code, -32602);
            }
        }
    }
}
