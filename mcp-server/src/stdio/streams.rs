//! Takes standard input and output away from the rest of the process.

use std::{io, pin::Pin};

use tokio::io::{AsyncRead, AsyncWrite};

type Streams = (Pin<Box<dyn AsyncRead + Send>>, Pin<Box<dyn AsyncWrite + Send>>);

#[cfg(unix)]
pub(super) fn claim() -> io::Result<Streams> {
    use std::{
        fs::File,
        os::{
            fd::{AsFd, OwnedFd},
            unix::fs::{FileTypeExt, MetadataExt},
        },
    };

    use tokio::net::{UnixStream, unix::pipe};

    // These copies close on exec, so no child process gets them.
    let copy = |stream: &dyn AsFd| stream.as_fd().try_clone_to_owned().map(File::from);
    let (input, output) = (copy(&io::stdin())?, copy(&io::stdout())?);
    rustix::stdio::dup2_stdin(File::open("/dev/null")?)?;
    rustix::stdio::dup2_stdout(io::stderr())?;

    // Pipes and sockets are polled directly, which saves a hop to a thread for each line.
    let socket = |file: File| {
        let socket = std::os::unix::net::UnixStream::from(OwnedFd::from(file));
        socket.set_nonblocking(true).and_then(|()| UnixStream::from_std(socket))
    };
    let input: Pin<Box<dyn AsyncRead + Send>> = match input.metadata()?.file_type() {
        kind if kind.is_fifo() => Box::pin(pipe::Receiver::from_file(input)?),
        kind if kind.is_socket() => Box::pin(socket(input)?),
        _ => Box::pin(tokio::fs::File::from_std(input)),
    };
    // After `2>&1`, making the output non-blocking would make `eprintln!` fail.
    let (own, errors) = (output.metadata()?, copy(&io::stderr())?.metadata()?);
    let is_shared = (own.dev(), own.ino()) == (errors.dev(), errors.ino());
    let output: Pin<Box<dyn AsyncWrite + Send>> = match own.file_type() {
        kind if kind.is_fifo() && !is_shared => Box::pin(pipe::Sender::from_file(output)?),
        kind if kind.is_socket() && !is_shared => Box::pin(socket(output)?),
        _ => Box::pin(tokio::fs::File::from_std(output)),
    };
    Ok((input, output))
}

#[cfg(windows)]
pub(super) fn claim() -> io::Result<Streams> {
    use filedescriptor::{FileDescriptor, StdioDescriptor};

    // Each redirection returns the handle that it has replaced.
    let open = |replaced: filedescriptor::Result<FileDescriptor>| {
        let file = replaced.and_then(|handle| handle.as_file()).map_err(io::Error::other)?;
        io::Result::Ok(Box::pin(tokio::fs::File::from_std(file)))
    };
    let nothing = std::fs::File::open("NUL")?;
    let input = open(FileDescriptor::redirect_stdio(&nothing, StdioDescriptor::Stdin))?;
    let output = open(FileDescriptor::redirect_stdio(&io::stderr(), StdioDescriptor::Stdout))?;
    Ok((input, output))
}

#[cfg(not(any(unix, windows)))]
pub(super) fn claim() -> io::Result<Streams> {
    Ok((Box::pin(tokio::io::stdin()), Box::pin(tokio::io::stdout())))
}
