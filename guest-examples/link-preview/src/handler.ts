// Fetches a page, and returns what a chat needs to show a preview of the link.

import { Parser } from "htmlparser2";
import { Abandon, handler, Retry } from "jobcell";
import { z } from "zod";

const Link = z.object({ url: z.url({ protocol: /^https?$/ }) });

export default handler(Link, async ({ url }) => {
  const response = await fetch(url, { headers: { accept: "text/html" }, signal: AbortSignal.timeout(10_000) });
  if (response.status === 429 || response.status >= 500) throw new Retry(`${url} answered ${response.status}`);
  if (!response.ok) throw new Abandon(`${url} answered ${response.status}`);

  const tags = readTags(await response.text());
  const image = tags.get("og:image");
  return {
    title: (tags.get("og:title") ?? tags.get("title"))?.trim(),
    description: tags.get("og:description") ?? tags.get("description"),
    image: image && new URL(image, response.url).href,
  };
});

/** The page's title, and its meta tags by name. */
function readTags(html: string): Map<string, string> {
  const tags = new Map<string, string>();
  let isInTitle = false;
  new Parser({
    onopentag(tag, { property, name = property, content }) {
      isInTitle = tag === "title" && !tags.has("title");
      if (tag === "meta" && name && content) tags.set(name, content);
    },
    ontext(text) {
      if (isInTitle) tags.set("title", (tags.get("title") ?? "") + text);
    },
    onclosetag() {
      isInTitle = false;
    },
  }).end(html);
  return tags;
}
