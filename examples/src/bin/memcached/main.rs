//! A server for the core of memcached's text protocol, with one shard on each glommio executor.
//!
//! Usage: `memcached [ADDRESS [SHARDS]]`.

mod protocol;
mod shard;

use std::error::Error;
use std::net::SocketAddr;
use std::rc::Rc;
use std::sync::mpsc;

use evenkeel_engine::exec::Worker;
use evenkeel_engine::{Db, Eviction};
use glommio::net::TcpListener;
use glommio::{LocalExecutorBuilder, spawn_local};
use shard::Shard;

/// Each executor has a listener of its own on the one port, and the kernel deals the clients out.
async fn serve(
    worker: Worker,
    address: SocketAddr,
    bound: mpsc::Sender<std::io::Result<SocketAddr>>,
) {
    let listener = match TcpListener::bind(address) {
        Ok(listener) => listener,
        Err(error) => return bound.send(Err(error.into())).unwrap_or(()),
    };
    _ = bound.send(listener.local_addr().map_err(Into::into));
    let shard = Rc::new(Shard::new(worker));
    spawn_local(Rc::clone(&shard).drive()).detach();
    loop {
        match listener.accept().await {
            Ok(client) => _ = spawn_local(protocol::converse(Rc::clone(&shard), client)).detach(),
            Err(error) => eprintln!("cannot accept a client: {error}"),
        }
    }
}

fn main() -> Result<(), Box<dyn Error>> {
    let mut args = std::env::args().skip(1);
    let mut address = args.next().as_deref().unwrap_or("127.0.0.1:11211").parse()?;
    let shards = args.next().map_or(Ok(2), |shards| shards.parse())?;
    let builder = Db::builder().max_memory_bytes(256 << 20).eviction(Eviction::AllKeysLru);
    let (_db, workers) = builder.shards(shards).open_hosted()?;

    let mut executors = Vec::new();
    for worker in workers {
        let (bound, listening) = mpsc::channel();
        // The engine reads no files through glommio, so the least locked memory will do.
        let executor = LocalExecutorBuilder::default().io_memory(0);
        executors.push(executor.spawn(move || serve(worker, address, bound))?);
        address = listening.recv()??;
    }
    println!("listening on {address}");
    Ok(executors.into_iter().try_for_each(|executor| executor.join())?)
}
