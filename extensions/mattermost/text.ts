// Mentions in what comes in, and keeping what goes out from meaning more than it says.
import type { Wording } from "claw/sdk";

const ZERO_WIDTH = "\u200b";
const MENTION = /(?<![\p{L}\d])@(?=[\w.-])/giu;
const CODE_OR_ESCAPE = [/^[> ]*```[^`\n]*\n[\s\S]*?\n[> ]*```$/, /\\[^\w@]/, /(?<!(?<!\\)`)`[^`\n]+`(?!`)/];
const anyOf = (pieces: RegExp[]): RegExp => new RegExp(pieces.map(({ source }) => source).join("|"), "gimu");

/** What must stay as it is, or is mended otherwise, comes first. */
const MEANINGFUL = anyOf([
  ...CODE_OR_ESCAPE,
  /https?:\/\/[^\s)]+/,
  MENTION,
  // A `!` before a link would make an image of it, which is fetched unasked.
  /!(?=\[)/,
  /&(?=#?\w+;)/,
]);
const ADDRESSES = anyOf([
  ...CODE_OR_ESCAPE,
  /\[(?:\\.|[^[\]\\\n])*\]\([^\s()]*\)/,
  // An address whose end is beyond doubt, and the start of any other.
  /(?<=^|[\s(*])(https?:\/\/[\w./?=&%#:+,-]*[a-z\d/=])(?=[.,;:!?)*]*(?:\s|$))/,
  /(:\/\/|www\d*\.)/,
]);
const HARMLESS: Record<string, string> = { "@": `@${ZERO_WIDTH}`, "!": "\\!", "&": "&amp;" };
const MARK = /https?:\/\/[^\s<>[\]`]+|[\\*_~`|[\]<>]|^[#-]/gm;

const safeAddress = (url: string): string =>
  url
    .replace(MENTION, "%40")
    .replace(/&(?=#\w+;|commat;)/g, "%26")
    .replaceAll("![", "!%5B");

/** Mattermost reads every post as Markdown, and has no switch for mentions. */
export function messageOf({ text, isPlain }: Wording): string {
  const markdown = isPlain ? text.replace(MARK, (found) => (found.length > 1 ? found : `\\${found}`)) : text;
  return markdown.replace(MEANINGFUL, (found) =>
    /^http/i.test(found) ? safeAddress(found) : (HARMLESS[found] ?? found),
  );
}

/** The server previews a bare address, and never a link. `hasBare` is for those that could not be made links. */
export function withLinks(markdown: string): { message: string; hasBare: boolean } {
  let hasBare = false;
  const message = markdown.replace(ADDRESSES, (found, address, doubtful) => {
    hasBare ||= Boolean(doubtful);
    return address ? `[${found.replaceAll("_", "\\_")}](${found})` : found;
  });
  return { message, hasBare };
}

/** Not a longer name, an e-mail address, or code. */
export function withoutMention(text: string, username: string): string {
  const name = username.replace(/\W/g, "\\$&");
  const mention = new RegExp(`(\`[^\`]*\`)|(?<![\\w/])@${name}(?![.-]*\\w)[:,]? ?`, "gi");
  return text.replace(mention, (_, code = "") => code);
}
