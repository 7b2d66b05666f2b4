// Where a placeholder may become its value: for which hosts, in which one place, and encoded how.
import { ClawError } from "../../sdk/protocol/error.ts";
import type { Grant, SecretBinding } from "./grant.ts";
import { covers, formatTarget, type Target } from "./net-pattern.ts";
import { pathSegment } from "./secret-forms.ts";

export interface HttpMessage {
  /** With the query. */
  path: string;
  /** By name in lower case. */
  headers: ReadonlyMap<string, string>;
  body?: Uint8Array | undefined;
}

/** Makes a copy of a message with the value in its place. */
export type Fill<Message> = (value: string) => Message;

/** How secrets go into one kind of message. */
export interface SecretCarrier<Message> {
  /** Undefined unless the placeholder stands in its declared place. */
  locate(message: Message, binding: SecretBinding): Fill<Message> | undefined;
  mentions(message: Message, placeholder: string): boolean;
}

/** The secrets that a host may have been sent, and so may send back. */
export function boundTo({ secrets }: Grant, target: Target): SecretBinding[] {
  const wanted = formatTarget(target);
  return secrets.filter(({ hosts }) => hosts.some((pattern) => covers(pattern, wanted)));
}

/** Without TLS anyone on the way can read it, so only an exact `host:port` will do. */
export function mayReceive({ hosts }: SecretBinding, target: Target): boolean {
  const wanted = formatTarget(target);
  return target.tls ? hosts.some((pattern) => covers(pattern, wanted)) : hosts.includes(wanted);
}

const asBuffer = (bytes: Uint8Array): Buffer => Buffer.from(bytes.buffer, bytes.byteOffset, bytes.byteLength);
const swap = (text: string, placeholder: string, value: string): string => text.replaceAll(placeholder, () => value);

function placeOf(binding: SecretBinding): [kind: string, name: string] {
  const [kind = "", ...rest] = binding.in.split(":");
  return [kind, rest.join(":")];
}

function refuseControls(value: string, { name }: SecretBinding, place: string): void {
  if (!/\p{Cc}/u.test(value)) return;
  throw new ClawError(
    "SECRET_MALFORMED",
    `The secret ${name} holds a line break or another control character, which a ${place} cannot carry`,
    "Set it again, on one line",
  );
}

function inHeader(message: HttpMessage, name: string, binding: SecretBinding): Fill<HttpMessage> | undefined {
  const text = message.headers.get(name);
  if (!text?.includes(binding.placeholder)) return undefined;
  return (value) => {
    refuseControls(value, binding, "header");
    const filled = swap(text, binding.placeholder, Buffer.from(value).toString("latin1"));
    return { ...message, headers: new Map(message.headers).set(name, filled) };
  };
}

function inBasic(message: HttpMessage, placeholder: string): Fill<HttpMessage> | undefined {
  const [, encoded = ""] = /^basic +([\w+/=-]+)$/i.exec(message.headers.get("authorization") ?? "") ?? [];
  const login = Buffer.from(encoded, "base64").toString();
  if (!login.includes(placeholder)) return undefined;
  return (value) => {
    const filled = Buffer.from(swap(login, placeholder, value)).toString("base64");
    return { ...message, headers: new Map(message.headers).set("authorization", `Basic ${filled}`) };
  };
}

/** Other parameters keep their bytes, since a signature may cover them. */
function inQuery(message: HttpMessage, name: string, placeholder: string): Fill<HttpMessage> | undefined {
  const start = message.path.indexOf("?") + 1;
  const pairs = start > 0 ? message.path.slice(start).split("&") : [];
  const textOf = (pair = ""): string => new URLSearchParams(`&${pair}`).get(name) ?? "";
  const index = pairs.findIndex((pair) => textOf(pair).includes(placeholder));
  if (index < 0) return undefined;
  return (value) => {
    const filled = encodeURIComponent(swap(textOf(pairs[index]), placeholder, value).toWellFormed());
    return { ...message, path: message.path.slice(0, start) + pairs.with(index, `${name}=${filled}`).join("&") };
  };
}

