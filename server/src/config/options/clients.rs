//! What a client may cost.

use crate::config::Config;
use crate::config::spec::options;
use crate::config::syntax::{Choice, Integer, Size, Syntax};
use crate::server::{Server, allow_clients};

/// Arguments are found by 32-bit offsets into a buffer, which they may share with other requests.
const MAX_REQUEST_BYTES: i64 = 2 << 30;

options! { clients: Clients, "Clients";
    /// How many clients may be connected. It is lowered at the start to fit the limit on open files.
    "maxclients" => max_clients: usize = "10000", Integer(1, 10_000_000), Applied(make_room);
    /// Seconds after which an idle client is closed, unless it is blocked or subscribed. 0 is never.
    "timeout" => idle_timeout_s: u64 = "0", Integer(0, i32::MAX.into()), Live;
    /// The longest argument, from 1mb to 2gb.
    "proto-max-bulk-len" => max_bulk_bytes: usize = "512mb", Size(1 << 20, MAX_REQUEST_BYTES), Engine;
    /// A client is closed when its requests that have not run yet, those queued by MULTI included,
    /// exceed this. From 1mb to 2gb.
    "client-query-buffer-limit" => max_input_bytes: usize = "1gb", Size(1 << 20, MAX_REQUEST_BYTES), Live;
    /// A client is closed when its unsent output exceeds the hard limit, or stays above the soft one
    /// for that many seconds. 0 is no limit.
    "client-output-buffer-limit" => output_limits: OutputLimits =
        "normal 0 0 0 replica 256mb 64mb 60 pubsub 32mb 8mb 60", PerClass, Engine;
}

fn make_room(server: &Server, config: &Config) -> Result<(), String> {
    let wanted = config.clients.max_clients;
    match allow_clients(wanted, server.threads.len()).map_err(|error| error.to_string())? {
        fitting if fitting < wanted => {
            Err(format!("the limit on open files allows only {fitting}"))
        }
        _ => Ok(()),
    }
}

/// A kind of client.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Class {
    /// Any other.
    Normal,
    /// A server that follows this one.
    Replica,
    /// A client with a subscription.
    Pubsub,
}

impl Class {
    /// Their names. Redis still shows `slave`, and tools look for it.
    pub const NAMES: Choice<'static, Self> = Choice(&[
        ("normal", Self::Normal),
        ("slave", Self::Replica),
        ("replica", Self::Replica),
        ("pubsub", Self::Pubsub),
    ]);
}

/// How much unsent output a client may have. Zero is no limit.
#[derive(Clone, Copy, Default)]
pub struct OutputLimit {
    /// It is closed at once above this.
    pub hard_bytes: usize,
    /// It is closed after `soft_s` above this.
    pub soft_bytes: usize,
    /// See `soft_bytes`.
    pub soft_s: u64,
}

/// The limit of each [`Class`].
#[derive(Clone, Default)]
pub struct OutputLimits([OutputLimit; 3]);

impl OutputLimits {
    /// The limit of one class.
    pub fn of(&self, class: Class) -> OutputLimit {
        self.0[class as usize]
    }
}

struct PerClass;

impl Syntax<OutputLimits> for PerClass {
    fn accepts(&self) -> String {
        "groups of: normal, replica or pubsub; hard size; soft size; seconds".into()
    }

    fn parse(&self, text: &str) -> Result<OutputLimits, String> {
        let mut limits = OutputLimits::default();
        self.update(&mut limits, text, false).map(|()| limits)
    }

    fn update(&self, limits: &mut OutputLimits, text: &str, _: bool) -> Result<(), String> {
        let words: Vec<_> = text.split_whitespace().collect();
        let (groups, []) = words.as_chunks() else {
            return Err("Wrong number of arguments in buffer limit configuration.".into());
        };
        let bad_class = |_| "Invalid client class specified in buffer limit configuration.";
        let bad = |_| "Error in hard, soft or soft_seconds setting in buffer limit configuration.";
        for [class, hard, soft, seconds] in groups {
            let class = Class::NAMES.parse(class).map_err(bad_class)?;
            limits.0[class as usize] = OutputLimit {
                hard_bytes: Size::ANY.parse(hard).map_err(bad)?,
                soft_bytes: Size::ANY.parse(soft).map_err(bad)?,
                soft_s: Integer(0, i32::MAX.into()).parse(seconds).map_err(bad)?,
            };
        }
        Ok(())
    }

    fn show(&self, limits: &OutputLimits) -> String {
        let group = |class| {
            let OutputLimit { hard_bytes, soft_bytes, soft_s } = limits.of(class);
            format!("{} {hard_bytes} {soft_bytes} {soft_s}", Class::NAMES.show(&class))
        };
        [Class::Normal, Class::Replica, Class::Pubsub].map(group).join(" ")
    }

    fn takes_words(&self) -> bool {
        true
    }
}
