//! Where tools can stand, and what they can be called.

use std::sync::{Arc, Barrier};

use mcp_server::{Server, Tool, testing::TestClient, tool, tools};
use serde_json::json;

use crate::{answer, client, failure, list, listed, names};

mod maths {
    /// Halve a number.
    #[mcp_server::tool]
    pub fn halve(
        /// The number.
        #[arg(min = 0)]
        number: f64,
    ) -> f64 {
        number / 2.0
    }

    pub mod exact {
        #[mcp_server::tool]
        pub(crate) async fn negate(number: i32) -> i32 {
            -number
        }

        #[mcp_server::tool]
        pub(in super::super) async fn r#match() {}
    }
}

#[tokio::test]
async fn tools_are_listed_by_path_and_stay_functions() {
    use maths::exact as renamed;

    let mut client =
        client(tools![self::maths::halve, crate::items::maths::exact::negate, renamed::r#match,]);
    assert_eq!(names(&mut client, "tools").await, ["halve", "negate", "match"]);
    assert_eq!(answer(&mut client, "negate", json!({"number": 2})).await, "-2");
    assert_eq!((maths::halve(3.0), renamed::negate(1).await), (1.5, -1));
}

#[tokio::test]
async fn a_tool_shadows_no_crate_or_module() {
    use std::time;

    #[tool]
    async fn time() -> u64 {
        time::Duration::from_secs(7).as_secs()
    }

    #[tool]
    async fn tokio() {
        tokio::task::yield_now().await;
    }

    #[tool]
    fn mcp_server() {}

    #[tool]
    #[allow(non_snake_case)]
    fn getTime() {}

    let mut client = client(tools![time, tokio, mcp_server, getTime]);
    assert_eq!(names(&mut client, "tools").await, ["time", "tokio", "mcp_server", "getTime"]);
    assert_eq!(answer(&mut client, "time", json!({})).await, "7");
}

#[tokio::test]
async fn conditions_remove_tools_and_entries() {
    #[cfg(not(test))]
    #[tool]
    async fn before(_missing: Missing) {}

    #[tool]
    #[cfg(not(test))]
    async fn after(_missing: Missing) {}

    #[cfg_attr(test, tool)]
    #[deprecated]
    async fn kept() {}

    let group = tools![
        #[cfg(not(test))]
        before,
        #[cfg(test)]
        kept,
        #[cfg(not(test))]
        after
    ];
    assert_eq!(names(&mut client(group), "tools").await, ["kept"]);
}

#[tokio::test]
async fn macro_rules_can_write_tools() {
    macro_rules! scale {
        ($name:ident, $doc:literal, $wire:expr, $ty:ty, $unit:ty, $default:expr, $most:expr) => {
            #[doc = $doc]
            #[tool(name = $wire)]
            async fn $name(
                #[arg(default = $default, max = $most)] value: $ty,
                unit: $unit,
            ) -> String {
                format!("{value:?} {unit:?}")
            }
        };
    }
    scale!(float, "Of floats.", "of-floats", f64, &str, -2, 5_000_000_000);
    scale!(whole, "Of integers.", "of-integers", Option<u64>, Option<&str>, Some(1), 9);

    let mut client = client(tools![float, whole]);
    assert_eq!(list(&mut client, "tools").await[0]["description"], "Of floats.");
    assert_eq!(answer(&mut client, "of-floats", json!({"unit": "m"})).await, r#"-2.0 "m""#);
    assert_eq!(answer(&mut client, "of-integers", json!({})).await, "Some(1) None");
    failure(&mut client, "of-integers", json!({"value": 10})).await;
}

/// This runtime has one thread, so the two could not meet if either ran on it.
#[tokio::test]
async fn plain_functions_run_off_the_executor() {
    #[tool]
    fn meet(ctx: &mcp_server::Ctx) {
        ctx.extension::<Arc<Barrier>>().unwrap().wait();
    }

    let (server, barrier) =
        (Server::new("test", "1.0.0").mount(tools![meet]), Arc::new(Barrier::new(2)));
    let call = async || {
        let mut client = TestClient::new(server.clone()).extension(Arc::clone(&barrier));
        answer(&mut client, "meet", json!({})).await
    };
    assert_eq!(tokio::join!(call(), call()), ("Done.".into(), "Done.".into()));
}

#[tokio::test]
async fn a_derived_tool_is_named_after_its_struct() {
    #[derive(Tool)]
    struct GetHTTPStatus;

    #[derive(Tool)]
    #[tool(name = "echo")]
    #[tool(read_only)]
    struct Echo<T: mcp_server::Argument + Send> {
        r#type: T,
    }

    assert_eq!(listed(GetHTTPStatus::tool(|_, _| async {})).await["name"], "get_http_status");
    let echo =
        Echo::<u8>::tool(|echo, ctx| async move { format!("{} {}", ctx.name(), echo.r#type) });
    assert_eq!(answer(&mut client(echo), "echo", json!({"type": 1})).await, "echo 1");
}

#[tokio::test]
async fn the_dependency_can_be_renamed_and_alone() {
    let mut client = client(renamed_dependency::everything());
    assert_eq!(answer(&mut client, "repeat", json!({"ending": "!"})).await, "hoho!");
    assert_eq!(answer(&mut client, "next", json!({})).await, "2");
    assert_eq!(answer(&mut client, "double", json!({"number": 4})).await, "8");
    assert_eq!(client.read("word://hi").await.unwrap().text(), "hi");
    assert_eq!(
        client.prompt("poem", json!({"topic": "x"})).await.unwrap().text(),
        "Write about x."
    );
}
