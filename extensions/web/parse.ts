import { Parser } from "htmlparser2";

export type Attributes = Record<string, string | undefined>;

export interface PageReader {
  /** May give what is to be done where the element ends. */
  enter(name: string, attributes: Attributes): (() => void) | undefined;
  text(text: string): void;
}

/** Past this the parser slows, and reading stops. */
const MAX_DEPTH = 2000;
const PIECE_CHARS = 32_000;
const UNSEEN = new Set(["script", "style", "noscript", "template", "svg", "iframe", "select"]);

const isUnseen = (name: string, { hidden, style = "" }: Attributes): boolean =>
  UNSEEN.has(name) || (hidden !== undefined && hidden !== "until-found") || /display: ?none/i.test(style);

/** Tells `reader` of what a visitor would see, in one pass and with no tree. */
export async function parsePage(html: string, reader: PageReader, leftOut: string[] = []): Promise<void> {
  const endings: ((() => void) | undefined)[] = [];
  let unseen = 0;
  let isTooDeep = false;
  const parser = new Parser({
    onopentag(name, attributes) {
      if (unseen > 0 || isUnseen(name, attributes) || leftOut.includes(name)) {
        unseen++;
        endings.push(() => unseen--);
      } else {
        endings.push(reader.enter(name, attributes));
      }
      isTooDeep = endings.length > MAX_DEPTH;
      if (isTooDeep) parser.pause();
    },
    onclosetag: () => endings.pop()?.(),
    ontext(text) {
      if (unseen === 0) reader.text(text);
    },
  });
  for (let start = 0; start < html.length && !isTooDeep; start += PIECE_CHARS) {
    // Other calls get their turn, and a long page is not taken for a stall.
    if (start > 0) await new Promise((resolve) => setTimeout(resolve));
    parser.write(html.slice(start, start + PIECE_CHARS));
  }
  parser.end();
}
