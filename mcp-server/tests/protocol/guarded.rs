//! Guards hold for every kind of thing, and when the author's own guard fails.

use std::sync::{
    Arc,
    atomic::{AtomicBool, Ordering::SeqCst},
};

use mcp_server::{
    Arg, CacheHint, Ctx, Group, Json, Method, Mount, Next, Outcome, Prompt, Resource,
    ResourceContents, ResourceInfo, ResourceResult, Server, Source, TaskSupport, Tool, code,
    types::json::JsonText,
};
use serde_json::{Value, json};

use crate::{support::*, tasks};

/// One of each kind of the author's code, which counts its runs.
fn one_of_each(runs: &Counter) -> Group {
    let counting = || {
        let runs = runs.clone();
        move || std::future::ready(runs.add().to_string())
    };
    let (tool, prompt, read) = (counting(), counting(), counting());
    let (completions, listings, methods) = (runs.clone(), runs.clone(), runs.clone());
    let resource = Resource::with_args("r", "app://{a}", Arg::<u8>::new("a"), move |_, _| read())
        .complete("a", move |_, _| std::future::ready(vec![completions.add().to_string()]))
        .list(move |_, _| {
            listings.add();
            async { vec![ResourceInfo::new("app://1", "one")] }
        });
    let method = Method::with_args("app/count", (), move |(), _| {
        std::future::ready(Json(json!({"runs": methods.add()})))
    });
    Group::new()
        .with(simple("t", move |_| tool()))
        .with(Prompt::with_args("p", (), move |(), _| prompt()))
        .with(resource)
        .with(method)
}

/// Asks for each thing of [`one_of_each`].
async fn ask_for_each(server: &Server, prefix: &str) {
    let template = json!({"type": "ref/resource", "uri": "app://{a}"});
    for revision in [OLD, NEW] {
        let mut wire = Wire::open(server, revision).await;
        for (method, params) in [
            ("tools/call", json!({ "name": format!("{prefix}t") })),
            ("prompts/get", json!({ "name": format!("{prefix}p") })),
            ("resources/read", json!({"uri": "app://1"})),
            ("resources/list", json!({})),
            (
                "completion/complete",
                json!({"ref": template, "argument": {"name": "a", "value": ""}}),
            ),
            ("app/count", json!({})),
        ] {
            wire.request(method, params).await;
        }
    }
}

#[tokio::test]
async fn no_code_runs_behind_a_guard_that_refuses_or_panics() {
    let refuse = |_: Ctx, _: Next| async { Outcome::refused("No.") };
    let pass = |_: Ctx, next: Next| next;
    let runs = Counter::default();
    let each = || one_of_each(&runs);
    let guarded_groups = [
        each().scopes(["admin"]).scopes([""; 0]),
        each().filter(|_, _, _| false).filter(|_, _, _| true),
        each().filter(|_, _, _| panic!("a filter's own mistake")),
        each().around(refuse).around(pass),
        each().around(pass).around(refuse),
        each().around(|_, _| async { panic!("a hook's own mistake") }),
    ];
    for (index, group) in guarded_groups.into_iter().enumerate() {
        let server = server().around(pass).mount(Group::new().with(group).prefixed("x_"));
        ask_for_each(&server, "x_").await;
        assert_eq!(runs.get(), 0, "guard {index}");
    }
    for server in [server().around(refuse), server().filter(|_, _, _| false)] {
        server.registry().add(each()).unwrap();
        ask_for_each(&server.clone().title("A clone"), "").await;
        assert_eq!(runs.get(), 0);
    }
    ask_for_each(&server().around(pass).mount(each().prefixed("x_")), "x_").await;
    assert_eq!(runs.get(), 12);
}

#[tokio::test(start_paused = true)]
async fn a_task_whose_tool_is_hidden_can_be_neither_answered_nor_cancelled() {
    let is_allowed = Arc::new(AtomicBool::new(true));
    let allowed = Arc::clone(&is_allowed);
    let tool = asker(&Counter::default()).task(TaskSupport::Optional);
    let server =
        server().mount(Group::new().with(tool).filter(move |_, _, _| allowed.load(SeqCst)));
    let mut wire = Wire::open(&server, NEW).await.with_tasks();
    let task = tasks::start(&mut wire, "ask").await;
    tasks::settled(&mut wire, &task).await;

    is_allowed.store(false, SeqCst);
    let update = json!({"taskId": task["taskId"], "inputResponses": {"sure": yes()}});
    assert_error(&wire.request("tasks/update", update).await, -32602, "no such task");
    assert_error(&wire.request("tasks/cancel", task.clone()).await, -32602, "no such task");
    is_allowed.store(true, SeqCst);
    assert_eq!(tasks::settled(&mut wire, &task).await["status"], "input_required");
}

