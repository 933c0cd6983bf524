//! Subscribing. Publishing is the engine's, so that scripts can publish too.

use evenkeel_engine::Result;
use evenkeel_engine::pubsub::{Scope, Subscriber};
use evenkeel_engine::reply::Reply;

use super::{ANY, Call, SOME, builtins};

builtins! { PubSub;
    /// Listens to channels.
    "SUBSCRIBE"(channels: SOME) => Exclusive(|call, _, out| subscribe(call, Scope::Channel, out)), [WhileSubscribed, NoScript];
    /// Listens to the channels that match patterns.
    "PSUBSCRIBE"(patterns: SOME) => Exclusive(|call, _, out| subscribe(call, Scope::Pattern, out)), [WhileSubscribed, NoScript];
    /// Listens to shard channels.
    "SSUBSCRIBE"(channels: SOME) => Exclusive(|call, _, out| subscribe(call, Scope::Shard, out)), [WhileSubscribed, NoScript];
    /// Stops listening to the given channels, or to all.
    "UNSUBSCRIBE"(channels: ANY) => Exclusive(|call, _, out| unsubscribe(call, Scope::Channel, out)), [WhileSubscribed, NoScript];
    /// Stops listening to the given patterns, or to all.
    "PUNSUBSCRIBE"(patterns: ANY) => Exclusive(|call, _, out| unsubscribe(call, Scope::Pattern, out)), [WhileSubscribed, NoScript];
    /// Stops listening to the given shard channels, or to all.
    "SUNSUBSCRIBE"(channels: ANY) => Exclusive(|call, _, out| unsubscribe(call, Scope::Shard, out)), [WhileSubscribed, NoScript];
}

fn subscribe(call: &mut Call, scope: Scope, out: &mut Reply) -> Result<()> {
    let subscriber = call.client.subscriptions(call.server.pubsub());
    for name in call.args.iter() {
        subscriber.subscribe(scope, name);
        confirm(subscriber, scope, "subscribe", Some(name), out);
    }
    Ok(())
}

fn unsubscribe(call: &mut Call, scope: Scope, out: &mut Reply) -> Result<()> {
    let subscriber = call.client.subscriptions(call.server.pubsub());
    let mut names: Vec<Box<[u8]>> = call.args.iter().map(Box::from).collect();
    if names.is_empty() {
        names.extend(subscriber.names(scope).iter().cloned());
    }
    if names.is_empty() {
        confirm(subscriber, scope, "unsubscribe", None, out);
    }
    for name in names {
        subscriber.unsubscribe(scope, &name);
        confirm(subscriber, scope, "unsubscribe", Some(&name), out);
    }
    // Its inbox goes too: after the last confirmation, a message would pass for a reply.
    call.client.subscriber.take_if(|subscriber| subscriber.is_empty());
    Ok(())
}

fn confirm(
    subscriber: &Subscriber,
    scope: Scope,
    verb: &str,
    name: Option<&[u8]>,
    out: &mut Reply,
) {
    let count = |scope| subscriber.names(scope).len();
    let (prefix, remaining) = match scope {
        Scope::Channel => ("", count(Scope::Channel) + count(Scope::Pattern)),
        Scope::Pattern => ("p", count(Scope::Channel) + count(Scope::Pattern)),
        Scope::Shard => ("s", count(Scope::Shard)),
    };
    out.push(3);
    out.bulk([prefix, verb].concat());
    out.value(name);
    out.int(remaining);
}
