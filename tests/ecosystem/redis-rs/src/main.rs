//! What an application does with redis-rs. Usage: uses-redis-rs URL

use std::collections::{HashMap, HashSet};

use redis::{Client, Commands, RedisResult};

fn main() -> RedisResult<()> {
    let client = Client::open(std::env::args().nth(1).expect("a URL"))?;
    let mut connection = client.get_connection()?;

    let info: String = redis::cmd("CLIENT").arg("INFO").query(&mut connection)?;
    assert!(info.contains("lib-name=redis-rs"), "{info}");

    let keys: HashSet<String> = (0..500).map(|index| format!("key:{index}")).collect();
    let mut pipeline = redis::pipe();
    for key in &keys {
        pipeline.set_ex(key, 1, 9000);
    }
    pipeline.exec(&mut connection)?;
    assert_eq!(connection.scan_match("key:*")?.collect::<RedisResult<HashSet<String>>>()?, keys);

    let (count,): (i64,) = redis::transaction(&mut connection, &["key:1"], |connection, pipe| {
        let before: i64 = connection.get("key:1")?;
        pipe.incr("key:2", before).query(connection)
    })?;
    assert_eq!(count, 2);

    let () = connection.hset("user", "age", 36)?;
    let user: HashMap<String, u8> = connection.hgetall("user")?;
    assert_eq!(user, HashMap::from([("age".into(), 36)]));
    let () = connection.zadd("rank", "ada", 1.5)?;
    let rank: Vec<(String, f64)> = connection.zrange_withscores("rank", 0, -1)?;
    assert_eq!(rank, [("ada".into(), 1.5)]);
    let refusal = connection.get::<_, String>("user").expect_err("a hash is no string");
    assert_eq!(refusal.code(), Some("WRONGTYPE"));

    let mut listener = client.get_connection()?;
    let mut subscriber = listener.as_pubsub();
    subscriber.subscribe("news")?;
    assert_eq!(connection.publish::<_, _, u8>("news", "hello")?, 1);
    assert_eq!(subscriber.get_message()?.get_payload::<String>()?, "hello");
    Ok(())
}
