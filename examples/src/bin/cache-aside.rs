//! A tokio HTTP service that keeps a slow source's answers in the engine.
//!
//! Usage: `cache-aside [ADDRESS]`. `GET /users/7` asks the source once a minute, however many
//! clients ask at once, and `DELETE /users/7` forgets the answer.

use std::error::Error;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::Duration;

use evenkeel_engine::{Db, Eviction, Set};
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::net::{TcpListener, TcpStream};

type Result<T> = std::result::Result<T, Box<dyn Error + Send + Sync>>;

const MAX_HEAD_BYTES: u64 = 8 << 10;

/// Stands in for a database.
async fn load_user(id: u64) -> Result<String> {
    static QUERIES: AtomicU64 = AtomicU64::new(1);
    tokio::time::sleep(Duration::from_millis(100)).await;
    Ok(format!("user {id}, from query {}\n", QUERIES.fetch_add(1, Relaxed)))
}

async fn handle(cache: &Db, method: &str, path: &str) -> Result<(&'static str, Vec<u8>)> {
    let Some(id) = path.strip_prefix("/users/").and_then(|id| id.parse().ok()) else {
        return Ok(("404 Not Found", Vec::new()));
    };
    let (key, minute) = (format!("user:{id}"), Set::new().ttl(Duration::from_secs(60)));
    Ok(match method {
        "GET" => ("200 OK", cache.get_or_insert_async(key, minute, load_user(id)).await?),
        // In memory a call never waits for a disk, so the plain form suits async code too.
        "DELETE" if cache.remove(key)? => ("200 OK", Vec::new()),
        "DELETE" => ("404 Not Found", Vec::new()),
        _ => ("405 Method Not Allowed", Vec::new()),
    })
}

/// Just enough HTTP for one request.
async fn serve(cache: Db, mut client: TcpStream) -> Result<()> {
    let mut lines = BufReader::new((&mut client).take(MAX_HEAD_BYTES)).lines();
    let request = lines.next_line().await?.unwrap_or_default();
    while lines.next_line().await?.is_some_and(|header| !header.is_empty()) {}
    let (status, body) = match request.split(' ').collect::<Vec<_>>()[..] {
        [method, path, _version] => handle(&cache, method, path).await?,
        _ => ("400 Bad Request", Vec::new()),
    };
    let head = format!("HTTP/1.0 {status}\r\nContent-Length: {}\r\n\r\n", body.len());
    Ok(client.write_all(&[head.into_bytes(), body].concat()).await?)
}

#[tokio::main]
async fn main() -> Result<()> {
    let cache = Db::builder().max_memory_bytes(256 << 20).eviction(Eviction::AllKeysLfu).open()?;
    let listener =
        TcpListener::bind(std::env::args().nth(1).as_deref().unwrap_or("127.0.0.1:8080")).await?;
    println!("listening on {}", listener.local_addr()?);
    loop {
        tokio::spawn(serve(cache.clone(), listener.accept().await?.0));
    }
}
