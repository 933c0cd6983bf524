//! Which engines the current thread is inside, so that coming back in is an error.

use std::cell::{Cell, RefCell};

use crate::error::{Error, Result};
use crate::exec::Shared;

thread_local! {
    /// The address of the engine that was entered last, or zero.
    static INNERMOST: Cell<usize> = const { Cell::new(0) };
    /// Those entered before it, whose closures are using other engines.
    static OUTER: RefCell<Vec<usize>> = const { RefCell::new(Vec::new()) };
}

/// Marks the thread as inside an engine until it is dropped.
pub struct Entered {
    outer: usize,
}

impl Entered {
    #[inline(always)]
    pub fn new(engine: &Shared) -> Result<Self> {
        let (address, outer) = (std::ptr::from_ref(engine).addr(), INNERMOST.get());
        if outer != 0 && !nest(address, outer) {
            return Err(Error::Reentered);
        }
        INNERMOST.set(address);
        Ok(Self { outer })
    }
}

#[cold]
fn nest(address: usize, outer: usize) -> bool {
    OUTER.with_borrow_mut(|earlier| {
        let is_new = address != outer && !earlier.contains(&address);
        earlier.extend(is_new.then_some(outer));
        is_new
    })
}

#[cold]
fn unnest() {
    OUTER.with_borrow_mut(Vec::pop);
}

impl Drop for Entered {
    #[inline(always)]
    fn drop(&mut self) {
        INNERMOST.set(self.outer);
        if self.outer != 0 {
            unnest();
        }
    }
}
