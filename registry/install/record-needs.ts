// What an OpenClaw plugin seems to need, by its text and its config's schema. As for a skill, what is doubtful is left out.
import { isKeyName, type PluginRecord, secretNameOf } from "../../core/host/recorded.ts";
import { addressKind, isAddress, isLocalName } from "../../core/policy/net-pattern.ts";
import { isRecord, valueAt } from "../../core/state/config/key-path.ts";
import type { Host, Manifest, Permissions } from "../../sdk/protocol/manifest.ts";
import { readPackageText } from "../analysis/package-text.ts";
import { concernAbout, propose } from "../analysis/proposal.ts";

export interface Needs extends Pick<PluginRecord, "keys" | "variables"> {
  permissions: Permissions;
  /** What it seems to want of the workspace, if that is not proposed because it also goes online. */
  withheld?: "ro" | "rw" | undefined;
}

interface Setting {
  path: string;
  schema: Record<string, unknown>;
}

const MAX_SETTINGS = 500;
const MAX_ADDRESSES = 10;
const MAX_KEYS = 20;
const ADDRESS_NAME = /(url|uri|endpoint|host|server|api_?base)$/i;
/** Addresses that are shown or handed on, and not called. */
const NOT_CALLED = /redirect|callback|public|docs|^app/i;
/** Others sign, or are traded for a token. */
const SENT_AS_IT_IS = /(key|token)$/i;
const KEY_HEADER = /["'`]((?:x-[\w-]*(?:key|token))|api-?key)["'`]\]?\s*[:=,]/i;
const USES = {
  files: /["'](node:)?fs(\/promises)?["']/,
  writing: /\b(writeFile|appendFile|createWriteStream|rename|copyFile|unlink)(Sync)?\(/,
  workspace: /\b(workspaceDir|resolveAgentWorkspaceDir|defaults\??\.workspace)\b/,
  programs: /child_process|runCommandWithTimeout/,
  runs: /\bsubagent\??\.run\b|\brunEmbedded(Pi)?Agent\b/,
  events: /\benqueueSystemEvent\b/,
  models: /\bllm\??\.complete\b/,
};

function settingsIn(schema: unknown, above: string[] = []): Setting[] {
  const properties = valueAt(schema, ["properties"]);
  return Object.entries(isRecord(properties) && above.length < 4 ? properties : {}).flatMap(([key, inner]) => {
    if (!isRecord(inner) || !/^[\w-]{1,64}$/.test(key)) return [];
    const isText = inner.type === undefined ? !inner.properties : [inner.type].flat().includes("string");
    return isText && !inner.enum
      ? { path: [...above, key].join("."), schema: inner }
      : settingsIn(inner, [...above, key]);
  });
}

/** A port on this machine counts only if it is named. */
function hostOf(address: unknown): string[] {
  const url = typeof address === "string" ? URL.parse(address) : null;
  if (!url || !/^(http|ws)s?:$/.test(url.protocol) || !/^[a-z\d.-]+$/.test(url.hostname)) return [];
  const { hostname, port } = url;
  const isLocal = isLocalName(hostname) || (isAddress(hostname) && addressKind(hostname) === "loopback");
  return concernAbout(hostname) || (isLocal && (!port || port === "18789")) ? [] : [url.host];
}

export async function findNeeds(declared: Manifest, folder: string): Promise<Needs> {
  const scripts = (await readPackageText(folder)).files.filter(({ role }) => role === "script");
  const code = scripts.flatMap(({ lines }) => lines.filter(({ kind }) => kind === "code").map(({ text }) => text));
  const uses = (what: keyof typeof USES): boolean => code.some((text) => USES[what].test(text));
  const proposal = propose(scripts, { env: [] });
  const variables = [...Object.keys(proposal.secrets), ...proposal.unplacedSecrets];

  const settings = settingsIn(declared.configSchema).slice(0, MAX_SETTINGS);
  const nameOf = ({ path }: Setting): string => path.replace(/.*\./, "");
  const addresses = settings
    .filter((each) => ADDRESS_NAME.test(nameOf(each)) && !NOT_CALLED.test(nameOf(each)))
    .slice(0, MAX_ADDRESSES);
  const usual = addresses.flatMap(({ schema }) => hostOf(schema.default));
  const named = [...new Set([...usual, ...proposal.net])];
  const chosen = addresses.map(({ path }): Host => ({ config: path }));

  const secrets: NonNullable<Permissions["secrets"]> = {};
  for (const [name, slot] of Object.entries(proposal.secrets))
    secrets[name] = { ...slot, hosts: [...slot.hosts, ...chosen] };
  const header = code.some((text) => /Bearer /.test(text))
    ? undefined
    : code.map((text) => KEY_HEADER.exec(text)?.[1]).find(Boolean);
  const isSensitive = ({ path }: Setting): boolean => valueAt(declared, ["uiHints", path, "sensitive"]) === true;
  const keys: Needs["keys"] = {};
  const credentials = settings.filter(
    (each) => !addresses.includes(each) && (isKeyName(nameOf(each)) || isSensitive(each)),
  );
  for (const { path } of credentials.slice(0, MAX_KEYS)) {
    // `apiKey` and TIDES_API_KEY are nearly always two ways to give one key.
    const twins = variables.filter((name) => `_${name}`.endsWith(`_${secretNameOf(path)}`));
    const ownTwin = twins.find((name) => declared.id.includes(name.toLowerCase().replace(/_.*/, "")));
    const name = ownTwin ?? (twins.length === 1 ? twins[0] : undefined) ?? secretNameOf(path);
    keys[path] = name;
    const hosts = [...(named.length <= 2 ? named : usual), ...chosen];
    if (hosts.length > 0 && SENT_AS_IT_IS.test(path))
      secrets[name] ??= { hosts, in: `header:${header?.toLowerCase() ?? "authorization"}` };
  }

  const net = [...named, ...chosen];
  const access = uses("files") && uses("workspace") ? (uses("writing") ? "rw" : "ro") : undefined;
  const permissions: Permissions = {
    ...{ net, secrets, storage: true, packages: uses("programs") },
    ...(access && net.length === 0 && { workspace: access }),
    ...((uses("runs") || uses("events")) && { runs: true }),
    ...(uses("events") && { sessions: true }),
    ...(uses("models") && { models: true }),
  };
  return { permissions, keys, variables, withheld: net.length > 0 ? access : undefined };
}
