//! What sets, hashes and sorted sets have in common: picking from them by chance, and scanning them.

use rand::Rng;

use super::QuickSet;

/// Elements with distinct names.
pub trait Pool: Copy {
    /// One element.
    type Item: Copy;

    /// The name of an element.
    fn name(item: &Self::Item) -> &[u8];

    /// The number of elements.
    fn size(self) -> usize;

    /// Whether one element can be reached without passing the others.
    fn is_indexed(self) -> bool;

    /// Every element.
    fn items(self) -> impl Iterator<Item = Self::Item>;

    /// An element, each as likely as any other.
    fn random(self, rng: &mut impl Rng) -> Option<Self::Item>;

    /// Visits about `count` elements from `cursor` on, and gives the next cursor, or 0 at the end.
    /// A whole scan meets each element that lasts through it exactly once.
    fn scan(self, cursor: u64, count: usize, visit: impl FnMut(Self::Item)) -> u64;

    /// Whether one pass over all elements costs less than `count` picks.
    fn is_quicker_to_pass(self, count: usize) -> bool {
        !self.is_indexed() || count > self.size() / 8
    }

    /// Visits `count` distinct elements picked by chance, or all if there are no more than that.
    fn sample(self, rng: &mut impl Rng, count: usize, mut visit: impl FnMut(Self::Item)) {
        if self.is_quicker_to_pass(count) {
            let (mut wanted, mut left) = (count, self.size());
            let chosen = self.items().filter(|_| {
                let keep = wanted >= left || rng.random_range(0..left) < wanted;
                left -= 1;
                wanted -= usize::from(keep);
                keep
            });
            return chosen.take(count).for_each(visit);
        }
        // An indexed pool lends its names, so their addresses tell them apart.
        let mut picked = QuickSet::with_capacity_and_hasher(count, Default::default());
        while picked.len() < count {
            let item = self.random(rng).expect("there are more than `count` elements");
            if picked.insert(Self::name(&item).as_ptr()) {
                visit(item);
            }
        }
    }
}