#[tokio::test]
async fn a_policy_sees_every_spelling_of_a_number_as_that_number() {
    let schema = json!({"type": "object", "properties": {"amount": {"type": "integer"}}});
    let server = server()
        .mount(Tool::with_args("derived", Arg::<u32>::new("amount"), |_, _| async {}))
        .mount(Tool::from_schema("written", schema, |_: Value, _| async {}))
        .around(|_, next| async move {
            let is_large = next.arguments()["amount"].as_u64() > Some(500);
            if is_large { Outcome::refused("Too much.") } else { next.await }
        });
    let mut client = client(&server, NEW);
    for tool in ["derived", "written"] {
        for amount in [json!(1000), json!(1000.0), json!("1000"), json!("1e3"), json!("1000.0")] {
            let answer = client.call(tool, json!({ "amount": amount })).await;
            assert_eq!(answer.map_err(|error| error.code), Err(code::FORBIDDEN), "{tool} {amount}");
        }
    }
}

#[derive(serde::Serialize, schemars::JsonSchema)]
struct Card {
    number: &'static str,
}

fn secretive() -> Tool {
    simple("card", |_| async { Json(Card { number: "4111" }) }).task(TaskSupport::Optional)
}

fn redacted() -> Option<JsonText> {
    JsonText::new(&json!({"number": "****"})).ok()
}

