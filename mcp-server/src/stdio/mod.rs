//! One message a line, on standard input and output or on any other pair of streams.

mod lines;
#[cfg(feature = "stdio")]
mod streams;

use std::{
    future::poll_fn,
    io::{self, ErrorKind},
    pin::{Pin, pin},
    task::{Context, Poll},
};

use bytes::{Buf, BytesMut};
use futures_util::StreamExt;
use tokio::io::{AsyncRead, AsyncWrite};

use self::lines::Lines;
use crate::{base::caller::Caller, server::Server, transport::Connection};

/// With this much unwritten, no more is read, and answers wait with their calls.
const MOST_UNWRITTEN_BYTES: usize = 4 << 20;
/// How many lines share one write. With more, the client would sit idle until all are served.
const LINES_PER_WRITE: usize = 24;
/// After this much from running calls, input gets a turn, so that a talkative one can be cancelled.
const LONGEST_STREAK_BYTES: usize = 64 * 1024;

/// Serves the process that started this one, until it closes standard input.
///
/// The protocol takes both streams for itself: from here on, what anything else prints
/// goes to standard error, and what it reads is empty. That holds for child processes too.
#[cfg(feature = "stdio")]
pub async fn serve(server: Server) -> io::Result<()> {
    use tracing::Instrument;

    let (input, output) = streams::claim()?;
    let serving = serve_streams(server, Caller::new(crate::Transport::Stdio), input, output);
    // A worker learns of input itself, while `main`'s thread would have to be woken by one. The set
    // ends the task if this future is dropped.
    let mut task = tokio::task::JoinSet::new();
    task.spawn(serving.in_current_span());
    task.join_next().await.expect("it was just spawned")?
}

/// Serves one client over a reader and a writer, until the reader ends and every call is answered.
///
/// ```
/// use mcp_server::{Caller, Server, Transport, stdio};
///
/// # #[tokio::main] async fn main() -> std::io::Result<()> {
/// let (input, mut output) = (br#"{"jsonrpc":"2.0","id":1,"method":"ping"}"#, Vec::new());
/// let caller = Caller::new(Transport::Stdio);
/// stdio::serve_streams(Server::new("tiny", "1.0.0"), caller, &input[..], &mut output).await?;
/// assert_eq!(output, b"{\"jsonrpc\":\"2.0\",\"id\":1,\"result\":{}}\n");
/// # Ok(()) }
/// ```
pub async fn serve_streams(
    server: Server,
    caller: Caller,
    reader: impl AsyncRead,
    writer: impl AsyncWrite,
) -> io::Result<()> {
    server.start().await?;
    let (mut reader, mut writer) = (pin!(reader), pin!(writer));
    let mut pump = Pump {
        lines: Lines::new(server.current_limits().message_bytes),
        connection: Connection::new(server, caller),
        unwritten: BytesMut::new(),
        needs_flush: false,
        stage: Stage::Reading,
    };
    match poll_fn(|task| pump.poll(task, reader.as_mut(), writer.as_mut())).await {
        // The client has gone, which is how it may end a session.
        Err(error)
            if matches!(error.kind(), ErrorKind::BrokenPipe | ErrorKind::ConnectionReset) =>
        {
            Ok(())
        }
        other => other,
    }
}

#[derive(PartialEq)]
enum Stage {
    Reading,
    Finishing,
    Finished,
}

/// Why serving has stopped for now.
#[derive(PartialEq)]
enum Pause {
    /// There is no line to serve and nothing to send.
    Idle,
    /// There is no line to serve, but calls have more to send.
    Busy,
    /// It is time to write.
    LinesLeft,
}

struct Pump {
    lines: Lines,
    connection: Connection,
    unwritten: BytesMut,
    needs_flush: bool,
    stage: Stage,
}

impl Pump {
    fn poll(
        &mut self,
        task: &mut Context<'_>,
        mut reader: Pin<&mut dyn AsyncRead>,
        mut writer: Pin<&mut dyn AsyncWrite>,
    ) -> Poll<io::Result<()>> {
        loop {
            let pause = self.serve_lines(task);
            let is_flushed = self.write(task, writer.as_mut())?.is_ready();
            if self.stage == Stage::Finished {
                return if is_flushed { Poll::Ready(Ok(())) } else { Poll::Pending };
            }
            if self.unwritten.len() >= MOST_UNWRITTEN_BYTES {
                return Poll::Pending;
            }
            let has_lines = pause == Pause::LinesLeft
                || (self.stage == Stage::Reading
                    && self.lines.poll_fill(task, reader.as_mut())?.is_ready());
            if !has_lines {
                if pause == Pause::Busy {
                    task.waker().wake_by_ref();
                }
                return Poll::Pending;
            }
        }
    }

    /// Serves lines that have been read, so that their answers go out in one write.
    fn serve_lines(&mut self, task: &mut Context<'_>) -> Pause {
        let mut served = 0;
        let mut streak = 0;
        while served < LINES_PER_WRITE
            && self.unwritten.len() < MOST_UNWRITTEN_BYTES
            && self.stage != Stage::Finished
        {
            let had_line =
                self.lines.next().map(|line| self.connection.receive_bytes(&line)).is_some();
            served += usize::from(had_line);
            if !had_line && self.lines.has_ended && self.stage == Stage::Reading {
                self.stage = Stage::Finishing;
                self.connection.close();
            }
            match self.connection.poll_next_unpin(task) {
                Poll::Ready(Some(message)) => {
                    self.unwritten.extend_from_slice(&message);
                    self.unwritten.extend_from_slice(b"\n");
                    streak += if had_line { 0 } else { message.len() };
                    if streak >= LONGEST_STREAK_BYTES {
                        return Pause::Busy;
                    }
                }
                Poll::Ready(None) => self.stage = Stage::Finished,
                Poll::Pending if had_line => {}
                Poll::Pending => return Pause::Idle,
            }
        }
        Pause::LinesLeft
    }

    fn write(
        &mut self,
        task: &mut Context<'_>,
        mut writer: Pin<&mut dyn AsyncWrite>,
    ) -> Poll<io::Result<()>> {
        while !self.unwritten.is_empty() {
            match std::task::ready!(writer.as_mut().poll_write(task, &self.unwritten))? {
                0 => return Poll::Ready(Err(ErrorKind::WriteZero.into())),
                written => self.unwritten.advance(written),
            }
            self.needs_flush = true;
        }
        if self.needs_flush {
            std::task::ready!(writer.poll_flush(task))?;
            self.needs_flush = false;
        }
        Poll::Ready(Ok(()))
    }
}
