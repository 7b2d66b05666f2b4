// Writes Markdown as a page is parsed. The converters that work on a tree take time that grows with the square of a
// table's, a list's or a blank's length. The one-pass mdream keeps hidden text, and stalls on nested quotations.
import type { Attributes, PageReader } from "./parse.ts";

type Ending = (() => void) | undefined;

export interface MarkdownOptions {
  /** What relative addresses start from. */
  base: string;
  /** Leaves out all marks but those of lists and tables. */
  asText: boolean;
  /** By their order in the page: the tables that are there for layout. */
  layoutTables: Set<number>;
}

interface Table {
  isData: boolean;
  rows: number;
  /** In the current row. */
  cells: number;
}

interface CodeBlock {
  language: string;
  parts: string[];
}

export const MAX_URL_CHARS = 2000;
/** Short links to a long base could otherwise give a text far larger than its page. */
const MAX_LINKED_CHARS = 2_000_000;
const MAX_INDENTS = 10;
const MAX_SPAN = 20;
const PARAGRAPHS = /^(p|h[1-6]|ul|ol|dl|table|blockquote|pre|figure|details|section|article|header|footer|main|hr)$/;
const LINES = /^(div|br|li|dt|dd|tr|td|th|caption|figcaption|summary|nav|aside|form|address|center)$/;
const MARKS = new Map(Object.entries({ strong: "**", b: "**", em: "_", i: "_", del: "~~", s: "~~" }));

