//! A blocking RESP2 and RESP3 client.

use std::io::{self, BufRead, BufReader, ErrorKind, Write};
use std::net::{TcpStream, ToSocketAddrs};
use std::time::Duration;

use crate::{Command, PATIENCE, Value, encode, show, split, wait_until, wire};

/// One connection. An error reply is a [`Value`]; only a broken connection is a failure.
pub struct Client {
    input: BufReader<TcpStream>,
}

impl Client {
    /// Connects. Reads and writes time out after [`PATIENCE`].
    pub fn try_connect(address: impl ToSocketAddrs) -> io::Result<Self> {
        let socket = TcpStream::connect(address)?;
        socket.set_nodelay(true)?;
        socket.set_read_timeout(Some(PATIENCE))?;
        socket.set_write_timeout(Some(PATIENCE))?;
        Ok(Self { input: BufReader::with_capacity(64 << 10, socket) })
    }

    /// Switches to RESP3.
    #[track_caller]
    pub fn resp3(mut self) -> Self {
        assert_eq!(self.run("HELLO 3").field("proto"), Value::Int(3));
        self
    }

    /// The socket, for half-closing it or changing its timeouts.
    pub fn socket(&self) -> &TcpStream {
        self.input.get_ref()
    }

    /// Runs a command written as a line: see [`split`].
    #[track_caller]
    pub fn run(&mut self, line: &str) -> Value {
        self.call(&split(line))
    }

    /// Runs a line and asserts how its reply is displayed: see [`Value`].
    #[track_caller]
    pub fn check(&mut self, line: &str, expected: &str) {
        assert_eq!(self.run(line).to_string(), expected, "the reply to {line}");
    }

    /// Runs a command.
    #[track_caller]
    pub fn call(&mut self, command: &[impl AsRef<[u8]>]) -> Value {
        match self.try_call(command) {
            Ok(reply) => reply,
            Err(error) => panic!("no reply to {:.200}: {error}", show(command)),
        }
    }

    /// Runs a command on a server that may be gone.
    pub fn try_call(&mut self, command: &[impl AsRef<[u8]>]) -> io::Result<Value> {
        let mut frame = Vec::new();
        encode(command, &mut frame);
        self.try_send_raw(&frame)?;
        self.try_read()
    }

    /// Writes all the commands, then reads a reply to each.
    #[track_caller]
    pub fn pipeline(&mut self, commands: &[Command]) -> Vec<Value> {
        self.try_pipeline(commands).expect("a reply to each command of the pipeline")
    }

    /// [`pipeline`](Self::pipeline) on a server that may be gone.
    pub fn try_pipeline(&mut self, commands: &[Command]) -> io::Result<Vec<Value>> {
        self.try_send_all(commands)?;
        commands.iter().map(|_| self.try_read()).collect()
    }

    /// Writes a line as a command, without waiting for its reply.
    #[track_caller]
    pub fn send(&mut self, line: &str) {
        self.send_all(&[split(line)]);
    }

    /// Writes commands in one piece, without waiting for their replies.
    #[track_caller]
    pub fn send_all(&mut self, commands: &[Command]) {
        self.try_send_all(commands).expect("the server takes the commands");
    }

    fn try_send_all(&mut self, commands: &[Command]) -> io::Result<()> {
        let mut frames = Vec::new();
        commands.iter().for_each(|command| encode(command, &mut frames));
        self.try_send_raw(&frames)
    }

    /// Writes bytes as they are.
    #[track_caller]
    pub fn send_raw(&mut self, bytes: &[u8]) {
        self.try_send_raw(bytes).expect("the server takes the bytes");
    }

    /// Writes bytes to a server that may hang up.
    pub fn try_send_raw(&mut self, bytes: &[u8]) -> io::Result<()> {
        self.input.get_mut().write_all(bytes)
    }

    /// The next reply or push.
    #[track_caller]
    pub fn read(&mut self) -> Value {
        self.try_read().expect("a reply")
    }

    /// Asserts how the next reply or push is displayed.
    #[track_caller]
    pub fn check_next(&mut self, expected: &str) {
        assert_eq!(self.read().to_string(), expected);
    }

    /// The next reply or push from a server that may be gone.
    pub fn try_read(&mut self) -> io::Result<Value> {
        wire::decode(&mut self.input)
    }

    /// Whether neither a byte nor a hang-up arrives for `time`.
    pub fn is_silent_for(&mut self, time: Duration) -> bool {
        self.socket().set_read_timeout(Some(time)).expect("a valid timeout");
        let silent = self.input.fill_buf().is_err_and(|e| e.kind() == ErrorKind::WouldBlock);
        self.socket().set_read_timeout(Some(PATIENCE)).expect("a valid timeout");
        silent
    }

    /// Whether the next thing that the server does is to hang up.
    pub fn is_closed(&mut self) -> bool {
        match self.input.fill_buf() {
            Ok(bytes) => bytes.is_empty(),
            Err(error) => error.kind() == ErrorKind::ConnectionReset,
        }
    }

    /// A field of `INFO everything`.
    #[track_caller]
    pub fn info(&mut self, field: &str) -> String {
        let text = self.run("INFO everything").text();
        let found = text.lines().find_map(|line| line.strip_prefix(field)?.strip_prefix(':'));
        found.unwrap_or_else(|| panic!("INFO has no field {field}")).to_owned()
    }

    /// Waits until a field of INFO has the given value.
    #[track_caller]
    pub fn wait_for_info(&mut self, field: &str, value: &str) {
        wait_until(&format!("INFO shows {field}:{value}"), || self.info(field) == value);
    }

    /// Runs BGREWRITEAOF to its end.
    #[track_caller]
    pub fn rewrite_log(&mut self) {
        let reply = self.run("BGREWRITEAOF");
        assert!(!reply.is_error(), "BGREWRITEAOF: {reply}");
        self.wait_for_info("aof_rewrite_scheduled", "0");
        self.wait_for_info("aof_rewrite_in_progress", "0");
    }
}
