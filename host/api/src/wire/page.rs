//! Listings.

use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};

use crate::problem::Problem;

/// A listing. `next` is the cursor of the following page.
#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct Items<T> {
    pub items: Vec<T>,
    pub next: Option<String>,
}

impl<T> From<Vec<T>> for Items<T> {
    fn from(items: Vec<T>) -> Self {
        Self { items, next: None }
    }
}

impl<T> Items<T> {
    pub(crate) fn map<U>(self, change: impl FnMut(T) -> U) -> Items<U> {
        Items { items: self.items.into_iter().map(change).collect(), next: self.next }
    }
}

#[derive(Debug, Default, Serialize, Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
#[serde(default, deny_unknown_fields)]
pub struct PageQuery {
    /// The `next` of the page before.
    pub cursor: Option<String>,
    /// The default, and the most, is 2,000.
    pub limit: Option<usize>,
}

impl PageQuery {
    const MAX_LIMIT: usize = 2000;

    /// The page that it asks for, of all the items.
    pub(crate) fn cut<T>(&self, all: Vec<T>) -> Result<Items<T>, Problem> {
        let invalid = |_| {
            Problem::bad_request("this is not a valid cursor\nhelp: pass on the `next` of the page before")
        };
        let first: usize = self.cursor.as_deref().map_or(Ok(0), str::parse).map_err(invalid)?;
        let limit = self.limit.unwrap_or(Self::MAX_LIMIT).clamp(1, Self::MAX_LIMIT);
        let next = first.checked_add(limit).filter(|&next| next < all.len()).map(|next| next.to_string());
        Ok(Items { items: all.into_iter().skip(first).take(limit).collect(), next })
    }
}
