// An entry of the config that names a program or a server: what it runs, and which of its values are secrets.
import { existsSync } from "node:fs";
import { ClawError } from "../../../sdk/protocol/error.ts";
import { isRecord } from "../../state/config/key-path.ts";
import { isPlainSetting } from "../skills/settings.ts";
import { LOGIN_SECRET } from "./login.ts";

export interface Entry extends Record<string, unknown> {
  command?: string | undefined;
  args: string[];
  env: Record<string, string>;
  cwd?: string | undefined;
  url?: string | undefined;
  headers: Record<string, string>;
}

export interface EntrySecret {
  name: string;
  /** Absent for one that the entry only refers to. */
  value?: string | undefined;
  /** Where in a request to the entry's URL it goes. */
  place?: string | undefined;
}

const REFERENCE = /\{\{([A-Z_][A-Z0-9_]{0,127})\}\}/g;
const SECRET_FLAG = /^[\w-]*(key|token|secret|password)$/i;
/** A header that is written out within a longer text. */
const BEARER = /(?<=\bauthorization"?: *"?(?:bearer|basic|token) )[^\s",]+/gi;
const URL_PASSWORD = /^(\w[\w+]*:\/\/[^/:@]*:)([^/@]+)@/;
const SECRET_PARAMETER = /(key|token|secret|password|auth)$/i;
const SECRET_ENDING = /(key|token|secret|pass(word)?|pin)$/i;

const isFilePath = (value: string): boolean => value.startsWith("/") && existsSync(value);

/** A switch, a small number or a path is a setting even under a name such as AUTH_FILE, and must reach the program. */
function looksSecret(name: string, value: string): boolean {
  const isSetting = /^(true|false|\d{1,5})$|^[~.]?\//.test(value) || /_(mode|type|method)$/i.test(name);
  return (!isSetting || SECRET_ENDING.test(name)) && !isPlainSetting(name, value);
}

/** A principal's name, and the start of its tools' names, for a key of the config. */
export function instanceName(key: string): string {
  const name = key.toLowerCase().replace(/[^a-z0-9_-]+/g, "-");
  return name
    .replace(/_{2,}/g, "_")
    .slice(0, 64)
    .replace(/^[_-]+|[_-]+$/g, "");
}

const textsOf = (map: unknown): Record<string, string> =>
  Object.fromEntries(Object.entries(isRecord(map) ? map : {}).map(([name, value]) => [name, String(value)]));
const textOf = (value: unknown): string | undefined => (typeof value === "string" && value.trim()) || undefined;

/** A whole command line may stand for the program. The path of a file is one word, whatever spaces it has. */
export function wordsOf(command = ""): string[] {
  if (!/\s/.test(command) || existsSync(command)) return command ? [command] : [];
  const words = command.match(/(?:"[^"]*"|'[^']*'|\S)+/g) ?? [];
  return words.map((word) => word.replace(/"([^"]*)"|'([^']*)'/g, "$1$2"));
}

export function readEntry(written: unknown): Entry {
  const { command, args, env, cwd, workingDirectory, url, headers, ...rest } = Object(written);
  const [program, ...firstArgs] = wordsOf(textOf(command));
  const entry = {
    ...rest,
    command: program,
    args: [...firstArgs, ...(Array.isArray(args) ? args.map(String) : [])],
    env: textsOf(env),
    cwd: textOf(cwd ?? workingDirectory),
    url: textOf(command) ? undefined : textOf(url),
    headers: textsOf(headers),
  };
  if (secretsOf(entry).some(({ name }) => name === LOGIN_SECRET))
    throw new ClawError("INVALID_ENTRY", `It names ${LOGIN_SECRET}, which is where claw keeps a login`);
  if (entry.command) return entry;
  if (!entry.url) throw new ClawError("INVALID_ENTRY", 'It has neither a "command" nor a "url"');
  const address = URL.parse(entry.url);
  if (!address || !/^https?:$/.test(address.protocol))
    throw new ClawError("INVALID_ENTRY", 'Its "url" does not begin with http:// or https://');
  if (address.username || address.password)
    throw new ClawError("INVALID_ENTRY", 'Its "url" holds a login', "Put that in an Authorization header");
  return entry;
}

/** Gives the entry with `standIn`'s text for each secret: each `{{NAME}}`, and each value that looks like a key. */
export function replaceSecrets(entry: Entry, standIn: (secret: EntrySecret) => string): Entry {
  const valueOfName = new Map<string, string>();
  function hide(label: string, value: string, place: string | undefined): string {
    const wanted = label.toUpperCase().replace(/^\W+/, "").replace(/\W/g, "_").replace(/^\d/, "_$&");
    const name = (valueOfName.get(wanted) ?? value) === value ? wanted : `${wanted}_${valueOfName.size}`;
    valueOfName.set(name, value);
    return standIn({ name, value, place });
  }
  function replace(label: string, text: string, isSecret: boolean, place?: string): string {
    if (text.search(REFERENCE) >= 0) return text.replace(REFERENCE, (_, name) => standIn({ name, place }));
    if (text.search(BEARER) >= 0) return text.replace(BEARER, (value) => hide("BEARER_TOKEN", value, place));
    if (!isSecret || text === "" || isFilePath(text))
      return text.replace(URL_PASSWORD, (_, before, value) => `${before}${hide("PASSWORD", value, place)}@`);
    const scheme = (place && /^(bearer|basic|token) +/i.exec(text)?.[0]) || "";
    return scheme + hide(label, text.slice(scheme.length), place);
  }
  function replaceIn(map: Record<string, string>, placeOf: (key: string) => string | undefined): typeof map {
    const pairs = Object.entries(map).map(([key, text]) => [
      key,
      replace(key, text, looksSecret(key, text), placeOf(key)),
    ]);
    return Object.fromEntries(pairs);
  }
  const args = entry.args.map((argument, index) => {
    const [, flag = "", quote = "", value = ""] = /^(-[\w-]+|[A-Z_]+)=("?)(.*)\2$/s.exec(argument) ?? [];
    if (flag) return `${flag}=${quote}${replace(flag, value, SECRET_FLAG.test(flag))}${quote}`;
    const previous = entry.args[index - 1] ?? "";
    return replace(
      previous,
      argument,
      previous.startsWith("-") && SECRET_FLAG.test(previous) && !argument.startsWith("-"),
    );
  });
  const url = entry.url?.replace(/(?<=[?&])([\w.-]+)=([^&#]+)/g, (pair, key: string) => {
    const value = new URLSearchParams(pair).get(key) ?? "";
    const replaced = replace(key, value, SECRET_PARAMETER.test(key), `query:${key}`);
    return replaced === value ? pair : `${key}=${replaced}`;
  });
  const headers = replaceIn(entry.headers, (key) => `header:${key.toLowerCase()}`);
  return { ...entry, args, url, headers, env: replaceIn(entry.env, () => undefined) };
}

export function secretsOf(entry: Entry): EntrySecret[] {
  const secrets: EntrySecret[] = [];
  replaceSecrets(entry, (secret) => String(secrets.push(secret)));
  return secrets;
}