#[tokio::test]
async fn what_a_hook_hides_is_hidden_in_a_tasks_result_too() {
    let server = server().mount(secretive()).around(|_, next| async move {
        let mut outcome = next.await;
        outcome.tool_result().unwrap().structured = redacted();
        outcome
    });
    let result = client(&server, NEW).with_tasks().call("card", json!({})).await.unwrap();
    assert_eq!(result.text(), r#"{"number":"****"}"#);
    assert_eq!(result["structuredContent"], json!({"number": "****"}));
}

#[tokio::test]
async fn the_text_follows_structured_content_that_a_hook_changes_in_a_copy() {
    let server = server().mount(secretive()).around(|_, next| async move {
        let mut copy = next.await.tool_result().unwrap().clone();
        copy.structured = redacted();
        Outcome::from(copy)
    });
    for revision in ALL {
        let result = client(&server, revision).call("card", json!({})).await.unwrap();
        assert_eq!(result.text(), r#"{"number":"****"}"#, "{revision}");
    }
}

#[tokio::test]
async fn neither_a_read_nor_a_hook_makes_a_guarded_resource_public() {
    let public =
        || ResourceResult::new([ResourceContents::text("", "")]).cache(CacheHint::public(SECOND));
    let resource = || Resource::with_args("r", "app://r", (), move |(), _| async move { public() });
    for server in [
        server().mount(Group::new().with(resource()).scopes(["admin"])),
        server().mount(resource()).around(move |_, _| async move { public().into() }),
    ] {
        let mut client = client(&server, NEW).principal(person("ada").with_scopes(["admin"]));
        assert_eq!(client.read("app://r").await.unwrap()["cacheScope"], "private");
    }
}

fn files(template: &str) -> Resource {
    Resource::with_args("file", template, Arg::<String>::new("path"), |path, _| async { path })
}

#[tokio::test]
async fn capitals_in_a_web_host_get_around_no_guard() {
    let is_denied = |uri: &str| uri.starts_with("https://intranet.example/");
    let filtered =
        server().mount(files("https://{+path}")).filter(move |_, _, uri| !is_denied(uri));
    let hooked = server().mount(files("https://{+path}")).around(move |ctx, next| async move {
        if is_denied(ctx.name()) { Outcome::refused("No.") } else { next.await }
    });
    for server in [filtered, hooked] {
        let mut client = client(&server, NEW);
        assert!(client.read("https://INTRANET.example/pay").await.is_err());
        assert_eq!(client.read("https://WWW.example/Pay").await.unwrap().text(), "www.example/Pay");
    }
}

#[tokio::test]
async fn a_template_is_found_by_every_spelling_of_its_own_text() {
    for (template, uri, variable) in [
        ("https://{path}.Example.com/A", "https://Shop.example.COM:443/A", "shop"),
        ("https://Example.com{+path}.MD", "https://example.com/A.MD", "/A"),
        ("HTTPS://Example.com:443/{path}", "https://example.com/A", "A"),
        ("file:///my notes/{path}", "file:///my%20notes/a%20b", "a b"),
        ("file:///café/{path}/ü", "file:///caf%c3%a9/1/%C3%BC", "1"),
        ("user://{path}", "user://Ada/", "Ada"),
    ] {
        let read = client(&server().mount(files(template)), NEW).read(uri).await;
        assert_eq!(read.map(|read| read.text()), Ok(variable.to_owned()), "{template}");
    }
}

#[tokio::test]
async fn a_wider_template_is_no_way_around_the_guards_of_a_narrower_one() {
    let private = || Group::new().with(files("docs://root/a/private/{+path}"));
    let one_file = Resource::with_args("x", "docs://root/a/private/x", (), |(), _| async { "" });
    for guarded in [
        private().scopes(["admin"]),
        private().filter(|_, _, _| false),
        private().around(|_, _| async { Outcome::refused("No.") }),
        Group::new().with(one_file).scopes(["admin"]),
    ] {
        let server = server().mount(guarded).mount(files("docs://root/{+path}"));
        let mut client = client(&server, NEW);
        for path in
            ["a/private/x", "a/private%2fx", "a//private/x", r"a\private/x", "a%2F.%2Fprivate/x"]
        {
            assert!(client.read(&format!("docs://root/{path}")).await.is_err(), "{path}");
        }
        assert_eq!(client.read("docs://root/a%2Fx").await.unwrap().text(), "a/x");
    }
}

#[tokio::test]
async fn a_query_or_a_source_is_no_way_around_the_scopes_of_a_narrower_template() {
    let private = || Group::new().with(files("docs://root/private/{+path}")).scopes(["admin"]);
    let secret = Resource::with_args("secret", "docs://root/secret", (), |(), _| async { "" });
    let arguments = (Arg::<String>::new("path"), Arg::<Option<u8>>::new("rev"));
    let revised =
        Resource::with_args("any", "docs://root/{+path}{?rev}", arguments, |(path, _), _| async {
            path
        });
    let server_with_query =
        server().mount(Group::new().with(secret).scopes(["admin"])).mount(revised);
    let wide =
        Source::new("wide", |_, _| async { Ok(Group::new().with(files("docs://root/{+path}"))) });
    let cases = [
        (server_with_query, ["secret?rev=1", "secret?"], "open?rev=1"),
        (server().mount(private()).mount(wide), ["private%2Fx", "private%5Cx"], "open"),
    ];
    for (server, closed_paths, open_path) in cases {
        let mut client = client(&server, NEW);
        for path in closed_paths {
            assert!(client.read(&format!("docs://root/{path}")).await.is_err(), "{path}");
        }
        assert_eq!(client.read(&format!("docs://root/{open_path}")).await.unwrap().text(), "open");
    }
}

#[tokio::test]
async fn another_spelling_of_a_number_is_no_way_around_a_fixed_resources_scopes() {
    let secret = Resource::with_args("secret", "note://1", (), |(), _| async { "secret" });
    let any = Resource::with_args("any", "note://{n}", Arg::<u8>::new("n"), |n, _| async move {
        n.to_string()
    });
    let server = server().mount(Group::new().with(secret).scopes(["admin"])).mount(any);
    let mut client = client(&server, NEW);
    for uri in ["note://1", "note://01", "note://1.0", "note://1e0"] {
        assert!(client.read(uri).await.is_err(), "{uri}");
    }
    assert!(client.read("note://02").await.is_err(), "a leading zero spells no number");
    let mut session = Wire::open(&server, OLD).await;
    for uri in ["note://1", "note://1.0", "note://1e0"] {
        let subscribed = session.request("resources/subscribe", json!({ "uri": uri })).await;
        assert!(subscribed["error"].is_object(), "{uri}");
    }
    assert_eq!(client.read("note://2.0").await.unwrap().text(), "2");
}

#[tokio::test]
async fn templates_that_overlap_under_the_same_guards_take_any_spelling() {
    let both = Group::new().with(files("repo://owner/{path}")).with(files("repo://{path}"));
    let server = server().mount(both.filter(|_, _, _| true).around(|_, next| next));
    assert_eq!(client(&server, NEW).read("repo://owner%2Fx").await.unwrap().text(), "owner/x");
}
