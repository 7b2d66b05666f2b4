// A page as Markdown or plain text.
import { isProbablyReaderable, Readability } from "@mozilla/readability";
import { Parser } from "htmlparser2";
import { parseHTML } from "linkedom/worker";
import TurndownService from "turndown/lib/turndown.browser.es.js";

export interface Extracted {
  title?: string | undefined;
  text: string;
}

/** Past either, the libraries' cost would grow faster than the page, so it gives only its text. */
const MAX_ELEMENTS = 15_000;
const MAX_DEPTH = 120;
/** Past this the parser itself slows, and reading stops. */
const MAX_PARSED_DEPTH = 2000;
const UNSEEN = ["head", "script", "style", "noscript", "template", "svg", "iframe", "select"];
const HIDDEN = '[hidden], [style*="display:none"], [style*="display: none"]';
const BLOCKS = /^(p|div|br|li|tr|h[1-6]|section|article|blockquote|pre|dt|dd)$/;
/** An article with less of the page's words than this has probably missed the point, as on a list or an index. */
const LEAST_ARTICLE_SHARE = 0.15;

/** One pass, with no tree. */
function skim(html: string): Extracted & { isLarge: boolean } {
  const [words, title]: [string[], string[]] = [[], []];
  const open: string[] = [];
  let [elements, unseen, isLarge] = [0, 0, false];
  const parser = new Parser({
    onopentagname(name) {
      open.push(name);
      isLarge ||= ++elements > MAX_ELEMENTS || open.length > MAX_DEPTH;
      if (open.length > MAX_PARSED_DEPTH) parser.pause();
      if (UNSEEN.includes(name)) unseen++;
      words.push(BLOCKS.test(name) ? "\n" : /^t[dh]$/.test(name) ? " " : "");
    },
    onclosetag(name) {
      open.pop();
      if (UNSEEN.includes(name)) unseen--;
      if (BLOCKS.test(name)) words.push("\n");
    },
    ontext(text) {
      if (open.at(-1) === "title" && !open.includes("svg")) title.push(text);
      else if (unseen === 0) words.push(text.replace(/\s+/g, " "));
    },
  });
  parser.end(html);
  const lines = words
    .join("")
    .split("\n")
    .map((line) => line.trim());
  return { title: title.join("").trim() || undefined, text: lines.filter(Boolean).join("\n"), isLarge };
}

/** linkedom adds no `<body>` of its own to a page that leaves it out. */
function documentOf(html: string, url: string): Document {
  const { document } = parseHTML(`<!doctype html><html><head></head><body>${html}</body></html>`);
  const base = URL.parse(document.querySelector("base[href]")?.getAttribute("href") ?? "", url)?.href ?? url;
  for (const element of document.body.querySelectorAll(`${UNSEEN.join()}, title, base, ${HIDDEN}`)) element.remove();
  for (const wrapper of document.body.querySelectorAll("html, body")) wrapper.replaceWith(...wrapper.childNodes);
  for (const [selector, name] of [
    ["a[href]", "href"],
    ["img[src]", "src"],
  ] as const) {
    for (const element of document.querySelectorAll(selector)) {
      const target = URL.parse(element.getAttribute(name) ?? "", base);
      if (target && /^(https?|mailto):$/.test(target.protocol)) element.setAttribute(name, target.href);
      else element.removeAttribute(name);
    }
  }
  return document;
}

function markdownOf(root: HTMLElement): string {
  const service = new TurndownService({ headingStyle: "atx", codeBlockStyle: "fenced", bulletListMarker: "-" });
  // A table that holds another is there for layout.
  const isData = (node: Element): boolean => !node.closest("table")?.querySelector("table");
  service.addRule("cell", {
    filter: (node) => /^T[DH]$/.test(node.nodeName) && isData(node),
    replacement: (content) => ` ${content.trim().replace(/\s+/g, " ").replaceAll("|", "\\|")} |`,
  });
  service.addRule("row", {
    filter: (node) => node.nodeName === "TR" && isData(node),
    replacement(content, node) {
      const isFirst = node.closest("table")?.querySelector("tr") === node;
      return `\n|${content.trimEnd()}${isFirst ? `\n|${" --- |".repeat(node.children.length)}` : ""}`;
    },
  });
  service.addRule("rows", { filter: ["thead", "tbody", "tfoot"], replacement: (content) => content });
  // An empty cell would otherwise vanish, and shift the rest of its row.
  for (const cell of root.querySelectorAll("td, th")) if (!cell.textContent?.trim()) cell.append("-");
  return service.turndown(root);
}

export function extractPage(html: string, url: string, options: { asText: boolean; readability: boolean }): Extracted {
  const { title, text, isLarge } = skim(html);
  if (isLarge) return { title, text };
  const document = documentOf(html, url);
  const mayBeArticle = options.readability && isProbablyReaderable(document);
  const article = mayBeArticle
    ? new Readability(document, { serializer: (node) => node as HTMLElement, keepClasses: true }).parse()
    : null;
  const isArticle = (article?.length ?? 0) >= text.length * LEAST_ARTICLE_SHARE;
  // Readability takes its document apart.
  const root = (isArticle && article?.content) || (mayBeArticle ? documentOf(html, url) : document).body;
  return { title, text: options.asText ? skim(root.innerHTML).text : markdownOf(root) };
}
