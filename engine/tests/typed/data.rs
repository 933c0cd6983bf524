//! Every typed method gives the right answer, and replays from the log to the same data.

use std::collections::BTreeMap;
use std::ops::Bound::{Excluded, Unbounded};
use std::sync::Arc;
use std::time::Duration;

use evenkeel_engine::*;

use crate::{HOUR, after_crash, eventually, in_memory, on_disk};

fn bytes(text: &str) -> Option<Vec<u8>> {
    Some(text.into())
}

fn strings_and_keys(db: &Db) -> Result<()> {
    db.set("a", "1")?;
    assert_eq!((db.get("a")?, db.get("none")?), (bytes("1"), None));
    assert_eq!((db.incr_by("a", 41)?, db.incr_by_float("f", 1.5)?), (42, 1.5));
    assert_eq!((db.append("a", "x")?, db.incr_by("a", 1)), (3, Err(Error::NotInteger)));
    assert!(!db.set_with("a", "no", Set::new().if_absent())?);
    assert!(!db.set_with("none", "no", Set::new().if_present())?);
    assert!(db.set_with("a", "b", Set::new().if_equal("42x").ttl(HOUR))?);
    assert_eq!(db.update("a", |old| [old.unwrap(), b"!"].concat())?, b"b!");
    assert!(matches!(db.ttl("a")?, Some(Lifetime::For(left)) if left > HOUR / 2 && left <= HOUR));
    assert_eq!((db.ttl("f")?, db.ttl("none")?), (Some(Lifetime::Forever), None));
    db.set_many([("b", "2"), ("c", "3"), ("d", "4"), ("e", "5"), ("b", "last")])?;
    assert_eq!(db.get_many(&["b", "none", "c"])?, [bytes("last"), None, bytes("3")]);
    assert_eq!((db.replace("b", "new")?, db.take("c")?), (bytes("last"), bytes("3")));
    assert!(!db.remove_if_equal("d", "5")? && db.remove_if_equal("d", "4")?);
    assert!(db.remove("e")? && !db.remove("e")? && !db.contains("e")?);
    assert_eq!((db.rename("b", "g"), db.rename("b", "g")), (Ok(()), Err(Error::NoSuchKey)));
    assert!(db.expire("g", HOUR)? && db.clear_ttl("g")? && db.expire("f", HOUR)?);
    assert!(db.set_with("empty", "", Set::new())? && db.get("empty")? == bytes(""));
    assert!(db.set_with("empty", "", Set::new().ttl(Duration::ZERO))? && !db.contains("empty")?);
    assert!(matches!(db.set_with("a", "", Set::new().ttl(Duration::MAX)), Err(Error::Invalid(_))));
    Ok(())
}

fn collections(db: &Db) -> Result<()> {
    assert_eq!((db.rpush_many("l", ["b", "c", "b", "d"])?, db.lpush("l", "a")?), (4, 5));
    assert_eq!(
        (db.rpush_many("l", [""; 0])?, db.rpush("l", "e")?, db.lrem("l", -1, "b")?),
        (5, 6, 1)
    );
    assert_eq!(
        (db.lpop("l")?, db.rpop("l")?, db.lindex("l", -1)?),
        (bytes("a"), bytes("e"), bytes("d"))
    );
    db.lset("l", 0, "z").and(db.ltrim("l", 0, 1))?;
    assert_eq!(db.lrange("l", 0, -1)?, [b"z", b"c"]);
    assert_eq!((db.get("l"), db.kind("l")?), (Err(Error::WrongType), Some(Kind::List)));

    assert!(db.hset("h", "a", "1")? && !db.hset("h", "a", "2")?);
    assert_eq!((db.hset_many("h", [("b", "x"), ("c", "y")])?, db.hincr_by("h", "a", 3)?), (2, 5));
    assert!(db.hdel("h", "c")? && db.hget("h", "b")? == bytes("x") && db.hlen("h")? == 2);
    assert_eq!(db.hgetall("h")?, [("a".into(), "5".into()), ("b".into(), "x".into())]);
    assert!(
        db.hexpire("h", "b", HOUR)?
            && !db.hexpire("h", "c", HOUR)?
            && !db.hexpire("none", "c", HOUR)?
    );
    assert_eq!((db.httl("h", "a")?, db.httl("h", "c")?), (Some(Lifetime::Forever), None));

    assert!(db.sadd("s", "a")? && db.sadd_many("s", ["a", "b", "c"])? == 2 && db.srem("s", "c")?);
    assert!(db.sadd("t", "b")? && db.sismember("s", "a")? && db.scard("s")? == 2);
    assert_eq!([db.sinter(["s", "t"])?, db.sdiff(["s", "t"])?], [[b"b"], [b"a"]]);
    assert_eq!((db.sunion(["s", "t"])?.len(), db.smembers("t")?.pop()), (2, bytes("b")));
    assert!(db.spop("s")?.is_some() && db.spop("none")?.is_none());
    assert!(!db.setbit("bits", 99, true)? && db.getbit("bits", 99)? && db.bitcount("bits")? == 1);
    assert!(db.pfadd("seen", "a")? && db.pfcount(["seen", "none"])? == 1);
    Ok(())
}