const languageOf = ({ class: classes = "" }: Attributes): string =>
  /\blang(?:uage)?-([\w+#-]{1,30})/.exec(classes)?.[1] ?? "";

export class MarkdownWriter implements PageReader {
  readonly #options: MarkdownOptions;
  readonly #parts: string[] = [];
  /** What begins a line in each open list item and quotation. */
  readonly #indents: { next: string; later: string }[] = [];
  readonly #lists: { number: number | undefined }[] = [];
  readonly #tables: Table[] = [];
  /** These wait for the next word, so that an element with no text leaves nothing. */
  #due = { newlines: 0, space: false, marks: "" };
  /** How many elements of each sort are open. A line cannot break within a cell, a heading or a link. */
  readonly #within = { line: 0, cell: 0, code: 0, anchor: 0 };
  #codeBlock: CodeBlock | undefined;
  #tablesSeen = 0;
  #linkedChars = 0;

  constructor(options: MarkdownOptions) {
    this.#options = options;
  }

  result(): string {
    return this.#parts.join("");
  }

  text(text: string): void {
    if (this.#codeBlock) {
      this.#codeBlock.parts.push(text);
      return;
    }
    const spaced = text.replace(/\s+/g, " ");
    const words = spaced.trim();
    // A heading's link to itself.
    if (this.#within.anchor > 0 && /^[#¶§]$/.test(words)) return;
    this.#due.space ||= spaced.startsWith(" ");
    if (words) this.#write(this.#within.cell > 0 ? words.replaceAll("|", "\\|") : words);
    this.#due.space ||= spaced.endsWith(" ");
  }

  enter(name: string, attributes: Attributes): Ending {
    const isData = name === "table" && !this.#options.layoutTables.has(this.#tablesSeen++);
    if (this.#codeBlock) return enterInCode(this.#codeBlock, name, attributes);
    const table = this.#tables.at(-1);
    if (/^t[dh]$/.test(name) && table?.isData && this.#within.line === 0) return this.#cell(table, attributes);
    const newlines = PARAGRAPHS.test(name) ? 2 : LINES.test(name) ? 1 : 0;
    if (newlines === 0) return this.#options.asText ? undefined : this.#inline(name, attributes);
    this.#break(newlines);
    const end = this.#within.line > 0 ? undefined : this.#block(name, attributes, isData);
    return () => {
      end?.();
      this.#break(newlines);
    };
  }

  #block(name: string, attributes: Attributes, isData: boolean): Ending {
    const table = this.#tables.at(-1);
    if (name === "pre") return this.#fenced(attributes);
    if (name === "table") return inside(this.#tables, { isData, rows: 0, cells: 0 });
    if (name === "tr" && table?.isData) return this.#row(table);
    if (name === "ul") return inside(this.#lists, { number: undefined });
    if (name === "ol") return inside(this.#lists, { number: Number.parseInt(attributes.start ?? "", 10) || 1 });
    if (name === "li") {
      const list = this.#lists.at(-1);
      const bullet = list?.number === undefined ? "- " : `${list.number++}. `;
      return inside(this.#indents, { next: bullet, later: " ".repeat(bullet.length) });
    }
    if (this.#options.asText) return undefined;
    if (name === "blockquote") return inside(this.#indents, { next: "> ", later: "> " });
    const level = Number(/^h([1-6])$/.exec(name)?.[1]);
    return level ? both(this.#wrap(`${"#".repeat(level)} `, ""), this.#count("line")) : undefined;
  }

  #inline(name: string, { href, src, alt = "" }: Attributes): Ending {
    if (this.#within.code > 0) return undefined;
    if (/^(code|kbd|samp|tt)$/.test(name)) return both(this.#wrap("`", "`"), this.#count("code"));
    if (name === "a" && href?.startsWith("#")) return this.#count("anchor");
    if (name === "a" && href) {
      const target = this.#address(href);
      return target ? both(this.#wrap("[", `](${target})`), this.#count("line")) : undefined;
    }
    if (name === "img") {
      const target = src && this.#address(src);
      if (target) this.#write(`![${alt.replace(/\s+/g, " ")}](${target})`);
    }
    const mark = MARKS.get(name);
    return mark ? this.#wrap(mark, mark) : undefined;
  }

  #row(table: Table): Ending {
    table.cells = 0;
    return () => {
      if (table.cells === 0 || table.rows++ > 0) return;
      this.#break(1);
      this.#write(`|${" --- |".repeat(table.cells)}`);
    };
  }

  #cell(table: Table, { colspan }: Attributes): Ending {
    const span = Math.min(Math.max(Number.parseInt(colspan ?? "", 10) || 1, 1), MAX_SPAN);
    if (table.cells === 0) this.#write("|");
    table.cells += span;
    this.#due.space = true;
    const leave = both(this.#count("line"), this.#count("cell"));
    return () => {
      leave();
      this.#due.space = false;
      this.#write(" |".repeat(span));
    };
  }

  #fenced(attributes: Attributes): Ending {
    const block: CodeBlock = { language: languageOf(attributes), parts: [] };
    this.#codeBlock = block;
    return () => {
      this.#codeBlock = undefined;
      const code = block.parts.join("").replace(/\r\n?/g, "\n").replace(/^\n+/, "").trimEnd();
      if (!code) return;
      const longest = (code.match(/`+/g) ?? []).reduce((most, { length }) => Math.max(most, length), 2);
      const fence = "`".repeat(longest + 1);
      const text = this.#options.asText ? code : `${fence}${block.language}\n${code}\n${fence}`;
      for (const line of this.#indents.length > 0 ? text.split("\n") : [text]) {
        this.#write(line);
        this.#break(1);
      }
    };
  }

  #address(written: string): string | undefined {
    if (written.length > MAX_URL_CHARS || this.#linkedChars > MAX_LINKED_CHARS) return undefined;
    const url = URL.parse(written, this.#options.base);
    this.#linkedChars += url?.href.length ?? written.length;
    return url && /^(https?|mailto):$/.test(url.protocol) ? url.href.replace(/[()]/g, "\\$&") : undefined;
  }

  #count(sort: "line" | "cell" | "code" | "anchor"): () => void {
    this.#within[sort]++;
    return () => this.#within[sort]--;
  }

  #wrap(opening: string, closing: string): () => void {
    const [{ marks }, written] = [this.#due, this.#parts.length];
    this.#due.marks += opening;
    return () => {
      if (this.#parts.length > written) this.#parts.push(closing);
      else this.#due.marks = marks;
    };
  }

  #break(newlines: number): void {
    if (this.#within.line > 0) this.#due.space = true;
    else this.#due.newlines = Math.max(this.#due.newlines, this.#indents.length > 0 ? 1 : newlines);
  }

  #write(text: string): void {
    const { newlines, space, marks } = this.#due;
    const isFirst = this.#parts.length === 0;
    let lead = space ? " " : "";
    if (isFirst || newlines > 0) {
      lead = isFirst ? "" : "\n".repeat(newlines);
      for (const indent of this.#indents.slice(-MAX_INDENTS)) {
        lead += indent.next;
        indent.next = indent.later;
      }
    }
    this.#parts.push(lead + marks + text);
    this.#due = { newlines: 0, space: false, marks: "" };
  }
}

function enterInCode(block: CodeBlock, name: string, attributes: Attributes): Ending {
  block.language ||= languageOf(attributes);
  if (name === "button") return forgetting(block.parts);
  if (name !== "code" && !LINES.test(name)) return undefined;
  return () => (name === "br" || !block.parts.at(-1)?.endsWith("\n")) && block.parts.push("\n");
}

/** Takes back what is added until the element ends. */
function forgetting(parts: string[]): Ending {
  const { length } = parts;
  return () => parts.splice(length);
}

function inside<Item>(stack: Item[], item: Item): Ending {
  stack.push(item);
  return () => stack.pop();
}

function both(first: () => void, second: () => void): () => void {
  return () => {
    first();
    second();
  };
}
