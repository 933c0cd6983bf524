//! Publishing, and looking at subscriptions.

use super::TABLE;
use super::prelude::*;
use crate::pubsub::Scope;

commands! { PubSub;
    /// Sends a message to a channel's subscribers, and counts them.
    "PUBLISH" => publish(channel: &[u8], message: &[u8]) -> usize, [Borrows, Fast];
    /// Sends a message to a shard channel's subscribers, and counts them.
    "SPUBLISH" => publish_sharded(channel: &[u8], message: &[u8]) -> usize, [Borrows, Fast];
    /// Lists the channels that have subscribers, or those that match a pattern.
    "PUBSUB|CHANNELS" => channels(pattern: Args) -> Vec<Vec<u8>>, [Borrows];
    /// Lists the shard channels that have subscribers, or those that match a pattern.
    "PUBSUB|SHARDCHANNELS" => shard_channels(pattern: Args) -> Vec<Vec<u8>>, [Borrows];
    /// Counts each channel's subscribers.
    "PUBSUB|NUMSUB" => subscribers(channels: Args), [Borrows];
    /// Counts each shard channel's subscribers.
    "PUBSUB|SHARDNUMSUB" => shard_subscribers(channels: Args), [Borrows];
    /// Counts the patterns that have subscribers.
    "PUBSUB|NUMPAT" => patterns() -> usize, [Borrows];
    /// Describes the subcommands.
    "PUBSUB|HELP" => help(), [];
}

impl Tx<'_> {
    /// Lets earlier commands on every shard announce their keyspace events. It needs the token.
    pub fn await_events(&mut self) {
        if self.settings().event_classes != 0 {
            self.for_each_shard(|_| {});
        }
    }
}

fn publish(tx: &mut Tx, channel: &[u8], message: &[u8]) -> Result<usize> {
    tx.await_events();
    tx.pass_on(&[b"PUBLISH", channel, message]);
    Ok(tx.common().pubsub.publish(channel, message))
}

fn publish_sharded(tx: &mut Tx, channel: &[u8], message: &[u8]) -> Result<usize> {
    tx.await_events();
    tx.pass_on(&[b"SPUBLISH", channel, message]);
    Ok(tx.common().pubsub.publish_sharded(channel, message))
}

fn channels(tx: &mut Tx, pattern: Args) -> Result<Vec<Vec<u8>>> {
    names(tx, Scope::Channel, "channels", pattern)
}

fn shard_channels(tx: &mut Tx, pattern: Args) -> Result<Vec<Vec<u8>>> {
    names(tx, Scope::Shard, "shardchannels", pattern)
}

fn names(tx: &Tx, scope: Scope, subcommand: &str, pattern: Args) -> Result<Vec<Vec<u8>>> {
    if pattern.len() > 1 {
        return Err(Error::invalid(format!(
            "unknown subcommand or wrong number of arguments for '{subcommand}'. Try PUBSUB HELP."
        )));
    }
    Ok(tx.common().pubsub.names(scope, pattern.get(0)))
}

fn subscribers(tx: &mut Tx, channels: Args, out: &mut Reply) -> Result<()> {
    counts(tx, Scope::Channel, channels, out)
}

fn shard_subscribers(tx: &mut Tx, channels: Args, out: &mut Reply) -> Result<()> {
    counts(tx, Scope::Shard, channels, out)
}

fn counts(tx: &Tx, scope: Scope, channels: Args, out: &mut Reply) -> Result<()> {
    out.array(channels.len() * 2);
    for channel in channels.iter() {
        out.bulk(channel);
        out.int(tx.common().pubsub.subscriber_count(scope, channel));
    }
    Ok(())
}

fn patterns(tx: &mut Tx) -> Result<usize> {
    Ok(tx.common().pubsub.name_count(Scope::Pattern))
}

fn help(_: &mut Tx, out: &mut Reply) -> Result<()> {
    TABLE.help("PUBSUB", out);
    Ok(())
}