function inPath(message: HttpMessage, template: string, placeholder: string): Fill<HttpMessage> | undefined {
  const render = (text: string): string => template.replace("{}", () => text);
  const start = [placeholder, encodeURIComponent(placeholder)].map(render).find((it) => message.path.startsWith(it));
  if (start === undefined) return undefined;
  return (value) => ({ ...message, path: render(pathSegment(value)) + message.path.slice(start.length) });
}

// A body is written out anew, so that no repeated key or second syntax in it lets a server see the value elsewhere.

function inForm(text: string, name: string, placeholder: string): Fill<string> | undefined {
  const form = new URLSearchParams(text);
  const field = form.get(name);
  if (!field?.includes(placeholder)) return undefined;
  return (value) => {
    form.set(name, swap(field, placeholder, value));
    return form.toString();
  };
}

/** Keeps numbers as they were written: an id may have more digits than a double holds. */
function parseExactly(text: string): unknown {
  const { rawJSON } = JSON as unknown as { rawJSON(source: string | undefined): unknown };
  try {
    return JSON.parse(text, (_key: string, value: unknown, context?: { source?: string }) =>
      typeof value === "number" ? rawJSON(context?.source) : value,
    );
  } catch {
    return undefined;
  }
}

function inJson(text: string, keys: string[], placeholder: string): Fill<string> | undefined {
  if (!text.includes(placeholder)) return undefined;
  const own = (parent: unknown, key: string): unknown =>
    typeof parent === "object" && parent !== null ? Object.getOwnPropertyDescriptor(parent, key)?.value : undefined;
  const root = parseExactly(text);
  const parent = keys.slice(0, -1).reduce(own, root);
  const key = keys.at(-1) ?? "";
  const field = own(parent, key);
  if (typeof field !== "string" || !field.includes(placeholder)) return undefined;
  return (value) => {
    Object.defineProperty(parent, key, { value: swap(field, placeholder, value) });
    return JSON.stringify(root).replaceAll("&", "\\u0026");
  };
}

function inBody(message: HttpMessage, name: string, placeholder: string): Fill<HttpMessage> | undefined {
  if (!message.body) return undefined;
  const type = message.headers.get("content-type")?.split(";")[0]?.trim().toLowerCase() ?? "";
  const isForm = type === "application/x-www-form-urlencoded";
  if (!isForm && !/^application\/([\w.-]+\+)?json$/.test(type)) return undefined;
  const text = new TextDecoder().decode(message.body);
  const fill = isForm ? inForm(text, name, placeholder) : inJson(text, [name], placeholder);
  return fill && ((value) => ({ ...message, body: Buffer.from(fill(value)) }));
}

export const HTTP_REQUEST: SecretCarrier<HttpMessage> = {
  locate(message, binding) {
    const [kind, name] = placeOf(binding);
    if (kind === "header") return inHeader(message, name.toLowerCase(), binding);
    if (kind === "basic") return inBasic(message, binding.placeholder);
    if (kind === "query") return inQuery(message, name, binding.placeholder);
    if (kind === "path") return inPath(message, name, binding.placeholder);
    return kind === "body" ? inBody(message, name, binding.placeholder) : undefined;
  },
  mentions: (message, placeholder) =>
    [message.path, ...message.headers.values()].some((text) => text.includes(placeholder)) ||
    inBasic(message, placeholder) !== undefined ||
    (message.body !== undefined && asBuffer(message.body).includes(placeholder)),
};

/** The first bytes of a TCP connection. Any later line might go on a message that an earlier write began. */
export const FIRST_WRITE: SecretCarrier<Uint8Array> = {
  locate(bytes, binding) {
    const [kind, word] = placeOf(binding);
    const lineOf = (mark: string, text: string): Buffer => Buffer.from(`${word} ${mark}${text}\r\n`);
    const mark = ["", ":"].find((each) => asBuffer(bytes).equals(lineOf(each, binding.placeholder)));
    if (kind !== "line" || mark === undefined) return undefined;
    return (value) => {
      refuseControls(value, binding, "line");
      return lineOf(mark, value);
    };
  },
  mentions: (bytes, placeholder) => asBuffer(bytes).includes(placeholder),
};

export const TEXT_FRAME: SecretCarrier<string> = {
  locate(text, binding) {
    const [kind, name] = placeOf(binding);
    return kind === "frame" ? inJson(text, name.split("."), binding.placeholder) : undefined;
  },
  mentions: (text, placeholder) => text.includes(placeholder),
};
