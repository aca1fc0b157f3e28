//! `Host`, `Origin` and CORS.

use mcp_server::code::FORBIDDEN;

use crate::support::*;

const PAGE: &str = "https://app.example";

async fn forbidden(client: Client, mentions: &[&str]) {
    for response in [client.modern().add().await, client.at("/sse").get().await] {
        assert!(!response.headers.contains_key("access-control-allow-origin"));
        let body = response.refused(403, FORBIDDEN.into(), mentions).await;
        assert_eq!(body.get("id"), None);
    }
}

#[tokio::test]
async fn a_loopback_bind_serves_only_loopback_names() {
    let app = App::start().await;
    for host in
        ["localhost", "LOCALHOST:80", "localhost.:1", "127.0.0.1:9", "127.9.9.9", "[::1]:80"]
    {
        app.modern().with("host", host).assert_served().await;
    }
    let foreign = [
        "evil.example",
        "localhost.evil.example",
        "127.0.0.1.evil.example:80",
        "localhost:80@evil.example",
    ];
    for host in foreign {
        forbidden(app.client().with("host", host), &[host, "MCP_ALLOWED_HOSTS"]).await;
    }
    forbidden(app.client().with("host", "localhost\nevil.example"), &["evil.example"]).await;
    forbidden(app.client().with("host", "evil.example").with("x-forwarded-host", "localhost"), &[])
        .await;
    app.modern()
        .at("http://evil.example/mcp")
        .add()
        .await
        .refused(403, FORBIDDEN.into(), &[])
        .await;
}

#[tokio::test]
async fn listed_hosts_and_the_public_one_are_served() {
    let listed = |http: Http| {
        http.allow_hosts(["Any-Port.example", "one-port.example:8443"])
            .public_url("https://public.example/mcp")
    };
    let app = App::with(listed).await;
    for host in
        ["any-port.example", "any-port.example:1", "one-port.example:8443", "public.example"]
    {
        app.modern().with("host", host).assert_served().await;
    }
    for host in ["one-port.example:1", "sub.any-port.example"] {
        forbidden(app.client().with("host", host), &[host]).await;
    }
    let open = App::with(|http| http.allow_hosts(["*"])).await;
    open.modern().with("host", "any.example").assert_served().await;
}

#[tokio::test]
async fn a_bind_to_all_interfaces_serves_any_host_but_no_foreign_page() {
    let listener = tokio::net::TcpListener::bind("0.0.0.0:0").await.unwrap();
    let address = ([127, 0, 0, 1], listener.local_addr().unwrap().port()).into();
    tokio::spawn(Http::new(Fixture::default().server()).serve_on(listener, std::future::pending()));
    let client = Client::new(address).with("host", "mcp:8080");
    client.modern().assert_served().await;
    forbidden(client.with("origin", "http://mcp:8080"), &["MCP_ALLOWED_ORIGINS"]).await;
}

#[tokio::test]
async fn a_mounted_service_checks_origin_always_and_host_by_its_list() {
    let router = |service| axum::Router::new().fallback_service(service);
    let app = App::mounted(|http| http, router).await;
    app.modern().with("host", "any.example").assert_served().await;
    forbidden(app.client().with("origin", PAGE), &[PAGE]).await;

    let app = App::mounted(|http| http.allow_hosts(["own.example"]), router).await;
    app.modern().with("host", "own.example").assert_served().await;
    forbidden(app.client().with("host", "any.example"), &["any.example"]).await;
}

#[tokio::test]
async fn only_loopback_and_listed_origins_may_call() {
    let app = App::with(|http| {
        http.allow_origins(["HTTPS://App.example:443/", "vscode-file://vscode-app"])
    })
    .await;
    let allowed = [
        PAGE,
        "vscode-file://vscode-app",
        "http://localhost:6274",
        "https://127.0.0.1",
        "http://[::1]:3000",
    ];
    for origin in allowed {
        let response = app.modern().with("origin", origin).add().await;
        assert_eq!(
            (response.status, response.header("access-control-allow-origin")),
            (200, origin)
        );
        assert_eq!(response.header("vary"), "origin");
    }
    let foreign = [
        "http://app.example",
        "https://app.example:8443",
        "https://app.example.evil.example",
        "http://localhost.evil.example",
        "http://localhost@evil.example",
        "localhost",
        "null",
        "",
    ];
    for origin in foreign {
        forbidden(app.client().with("origin", origin), &[origin, "MCP_ALLOWED_ORIGINS"]).await;
    }
    let session = app.session().await;
    assert_eq!(session.with("origin", "https://evil.example").delete().await.status, 403);
    session.assert_served().await;
}

#[tokio::test]
async fn a_star_allows_every_page() {
    let app = App::with(|http| http.allow_origins(["*"])).await;
    for origin in [PAGE, "null"] {
        app.modern().with("origin", origin).assert_served().await;
    }
}

#[tokio::test]
async fn a_preflight_comes_before_auth_and_a_page_can_read_the_challenge() {
    let app = App::with(|http| http.allow_origins([PAGE]).auth(tokens())).await;
    let page = app.client().with("origin", PAGE);
    for path in ["/mcp", "/sse?sessionId=1", "/.well-known/oauth-protected-resource/mcp"] {
        let asking = page.at(path).with("access-control-request-method", "POST");
        let asking = asking.with("access-control-request-headers", "mcp-param-region");
        let response = asking.send("OPTIONS", "").await;
        assert_eq!((response.status, response.header("access-control-allow-origin")), (204, PAGE));
        assert_mentions(
            response.header("access-control-allow-methods"),
            &["GET", "POST", "DELETE"],
        );
        let headers =
            ["authorization", SESSION, VERSION, "mcp-method", "mcp-name", "mcp-param-region"];
        assert_mentions(response.header("access-control-allow-headers"), &headers);
        assert_eq!(
            asking.with("origin", "https://evil.example").send("OPTIONS", "").await.status,
            403
        );
    }
    let challenge = page.list().await;
    assert_eq!((challenge.status, challenge.header("access-control-allow-origin")), (401, PAGE));
    assert_mentions(
        challenge.header("access-control-expose-headers"),
        &["www-authenticate", SESSION],
    );
}

#[tokio::test]
async fn the_health_check_needs_no_token_and_no_known_host() {
    let app = App::with(|http| http.auth(tokens())).await;
    let probe = app.client().at("/health").with("host", "pod-7:8080");
    assert_eq!(probe.get().await.reply().await, json!({"status": "ok"}));
    assert_eq!(probe.send("HEAD", "").await.status, 200);
}

#[tokio::test]
async fn a_setting_that_cannot_work_is_refused_at_start() {
    let http = || Http::new(Fixture::default().server());
    let all = [Generation::Sse, Generation::Streamable2025, Generation::Streamable2026];
    let cases = [
        (http().allow_hosts(["https://a.example"]), "https://a.example"),
        (http().allow_hosts(["*.example"]), "*.example"),
        (http().allow_origins(["a.example"]), "a.example"),
        (http().allow_origins(["https://a.example/page"]), "/page"),
        (http().public_url("a.example/api"), "a.example/api"),
        (http().auth(tokens().scopes(["read write"])), "read write"),
        (http().mcp_path("/health"), "/health"),
        (all.into_iter().fold(http(), Http::without), "switched off"),
    ];
    for (http, mention) in cases {
        let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
        let error = http.serve_on(listener, async {}).await.unwrap_err();
        assert_mentions(&error.to_string(), &[mention]);
    }
}
