//! The floor: hyper reads each request and answers with a constant body.

use http_body_util::{BodyExt, Full};
use hyper::body::{Bytes, Incoming};
use hyper::header::{CONTENT_TYPE, HeaderValue};
use hyper::service::service_fn;
use hyper::{Request, Response};
use workloads::Options;

const ANSWER: &str = r#"{"jsonrpc":"2.0","id":100000000,"result":{"resultType":"complete","content":[{"type":"text","text":"8"}]}}"#;

async fn answer(request: Request<Incoming>) -> hyper::Result<Response<Full<Bytes>>> {
    request.into_body().collect().await?;
    let mut response = Response::new(Full::from(ANSWER));
    let json = HeaderValue::from_static("application/json");
    response.headers_mut().insert(CONTENT_TYPE, json);
    Ok(response)
}

#[tokio::main]
async fn main() -> std::io::Result<()> {
    let address = Options::from_command_line().address;
    serve::serve(service_fn(answer), address.expect("an address")).await
}
