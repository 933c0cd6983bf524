//! One database's slab pages: each holds slots of one size, and knows its earliest deadline.

use super::frames::Frame;
use super::{Frames, PAGE_BYTES, class};
use crate::sys::cpu::prefetch_at;

const SLOT_BITS: u32 = (PAGE_BYTES / class::MIN_SLOT_BYTES).ilog2();
const NO_SLOT: u16 = u16::MAX;
/// A group of classes uses its leader's slots until it has this many pages.
const SHARED_PAGES: u32 = 8;

/// What an [`ItemRef`] can address: the limit of one database's items on one shard.
pub const MAX_SLAB_BYTES: usize = PAGE_BYTES << (32 - SLOT_BITS);

/// Names a slot: 20 bits of page number, then 12 of slot number.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ItemRef(pub(super) u32);

impl ItemRef {
    fn new(page: usize, slot: u16) -> Self {
        Self((page as u32) << SLOT_BITS | u32::from(slot))
    }

    /// The number of its page.
    #[inline(always)]
    pub fn page(self) -> usize {
        (self.0 >> SLOT_BITS) as usize
    }

    #[inline(always)]
    fn slot(self) -> usize {
        (self.0 & ((1 << SLOT_BITS) - 1)) as usize
    }
}

struct Page {
    frame: Frame<PAGE_BYTES>,
    /// No deadline in the page is earlier.
    earliest_ms: u64,
    /// Where it stands among its class's open pages.
    open_position: u32,
    slot_bytes: u16,
    capacity: u16,
    used: u16,
    /// Slots from this one up have never been used.
    fresh: u16,
    /// The head of a list through the free slots, each a zero byte and the next one's number.
    free: u16,
    class: u8,
}

#[derive(Clone, Default)]
struct Class {
    /// Pages with a free slot. The last is filled first.
    open: Vec<u32>,
    free_slots: usize,
    /// For a group's leader, the pages of the whole group.
    group_pages: u32,
}

/// The slots of one database on one shard.
#[derive(Default)]
pub struct Slabs {
    pages: Vec<Option<Page>>,
    unused_numbers: Vec<u32>,
    classes: Vec<Class>,
    free_bytes: usize,
    /// The whole pages that compaction could free.
    spare_pages: usize,
}

impl Slabs {
    /// The bytes of its pages, less their free slots.
    #[inline]
    pub fn bytes(&self) -> usize {
        (self.pages.len() - self.unused_numbers.len()) * PAGE_BYTES - self.free_bytes
    }

    /// The bytes that compaction could free.
    pub fn spare_bytes(&self) -> usize {
        self.spare_pages * PAGE_BYTES
    }

    /// Every page's number is below this.
    pub fn page_numbers(&self) -> usize {
        self.pages.len()
    }

    /// The bytes of a slot.
    #[inline(always)]
    pub fn get(&self, item: ItemRef) -> &[u8] {
        let page = self.page(item.page());
        let bytes = usize::from(page.slot_bytes);
        &page.frame[item.slot() * bytes..][..bytes]
    }

    /// The bytes of a slot, whose first must not be left zero.
    #[inline(always)]
    pub fn get_mut(&mut self, item: ItemRef) -> &mut [u8] {
        let page = self.page_mut(item.page());
        let bytes = usize::from(page.slot_bytes);
        &mut page.frame[item.slot() * bytes..][..bytes]
    }

    /// Starts loading the front of a slot, where a short key lies.
    #[inline(always)]
    pub fn prefetch(&self, item: ItemRef) {
        let first = self.get(item).as_ptr();
        prefetch_at(first);
        prefetch_at(first.wrapping_add(31));
    }

    /// Whether the slot is the right size for `bytes`.
    #[inline]
    pub fn suits(&self, item: ItemRef, bytes: usize) -> bool {
        let page = self.page(item.page());
        usize::from(page.slot_bytes).wrapping_sub(bytes) < 4 || {
            let fitting = class::fitting(bytes);
            [fitting, self.shared_or(fitting)].contains(&page.class.into())
        }
    }

    /// Takes a slot of at least `bytes`, which the caller must fill.
    pub fn allocate(&mut self, bytes: usize, frames: &mut Frames<PAGE_BYTES>) -> ItemRef {
        assert!(bytes <= class::MAX_SLOT_BYTES);
        if self.classes.is_empty() {
            self.classes.resize(class::COUNT, Class::default());
        }
        let class = self.shared_or(class::fitting(bytes));
        if self.classes[class].open.is_empty() {
            self.add_page(class, frames.take());
        }
        self.allocate_in(class)
    }

