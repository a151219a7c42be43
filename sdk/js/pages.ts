// Reads a list that the host gives a page at a time.

export function* paged<T>(pageAfter: (after: string | undefined) => T[], name: (item: T) => string, after?: string): Generator<T, void> {
  for (let page = pageAfter(after); page.length > 0; page = pageAfter(name(page.at(-1) as T))) yield* page;
}
