// Finds the spots where a credential goes into a request: a header, the query, the body or the path.
import { SECRET_PLACE } from "../../sdk/protocol/manifest.ts";
import { type Contact, makesRequest } from "./contacts.ts";
import { before, type Line } from "./lines.ts";
import type { TextFile } from "./package-text.ts";
import { anyOf, inOrder } from "./patterns.ts";

/** A spot where something named like a credential goes into a request. */
export interface Use {
  word: string;
  /** The credential that the word is known to stand for. */
  owner: string | undefined;
  place: string;
  file: TextFile;
  index: number;
  /** The variables, such as `HUB_URL`, from which the file takes an address. */
  addressVariables: string[];
}

export const MAX_CREDENTIALS = 50;
export const MAX_USES = 500;
const ADDRESS_VARIABLE = /(?<=env\.|env\(["']|environ\[["']|environ\.get\(["']|\$\{?)[A-Z][A-Z\d_]{0,60}_(URL|HOST)\b/g;
const PLACE = new RegExp(SECRET_PLACE);
export const ASSIGNMENT =
  /^(?:(?:export|local|readonly|const|let|var) ){0,2}(?:self\.|this\.)?(\w{1,128})(?:: ?[\w |[\]]{1,30})? ?=(?!=)/;

export const WORD = /(?<!\w)[A-Za-z_]\w{0,127}/g;
export const SECRET_WORD = /(key|token|secret|password|_pat|_pass|auth|cookie|jwt)$/i;
/** What may stand between a place's name and the credential: quotes, a scheme, interpolation, a way to the variable. */
const VALUE = inOrder([
  /\s?f?\\?["'`]{0,3}/,
  /(?:(?:Bearer|Token|token|Bot|Key|Api-?Key|Basic|OAuth) )?/,
  /(?:["'] ?\+ ?|%s["'] ?% ?|\{\}["']\.format\()?/,
  /[$<{]{0,3}(?:\w{1,30}\(){0,2}(?:[\w?]{1,30}\.){0,3}(?:\w{1,30}[[(])?["']?$/,
]);

const HEADER = inOrder([/(?<![\w-])([\w-]{1,60})\\?["']?(?::|,|\] ?=)/, VALUE]);
const PAIR = inOrder([/(?<![\w.-])([?&]?)([\w.-]{1,60})=/, VALUE]);
const BASIC =
  /((\s-u ?|--user )["']?[^\s]*|\bauth ?= ?\([^)]*|BasicAuth\([^)]*|:\/\/[^\s/]*:[${]*|(btoa|b64encode|Buffer\.from)\(f?["'`][^\s]*)$/;

const HEADER_NAME = /^(authorization|cookie|x-[\w-]+|[\w-]+-(key|token|auth|secret))$/i;
const CONTAINER = anyOf(
  [
    inOrder([
      /(?:(headers?)|(params|query|urlencode)|(json|data|body|payload|stringify))["']?/,
      /(?: ?[=:] ?[\w. ]{0,30}(?:urlencode|Params)\(| ?[=:([]|\.(?:set|append)\()/,
    ]),
    /\s-d |--data/,
  ],
  "gi",
);

/** Whether a field belongs to the headers, the query or the body, by the last such word before it. */
function containerOf(lines: Line[], index: number, lead: string): string | undefined {
  const above = lines.slice(Math.max(0, index - 8), index).map(({ text }) => text.slice(-160));
  const last = [...[...above, lead].join(" ").matchAll(CONTAINER)].at(-1);
  return last && (last[1] ? "header" : last[2] ? "query" : "body");
}

function placeOf(
  lines: Line[],
  index: number,
  start: number,
  end: number,
  bases: Map<string, string>,
): string | undefined {
  const text = lines[index]?.text ?? "";
  const lead = before(text, start, 120);
  const after = text.slice(end, end + 40);
  if (/^(["']? ?[:=][^-?]|-\w)/.test(after) && !BASIC.test(lead)) return undefined;
  if (BASIC.test(lead)) return "basic";
  const url = lead.replace(/(?:\$\{?|\{)(\w+)\}?(?=\/)/g, (whole, name: string) => bases.get(name) ?? whole);
  const prefix = /:\/\/[^\s/]+(\/[\w./-]*)(?:\$\{?|\{|<)(?:\w+\.)*$/.exec(url)?.[1];
  if (prefix) return `path:${prefix}{}${/^[}>]?\//.test(after) ? "/" : ""}`;

  const around = lines
    .slice(Math.max(0, index - 2), index + 3)
    .map((line) => line.text.slice(0, 200))
    .join(" ");
  // OpenAI's client, pointed at another server.
  if (/api_?key ?[=:]/i.test(lead) && /OpenAI\([^)]*base_?url|OpenAI\(.*\),? base_?url/i.test(around))
    return "header:authorization";

  const pair = PAIR.exec(lead);
  if (pair?.[1] || /\w[?&]$/.test(lead.slice(0, pair?.index ?? 0))) return `query:${pair?.[2]}`;
  if (pair && /(\s-d|--data[\w-]*) ["']?$/.test(lead.slice(0, pair.index))) {
    return `${/\s(-\w*G|--get)\b/.test(before(text, start, 1000)) ? "query" : "body"}:${pair[2]}`;
  }
  const field = HEADER.exec(lead);
  const name = field?.[1];
  if (!name) return undefined;
  if (HEADER_NAME.test(name)) return /Basic /.test(field[0]) ? "basic" : `header:${name.toLowerCase()}`;
  const opening = lead.slice(0, field.index);
  if (/(-H|--header) ["']$/.test(opening)) return `header:${name.toLowerCase()}`;
  const isCall = /\.(set|append|add_header)\(["']$/.test(opening);
  if (lines[index]?.kind === "prose" || (field[0].includes(",") && !isCall)) return undefined;
  if (!/(key|token|secret|pass(word)?|auth|appid)$/i.test(name)) return undefined;
  const container = containerOf(lines, index, opening);
  return container && `${container}:${container === "header" ? name.toLowerCase() : name}`;
}

export function usesIn(file: TextFile, credentials: Set<string>, contacts: Contact[]): Use[] {
  const bases = new Map(
    contacts.map(({ variable = "", host, path }) => [variable, `://${host}${path.replace(/\}$/, "")}`]),
  );
  const named = file.role === "script" ? file.lines.flatMap(({ text }) => text.match(ADDRESS_VARIABLE) ?? []) : [];
  const addressVariables = [...new Set(named)].slice(0, MAX_CREDENTIALS);
  const aliases = new Map<string, string | undefined>();
  const ownerOf = (word: string): string | undefined => (credentials.has(word) ? word : aliases.get(word));
  const uses: Use[] = [];
  for (const [index, { text, kind }] of file.lines.entries()) {
    if (kind === "comment") continue;
    const words = [...text.matchAll(WORD)].filter(([word]) => ownerOf(word) || SECRET_WORD.test(word));
    for (const { 0: word, index: start } of words.slice(0, 20)) {
      const place = placeOf(file.lines, index, start, start + word.length, bases);
      if (place && PLACE.test(place)) uses.push({ word, owner: ownerOf(word), place, file, index, addressVariables });
    }
    if (uses.length >= MAX_USES) break;
    const assigned = ASSIGNMENT.exec(text)?.[1];
    const source = words.map(([word]) => word !== assigned && ownerOf(word)).find(Boolean);
    if (assigned && source && !makesRequest(text) && !/url|header|client|param/i.test(assigned))
      aliases.set(assigned, source);
  }
  return uses;
}
