//! A blocking client, for everything around the measured load.

use std::io::{ErrorKind, Read, Write};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail, ensure};

use crate::interrupt;
use crate::resp::{self, Inbox, Token};
use crate::stream::Stream;

/// How long a server may keep anyone waiting before it counts as hung.
pub const PATIENCE: Duration = Duration::from_secs(90);

#[derive(Debug, PartialEq)]
pub enum Reply {
    Text(String),
    Integer(i64),
    Null,
    /// The number of members, which are skipped.
    Aggregate(usize),
}

pub struct Client {
    stream: Stream,
    inbox: Inbox,
}

impl Client {
    pub fn new(stream: Stream) -> Result<Self> {
        stream.socket.set_read_timeout(Some(Duration::from_millis(200)))?;
        Ok(Self { stream, inbox: Inbox::default() })
    }

    pub fn into_stream(self) -> Stream {
        self.stream
    }

    /// Runs one command. An error reply is an `Err`.
    pub fn call(&mut self, words: &[&str]) -> Result<Reply> {
        let mut request = Vec::new();
        resp::encode(words, &mut request);
        self.send(&request).and_then(|()| self.receive()).with_context(|| words[0].to_owned())
    }

    pub fn send(&mut self, requests: &[u8]) -> Result<()> {
        self.stream.write_all(requests)?;
        Ok(self.stream.flush()?)
    }

    pub fn receive(&mut self) -> Result<Reply> {
        let started = Instant::now();
        loop {
            return Ok(match self.inbox.next_token()? {
                Some(Token::Line(text) | Token::Bulk(text)) => {
                    Reply::Text(String::from_utf8_lossy(text).into_owned())
                }
                Some(Token::Error(text)) => bail!("the server replied {}", resp::excerpt(text)),
                Some(Token::Integer(number)) => Reply::Integer(number),
                Some(Token::Null) => Reply::Null,
                Some(Token::Aggregate(members)) => {
                    (0..members).try_for_each(|_| self.receive().map(drop))?;
                    Reply::Aggregate(members)
                }
                None => {
                    ensure!(started.elapsed() < PATIENCE, "no reply in {PATIENCE:?}");
                    self.read()?;
                    continue;
                }
            });
        }
    }

    fn read(&mut self) -> Result<()> {
        interrupt::check()?;
        match self.stream.read(self.inbox.spare()) {
            Ok(0) => bail!("the server closed the connection"),
            Ok(count) => self.inbox.filled(count),
            Err(error)
                if matches!(error.kind(), ErrorKind::WouldBlock | ErrorKind::Interrupted) => {}
            Err(error) => return Err(error.into()),
        }
        Ok(())
    }

    pub fn text(&mut self, words: &[&str]) -> Result<String> {
        match self.call(words)? {
            Reply::Text(text) => Ok(text),
            other => bail!("{} gave {other:?} instead of text", words[0]),
        }
    }

    pub fn integer(&mut self, words: &[&str]) -> Result<i64> {
        match self.call(words)? {
            Reply::Integer(number) => Ok(number),
            other => bail!("{} gave {other:?} instead of an integer", words[0]),
        }
    }

    pub fn key_count(&mut self) -> Result<u64> {
        Ok(self.integer(&["DBSIZE"])?.try_into()?)
    }

    pub fn info(&mut self, section: &str) -> Result<Info> {
        self.text(&["INFO", section]).map(Info)
    }
}

/// The reply to INFO.
pub struct Info(String);

impl Info {
    pub fn text(&self, field: &str) -> Result<&str> {
        let value = self.0.lines().find_map(|line| line.strip_prefix(field)?.strip_prefix(':'));
        value.with_context(|| format!("INFO has no {field}"))
    }

    pub fn number(&self, field: &str) -> Result<f64> {
        self.text(field)?.parse().with_context(|| format!("INFO's {field} is not a number"))
    }
}
