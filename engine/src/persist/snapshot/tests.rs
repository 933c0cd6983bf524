use std::collections::BTreeMap;
use std::io::{ErrorKind, Seek};
use std::os::fd::AsFd;

use super::*;
use crate::memory::Prefaulter;
use crate::shard::{NewValue, Placement};
use crate::value::{Kind, Limits, string::Str};

type Contents = BTreeMap<(usize, Vec<u8>), (Vec<u8>, Option<u64>)>;

#[expect(clippy::vec_box, reason = "a box stands in for the guard of a borrowed shard")]
fn empty_shards(count: usize) -> Vec<Box<Shard>> {
    let placement = Placement::new(count as u64, count);
    (0..count).map(|n| Box::new(Shard::new(n, placement, &Prefaulter::default()))).collect()
}

/// Strings of many sizes in three databases, whose pages interleave.
fn fill(shards: &mut [Box<Shard>], byte: u8) {
    let placement = shards[0].placement();
    for n in 0..5_000 {
        let key = format!("key:{n}").into_bytes();
        let value = vec![byte; if n % 1000 == 0 { 20_000 } else { n % 1500 }];
        let hash = placement.hash(&key);
        let (keyspace, heap) = shards[placement.shard_of(&key, hash)].keyspace_mut(n % 3 * 7);
        let slot = (&key[..], hash, keyspace.find(&key, hash));
        keyspace.put(heap, slot, NewValue::Packed(Kind::String, &value), (n % 5 == 0).then_some(9));
    }
}

fn contents(shards: &[Box<Shard>]) -> Contents {
    let mut contents = Contents::new();
    shards.iter().for_each(|shard| shard.check_integrity());
    for (db, keyspace) in shards.iter().flat_map(|shard| shard.keyspaces().iter().enumerate()) {
        for entry in (0..keyspace.page_numbers()).flat_map(|page| keyspace.page_entries(page)) {
            let value = entry.value.downcast::<Str>().unwrap().bytes().to_vec();
            contents.insert((db, entry.key.to_vec()), (value, entry.deadline_ms));
        }
    }
    contents
}

#[test]
fn a_child_writes_the_data_as_it_was_at_the_fork() {
    for io_uring in [true, false] {
        let mut shards = empty_shards(2);
        fill(&mut shards, b'a');
        let before = contents(&shards);
        let options = Options { io_uring, compression: false, ..Options::default() };
        let mut file = tempfile::tempfile().unwrap();
        let mut child = fork(&mut shards, &Header::default(), &options, file.as_fd()).unwrap();
        fill(&mut shards, b'b');
        child.wait(|_| panic!("there is no limit")).unwrap();
        let collapse = child.collapse();
        while !collapse.is_done() {
            std::thread::yield_now();
        }

        file.rewind().unwrap();
        let mut others = empty_shards(3);
        assert_eq!(load(&mut file, &mut others, &Limits::default(), 16).unwrap().keys, 5_000);
        assert!(contents(&others) == before);
        assert!(contents(&shards).values().all(|(value, _)| !value.contains(&0)));
    }
}

#[test]
fn the_copy_limit_is_reported_and_a_child_can_be_cancelled() {
    let mut shards = empty_shards(1);
    fill(&mut shards, b'a');
    let file = tempfile::tempfile().unwrap();
    let options = Options { compression: false, copy_limit_bytes: 0, ..Options::default() };
    let mut child = fork(&mut shards, &Header::default(), &options, file.as_fd()).unwrap();
    fill(&mut shards, b'b');
    let canceller = child.canceller();
    let mut holds = Vec::new();
    let error = child.wait(|hold| {
        holds.push(hold);
        canceller.cancel();
    });
    assert_eq!(holds, [true, false]);
    assert_eq!(error.unwrap_err().kind(), ErrorKind::Interrupted);
}

#[test]
fn the_header_and_what_follows_the_file_come_back() {
    let header = Header { aux: vec![(b"n".into(), b"7".into())], functions: vec![b"code".into()] };
    let (mut shards, mut file) = (empty_shards(1), Vec::new());
    write(&mut shards, &header, &Options::default(), &mut file).unwrap();
    let stream = [&file[..], b"next"].concat();
    let loaded = load(&mut &stream[..], &mut shards, &Limits::default(), 16).unwrap();
    assert_eq!((loaded.bytes, &loaded.unread[..]), (file.len() as u64, &b"next"[..]));
    assert_eq!(loaded.header.aux(b"n"), Some(&b"7"[..]));
    assert_eq!(loaded.header.functions, header.functions);
    assert_eq!(read_header(&mut &file[..]).unwrap(), loaded.header);
}

#[test]
fn a_key_with_no_place_is_refused_by_name() {
    for (file, expected) in [
        (&b"REDIS0004\xfe\x10\x00\x01k\x01v\xff"[..], "\"k\" in database 16"),
        (b"REDIS0004\x00\x01k\x01v\x00\x01k\x01w\xff", "the key appears twice"),
    ] {
        let error = load(&mut { file }, &mut empty_shards(1), &Limits::default(), 16).unwrap_err();
        assert!(error.to_string().contains(expected), "{error}");
    }
}