    /// Frees a slot, and its page if that was the last.
    pub fn free(&mut self, item: ItemRef, frames: &mut Frames<PAGE_BYTES>) {
        let number = item.page();
        let page = self.page_mut(number);
        let [low, high] = std::mem::replace(&mut page.free, item.slot() as u16).to_le_bytes();
        page.used -= 1;
        let (class, used, capacity) = (page.class.into(), page.used, page.capacity);
        self.get_mut(item)[..3].copy_from_slice(&[0, low, high]);
        self.count_free_slots(class, 1);
        if used + 1 == capacity {
            self.open(number, class);
        }
        if used == 0 {
            self.remove_page(number, frames);
        }
    }

    /// The items in a page, in address order.
    pub fn items(&self, number: usize) -> impl Iterator<Item = (ItemRef, &[u8])> + Clone {
        self.items_from(number, 0)
    }

    /// The items in a page from a slot on, which `start` picks modulo the page's slots.
    pub fn items_from(
        &self,
        number: usize,
        start: u16,
    ) -> impl Iterator<Item = (ItemRef, &[u8])> + Clone {
        self.pages[number].iter().flat_map(move |page| {
            let bytes = usize::from(page.slot_bytes);
            (start % page.fresh..page.fresh)
                .map(move |slot| {
                    (ItemRef::new(number, slot), &page.frame[usize::from(slot) * bytes..][..bytes])
                })
                .filter(|(_, slot)| slot[0] != 0)
        })
    }

    /// A page's memory, if the number is in use.
    pub fn page_bytes(&self, number: usize) -> Option<&[u8; PAGE_BYTES]> {
        self.pages[number].as_ref().map(|page| &*page.frame)
    }

    /// Drops a page's memory, after which these slabs are of no more use.
    pub fn discard_page(&mut self, number: usize) {
        self.page_mut(number).frame.discard();
    }

    /// A time no later than any deadline in the page.
    #[inline]
    pub fn earliest_ms(&self, number: usize) -> u64 {
        self.pages[number].as_ref().map_or(u64::MAX, |page| page.earliest_ms)
    }

    /// Sets that time for a page that is in use.
    #[inline]
    pub fn set_earliest_ms(&mut self, number: usize, earliest_ms: u64) {
        self.page_mut(number).earliest_ms = earliest_ms;
    }

    /// Picks a sparse page whose items fit in the rest of its class, for [`Self::evacuate`].
    pub fn page_to_evacuate(&self) -> Option<usize> {
        const CANDIDATES: usize = 32;
        let classes = self.classes.iter().enumerate().filter(|(_, class)| class.open.len() > 1);
        let (spare, class) = classes
            .map(|(number, class)| (class.free_slots / capacity(number), class))
            .max_by_key(|(spare, _)| *spare)?;
        let candidates = class.open.iter().step_by(class.open.len().div_ceil(CANDIDATES));
        let sparsest = candidates.map(|number| *number as usize).min_by_key(|n| self.page(*n).used);
        sparsest.filter(|_| spare > 0)
    }

    /// Moves an item to another page of its class, and returns where it is now.
    pub fn evacuate(&mut self, item: ItemRef, frames: &mut Frames<PAGE_BYTES>) -> ItemRef {
        let page = self.page(item.page());
        let class = usize::from(page.class);
        let open = &mut self.classes[class].open;
        let last = open.len() - 1;
        if open[last] as usize == item.page() {
            open.swap(0, last);
            let other = open[last] as usize;
            self.page_mut(other).open_position = last as u32;
            self.page_mut(item.page()).open_position = 0;
        }
        let moved = self.allocate_in(class);
        let Ok([Some(from), Some(to)]) = self.pages.get_disjoint_mut([item.page(), moved.page()])
        else {
            unreachable!("the class has room outside the page being evacuated");
        };
        let bytes = usize::from(from.slot_bytes);
        to.frame[moved.slot() * bytes..][..bytes]
            .copy_from_slice(&from.frame[item.slot() * bytes..][..bytes]);
        self.free(item, frames);
        moved
    }

    /// Moves a page to a lower frame, if that makes the pool denser. No reference changes.
    pub fn pack(&mut self, number: usize, frames: &mut Frames<PAGE_BYTES>) -> bool {
        self.pages[number].as_mut().is_some_and(|page| frames.pack(&mut page.frame))
    }

    /// Gives back one page of slabs that are being thrown away. False when none is left.
    pub fn shed(&mut self, frames: &mut Frames<PAGE_BYTES>) -> bool {
        self.pages.pop().map(|page| page.map(|page| frames.give_back(page.frame))).is_some()
    }

