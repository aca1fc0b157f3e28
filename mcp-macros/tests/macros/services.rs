//! `#[service]`.

use std::sync::{
    Arc,
    atomic::{AtomicU32, Ordering},
};

use mcp_server::{Group, Json, Mount, Server, service, testing::TestClient};
use schemars::JsonSchema;
use serde::{Serialize, de::DeserializeOwned};
use serde_json::json;

use crate::{answer, client, list, names, refusal};

#[derive(Default)]
struct Counter {
    label: String,
    count: AtomicU32,
}

#[service]
impl Counter {
    const STEP: u32 = 1;

    fn labelled(label: &str) -> Self {
        Self { label: label.into(), ..Self::default() }
    }

    #[tool]
    async fn add(&self, #[arg(default = Self::STEP)] step: u32) -> u32 {
        self.count.fetch_add(step, Ordering::Relaxed) + step
    }

    #[mcp_server::tool]
    fn label(&self) -> &str {
        &self.label
    }

    #[tool]
    async fn spawned(self: Arc<Self>) -> u32 {
        tokio::spawn(async move { self.add(10).await }).await.unwrap()
    }

    #[tool]
    fn r#static() -> u32 {
        Self::STEP
    }

    #[cfg(test)]
    #[tool(name = "mode")]
    fn testing(&self) -> &'static str {
        "test"
    }

    #[tool(name = "mode")]
    #[cfg(not(test))]
    fn serving(&self, _missing: Missing) {}

    #[prompt]
    fn cheer(&self) -> String {
        format!("Go, {}!", self.label)
    }
}

#[tokio::test]
async fn every_kind_of_method_is_served() {
    let mut client = client(Counter::labelled("laps"));
    assert_eq!(names(&mut client, "tools").await, ["add", "label", "spawned", "static", "mode"]);
    for (tool, text) in
        [("add", "1"), ("label", "laps"), ("spawned", "11"), ("static", "1"), ("mode", "test")]
    {
        assert_eq!(answer(&mut client, tool, json!({})).await, text);
    }
}

#[tokio::test]
async fn all_callers_and_the_author_share_the_value() {
    let counter = Arc::new(Counter::default());
    let server = Server::new("test", "1.0.0").mount(Arc::clone(&counter));
    for expected in ["1", "2"] {
        assert_eq!(answer(&mut TestClient::new(server.clone()), "add", json!({})).await, expected);
    }
    assert_eq!(counter.add(1).await, 3);
}

#[tokio::test]
async fn prefixes_keep_two_services_apart() {
    let both = ["a", "b"].map(|name| Counter::labelled(name).prefixed(&format!("{name}_")));
    let mut client = client(Group::from_iter(both));
    assert_eq!(answer(&mut client, "a_label", json!({})).await, "a");
    assert_eq!(answer(&mut client, "b_label", json!({})).await, "b");
    assert_eq!(names(&mut client, "prompts").await, ["a_cheer", "b_cheer"]);

    let twice = Group::new().with(Counter::default()).with(Counter::default());
    assert!(refusal(twice).contains("`.prefixed(..)`"));
    assert!(refusal(Counter::default().prefixed("a b")).contains("tool `a badd`"));
}

struct Shelf<T, const SIZE: usize>([T; SIZE]);

#[service]
impl<T, const SIZE: usize> Shelf<T, SIZE>
where
    T: PartialEq + Serialize + DeserializeOwned + JsonSchema + Send + 'static,
{
    #[tool]
    async fn has(&self, item: T) -> bool {
        self.0.contains(&item)
    }

    #[tool]
    fn first(&self, #[arg(max = SIZE)] count: usize) -> Json<&[T]> {
        Json(&self.0[..count])
    }
}

#[tokio::test]
async fn a_generic_service_has_the_schemas_of_its_parameters() {
    let shelves = Shelf([1, 2]).prefixed("number_").with(Shelf([true]).prefixed("flag_"));
    let mut client = client(shelves);
    let tools = list(&mut client, "tools").await;
    assert_eq!(tools[0]["inputSchema"]["properties"]["item"]["type"], "integer");
    assert_eq!(tools[1]["inputSchema"]["properties"]["count"]["maximum"], 2);
    assert_eq!(tools[2]["inputSchema"]["properties"]["item"]["type"], "boolean");
    assert_eq!(answer(&mut client, "number_has", json!({"item": 2})).await, "true");
    assert_eq!(answer(&mut client, "flag_first", json!({"count": 1})).await, "[true]");
}

#[tokio::test]
async fn a_services_type_can_have_lifetimes() {
    struct Motto<'a>(&'a str);

    #[service]
    impl Motto<'_> {
        #[tool]
        async fn say(&self) -> &str {
            self.0
        }
    }

    struct Holder<T>(T);

    #[service]
    impl Holder<Box<dyn Fn() -> u8 + Send + Sync>> {
        #[tool]
        async fn run(&self) -> u8 {
            self.0()
        }
    }

    let holder: Holder<Box<dyn Fn() -> u8 + Send + Sync>> = Holder(Box::new(|| 1));
    assert_eq!(answer(&mut client(holder), "run", json!({})).await, "1");
    assert_eq!(answer(&mut client(Motto("Onward")), "say", json!({})).await, "Onward");
}

#[tokio::test]
async fn macro_rules_can_write_a_service() {
    struct Constants;

    macro_rules! constants {
        ($ty:ty: $($name:ident = $value:expr),*) => {
            #[service]
            impl $ty {$(
                #[tool(description = stringify!($value))]
                async fn $name(&self) -> u32 {
                    $value
                }
            )*}
        };
    }
    constants!(Constants: one = 1, two = 1 + 1);

    let mut client = client(Constants);
    assert_eq!(list(&mut client, "tools").await[1]["description"], "1 + 1");
    assert_eq!(answer(&mut client, "two", json!({})).await, "2");
}
