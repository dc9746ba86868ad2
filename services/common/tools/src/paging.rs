//! The one way to page a list: fetch an item more than was asked for, to learn if more follow.

use crate::ToolError;

/// The most items on a page.
#[derive(Clone, Copy, Debug)]
pub struct PageSize(usize);

impl PageSize {
    pub fn new(limit: impl Into<usize>) -> Self {
        Self(limit.into())
    }

    /// How many items to ask the store for.
    pub fn to_fetch(self) -> u32 {
        u32::try_from(self.0).unwrap_or(u32::MAX).saturating_add(1)
    }

    /// Cuts what was fetched to a page. If more follow, the cursor is made of the page's last item.
    pub fn cut<T>(
        self,
        mut fetched: Vec<T>,
        cursor_after: impl FnOnce(&T) -> String,
    ) -> (Vec<T>, Option<String>) {
        let has_more = fetched.len() > self.0;
        fetched.truncate(self.0);
        let next_cursor = fetched.last().filter(|_| has_more).map(cursor_after);
        (fetched, next_cursor)
    }
}

pub fn bad_cursor() -> ToolError {
    ToolError::invalid("`cursor` must be the `next_cursor` of the page before.")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn pages_hold_every_item_once_and_none_is_empty() {
        for (total, limit) in (1..8).flat_map(|total| (1..8_u8).map(move |limit| (total, limit))) {
            let (size, mut seen, mut cursor) =
                (PageSize::new(limit), Vec::new(), Some("0".to_owned()));
            while let Some(after) = cursor {
                let rest = after.parse::<u8>().unwrap() + 1..=total;
                let page;
                (page, cursor) =
                    size.cut(rest.take(size.to_fetch() as usize).collect(), u8::to_string);
                assert!((1..=limit.into()).contains(&page.len()));
                seen.extend(page);
            }
            assert_eq!(seen, Vec::from_iter(1..=total));
        }
    }
}
