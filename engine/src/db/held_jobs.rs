//! A command that writes in slices obeys the log's verdict between them.

use std::sync::Arc;
use std::task::Waker;
use std::time::Duration;

use parking_lot::Mutex;

use crate::args::Request;
use crate::exec::{Admission, Client, Journal, Pushed};
use crate::{Db, Error, commands};

struct Verdict(Mutex<Admission>);

impl Journal for Verdict {
    fn append(&self, _: u64, _: u32, records: &mut crate::record::Records) {
        records.clear(0);
    }

    fn submit(&self) {}

    fn released(&self) -> u64 {
        u64::MAX
    }

    fn reads_wait(&self) -> bool {
        false
    }

    fn admission(&self) -> Admission {
        self.0.lock().clone()
    }

    fn wake_on_progress(&self, _: &Waker) {}
}

#[test]
fn it_sleeps_while_the_log_is_behind_and_stops_when_the_log_fails() {
    let (db, _owners) = Db::builder().open_hosted().unwrap();
    let verdict = Arc::new(Verdict(Admission::Go.into()));
    db.shared.attach_journal(verdict.clone());
    (0..5000).for_each(|number| db.set(number.to_string(), "v").unwrap());
    let (mut worker, request) = (db.worker(), Request::from_iter(["DELMATCH", "*"]));
    let command = commands::lookup(request.args()).unwrap();
    assert!(matches!(worker.push(Client::default(), command, request.args()), Pushed::Working(_)));

    let mut reply = Vec::new();
    let mut turn = |admission| {
        let before = db.len().unwrap();
        *verdict.0.lock() = admission;
        worker.poll(|delivery| reply.extend_from_slice(delivery.bytes));
        (db.len().unwrap() < before, worker.park(Waker::noop()))
    };
    assert_eq!(turn(Admission::Wait), (false, None));
    assert_eq!(turn(Admission::Go), (true, Some(Duration::ZERO)));
    assert_eq!(turn(Admission::Refuse(Error::Disk("full".into()))), (false, None));
    assert_eq!(reply, b"-MISCONF full\r\n");
}