fn sorted_sets_and_streams(db: &Db) -> Result<()> {
    let scored = |member: &str, score| (member.as_bytes().to_vec(), score);
    for (member, score) in
        [("a", f64::NEG_INFINITY), ("b", 0.1), ("c", 3.0), ("d", 1e300), ("e", 4.0)]
    {
        assert!(db.zadd("z", member, score)? && db.zscore("z", member)? == Some(score));
    }
    assert_eq!(db.zadd("z", "nan", f64::NAN), Err(Error::NotFloat));
    assert_eq!(
        (db.zincr_by("z", "c", 0.5)?, db.zrank("z", "c")?, db.zcard("z")?),
        (3.5, Some(2), 5)
    );
    assert_eq!(db.zrange_by_score("z", (Excluded(0.1), Unbounded), 1)?, [scored("c", 3.5)]);
    assert_eq!((db.zcount("z", 0.1..4.0)?, db.zcount("z", ..f64::INFINITY)?), (2, 5));
    assert_eq!(db.zpopmin("z")?, Some(scored("a", f64::NEG_INFINITY)));
    assert_eq!((db.zpopmax("z")?, db.zpopmax("none")?), (Some(scored("d", 1e300)), None));
    assert!(db.zrem("z", "e")? && db.zrem_by_score("z", 3.0..)? == 1);
    assert_eq!(db.zrange("z", 0, -1)?, [scored("b", 0.1)]);

    let here = Point { longitude: 13.4, latitude: 52.5 };
    assert!(db.geoadd("map", "near", Point { latitude: 52.501, ..here })?);
    assert!((db.geopos("map", "near")?.unwrap().longitude - 13.4).abs() < 1e-4);
    assert!(matches!(db.geosearch("map", here, 200.0)?[..], [(_, 110.0..113.0)]));
    assert_eq!((db.geosearch("map", here, 50.0)?, db.geopos("map", "far")?), (vec![], None));

    assert!(matches!(db.xreadgroup("x", "g", "me", 1), Err(Error::NoSuchGroup(_))));
    db.xgroup_create("x", "g", StreamId::MIN)?;
    assert_eq!(db.xgroup_create("x", "g", StreamId::MIN), Err(Error::GroupExists));
    let ids = ["1", "2", "3", "4"].map(|n| db.xadd("x", [("n", n)]).unwrap());
    let second = StreamEntry { id: ids[1], fields: vec![("n".into(), "2".into())] };
    assert_eq!(db.xrange("x", ids[1]..ids[2], usize::MAX)?, std::slice::from_ref(&second));
    assert_eq!((db.xrange("x", .., 0)?, db.xreadgroup("x", "g", "me", 0)?), (vec![], vec![]));
    assert_eq!(db.xreadgroup("x", "g", "me", 2)?[1], second);
    assert!(db.xack("x", "g", ids[0])? && db.xdel("x", ids[3])?);
    assert_eq!((db.xtrim("x", 2)?, db.xlen("x")?), (1, 2));
    Ok(())
}

fn exercise(db: &Db) {
    strings_and_keys(db).and(collections(db)).and(sorted_sets_and_streams(db)).unwrap();
}

fn contents(db: &Db) -> BTreeMap<Vec<u8>, [Response; 2]> {
    let describe = |key: Vec<u8>| {
        let ask = |words: &[&[u8]]| db.call(words).unwrap();
        let value = match db.kind(&key).unwrap().unwrap() {
            Kind::Stream => Response::Array(vec![
                ask(&[b"XRANGE", &key, b"-", b"+"]),
                ask(&[b"XPENDING", &key, b"g"]),
            ]),
            Kind::Hash => Response::Array(vec![
                ask(&[b"HMGET", &key, b"a", b"b", b"c"]),
                ask(&[b"HPEXPIRETIME", &key, b"FIELDS", b"1", b"b"]),
            ]),
            _ => ask(&[b"DUMP", &key]),
        };
        (key.clone(), [value, ask(&[b"PEXPIRETIME", &key])])
    };
    db.keys("*").map(Result::unwrap).map(describe).collect()
}

