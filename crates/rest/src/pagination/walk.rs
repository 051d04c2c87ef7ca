//! Joins pages, and decides when to stop.

use std::{
    collections::HashSet,
    hash::{BuildHasher, Hash, RandomState},
};

use url::Url;

#[derive(Default)]
pub(super) struct Page {
    /// The items as JSON, without the brackets around them.
    pub items: String,
    /// The unfiltered items. `None` if nothing was hidden.
    pub intact: Option<String>,
    pub count: usize,
    pub next: Option<Url>,
    /// Whether the service wrote `next` itself, and so does not ignore it.
    pub is_linked: bool,
}

impl Page {
    /// What is the same under every URL if the service ignores the parameter. Items alone may be alike by chance.
    fn identity(&self) -> impl Hash {
        // Masking can make different items look alike.
        let items = self.intact.as_ref().unwrap_or(&self.items);
        (items, self.next.as_ref().map(|next| self.is_linked.then_some(next)))
    }
}

/// Why pagination stopped before the last page.
pub(super) enum Stop {
    Limit { next: Url },
    Repeated,
}

/// The pages collected so far, and the next page to fetch.
pub(super) struct Walk {
    pub next: Option<Url>,
    pub stop: Option<Stop>,
    /// A JSON array that lacks its closing bracket.
    pub items: String,
    /// The unfiltered form of `items`. `None` until something is hidden.
    pub intact: Option<String>,
    pub count: usize,
    pub pages: u16,
    max_pages: u16,
    byte_limit: usize,
    keeps_intact: bool,
    visited: HashSet<Url>,
    hasher: RandomState,
    contents: HashSet<u64>,
}

impl Walk {
    pub fn new(first: Url, max_pages: u16, byte_limit: usize, keeps_intact: bool) -> Self {
        Self {
            next: Some(first),
            stop: None,
            items: "[".into(),
            intact: None,
            count: 0,
            pages: 0,
            max_pages,
            byte_limit,
            keeps_intact,
            visited: HashSet::new(),
            hasher: RandomState::new(),
            contents: HashSet::new(),
        }
    }

    /// The memory that the collected items use.
    pub fn bytes(&self) -> usize {
        self.items.len() + self.intact.as_ref().map_or(0, String::len)
    }

    /// Removes the items that have been joined so far, as a JSON array.
    pub fn take_items(&mut self) -> String {
        std::mem::replace(&mut self.items, "[".into()) + "]"
    }

    /// Adds the page that was fetched from `url`.
    pub fn add(&mut self, url: Url, page: Page) {
        match self.take(url, page) {
            Ok(next) => self.next = next,
            Err(stop) => self.stop = Some(stop),
        }
    }

    fn take(&mut self, url: Url, page: Page) -> Result<Option<Url>, Stop> {
        if page.count > 0 {
            if !self.contents.insert(self.hasher.hash_one(page.identity())) {
                return Err(Stop::Repeated);
            }
            // A page that does not fit is left whole for the next call.
            let has_items = self.items != "[";
            if has_items && self.bytes() + page.items.len() + ",]".len() > self.byte_limit {
                return Err(Stop::Limit { next: url });
            }
            let comma = if has_items { "," } else { "" };
            if self.keeps_intact && (page.intact.is_some() || self.intact.is_some()) {
                let intact = self.intact.get_or_insert_with(|| self.items.clone());
                intact.extend([comma, page.intact.as_ref().unwrap_or(&page.items)]);
            }
            self.items.extend([comma, &page.items]);
            self.count += page.count;
        }
        self.pages += 1;
        self.visited.insert(url);

        let Some(next) = page.next else { return Ok(None) };
        if self.visited.contains(&next) {
            Err(Stop::Repeated)
        } else if self.pages >= self.max_pages {
            Err(Stop::Limit { next })
        } else {
            Ok(Some(next))
        }
    }
}
