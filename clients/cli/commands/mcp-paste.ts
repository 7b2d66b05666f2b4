// Reads servers' entries as READMEs give them, for whichever client they were written.
import { evaluate } from "@humanwhocodes/momoa";
import { parse } from "unbash";
import { formatIssue } from "../../../core/state/config/issue.ts";
import { parseSource } from "../../../core/state/config/json5.ts";
import { isRecord } from "../../../core/state/config/key-path.ts";
import { ClawError } from "../../../sdk/protocol/error.ts";

export type Written = Record<string, unknown>;

export const MAX_PASTE_BYTES = 1024 * 1024;
const WRAPPERS = ["mcp", "mcpServers", "mcp_servers", "servers", "context_servers"];
const URL_KEYS = ["url", "serverUrl", "httpUrl"];
const KEPT = ["enabled", "auth", "oauth", "toolFilter", "connectionTimeoutMs", "requestTimeoutMs"];
const EXAMPLE = 'Write it like {"mcpServers": {"time": {"command": "uvx", "args": ["mcp-server-time"]}}}';

const invalid = (message: string, remedy = EXAMPLE): ClawError => new ClawError("INVALID_SERVER", message, remedy);
const isEntry = (value: Written): boolean =>
  Array.isArray(value.command) || ["command", ...URL_KEYS].some((key) => typeof value[key] === "string");

export const looksLikeJson = (text: string): boolean => /^\s*([{["]|```|\/[/*]\s)/.test(text);

/** Takes Markdown's fences, comments, last commas, lines of dots, and a member cut out of a larger object. */
function readJson(pasted: string): unknown {
  const fenced = /^[ \t]*```.*\n([\s\S]*?)^[ \t]*```/m.exec(pasted)?.[1];
  const text = (fenced ?? pasted).replace(/^[ \t]*(\.{3}|…),?[ \t]*$/gm, "").trim();
  const isMember = /^["'\w]/.test(text.replace(/^\s*\/\/.*$/gm, "").trim());
  const source = parseSource("What was given", isMember ? `{${text}\n}` : text.replace(/,$/, ""));
  if (!("root" in source)) throw new ClawError("INVALID_SERVER", formatIssue(source));
  return source.root && evaluate(source.root);
}

/** By name. `name` picks one of several, or names the only one. */
export function serversIn(pasted: string, name?: string): [string, Written][] {
  let value = readJson(pasted);
  while (isRecord(value) && !isEntry(value)) {
    const outer: Written = value;
    const inner = WRAPPERS.map((key) => outer[key]).find((each) => isRecord(each) && !isEntry(each));
    if (!inner) break;
    value = inner;
  }
  if (!isRecord(value)) throw invalid("That names no server");
  if (isEntry(value)) {
    const own = name ?? value.name;
    if (typeof own !== "string") throw invalid("That server has no name", "Give one first: claw mcp add <name> '{…}'");
    return [[own, value]];
  }
  const servers = Object.entries(value).map(([key, entry]): [string, Written] => {
    if (isRecord(entry) && isEntry(entry)) return [key, entry];
    throw invalid(`"${key}" has neither a "command" nor a "url"`);
  });
  const [first] = servers;
  if (!first) throw invalid("That names no server");
  if (name === undefined) return servers;
  const picked = servers.length === 1 ? first : servers.find(([key]) => key === name);
  if (!picked)
    throw invalid(`There is no "${name}" among ${servers.map(([key]) => key).join(", ")}`, "Leave out the name");
  return [[name, picked[1]]];
}

/** A whole command line where one program belongs. */
function wordsOf(line: string): string[] {
  const { commands } = parse(line);
  const command = commands[0]?.command;
  if (
    commands.length !== 1 ||
    command?.type !== "Command" ||
    !command.name ||
    command.prefix.length + command.suffix.length > command.args.length
  )
    throw invalid("Its command is a shell script", 'Write it as "command": "sh", "args": ["-c", "…"]');
  return [command.name, ...command.suffix].flatMap((word) =>
    "value" in word && typeof word.value === "string" ? word.value : [],
  );
}

function commandOf({ command, args = [] }: Written, exists: (path: string) => boolean): string[] {
  if (!Array.isArray(args) || args.some((word) => typeof word === "object"))
    throw invalid('"args" must be a list of texts');
  const isLine = typeof command === "string" && /\s/.test(command.trim()) && !exists(command);
  const words = [...(isLine ? wordsOf(command) : [command ?? []].flat()), ...args].map(String);
  // What Windows needs in front of a launcher.
  return /^cmd(\.exe)? \/c$/i.test(words.slice(0, 2).join(" ")) ? words.slice(2) : words;
}

/** In claw's spelling. `ignored` are the keys that mean nothing here. */
export function normalize(given: Written, exists: (path: string) => boolean): { entry: Written; ignored: string[] } {
  const { command, args, env, environment, cwd, workingDirectory, headers, type, transport, disabled, ...rest } = given;
  for (const [key, value] of Object.entries({ env, headers })) {
    if (value != null && (!isRecord(value) || Object.values(value).some((each) => typeof each === "object")))
      throw invalid(`"${key}" must be an object of texts`);
  }
  const [program, ...words] = command ? commandOf({ command, args: args ?? [] }, exists) : [];
  // A proxy for clients that cannot reach a URL themselves, whose login would need a browser in the container.
  const proxied = /^npx (-y )?mcp-remote(@\S+)? (https?:\S+)$/.exec([program, ...words].join(" "))?.[3];
  const url = proxied ?? URL_KEYS.map((key) => rest[key]).find(Boolean);
  const kind = String(transport ?? type ?? "");
  const own =
    program && !proxied
      ? { command: program, args: words, env: env ?? environment, cwd: cwd ?? workingDirectory }
      : { url, headers, transport: /sse/i.test(kind) ? "sse" : /http/i.test(kind) ? "streamable-http" : undefined };
  const kept = Object.entries(rest).filter(([key]) => KEPT.includes(key));
  const entry = { ...own, ...Object.fromEntries(kept), ...(disabled === true && { enabled: false }) };
  return { entry, ignored: Object.keys(rest).filter((key) => ![...KEPT, ...URL_KEYS, "name"].includes(key)) };
}

/** Whether a README's text stands where the owner's own key belongs. */
export const isBlank = (value: string): boolean =>
  /^<.*>$|^\[.*\]$|^\{.*\}$|^\$\{input:|^(your|my|insert|replace)[ _-].*(key|token|secret|password|pat|here)|[ _-]here$|[x*]{6}$|\.\.\.$/i.test(
    value,
  );