#[test]
fn methods_work_in_memory() {
    let db = in_memory();
    exercise(&db);
    assert_eq!(contents(&db).len(), db.len().unwrap());
    db.clear().unwrap();
    assert!(db.is_empty().unwrap());
}

#[test]
fn methods_are_in_the_log_when_they_return() {
    let dir = tempfile::tempdir().unwrap();
    let db = on_disk(dir.path(), Fsync::Always);
    let other = db.select(3).unwrap();
    exercise(&other);
    let (recovered, _files) = after_crash(dir.path());
    assert_eq!(contents(&recovered.select(3).unwrap()), contents(&other));
    assert!(recovered.is_empty().unwrap());
    assert_eq!(db.select(16).err(), Some(Error::NoSuchDatabase));
}

#[test]
fn batches_read_every_position_once() {
    let db = in_memory();
    let keys: Vec<_> = (0..1000).map(|n| n.to_string()).collect();
    db.set_many(keys.iter().step_by(2).map(|key| (key, key))).unwrap();
    db.sadd("1", "not a string").unwrap();
    let mut seen = vec![vec![]; keys.len()];
    db.with_values(&keys, |at, value| seen[at].push(value.map(Vec::from))).unwrap();
    let expected: Vec<_> = (0..1000).map(|n| bytes(&keys[n]).filter(|_| n % 2 == 0)).collect();
    assert_eq!((seen.concat(), db.get_many(&keys).unwrap()), (expected.clone(), expected));
}

#[test]
fn keys_and_fields_expire_on_every_path() {
    let clock = Arc::new(ManualClock::at(1_000_000));
    let (db, _idle) = Db::builder().shards(2).clock(clock.clone()).open_hosted().unwrap();
    let second = Duration::from_secs(1);
    for key in ["get", "batch", "incr"] {
        db.set_with(key, "7", Set::new().ttl(second)).unwrap();
    }
    db.hset("h", "f", "v").and(db.hexpire("h", "f", second)).unwrap();
    clock.advance_ms(1000);
    assert_eq!(db.get("get").unwrap(), bytes("7"));
    clock.advance_ms(1);
    assert_eq!(db.get("get").unwrap(), None);
    db.with_values(&["batch"], |_, value| assert_eq!(value, None)).unwrap();
    assert_eq!((db.incr_by("incr", 1).unwrap(), db.hget("h", "f").unwrap()), (1, None));
    assert_eq!(db.stats().unwrap().expired_keys, 3);
}

#[test]
fn upkeep_removes_expired_keys_that_nobody_reads() {
    let db = in_memory();
    for n in 0..1000 {
        db.set_with(n.to_string(), "v", Set::new().ttl(Duration::from_millis(20))).unwrap();
    }
    eventually("the keys expire", || db.is_empty().unwrap());
}

#[test]
fn the_memory_limit_refuses_or_evicts() {
    let fill = |eviction| {
        let db =
            Db::builder().shards(2).max_memory_bytes(2 << 20).eviction(eviction).open().unwrap();
        let outcome = (0..20_000).try_for_each(|n| db.set(n.to_string(), [0; 500]));
        assert!(db.stats().unwrap().memory_bytes < 5 << 19);
        (outcome, db.stats().unwrap().evicted_keys > 0, db.remove("0"))
    };
    assert_eq!(fill(Eviction::Never), (Err(Error::OutOfMemory), false, Ok(true)));
    assert!(matches!(fill(Eviction::AllKeysLru), (Ok(()), true, Ok(_))));
}

#[test]
fn bad_calls_name_their_fault() {
    let db = in_memory();
    db.configure(|settings| settings.limits.proto_max_bulk_len = 100);
    assert_eq!(db.set("a", [0; 101]), Err(Error::TooLong));
    assert_eq!(db.rpush("a", [0; 101]), Err(Error::TooLong));
    assert_eq!(db.set_many([("a", &[0; 1][..]), ("b", &[0; 101])]), Err(Error::TooLong));
    assert!(db.call(["NOPE"]).unwrap_err().to_string().contains("unknown command 'NOPE'"));
    assert!(db.call([""; 0]).is_err() && db.call(["GET"]).is_err() && db.is_empty().unwrap());
    assert_eq!(db.call(["BLPOP", "a", "0"]), Ok(Response::Null));
    assert!(matches!(Db::builder().shards(65).open(), Err(OpenError::Shards(65))));
}
