//! A cache in memory, then a store that outlives the process.

use std::time::Duration;

use evenkeel_engine::{Db, Eviction, Fsync, Set};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let cache = Db::builder().max_memory_bytes(64 << 20).eviction(Eviction::AllKeysLfu).open()?;
    cache.set_with("login:7", "ada", Set::new().ttl(Duration::from_secs(900)))?;
    assert_eq!(cache.with_value("login:7", |name| name.len())?, Some(3));
    let page = cache.get_or_insert_with("page:home", Set::new(), || "rendered once")?;
    println!("page: {}", String::from_utf8(page)?);

    let dir = std::env::temp_dir().join(format!("evenkeel-quickstart-{}", std::process::id()));
    let open = || Db::builder().persist(&dir, Fsync::EverySecond).open();
    let shop = open()?;
    shop.set("stock", "10")?;
    shop.atomically(|tx| {
        tx.incr_by("stock", -1)?;
        tx.zincr_by("best sellers", "tea", 1.0)
    })?;
    shop.sync()?; // All of the above now survives a power cut.
    drop(shop);

    let stock = open()?.get("stock")?.unwrap_or_default();
    assert_eq!(stock, b"9");
    println!("stock after reopening: {}", String::from_utf8(stock)?);
    Ok(std::fs::remove_dir_all(dir)?)
}
