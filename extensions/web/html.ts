// A page as Markdown or plain text.
import { isProbablyReaderable, Readability } from "@mozilla/readability";
import { Parser } from "htmlparser2";
import { parseHTML } from "linkedom/worker";
import { MAX_URL_CHARS, MarkdownWriter } from "./markdown.ts";
import { type PageReader, parsePage } from "./parse.ts";

export interface Extracted {
  title?: string | undefined;
  text: string;
}

export interface PageOptions {
  asText: boolean;
  readability: boolean;
}

/** Readability's time grows with depth times size, and with the square of a row of siblings. It gets no page past these. */
const MAX_TAGS_AND_ENTITIES = 20_000;
const MAX_WEIGHT = 150_000;
const MAX_SIBLINGS = 1500;
const CHARS_OF_A_WEIGHT = 100;
/** An article with less of the page's words than this has probably missed the point, as on a list or an index. */
const LEAST_ARTICLE_SHARE = 0.15;
const MENUS = ["nav", "aside", "footer"];
const NOT_IN_A_CELL = /^(table|h[1-6]|pre|blockquote)$/;

interface Survey {
  title: string;
  base: string | undefined;
  chars: number;
  layoutTables: Set<number>;
}

/** What must be known of a page before it is written. */
async function survey(html: string, leftOut: string[]): Promise<Survey> {
  const found: Survey = { title: "", base: undefined, chars: 0, layoutTables: new Set() };
  const openTables: number[] = [];
  let tables = 0;
  let isInTitle = false;
  const reader: PageReader = {
    enter(name, { href }) {
      const table = openTables.at(-1);
      if (table !== undefined && NOT_IN_A_CELL.test(name)) found.layoutTables.add(table);
      if (name === "base" && href && href.length <= MAX_URL_CHARS) found.base ??= href;
      if (name === "table") {
        openTables.push(tables++);
        return () => openTables.pop();
      }
      if (name !== "title" || found.title) return undefined;
      isInTitle = true;
      return () => {
        isInTitle = false;
      };
    },
    text(text) {
      if (isInTitle) found.title += text;
      else found.chars += text.replace(/\s+/g, " ").length;
    },
  };
  await parsePage(html, reader, leftOut);
  return found;
}

/** Counts what is not shown too, since Readability works on all of the tree. */
function isTooLarge(html: string): boolean {
  if ((html.match(/[<&]/g)?.length ?? 0) > MAX_TAGS_AND_ENTITIES) return true;
  const children = [0];
  let weight = 0;
  let mostSiblings = 0;
  const parser = new Parser({
    onopentagname() {
      const siblings = (children.pop() ?? 0) + 1;
      mostSiblings = Math.max(mostSiblings, siblings);
      weight += children.push(siblings, 0);
    },
    onclosetag: () => children.pop(),
    ontext({ length }) {
      weight += (length * children.length) / CHARS_OF_A_WEIGHT;
    },
  });
  parser.end(html);
  return weight > MAX_WEIGHT || mostSiblings > MAX_SIBLINGS;
}

/** The HTML of a page's article, if it has one. `chars` is the length of all the page's text. */
function articleIn(html: string, chars: number): string | undefined {
  // linkedom adds no `<body>` of its own to a page that leaves it out.
  const { document } = parseHTML(`<!doctype html><html><head></head><body>${html}</body></html>`);
  for (const wrapper of document.body.querySelectorAll("html, head, body")) wrapper.replaceWith(...wrapper.childNodes);
  for (const title of document.body.querySelectorAll("title")) title.remove();
  const article = isProbablyReaderable(document) ? new Readability(document, { keepClasses: true }).parse() : null;
  return (article?.length ?? 0) >= chars * LEAST_ARTICLE_SHARE ? (article?.content ?? undefined) : undefined;
}

export async function extractPage(html: string, url: string, { asText, readability }: PageOptions): Promise<Extracted> {
  const isLarge = readability && isTooLarge(html);
  const leftOut = isLarge ? MENUS : [];
  const page = await survey(html, leftOut);
  const article = readability && !isLarge ? articleIn(html, page.chars) : undefined;
  const { layoutTables } = article ? await survey(article, leftOut) : page;
  const base = URL.parse(page.base ?? "", url)?.href ?? url;
  const writer = new MarkdownWriter({ base, asText, layoutTables });
  await parsePage(article ?? html, writer, ["title", ...leftOut]);
  return { title: page.title.replace(/\s+/g, " ").trim() || undefined, text: writer.result() };
}
