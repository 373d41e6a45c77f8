//! A list that shares its past: cloning and appending take constant time.

use std::iter;
use std::sync::Arc;

pub(crate) struct Chain<T>(Option<Arc<Link<T>>>);

struct Link<T> {
    item: T,
    len: usize,
    earlier: Chain<T>,
}

impl<T> Chain<T> {
    pub(crate) fn push(&mut self, item: T) {
        let len = self.len() + 1;
        let earlier = Self(self.0.take());
        self.0 = Some(Arc::new(Link { item, len, earlier }));
    }

    pub(crate) fn len(&self) -> usize {
        self.0.as_ref().map_or(0, |link| link.len)
    }

    pub(crate) fn last(&self) -> Option<&T> {
        self.0.as_ref().map(|link| &link.item)
    }

    pub(crate) fn newest_first(&self) -> impl Iterator<Item = &T> {
        iter::successors(self.0.as_deref(), |link| link.earlier.0.as_deref()).map(|link| &link.item)
    }

    pub(crate) fn iter(&self) -> impl DoubleEndedIterator<Item = &T> + ExactSizeIterator {
        self.newest_first().collect::<Vec<_>>().into_iter().rev()
    }
}

impl<T> Default for Chain<T> {
    fn default() -> Self {
        Self(None)
    }
}

impl<T> Clone for Chain<T> {
    fn clone(&self) -> Self {
        Self(self.0.clone())
    }
}

impl<T: PartialEq> PartialEq for Chain<T> {
    fn eq(&self, other: &Self) -> bool {
        self.len() == other.len() && self.newest_first().eq(other.newest_first())
    }
}

/// Unlinks in a loop: the derived drop would recurse once for each item.
impl<T> Drop for Chain<T> {
    fn drop(&mut self) {
        let mut next = self.0.take();
        while let Some(mut link) = next.and_then(Arc::into_inner) {
            next = link.earlier.0.take();
        }
    }
}
