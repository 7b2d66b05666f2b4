// From the words, flags or pasted JSON of `claw mcp add` to entries for the config.
import { createReadStream, existsSync, statSync } from "node:fs";
import { type Entry, instanceName, readEntry, replaceSecrets } from "../../../../core/host/instances/entry.ts";
import { resolveUserPath } from "../../../../core/state/paths.ts";
import {
  isBlank,
  looksLikeJson,
  MAX_PASTE_BYTES,
  normalize,
  serversIn,
  type Written,
} from "../../../../registry/analysis/server-entries.ts";
import { ClawError, describeError } from "../../../../sdk/protocol/error.ts";
import { type JsonOption, oneLine, say, warn } from "../../output.ts";

type Texts = "command" | "cwd" | "url" | "transport" | "auth" | "oauthScope" | "include" | "exclude" | "file";

export interface Options
  extends JsonOption,
    Partial<Record<Texts, string> & Record<"arg" | "env" | "header", string[]>> {
  timeout?: number;
  connectTimeout?: number;
  readOnly?: boolean;
  probe: boolean;
  yes?: boolean;
}

export interface Addition {
  key: string;
  entry: Written;
  /** Undefined for one that the entry refers to, and null for one that was left blank. */
  secrets: Map<string, string | null | undefined>;
}

const usage = (message: string): ClawError => new ClawError("USAGE", message, "See `claw mcp add --help`");

const here = (path: string): string => resolveUserPath(path, process.cwd());

const isFile = (path: string): boolean => existsSync(here(path)) && statSync(here(path)).isFile();

async function readPaste(file = "-"): Promise<string> {
  if (file !== "-" && !isFile(file)) throw usage(`There is no file ${file}`);
  if (file === "-" && process.stdin.isTTY) say("Paste the JSON, then press Ctrl-D:");
  let bytes = Buffer.alloc(0);
  for await (const chunk of file === "-" ? process.stdin : createReadStream(here(file))) {
    bytes = Buffer.concat([bytes, chunk]);
    if (bytes.length > MAX_PASTE_BYTES) throw usage("The JSON is over the limit of 1 MiB");
  }
  return new TextDecoder().decode(bytes);
}

export async function serversNamed(words: string[], options: Options): Promise<[string, Written][]> {
  const isSource = (word = ""): boolean => looksLikeJson(word) || word === "-" || /\.(json[c5]?|md|txt)$/i.test(word);
  const isAlone = words.length === 1 && !options.command && !options.url && isFile(words[0] ?? "");
  const [name, first, ...rest] = isSource(words[0]) || isAlone ? [undefined, ...words] : words;
  if (first !== undefined && looksLikeJson(first)) return serversIn(first, name);
  if (!options.command && !options.url && (first === undefined || isAlone || isSource(first))) {
    if (/^https?:/.test(name ?? "")) throw usage("Give the server a name before its URL");
    return serversIn(await readPaste(options.file ?? first), name);
  }
  if (!name || first?.startsWith("-")) throw usage("Give the server a name first");
  const url = options.url ?? (/^\w+:\/\//.test(first ?? "") ? first : undefined);
  const given = [options.command ?? [], first ?? [], rest.flatMap((word) => word ?? []), options.arg ?? []].flat();
  return [[name, url ? { url } : { command: given[0], args: given.slice(1) }]];
}

function pairs(list: string[] | undefined, flag: string): Written {
  return Object.fromEntries(
    (list ?? []).map((text) => {
      const [, name, value] = /^([\w.-]+)\s*[:=]\s*(.*)$/s.exec(text) ?? [];
      if (!name) throw usage(`${flag} takes a name and a value`);
      return [name, value];
    }),
  );
}

function withOptions(given: Written, options: Options): Written {
  const { cwd, transport, auth, oauthScope, include, exclude, timeout, connectTimeout } = options;
  const names = (text: string | undefined): string[] | undefined => text?.split(",").map((name) => name.trim());
  const extra = {
    cwd,
    transport,
    auth,
    oauth: oauthScope && { scope: oauthScope },
    env: options.env && { ...Object(given.env), ...pairs(options.env, "--env") },
    headers: options.header && { ...Object(given.headers), ...pairs(options.header, "--header") },
    toolFilter: (include || exclude) && { include: names(include), exclude: names(exclude) },
    requestTimeoutMs: timeout && timeout * 1000,
    connectionTimeoutMs: connectTimeout && connectTimeout * 1000,
  };
  return { ...given, ...Object.fromEntries(Object.entries(extra).filter(([, value]) => value)) };
}

/** The gateway runs elsewhere than this shell does. */
function withWholePaths(entry: Entry): Entry {
  if (entry.cwd) return { ...entry, cwd: here(entry.cwd) };
  const whole = (word: string): string => (/^[^-~@].*[./]|^\./.test(word) && existsSync(word) ? here(word) : word);
  return {
    ...entry,
    command: entry.command?.includes("/") ? whole(entry.command) : entry.command,
    args: entry.args.map(whole),
  };
}

export function prepare([key, given]: [string, Written], options: Options): Addition {
  try {
    if (!instanceName(key)) throw new ClawError("INVALID_SERVER", "Its name needs a letter from a to z");
    const { entry: plain, ignored } = normalize(withOptions(given, options));
    if (ignored.length > 0) warn(oneLine(`claw has no use for ${ignored.join(", ")} in "${key}"`));
    const secrets: Addition["secrets"] = new Map();
    const entry = replaceSecrets(withWholePaths(readEntry(plain)), ({ name, value }) => {
      const variable = /^\$(?:\{(?:env:)?([A-Z_][A-Z0-9_]*)\}|([A-Z_][A-Z0-9_]*))$/.exec(value ?? "");
      if (variable) return `\${${variable[1] ?? variable[2]}}`;
      secrets.set(name, value && isBlank(value) ? null : value);
      return `{{${name}}}`;
    });
    const isEmpty = (value: unknown): boolean =>
      value == null || (typeof value === "object" && Object.keys(value).length === 0);
    return { key, secrets, entry: Object.fromEntries(Object.entries(entry).filter(([, value]) => !isEmpty(value))) };
  } catch (error) {
    throw new ClawError("INVALID_SERVER", oneLine(`Cannot add "${key}": ${describeError(error)}`));
  }
}
