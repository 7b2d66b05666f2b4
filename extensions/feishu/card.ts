// Every text goes as a card (JSON 2.0): it shows Markdown, takes buttons, and has no cap on its edits.
import type { Destination, Wording } from "claw/sdk";

export const TEXT_ELEMENT = "reply";
const SUMMARY_LENGTH = 80;
const CODE_OR_MARK = /```[\s\S]*?```|`[^`\n]*`|\\([!-~])|(`|&(?=#?\w+;))/g;

/** A press does not say what kind of chat it was in, so the button does. */
export interface ButtonValue {
  command: string;
  label: string;
  isDirect: boolean;
  thread?: string | undefined;
}

/** Feishu documents entities as the way to show a character that Markdown would read. */
export function cardMarkdown(text: string): string {
  const written = text.replace(CODE_OR_MARK, (code, escaped?: string, stray?: string) => {
    const character = escaped ?? stray;
    return character ? `&#${character.charCodeAt(0)};` : code;
  });
  // Such a tag is left only in code. No reading of where that code ends may make it ping.
  return written.replace(/<(?=at[\s>])/gi, "<\u200b");
}

export const isPerson = (chat: string): boolean => !chat.startsWith("oc_");

/** What a list of chats and a notification show. */
function summaryOf({ text, isPlain }: Wording): string {
  const words = isPlain ? text : text.replace(/\\(.)|[*~`]/g, "$1");
  return words.replace(/\s+/g, " ").trim().slice(0, SUMMARY_LENGTH).toWellFormed();
}

export function cardOf(action: Wording & Destination, isStreaming = false): string {
  const { text, isPlain, buttons = [], chat, thread } = action;
  const words = isPlain
    ? { tag: "div", text: { tag: "plain_text", content: text } }
    : { tag: "markdown", element_id: TEXT_ELEMENT, content: cardMarkdown(text) };
  const pressables = buttons.map(({ label, command }, index) => ({
    tag: "button",
    type: index === 0 ? "primary" : "default",
    text: { tag: "plain_text", content: label },
    behaviors: [
      { type: "callback", value: { command, label, isDirect: isPerson(chat), thread } satisfies ButtonValue },
    ],
  }));
  return JSON.stringify({
    schema: "2.0",
    config: {
      update_multi: true,
      streaming_mode: isStreaming,
      enable_forward: buttons.length === 0,
      summary: { content: summaryOf(action) },
    },
    body: { elements: [words, ...pressables] },
  });
}
