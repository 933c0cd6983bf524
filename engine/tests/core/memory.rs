//! The memory limit, under each policy.

use evenkeel_engine::memory::PAGE_BYTES;
use evenkeel_engine::shard::{Eviction, Settings};

use crate::host::Host;

const LIMIT_BYTES: usize = 4 << 20;

fn host(eviction: Eviction, shards: usize) -> Host {
    Host::new(
        7,
        shards,
        Settings { max_memory_bytes: LIMIT_BYTES, eviction, ..Settings::default() },
    )
}

/// Writes keys, and returns how many writes were refused.
fn fill(
    host: &mut Host,
    prefix: &str,
    count: usize,
    value_bytes: usize,
    options: &[&[u8]],
) -> usize {
    let (value, mut refused) = (vec![b'v'; value_bytes], 0);
    for number in 0..count {
        let key = format!("{prefix}{number}");
        host.push(0, &[&[b"SET", key.as_bytes(), &value], options].concat());
        if number % 16 == 15 || number + 1 == count {
            refused += host.replies().windows(4).filter(|text| text == b"-OOM").count();
        }
    }
    refused
}

/// Reads keys, and returns how many exist.
fn touch(host: &mut Host, prefix: &str, count: usize) -> usize {
    (0..count).for_each(|number| host.push(0, &[b"TOUCH", format!("{prefix}{number}").as_bytes()]));
    host.replies().iter().filter(|byte| **byte == b'1').count()
}

#[test]
fn pages_follow_the_sizes_of_the_values() {
    let mut host = host(Eviction::AllKeysLru, 2);
    for (phase, value_bytes) in [60, 1000, 9000, 30_000, 100].into_iter().enumerate() {
        let holds = LIMIT_BYTES / (value_bytes + 20);
        assert_eq!(fill(&mut host, &format!("{phase}:"), holds * 3, value_bytes, &[]), 0);
        host.rest();
        host.check_integrity();
        assert!(host.usage().bytes <= LIMIT_BYTES + LIMIT_BYTES / 50);
        assert!(host.frames() * PAGE_BYTES <= LIMIT_BYTES * 3 / 2);
        assert!(host.usage().keys > holds * 2 / 3, "{} of {holds}", host.usage().keys);
    }
}

#[test]
fn keys_in_use_outlast_a_scan() {
    for policy in [Eviction::AllKeysLru, Eviction::AllKeysLfu, Eviction::VolatileLru] {
        let (mut host, ttl) = (host(policy, 1), [&b"EX"[..], b"100"]);
        fill(&mut host, "hot", 500, 1000, &ttl);
        for round in 0..20 {
            touch(&mut host, "hot", 500);
            fill(&mut host, &format!("cold{round}:"), 500, 1000, &ttl);
        }
        assert!(touch(&mut host, "hot", 500) > 450, "{policy:?}");
    }
}

#[test]
fn volatile_policies_spare_lasting_keys_and_then_refuse() {
    let volatile = Eviction::NAMED.into_iter().filter(|(name, _)| name.starts_with("volatile"));
    for (name, policy) in volatile {
        let mut host = host(policy, 2);
        fill(&mut host, "lasting", 2000, 1000, &[]);
        assert_eq!(fill(&mut host, "brief", 5000, 1000, &[b"EX", b"100"]), 0, "{name}");
        assert_eq!(touch(&mut host, "lasting", 2000), 2000, "{name}");
        assert!(fill(&mut host, "more", 4000, 1000, &[]) > 0, "{name}");
        host.check_integrity();
    }
}

#[test]
fn volatile_ttl_takes_the_nearest_deadlines() {
    let mut host = host(Eviction::VolatileTtl, 1);
    fill(&mut host, "far", 1000, 1000, &[b"EX", b"9000"]);
    fill(&mut host, "near", 8000, 1000, &[b"EX", b"10"]);
    assert!(touch(&mut host, "far", 1000) > 950);
}

#[test]
fn without_eviction_writes_are_refused_until_there_is_room() {
    let mut host = host(Eviction::Never, 3);
    assert!(fill(&mut host, "key", 5000, 1000, &[]) > 500);
    assert_eq!(host.usage().counters.evicted_keys, 0);
    host.push(0, &[b"FLUSHDB"]);
    host.replies();
    assert_eq!(fill(&mut host, "key", 100, 1000, &[]), 0);
}

#[test]
fn a_pipeline_of_short_commands_cannot_run_far_past_the_limit() {
    let mut host = host(Eviction::Never, 1);
    (0..100).for_each(|key| host.push(0, &[b"SETRANGE", &[key], b"3000000", b"x"]));
    host.replies();
    assert_eq!(host.usage().keys, 2);
}

#[test]
fn expired_fields_and_long_ranges_are_freed_in_slices() {
    let mut host = Host::new(1, 1, Settings::default());
    for name in (0..20_000).map(|number: u32| number.to_string().into_bytes()) {
        host.push(0, &[b"HSETEX", b"hash", b"PX", b"10", b"FIELDS", b"1", &name, b"value"]);
        host.push(0, &[b"ZADD", b"ranks", &name, &name]);
        host.replies();
    }
    host.push(0, &[b"HSET", b"hash", b"lasting", b"value"]);
    host.replies();
    let full_bytes = host.usage().bytes;

    host.clock.advance_ms(20);
    host.push(0, &[b"HLEN", b"hash"]);
    host.push(0, &[b"ZREMRANGEBYRANK", b"ranks", b"1000", b"-1001"]);
    host.push(0, &[b"RENAME", b"ranks", b"renamed"]);
    assert_eq!(host.replies(), b":1\r\n:18000\r\n+OK\r\n");
    assert!(host.usage().bytes > full_bytes * 3 / 4);

    for _ in 0..200 {
        host.clock.advance_ms(2);
        host.rest();
    }
    assert_eq!(host.usage().counters.expired_fields, 20_000);
    assert!(host.usage().bytes < full_bytes / 4, "{} of {full_bytes}", host.usage().bytes);
    host.check_integrity();
}