    /// Panics unless the counters and lists agree with the pages.
    pub fn check_integrity(&self) {
        let mut free_slots = vec![0; self.classes.len()];
        for (number, page) in self.pages.iter().enumerate() {
            let Some(page) = page else { continue };
            let class = usize::from(page.class);
            assert!(page.used > 0 && self.items(number).count() == usize::from(page.used));
            let listed = self.classes[class].open.get(page.open_position as usize);
            assert_eq!(listed == Some(&(number as u32)), page.used < page.capacity);
            free_slots[class] += usize::from(page.capacity - page.used);
        }
        assert!(self.classes.iter().map(|class| class.free_slots).eq(free_slots.iter().copied()));
        let counts = free_slots.iter().enumerate();
        assert_eq!(
            self.spare_pages,
            counts.clone().map(|(class, free)| free / capacity(class)).sum()
        );
        assert_eq!(
            self.free_bytes,
            counts.map(|(class, free)| free * class::slot_bytes(class)).sum()
        );
    }

    #[inline]
    fn shared_or(&self, class: usize) -> usize {
        let leader = class::group_leader(class);
        if self.classes[leader].group_pages < SHARED_PAGES { leader } else { class }
    }

    fn allocate_in(&mut self, class: usize) -> ItemRef {
        let number = *self.classes[class].open.last().expect("the class has an open page") as usize;
        let page = self.page_mut(number);
        let slot = if page.free == NO_SLOT {
            page.fresh += 1;
            page.fresh - 1
        } else {
            let link = &page.frame[usize::from(page.free) * usize::from(page.slot_bytes)..];
            std::mem::replace(&mut page.free, u16::from_le_bytes([link[1], link[2]]))
        };
        page.used += 1;
        if page.used == page.capacity {
            self.classes[class].open.pop();
        }
        self.count_free_slots(class, -1);
        ItemRef::new(number, slot)
    }

    fn add_page(&mut self, class: usize, frame: Frame<PAGE_BYTES>) {
        let number = self.unused_numbers.pop().map_or(self.pages.len(), |number| number as usize);
        assert!(number < MAX_SLAB_BYTES / PAGE_BYTES, "writes are refused before this");
        if number == self.pages.len() {
            self.pages.push(None);
        }
        self.pages[number] = Some(Page {
            frame,
            earliest_ms: u64::MAX,
            open_position: 0,
            slot_bytes: class::slot_bytes(class) as u16,
            capacity: capacity(class) as u16,
            used: 0,
            fresh: 0,
            free: NO_SLOT,
            class: class as u8,
        });
        self.open(number, class);
        self.count_free_slots(class, capacity(class) as isize);
        self.classes[class::group_leader(class)].group_pages += 1;
    }

    fn remove_page(&mut self, number: usize, frames: &mut Frames<PAGE_BYTES>) {
        let Some(page) = self.pages[number].take() else { return };
        let class = usize::from(page.class);
        let open = &mut self.classes[class].open;
        open.swap_remove(page.open_position as usize);
        if let Some(&moved) = open.get(page.open_position as usize) {
            self.page_mut(moved as usize).open_position = page.open_position;
        }
        self.count_free_slots(class, -(page.capacity as isize));
        self.classes[class::group_leader(class)].group_pages -= 1;
        self.unused_numbers.push(number as u32);
        frames.give_back(page.frame);
    }

    fn open(&mut self, number: usize, class: usize) {
        self.page_mut(number).open_position = self.classes[class].open.len() as u32;
        self.classes[class].open.push(number as u32);
    }

    #[inline]
    fn count_free_slots(&mut self, class: usize, change: isize) {
        let (free_slots, capacity) = (&mut self.classes[class].free_slots, capacity(class));
        self.spare_pages -= *free_slots / capacity;
        *free_slots = free_slots.wrapping_add_signed(change);
        self.spare_pages += *free_slots / capacity;
        self.free_bytes =
            self.free_bytes.wrapping_add_signed(change * class::slot_bytes(class) as isize);
    }

    #[inline(always)]
    fn page(&self, number: usize) -> &Page {
        self.pages[number].as_ref().expect("the page is in use")
    }

    #[inline(always)]
    fn page_mut(&mut self, number: usize) -> &mut Page {
        self.pages[number].as_mut().expect("the page is in use")
    }
}

#[inline]
fn capacity(class: usize) -> usize {
    PAGE_BYTES / class::slot_bytes(class)
}
