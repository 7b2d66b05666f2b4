// Finds the environment variables that hold credentials, and the hosts and the one place to which each is sent.

import { type Contact, makesRequest, patternOf } from "./contacts.ts";
import { ASSIGNMENT, MAX_CREDENTIALS, MAX_USES, SECRET_WORD, type Use, usesIn, WORD } from "./credential-uses.ts";
import type { Line } from "./lines.ts";
import type { TextFile } from "./package-text.ts";

export interface Placement {
  hosts: string[];
  in: string;
}

const CREDENTIAL =
  /^(?=[A-Z][A-Z\d_]{1,127}$)(?!.*(PUBLIC|PAGE|NEXT|DOC|MAX)_)(.*(KEY|TOKEN|SECRET|PASSWORD)|.*_(PAT|PASS|AUTH|COOKIE|JWT))$/;
const ENV_READ =
  /(?:\benv(?:iron)?(?:\.get)?|[gG]et_?[eE]nv\w{0,10}|\bsecrets)(?:\??\.|[[(]\s?["'])([A-Z][A-Z\d_]{1,127})\b/g;
const SHELL_READ = /\$\{?([A-Z][A-Z\d_]{1,127})\b/g;
const QUOTED_NAME = /["']([A-Z][A-Z\d_]{1,60}_API_KEY)["']/g;
const EXPORTED_NAME = /\bexport ([A-Z][A-Z\d]{1,30}_[A-Z\d_]{3,60})=/g;
const COMMON_WORDS = /^(API|KEY|TOKEN|SECRET|ACCESS|AUTH|APP|BOT|CLIENT|PASSWORD|BEARER|USER|.{0,2})$/;

const isShellLike = ({ language }: Line): boolean => language !== "python" && language !== "javascript";

/** In a script any read counts. In instructions only a request does, since guides are full of sample variables. */
function variablesRead(file: TextFile): string[] {
  const computed = new Set<string>();
  const names: string[] = [];
  for (const line of file.lines) {
    if (line.kind === "comment") continue;
    const { text } = line;
    const read = [...text.matchAll(ENV_READ), ...(isShellLike(line) ? text.matchAll(SHELL_READ) : [])];
    const assigned = ASSIGNMENT.exec(text)?.[1] ?? /^(?:for |read .{0,200}?)\b([A-Z_]{3,128})( in |$)/.exec(text)?.[1];
    const isComputed = file.role === "script" || /=["']?[$`]/.test(text);
    if (assigned && isShellLike(line) && isComputed && !read.some(([, name]) => name === assigned))
      computed.add(assigned);
    const told = file.role === "script" ? QUOTED_NAME : EXPORTED_NAME;
    for (const [, name = ""] of text.matchAll(told)) if (CREDENTIAL.test(name) && !computed.has(name)) names.push(name);
    if (file.role !== "script" && !makesRequest(text) && !/authorization|x-api-key/i.test(text)) continue;
    for (const [, name = ""] of read) if (CREDENTIAL.test(name) && !computed.has(name)) names.push(name);
  }
  return names;
}

/** `TIDES_API_KEY` is named after `api.tides.example`, but `HUB_TOKEN` not after `github.com`. */
function isNamedAfter(name: string, host: string): boolean {
  const labels = host.toUpperCase().split(/[.-]/, 8);
  const tails = labels.map((_, index) => labels.slice(index).join(""));
  return name.split("_").some((part) => !COMMON_WORDS.test(part) && tails.some((tail) => tail.startsWith(part)));
}

/** Where the request of this use goes: the URL or base variable on its line, else the closest one that fits. */
function destinations(name: string, { file, index, addressVariables }: Use, contacts: Contact[]): Contact[] {
  const inFile = contacts.filter((contact) => contact.file === file);
  const on = (line: Line | undefined): Contact[] => {
    const words = new Set(line?.text.slice(0, 2000).match(WORD));
    const written = inFile.filter((contact) => contact.line === line);
    if (written.length > 0) return written;
    // A name such as `url` is given many values: the last one before the line is meant.
    const named = inFile.filter((it) => it.variable && words.has(it.variable) && it.line.number < (line?.number ?? 0));
    return named.slice(-1);
  };
  const line = file.lines[index];
  const own = on(line);
  if (own.length > 0 || /:\/\/|\$\{?\w{0,40}(URL|HOST)/.test(line?.text.slice(0, 2000) ?? "")) return own;
  // `HUB_TOKEN` goes to `HUB_URL`. If the package gives that no default, only the owner knows the host.
  const sibling = new RegExp(`\\b${name.replace(/(_API)?_[A-Z]+$/, "")}_(BASE_|API_)?(URL|HOST)\\b`);
  if (name && addressVariables.some((it) => sibling.test(it))) {
    return contacts.filter(({ host, line }) => sibling.test(line.text.slice(0, 300)) || isNamedAfter(name, host));
  }
  const near = [-1, 1, -2, 2, -3, 3, -4, 4, -5, 5, -6, 6].flatMap((offset) => on(file.lines[index + offset]));
  const isNamesake = ({ host }: Contact): boolean => isNamedAfter(name, host);
  const ifOneHost = (list: Contact[]): Contact[] => (new Set(list.map(patternOf)).size === 1 ? list : []);
  const choices = [near.filter(isNamesake).slice(0, 1), inFile.filter(isNamesake), near.slice(0, 1), ifOneHost(inFile)];
  return [...choices, contacts.filter(isNamesake), ifOneHost(contacts)].find((list) => list.length > 0) ?? [];
}

/** The uses of a value that reached them by a way not followed, such as a parameter, or written as `<token>`. */
function likelyUses(name: string, uses: Use[], rivals: string[], contacts: Contact[]): Use[] {
  const isSentAsItIs = !/(SECRET|PASSWORD|PASS|REFRESH_TOKEN|PRIVATE_KEY)$/.test(name);
  const kind = (word: string): string | undefined => SECRET_WORD.exec(word)?.[0].toLowerCase();
  return uses.filter((use) => {
    if (use.owner || (!isSentAsItIs && kind(use.word) !== kind(name))) return false;
    return rivals.length === 0 || destinations("", use, contacts).some(({ host }) => isNamedAfter(name, host));
  });
}

/** Without TLS the gate gives a secret only to an exact `host:port`. */
const secretHost = (contact: Contact): string => (contact.tls ? patternOf(contact) : `${contact.host}:${contact.port}`);

function placement(name: string, uses: Use[], contacts: Contact[]): Placement | undefined {
  const hostsByPlace = new Map<string, string[]>();
  for (const use of uses.slice(0, 20)) {
    const hosts = [...new Set(destinations(name, use, contacts).map(secretHost))];
    if (hosts.length > 0) hostsByPlace.set(use.place, [...(hostsByPlace.get(use.place) ?? []), ...hosts]);
  }
  const [best] = [...hostsByPlace].sort((a, b) => b[1].length - a[1].length);
  return best && { hosts: [...new Set(best[1])], in: best[0] };
}

/** Each credential with its placement, or with undefined where the text does not show where it goes. */
export function findCredentials(
  files: TextFile[],
  contacts: Contact[],
  declared: { env: string[]; primary?: string | undefined },
): Map<string, Placement | undefined> {
  const named = [
    ...(declared.primary &&
    /^[A-Z_][A-Z\d_]{0,127}$/.test(declared.primary) &&
    !/URL$|HOST$|DIR$|PATH$/.test(declared.primary)
      ? [declared.primary]
      : []),
    ...declared.env.filter((name) => CREDENTIAL.test(name)),
    ...files.filter(({ role }) => role !== "reference").flatMap(variablesRead),
  ];
  const names = [...new Set(named)].slice(0, MAX_CREDENTIALS);
  if (names.length === 0) return new Map();
  const uses = files.flatMap((file) => usesIn(file, new Set(names), contacts)).slice(0, MAX_USES);
  return new Map(
    names.map((name) => {
      const own = uses.filter(({ owner }) => owner === name);
      const rivals = names.filter((other) => other !== name);
      const likely = (): Use[] => likelyUses(name, uses.filter(({ owner }) => !owner).slice(0, 20), rivals, contacts);
      return [
        name,
        placement(name, own, contacts) ?? (own.length > 0 ? undefined : placement(name, likely(), contacts)),
      ];
    }),
  );
}
