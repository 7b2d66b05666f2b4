import { ClawError, defineExtension, markOutsideText, RecentAnswers, type ToolCall, type ToolResult } from "claw/sdk";
import { checkedUrl, download, type FetchSettings } from "./download.ts";
import { extract } from "./extract.ts";

interface Arguments {
  url: string;
  extractMode?: "markdown" | "text";
  maxChars?: number;
  offset?: number;
}

interface Page {
  finalUrl: string;
  status: number;
  contentType: string;
  title: string | undefined;
  text: string;
  isCut: boolean;
}

const PAGE_CHARS = 50_000;
const LEAST_PAGE_CHARS = 100;
const ERROR_PAGE_CHARS = 1000;
/** For the lines around the page's own text. */
const FRAME_CHARS = 700;

async function load(url: URL, asText: boolean, settings: FetchSettings, signal: AbortSignal): Promise<Page> {
  const got = await download(url, settings, signal);
  const extracting = extract(got, { asText, readability: settings.readability !== false });
  if (got.status >= 400) {
    const { text } = await extracting.catch(() => ({ text: "" }));
    const said = text && `\n${markOutsideText(text.slice(0, ERROR_PAGE_CHARS))}`;
    throw new ClawError("HTTP_ERROR", `${got.url} answered ${got.status}${said}`);
  }
  const { title, text } = await extracting;
  return {
    finalUrl: got.url,
    status: got.status,
    contentType: got.type,
    title: title?.slice(0, 200),
    text,
    isCut: got.isCut,
  };
}

function pageOf({ text, title, isCut, ...facts }: Page, offset: number, length: number): ToolResult {
  // Never between the halves of one character.
  const whole = (index: number): number => index + Number((text.codePointAt(index - 1) ?? 0) > 0xffff);
  const [start, end] = [whole(offset), Math.min(whole(offset + length), text.length)];
  const nextOffset = end < text.length ? end : undefined;
  const lines = [
    `${facts.finalUrl.slice(0, 300)} (${facts.contentType || "no type"}, ${text.length} characters)`,
    markOutsideText([start === 0 && title && `Title: ${title}`, text.slice(start, end)].filter(Boolean).join("\n\n")),
    text === "" && "The page has no text. If scripts draw it, use the browser.",
    nextOffset !== undefined && `To read on, fetch it again with offset ${nextOffset}.`,
    nextOffset === undefined && isCut && "The page goes on past the limit on size.",
  ];
  const details = { ...facts, title, length: text.length, truncated: nextOffset !== undefined || isCut, nextOffset };
  return { content: [{ type: "text", text: lines.filter(Boolean).join("\n") }], details };
}

export default defineExtension((claw) => {
  const settings: FetchSettings = Object(claw.settings.tools).web?.fetch ?? {};
  const recent = new RecentAnswers<Page>(settings.cacheTtlMinutes, ({ text }) => text.length);
  return {
    tools: {
      async web_fetch(
        { url: written, extractMode, maxChars, offset = 0 }: Arguments,
        call: ToolCall,
      ): Promise<ToolResult> {
        if (settings.enabled === false) throw new ClawError("TOOL_NOT_ALLOWED", "tools.web.fetch.enabled is false");
        const url = checkedUrl(written);
        const asText = extractMode === "text";
        const page = await recent.get(`${asText} ${url.href}`, () => load(url, asText, settings, call.signal));
        const { maxChars: usual = PAGE_CHARS, maxCharsCap = Math.max(usual, PAGE_CHARS) } = settings;
        const length = Math.min(maxChars ?? usual, maxCharsCap, call.maxResultChars - FRAME_CHARS);
        return pageOf(page, offset, Math.max(Math.floor(length), LEAST_PAGE_CHARS));
      },
    },
  };
});
