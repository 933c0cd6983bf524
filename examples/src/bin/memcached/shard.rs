//! One executor's way into the engine: its tasks push commands, and one task drives the worker.

use std::cell::{Cell, RefCell};
use std::collections::HashMap;
use std::future::poll_fn;
use std::rc::Rc;
use std::task::{Poll, Waker};
use std::time::Duration;

use evenkeel_engine::args::Request;
use evenkeel_engine::exec::{Client, Pushed, Worker};
use evenkeel_engine::reply::Protocol;
use evenkeel_engine::{Response, Result, commands};
use futures_lite::FutureExt;
use glommio::timer::Timer;

/// A reply on its way.
#[derive(Default)]
struct Inbox {
    bytes: Vec<u8>,
    is_whole: bool,
    reader: Option<Waker>,
}

pub struct Shard {
    worker: RefCell<Worker>,
    inboxes: RefCell<HashMap<u64, Inbox>>,
    last_tag: Cell<u64>,
    driver: RefCell<Waker>,
}

impl Shard {
    pub fn new(worker: Worker) -> Self {
        let (inboxes, last_tag) = Default::default();
        Self { worker: worker.into(), inboxes, last_tag, driver: Waker::noop().clone().into() }
    }

    /// Runs a command, on whichever shard has its key. It joins the executor's current turn.
    pub async fn call(&self, words: &[&[u8]]) -> Result<Response> {
        let request: Request = words.iter().collect();
        let command = commands::lookup(request.args())?;
        let tag = self.last_tag.replace(self.last_tag.get() + 1);
        let client = Client { tag, protocol: Protocol::Resp3, ..Client::default() };
        let pushed = self.worker.borrow_mut().push(client, command, request.args());
        assert_eq!(pushed, Pushed::Accepted, "there is no log, and no command here blocks");
        self.driver.borrow().wake_by_ref();

        poll_fn(|task| {
            let mut inboxes = self.inboxes.borrow_mut();
            let inbox = inboxes.entry(tag).or_default();
            if !inbox.is_whole {
                inbox.reader = Some(task.waker().clone());
                return Poll::Pending;
            }
            Poll::Ready(Response::parse(&inboxes.remove(&tag).unwrap_or_default().bytes))
        })
        .await
    }

    /// Ends each turn, runs this shard's share of everyone's, and sleeps as long as the worker says.
    pub async fn drive(self: Rc<Self>) {
        let mut timer = Timer::new(Duration::ZERO);
        poll_fn(|task| {
            let (mut worker, mut inboxes) = (self.worker.borrow_mut(), self.inboxes.borrow_mut());
            worker.poll(|delivery| {
                let inbox = inboxes.entry(delivery.tag).or_default();
                inbox.bytes.extend_from_slice(delivery.bytes);
                inbox.is_whole = delivery.replies > 0;
                inbox.reader.iter().for_each(Waker::wake_by_ref);
            });
            self.driver.borrow_mut().clone_from(task.waker());
            if let Some(sleep) = worker.park(task.waker()) {
                timer.reset(sleep);
                if timer.poll(task).is_ready() {
                    task.waker().wake_by_ref();
                }
            }
            Poll::Pending
        })
        .await
    }
}
