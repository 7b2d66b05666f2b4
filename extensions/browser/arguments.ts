// The tool's arguments, as its manifest describes them.
import { ClawError } from "claw/sdk";

export interface Field {
  ref?: string | number;
  selector?: string;
  type?: string;
  value?: string | number | boolean;
}

export interface Act {
  kind?: string;
  targetId?: string;
  timeoutMs?: number;
  ref?: string | number;
  selector?: string;
  doubleClick?: boolean;
  button?: "left" | "right" | "middle";
  modifiers?: string[];
  x?: number;
  y?: number;
  text?: string;
  submit?: boolean;
  slowly?: boolean;
  key?: string;
  delayMs?: number;
  startRef?: string | number;
  endRef?: string | number;
  values?: string[];
  fields?: Field[];
  width?: number;
  height?: number;
  timeMs?: number;
  textGone?: string;
  url?: string;
  loadState?: "load" | "domcontentloaded" | "networkidle";
  fn?: string;
  actions?: Act[];
}

export interface Arguments extends Act {
  action: string;
  profile?: string;
  target?: string;
  targetUrl?: string;
  label?: string;
  request?: Act;
  mode?: string;
  interactive?: boolean;
  compact?: boolean;
  labels?: boolean;
  depth?: number;
  frame?: string;
  query?: string;
  maxChars?: number;
  limit?: number;
  fullPage?: boolean;
  element?: string;
  type?: "png" | "jpeg";
  path?: string;
  paths?: string[];
  inputRef?: string | number;
  accept?: boolean;
  promptText?: string;
  level?: string;
  filter?: string;
  clear?: boolean;
  device?: string;
  colorScheme?: "light" | "dark" | "no-preference" | "none";
  timezoneId?: string;
  locale?: string;
}

export function required<Value>(value: Value | undefined, name: string): Value {
  if (value !== undefined) return value;
  throw new ClawError("INVALID_ARGUMENTS", `That needs "${name}"`);
}

/** Any other scheme would show the container's files or Chromium's own pages, which no gate guards. */
export function webAddress(written: string): string {
  const text = written.trim();
  if (text === "about:blank") return text;
  const hasScheme = /^[a-z][a-z0-9+.-]*:(?!\d+(?:[/?#]|$))/i.test(text);
  const isLocal = /^(localhost|[\d.]+|\[[\da-f:]+\])(?:[:/?#]|$)/i.test(text);
  const url = /^[/\\]/.test(text) ? null : URL.parse(hasScheme ? text : `${isLocal ? "http" : "https"}://${text}`);
  if (url?.protocol === "http:" || url?.protocol === "https:") return url.href;
  const message = `The browser opens only http and https addresses, and ${JSON.stringify(text.slice(0, 200))} is none`;
  throw new ClawError("INVALID_URL", message, "To show the owner a file of the workspace, use the canvas tool");
}
