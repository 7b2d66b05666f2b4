// DingTalk has a message for plain text, and one for Markdown.
import type { Wording } from "claw/sdk";

export type Words = { content: string } | { title: string; text: string };

const TITLE_LENGTH = 40;
const ESCAPED = /\\([!-~])/g;
const ESCAPED_OR_ADDRESS = /\\[!-~]|https?:\/\/[\w!#$%&'()+,./:;=?@~-]+/g;
const CODE_OR_MARK = /```[\s\S]*?```|`[^`\n]*`|\\[!-~]|&(?=#?\w+;)|(?<!\n)\n(?!\n)/g;
/** It reads some HTML, and joins lines that do not end in two spaces. */
const REWRITTEN = new Map(Object.entries({ "\\<": "&lt;", "\\>": "&gt;", "&": "&amp;", "\n": "  \n" }));

export function wordsOf({ text, isPlain, withoutPreviews }: Wording): Words {
  if (isPlain) return { content: text };
  const bare = text.replace(ESCAPED, "$1");
  // With no style in it, it goes as plain text, which every client shows as it is.
  if (!/[*`[]|^> /m.test(text.replace(ESCAPED_OR_ADDRESS, ""))) {
    return { content: text.replace(ESCAPED_OR_ADDRESS, (found) => (found.startsWith("\\") ? found.slice(1) : found)) };
  }
  const markdown = text.replace(CODE_OR_MARK, (found) => REWRITTEN.get(found) ?? found);
  return {
    title: bare.replace(/[*`]/g, "").replace(/\s+/g, " ").trim().slice(0, TITLE_LENGTH).toWellFormed() || "…",
    // A client fetches an image as soon as it shows it.
    text: withoutPreviews ? markdown.replace(/!(?=\[)|<(?=img)/gi, "$&\u200b") : markdown,
  };
}
