// A transport of one's own: TCP, with each message after its length in four big-endian bytes.
//
//     cargo run --example transport -- 127.0.0.1:9000

use std::{env, error::Error, io};

use futures_util::StreamExt;
use mcp_server::{Caller, Ctx, Server, ToolError, Transport, tool, tools, transport::Connection};
use tokio::{
    io::AsyncWriteExt,
    net::{TcpListener, TcpStream},
};
use tokio_util::codec::LengthDelimitedCodec;

async fn serve(server: Server, listener: TcpListener) -> io::Result<()> {
    server.start().await?;
    loop {
        let (socket, address) = listener.accept().await?;
        let mut caller = Caller::new(Transport::Custom);
        caller.address = Some(address.ip());
        let server = server.clone();
        tokio::spawn(async move {
            if let Err(error) = converse(server, caller, socket).await {
                eprintln!("{address}: {error}");
            }
        });
    }
}

/// The `Connection` does the rest: both eras, concurrent calls, questions and cancellation.
async fn converse(server: Server, caller: Caller, mut socket: TcpStream) -> io::Result<()> {
    let (reader, mut writer) = socket.split();
    let most = server.current_limits().message_bytes;
    let mut frames = LengthDelimitedCodec::builder().max_frame_length(most).new_read(reader);
    let (mut connection, mut is_reading) = (Connection::new(server, caller), true);
    loop {
        tokio::select! {
            // Writing comes first, so a client that does not read cannot pile up answers.
            biased;
            message = connection.next() => {
                let Some(message) = message else { return Ok(()) };
                let length = u32::try_from(message.len()).map_err(io::Error::other)?;
                writer.write_all(&[&length.to_be_bytes(), &message[..]].concat()).await?;
            }
            frame = frames.next(), if is_reading => match frame {
                Some(frame) => connection.receive(&frame?),
                None => {
                    is_reading = false;
                    connection.close();
                }
            },
        }
    }
}

/// Greet someone, if the user agrees.
#[tool]
async fn greet(name: &str, ctx: &Ctx) -> Result<String, ToolError> {
    let agrees = ctx.confirm("greet", format!("Greet {name}?")).await?;
    Ok(if agrees { format!("Hello, {name}!") } else { "Nobody was greeted.".into() })
}

#[tokio::main]
async fn main() -> Result<(), Box<dyn Error>> {
    let listener = TcpListener::bind(env::args().nth(1).ok_or("usage: transport ADDRESS")?).await?;
    Ok(serve(Server::new("greeter", "1.0.0").mount(tools![greet]), listener).await?)
}
