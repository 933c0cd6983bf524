//! Both drivers keep the same contract.
#![allow(clippy::unwrap_used)]

use std::io::{IoSlice, Read, Write};
use std::time::{Duration, Instant};

use evenkeel::io::{Bell, Driver, Epoll, Event, Intake, Outgoing, Sent, Token, Uring};
use socket2::{Domain, Socket, Type};

const PATIENCE: Duration = Duration::from_secs(60);

fn attach(driver: &mut impl Driver, slot: usize) -> (Token, Socket) {
    let (near, far) = Socket::pair(Domain::UNIX, Type::STREAM, None).unwrap();
    driver.attach(Token::first(slot), near).unwrap();
    (Token::first(slot), far)
}

/// Turns until `handle` has returned true.
fn until(driver: &mut impl Driver, mut handle: impl FnMut(Event) -> bool) {
    let (start, mut done) = (Instant::now(), false);
    while !done {
        driver.exchange([].into_iter(), Some(PATIENCE)).unwrap();
        driver.events(|event| done |= handle(event)).unwrap();
        assert!(start.elapsed() < PATIENCE);
    }
}

fn a_long_send_arrives_whole(driver: &mut impl Driver) {
    let (token, mut far) = attach(driver, 0);
    let bytes: Vec<u8> = (0..3_000_000_u32).map(|index| (index % 251) as u8).collect();
    let reader = std::thread::spawn(move || {
        let mut arrived = Vec::new();
        far.read_to_end(&mut arrived).map(|_| arrived).unwrap()
    });
    let mut rest = &bytes[..];
    while !rest.is_empty() {
        let mut full = false;
        let outgoing = match rest.len() % 2 {
            0 => Outgoing::Pieces(rest.chunks(50_001).map(IoSlice::new).collect()),
            _ => rest.into(),
        };
        driver.exchange([(token, outgoing)].into_iter(), Some(Duration::ZERO)).unwrap();
        let handle = |event: Event| match event {
            Event::Sent(_, Sent::All(length)) => rest = &rest[length..],
            Event::Sent(_, Sent::Short(length)) => (rest, full) = (&rest[length..], true),
            Event::Writable(_) => full = false,
            other => panic!("{other:?}"),
        };
        driver.events(handle).unwrap();
        if full {
            until(driver, |event| matches!(event, Event::Writable(_)));
        }
    }
    driver.close(token).unwrap();
    driver.exchange([].into_iter(), Some(Duration::ZERO)).unwrap();
    driver.events(|event| panic!("{event:?}")).unwrap();
    assert!(reader.join().unwrap() == bytes);
}

fn more_senders_than_buffers_are_all_heard(driver: &mut impl Driver) {
    let mut peers: Vec<_> = (1..400).map(|slot| attach(driver, slot)).collect();
    peers.iter_mut().for_each(|(_, far)| far.write_all(b"x").unwrap());
    let mut heard = Vec::new();
    until(driver, |event| {
        let Event::Received(token, b"x") = event else { panic!("{event:?}") };
        heard.push(token);
        heard.len() == peers.len()
    });
    heard.sort();
    assert!(heard.iter().eq(peers.iter().map(|(token, _)| token)));
    heard.into_iter().for_each(|token| driver.close(token).unwrap());
}

fn a_paused_socket_keeps_its_bytes_and_its_end(driver: &mut impl Driver) {
    let (token, mut far) = attach(driver, 400);
    let quiet_turn = |driver: &mut _| {
        Driver::exchange(driver, [].into_iter(), Some(Duration::from_millis(5))).unwrap();
        Driver::events(driver, |event| panic!("{event:?}")).unwrap();
    };
    quiet_turn(driver);
    driver.set_intake(token, Intake::Paused).unwrap();
    quiet_turn(driver);
    far.write_all(b"late").unwrap();
    drop(far);
    quiet_turn(driver);
    driver.set_intake(token, Intake::Buffered).unwrap();
    let mut arrived = Vec::new();
    until(driver, |event| {
        if let Event::Received(_, bytes) = event {
            arrived.extend_from_slice(bytes);
        }
        matches!(event, Event::Ended(_))
    });
    assert_eq!(arrived, b"late");
}

fn bytes_keep_their_order_as_the_intake_changes(driver: &mut impl Driver) {
    let (token, mut far) = attach(driver, 401);
    let bytes: Vec<u8> = (0..3_000_001_u32).map(|index| (index % 251) as u8).collect();
    let sent = bytes.clone();
    let writer = std::thread::spawn(move || far.write_all(&sent).unwrap());
    let (mut arrived, mut has_ended, mut direct_reads) = (Vec::new(), false, 0);
    for intake in [Intake::Direct, Intake::Direct, Intake::Buffered].into_iter().cycle() {
        driver.set_intake(token, intake).unwrap();
        until(driver, |event| {
            match event {
                Event::Received(_, bytes) => arrived.extend_from_slice(bytes),
                Event::Readable(_, socket) => {
                    direct_reads += 1;
                    has_ended |= socket.append_to(&mut arrived, 5000).is_none();
                }
                _ => has_ended = true,
            }
            true
        });
        if has_ended {
            break;
        }
    }
    driver.close(token).unwrap();
    writer.join().unwrap();
    assert!(arrived == bytes && direct_reads > 0);
}

fn check(mut driver: impl Driver, bell: &Bell) {
    for _ in 0..3 {
        let start = Instant::now();
        bell.ring();
        driver.exchange([].into_iter(), Some(PATIENCE)).unwrap();
        driver.events(|event| panic!("{event:?}")).unwrap();
        assert!(start.elapsed() < PATIENCE, "the bell ends a wait");
    }
    a_long_send_arrives_whole(&mut driver);
    more_senders_than_buffers_are_all_heard(&mut driver);
    bytes_keep_their_order_as_the_intake_changes(&mut driver);
    a_paused_socket_keeps_its_bytes_and_its_end(&mut driver);
}

#[test]
fn epoll_and_io_uring_behave_alike() {
    let bell = Bell::new().unwrap();
    check(Epoll::new(&bell, &[]).unwrap(), &bell);
    match io_uring::IoUring::<io_uring::squeue::Entry>::builder()
        .setup_defer_taskrun()
        .setup_single_issuer()
        .build(1)
    {
        Ok(_) => check(Uring::new(bell.clone(), &[]).unwrap(), &bell),
        Err(error) => eprintln!("skipped io_uring: {error}"),
    }
}
