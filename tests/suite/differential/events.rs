//! The keyspace notifications that each step causes.

use evenkeel_tests::{Client, Command, Server, Value, split};

const MARKER_CHANNEL: &str = "__key_step_ends";

pub struct Listener(Client);

impl Listener {
    pub fn start(server: &Server) -> Self {
        let mut client = server.client();
        client.check("CONFIG SET notify-keyspace-events KEAn", "OK");
        client.check("PSUBSCRIBE __key*", r#"["psubscribe", "__key*", 1]"#);
        Self(client)
    }

    /// Follows each step, on the connection that runs it.
    pub fn marker() -> Command {
        split(&format!("PUBLISH {MARKER_CHANNEL} ''"))
    }

    /// The events up to the next marker. Those of one key keep their order; keys are sorted,
    /// since a command that spans shards has no order among them.
    pub fn events_of_step(&mut self) -> Value {
        let messages = std::iter::repeat_with(|| self.0.read());
        let mut events: Vec<_> = messages
            .map(|message| (message.items()[2].text(), message.items()[3].text()))
            .take_while(|(channel, _)| channel != MARKER_CHANNEL)
            .collect();
        events.sort_by_cached_key(|(channel, text)| match channel.split_once(':') {
            Some((kind, _)) if kind.starts_with("__keyevent") => (kind.to_owned(), text.clone()),
            _ => (channel.clone(), String::new()),
        });
        let shown = events.iter().map(|(channel, text)| Value::Simple(format!("{channel} {text}")));
        Value::Array(shown.collect())
    }
}
