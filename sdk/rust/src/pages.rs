//! Reads a list that the host gives a page at a time.

pub(crate) fn paged<T>(
    page_after: impl Fn(Option<&str>) -> Vec<T>,
    name: fn(&T) -> &str,
    mut after: Option<String>,
) -> impl Iterator<Item = T> {
    let next_page = move || {
        let page = page_after(after.as_deref());
        after = Some(name(page.last()?).into());
        Some(page)
    };
    std::iter::from_fn(next_page).flatten()
}
