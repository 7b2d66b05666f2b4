// Mentions in what comes in, and keeping what goes out from meaning more than it says.
import type { Wording } from "claw/sdk";

const ZERO_WIDTH = "\u200b";
const MENTION = /(?<![\p{L}\d])@(?=[a-z_])/giu;
/** What must stay as it is, or is mended otherwise, comes first. */
const PIECES = [
  /^[> ]*```[^`\n]*\n[\s\S]*?\n[> ]*```$/,
  /\\[^\w@]/,
  /(?<!(?<!\\)`)`[^`\n]+`(?!`)/,
  /https?:\/\/[^\s)]+/,
  MENTION,
  // A `!` before a link would make an image of it, which is fetched unasked.
  /!(?=\[)/,
  /&(?=#?\w+;)/,
];
const MEANINGFUL = new RegExp(PIECES.map(({ source }) => source).join("|"), "gimu");
const HARMLESS: Record<string, string> = { "@": `@${ZERO_WIDTH}`, "!": "\\!", "&": "&amp;" };
const MARK = /https?:\/\/[^\s<>[\]`]+|[\\*_~`|[\]<>]|^[#-]/gm;

const safeAddress = (url: string): string => url.replace(MENTION, "%40").replaceAll("![", "!%5B");

/** Mattermost reads every post as Markdown, and has no switch for mentions. */
export function messageOf({ text, isPlain }: Wording): string {
  const markdown = isPlain ? text.replace(MARK, (found) => (found.length > 1 ? found : `\\${found}`)) : text;
  return markdown.replace(MEANINGFUL, (found) =>
    /^http/i.test(found) ? safeAddress(found) : (HARMLESS[found] ?? found),
  );
}

/** Not a longer name, an e-mail address, or code. */
export function withoutMention(text: string, username: string): string {
  const name = username.replace(/\W/g, "\\$&");
  const mention = new RegExp(`(\`[^\`]*\`)|(?<![\\w/])@${name}(?![.-]*\\w)[:,]? ?`, "gi");
  return text.replace(mention, (_, code = "") => code);
}
