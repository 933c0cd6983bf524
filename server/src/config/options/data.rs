//! The forms that values take, and the events that they announce.

use evenkeel_engine::pubsub::{Notifications, PubSub};
use evenkeel_engine::shard::{ScriptLimits, Settings};
use evenkeel_engine::value::Limits;

use super::Config;
use super::clients::Class;
use crate::config::spec::options;
use crate::config::syntax::{Integer, Size, Syntax};

options! { data: Data, "Data";
    /// The keyspace events to publish, in Redis's letters. `KEA` is nearly all.
    "notify-keyspace-events" => notifications: Notifications = "", EventLetters, Engine;
    /// The most fields in a packed hash.
    "hash-max-listpack-entries" | "hash-max-ziplist-entries" => hash_max_listpack_entries: usize = "512", Integer(0, i64::MAX), Engine;
    /// The longest name or value in a packed hash of more than 2 KiB.
    "hash-max-listpack-value" | "hash-max-ziplist-value" => hash_max_listpack_value: usize = "64", Size::ANY, Engine;
    /// The most members in a packed set of integers.
    "set-max-intset-entries" => set_max_intset_entries: usize = "512", Integer(0, i64::MAX), Engine;
    /// The most members in any other packed set.
    "set-max-listpack-entries" => set_max_listpack_entries: usize = "128", Integer(0, i64::MAX), Engine;
    /// The longest member in a packed set.
    "set-max-listpack-value" => set_max_listpack_value: usize = "64", Size::ANY, Engine;
    /// The most members in a packed sorted set.
    "zset-max-listpack-entries" | "zset-max-ziplist-entries" => zset_max_listpack_entries: usize = "128", Integer(0, i64::MAX), Engine;
    /// The longest member in a packed sorted set.
    "zset-max-listpack-value" | "zset-max-ziplist-value" => zset_max_listpack_value: usize = "64", Size::ANY, Engine;
    /// The most elements in a packed list. -1 to -5 mean 4 to 64 KiB instead.
    "list-max-listpack-size" | "list-max-ziplist-size" => list_max_listpack_size: i64 = "-2", Integer(i32::MIN.into(), i32::MAX.into()), Engine;
    /// The most entries in one node of a stream. 0 is no limit.
    "stream-node-max-entries" => stream_node_max_entries: usize = "100", Integer(0, i64::MAX), Engine;
    /// The most bytes in one node of a stream. 0 is no limit.
    "stream-node-max-bytes" => stream_node_max_bytes: usize = "4096", Size::ANY, Engine;
    /// The longest sparse HyperLogLog.
    "hll-sparse-max-bytes" => hll_sparse_max_bytes: usize = "3000", Size::ANY, Engine;
}

impl Config {
    /// The engine's share of the options.
    pub fn engine_settings(&self) -> Settings {
        let data = &self.data;
        Settings {
            max_memory_bytes: self.memory.max_bytes,
            eviction: self.memory.eviction,
            event_classes: data.notifications.classes(),
            big_value_bytes: self.caching.big_value_bytes,
            scripts: ScriptLimits {
                busy_after_ms: self.scripts.busy_after_ms,
                memory_bytes: self.scripts.memory_bytes,
            },
            limits: Limits {
                hash_max_listpack_entries: data.hash_max_listpack_entries,
                hash_max_listpack_value: data.hash_max_listpack_value,
                set_max_intset_entries: data.set_max_intset_entries,
                set_max_listpack_entries: data.set_max_listpack_entries,
                set_max_listpack_value: data.set_max_listpack_value,
                zset_max_listpack_entries: data.zset_max_listpack_entries,
                zset_max_listpack_value: data.zset_max_listpack_value,
                list_max_listpack_size: data.list_max_listpack_size,
                stream_node_max_entries: data.stream_node_max_entries,
                stream_node_max_bytes: data.stream_node_max_bytes,
                hll_sparse_max_bytes: data.hll_sparse_max_bytes,
                proto_max_bulk_len: self.clients.max_bulk_bytes,
            },
        }
    }

    /// Gives the subscriptions their share.
    pub fn configure_pubsub(&self, pubsub: &PubSub) {
        pubsub.set_notifications(self.data.notifications);
        pubsub.set_inbox_limit_bytes(self.clients.output_limits.of(Class::Pubsub).hard_bytes);
    }
}

struct EventLetters;

impl Syntax<Notifications> for EventLetters {
    fn accepts(&self) -> String {
        "letters of `KEAg$lshzxetdmn`".into()
    }

    fn parse(&self, text: &str) -> Result<Notifications, String> {
        let refusal = "Invalid event class character. Use 'Ag$lshzxeKEtmdn'.";
        Notifications::parse(text).ok_or(refusal.into())
    }

    fn show(&self, value: &Notifications) -> String {
        value.to_string()
    }
}
