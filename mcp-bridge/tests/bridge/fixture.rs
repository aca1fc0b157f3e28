//! The server behind the bridge. This test program is also its child process.

use std::{
    env,
    sync::{
        Arc,
        atomic::{AtomicU32, Ordering},
    },
    time::Duration,
};

use mcp_server::{
    Arg, Ctx, Group, LogLevel, Method, Prompt, Resource, ResourceContents, RpcError, Sampling,
    Server, Source, TaskSupport, Tool, ToolError, ToolResult,
    types::{encode::PROPERTY_ORDER, model::Question},
};
use serde_json::{Value, json, value::RawValue};

/// The arguments that make this program serve the fixture on stdio.
pub const CHILD_ARGUMENTS: [&str; 4] = ["--exact", "fixture::child", "--ignored", "--quiet"];

#[tokio::test]
#[ignore = "it is the child process of other tests"]
async fn child() {
    if let Some(path) = env::var_os("STARTS_FILE") {
        let starts = std::fs::read_to_string(&path).unwrap_or_default();
        std::fs::write(path, starts + "x").unwrap();
    }
    if env::var_os("NEEDS_FILE").is_some_and(|path| !std::path::Path::new(&path).exists()) {
        eprintln!("the password is hunter2");
        std::process::exit(3);
    }
    mcp_server::stdio::serve(server("fixture")).await.unwrap();
    std::process::exit(0);
}

/// Raises its count when the call that holds it is dropped.
struct CountsDrop(Arc<AtomicU32>);

impl Drop for CountsDrop {
    fn drop(&mut self) {
        self.0.fetch_add(1, Ordering::SeqCst);
    }
}

pub fn odd_schema() -> Value {
    json!({
        "type": "object",
        "properties": {"n": {"$ref": "#/$defs/n"}},
        "$defs": {"n": {"type": "integer", "exclusiveMinimum": 0}},
    })
}

pub fn server(name: &'static str) -> Server {
    let server = Server::new(name, "7.0.0")
        .instructions("Be brief.")
        .extension(crate::support::APPS, json!({}));
    let registry = server.registry();
    let grow = Tool::with_args("grow", (), move |(), _| {
        drop(registry.add(Tool::with_args("grown", (), |(), _| async { "new" })));
        registry.resource_updated("note://first");
        async { "done" }
    });
    server
        .mount(grow)
        .mount(plain_tools())
        .mount(slow_tools())
        .mount(asking_tools())
        .mount(content(name))
}

fn plain_tools() -> Group {
    let echo = |arguments: Box<RawValue>, _| async move { arguments.get().to_owned() };
    let origin = |(), ctx: Ctx| async move {
        let variables: serde_json::Map<_, _> =
            env::vars().map(|(name, value)| (name, value.into())).collect();
        ToolResult::default().structured(&json!({
            "process": std::process::id(),
            "folder": env::current_dir().unwrap(),
            "variables": variables,
            "authorization": ctx.header("authorization"),
            "team": ctx.header("x-team"),
            "meta": ctx.meta("com.example/trace"),
            "apps": ctx.client_extension(crate::support::APPS),
        }))
    };
    let refuse =
        |(), _| async { Err::<String, _>(RpcError::new(-32050, "no").with_data(json!([1]))) };
    let crash = |(), _| async { if true { std::process::exit(1) } else { "" } };
    let only_for_view = json!({"visibility": ["app"]});
    Group::new()
        .with(
            Tool::from_schema("odd.echo", odd_schema(), echo)
                .unchecked()
                .read_only(true)
                .meta("com.example/k", 1),
        )
        .with(Tool::with_args("origin", (), origin))
        .with(Tool::with_args("refuse", (), refuse))
        .with(Tool::with_args("crash", (), crash))
        .with(Tool::with_args("for_view", (), |(), _| async { "" }).meta("ui", only_for_view))
}

fn slow_tools() -> Group {
    let dropped = Arc::new(AtomicU32::new(0));
    let hang = {
        let dropped = Arc::clone(&dropped);
        move |(), ctx: Ctx| {
            let guard = CountsDrop(Arc::clone(&dropped));
            async move {
                let _guard = guard;
                ctx.progress_with(1.0, 2.0, "begun");
                std::future::pending::<String>().await
            }
        }
    };
    let count = move |(), _| std::future::ready(dropped.load(Ordering::SeqCst));
    let report = |(), ctx: Ctx| async move {
        ctx.progress_with(1.0, 2.0, "half");
        ctx.log_as("worker", LogLevel::Warning, json!({"disk": "full"}));
        "reported"
    };
    let job = |(), _| async {
        tokio::time::sleep(Duration::from_millis(20)).await;
        "job done"
    };
    Group::new()
        .with(Tool::with_args("hang", (), hang.clone()))
        .with(Tool::with_args("hang_as_task", (), hang).task(TaskSupport::Required))
        .with(Tool::with_args("dropped", (), count))
        .with(Tool::with_args("report", (), report))
        .with(Tool::with_args("job", (), job).task(TaskSupport::Required))
}

fn asking_tools() -> Group {
    let unsorted = json!({
        "type": "object",
        "properties": {"zebra": {"type": "string"}, "ant": {"type": "string"}},
        PROPERTY_ORDER: ["zebra", "ant"],
    });
    let form = unsorted.clone();
    let survey = move |_: Value, ctx: Ctx| {
        let question = Question::Form { message: "Which?".into(), schema: form.clone() };
        async move { Ok::<_, ToolError>(ctx.ask_raw("survey", question).await??.to_string()) }
    };
    let interview = |(), ctx: Ctx| async move {
        let schema = json!({"type": "object", "properties": {"name": {"type": "string"}}});
        let form: Value = ctx.ask_with_schema("who", "Who?", schema).await?;
        let sampled = ctx.sample("poem", Sampling::new("A poem.", 9)).await?.text();
        let roots = ctx.roots("roots").await?;
        Ok::<_, ToolError>(format!("{} {sampled} {}", form["name"], roots[0].uri))
    };
    let confirm = |(), ctx: Ctx| async move { ctx.confirm("sure", "Sure?").await };
    Group::new()
        .with(Tool::from_schema("survey", unsorted, survey).unchecked())
        .with(Tool::with_args("interview", (), interview))
        .with(Tool::with_args("confirm", (), confirm))
}

fn content(name: &'static str) -> Group {
    let greet = Prompt::with_args("greet", Arg::<String>::new("who"), |who, _| async move {
        format!("Greet {who}.")
    });
    let greet = greet.complete("who", |typed, _| async move { vec![format!("{}da", typed.value)] });
    let page =
        Resource::with_args("page", "page://{id}", Arg::<String>::new("id"), |id, _| async move {
            format!("page {id}")
        });
    let page = page.complete("id", |_, _| async { vec!["7".to_owned()] });
    // It has `unlisted://NAME`, and no list says so.
    let unlisted = Source::new("unlisted", move |lookup, _| async move {
        let uri = format!("unlisted://{name}");
        let read = move |(), _| async move { ResourceContents::text("", name) };
        let is_asked_for = lookup.name.as_ref() == Some(&uri);
        Ok(is_asked_for
            .then(|| Resource::with_args("unlisted", uri, (), read))
            .into_iter()
            .collect())
    });
    Group::new()
        .with(greet)
        .with(page)
        .with(unlisted)
        .with(Method::with_args("sums/double", Arg::<u16>::new("n"), |n, _| async move {
            mcp_server::Json(json!({"doubled": n * 2}))
        }))
        .with(Resource::with_args("first", "note://first", (), |(), _| async { "the first" }))
}
