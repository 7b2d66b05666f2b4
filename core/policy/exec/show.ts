// What the owner reads of a command. Every client shows this text, so none can forget to reveal what is hidden.

/** The `request` of an approval of kind `exec`. */
export interface ExecRequest {
  command: string;
  cwd?: string | undefined;
  env?: Record<string, string> | undefined;
  /** `sandbox`, `gateway` or `node`. A client that runs the command itself may name another. */
  host?: string | undefined;
  nodeId?: string | undefined;
  nodeName?: string | undefined;
  agentId?: string | undefined;
  binding?: unknown;
}

export interface ShownCommand {
  command: string;
  where: string;
  /** `NAME="value"` for each variable that the request adds. */
  env: string[];
}

const HIDDEN = /(?![\n\t ])[\p{C}\p{Z}\p{Default_Ignorable_Code_Point}\u2800]/gu;
/** Enough blank space to push the rest of a command out of view. */
const PADDING = /[\n\t ]{80,}|(?:\n[\t ]*){5,}/g;
const PLACES = new Map([
  ["sandbox", "In the sandbox"],
  ["gateway", "On the gateway's machine, outside the sandbox"],
  ["node", "On a node, outside the sandbox"],
]);

/** Spells out characters that are invisible, pass for a space, or reorder or overwrite what is around them. */
export function visible(text: string): string {
  const spell = (character: string): string => (character.codePointAt(0) ?? 0).toString(16).toUpperCase();
  return text
    .replace(HIDDEN, (character) => `⟨U+${spell(character).padStart(4, "0")}⟩`)
    .replace(PADDING, (blank) => `⟨${blank.length} blanks⟩${blank.includes("\n") ? "\n" : " "}`);
}

export function showCommand({ command, cwd, env, host, nodeId, nodeName }: ExecRequest): ShownCommand {
  const line = (text: string): string => visible(text).replaceAll("\n", "⟨U+000A⟩");
  const isNamed = host === "node" && typeof nodeId === "string" && typeof nodeName === "string";
  const node = isNamed ? line(`On the node "${nodeName}" (${nodeId.slice(0, 12)}), outside the sandbox`) : undefined;
  const place = node ?? PLACES.get(host ?? "") ?? "Where the client that asks runs it";
  return {
    command: visible(command),
    where: cwd ? `${place}, in ${line(cwd)}` : place,
    env: Object.entries(env ?? {}).map(([name, value]) => line(`${name}=${JSON.stringify(value)}`)),
  };
}
