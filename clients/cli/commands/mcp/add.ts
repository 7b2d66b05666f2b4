import { existsSync } from "node:fs";
import { isAbsolute } from "node:path";
import { whyOutOfReach, workspacesOf } from "../../../../core/host/container/mounts/folders.ts";
import type { Home } from "../../../../core/host/home.ts";
import { type Entry, instanceName } from "../../../../core/host/instances/entry.ts";
import type { Instance } from "../../../../core/host/instances/listings.ts";
import { ownFolders, SCRIPT } from "../../../../core/host/instances/own-folders.ts";
import type { Access } from "../../../../core/policy/grant.ts";
import { missingPermissions, type Permission } from "../../../../core/policy/permission.ts";
import { shellWord } from "../../../../core/policy/shell-word.ts";
import { editConfig } from "../../../../core/state/config/edit/edit.ts";
import { substitute } from "../../../../core/state/config/environment.ts";
import { isInside, resolveUserPath } from "../../../../core/state/paths.ts";
import { realPathOf } from "../../../../core/state/real-path.ts";
import { forgetPrincipal, recordDecision } from "../../../../registry/install/records.ts";
import { ClawError } from "../../../../sdk/protocol/error.ts";
import { openHome, printUnsetSecrets } from "../../extensions.ts";
import { oneLine, print, printJson, warn } from "../../output.ts";
import { describePermission, printPermissions } from "../../permission-words.ts";
import { hasTerminal, requireConsent } from "../../prompt.ts";
import { refreshTools } from "../found-tools.ts";
import { type Addition, type Options, prepare, serversNamed } from "./additions.ts";
import { checkOwn, findServer, SETTING, summarize } from "./servers.ts";

const SYSTEM_VARIABLE = /^(PATH|HOME|SHELL|TMPDIR|\w+_HOME)$/;

/** The files and folders among its arguments and variables, which it is presumably to work on. */
function proposedFolders(home: Home, entry: Entry, access: Access): Permission[] {
  const own = ownFolders(entry, home).filter((path) => path !== entry.cwd);
  const workspaces = workspacesOf(home);
  const words = entry.args.map((word) => word.replace(/^--[\w-]+=/, ""));
  const values = Object.entries(entry.env).flatMap(([name, value]) => (SYSTEM_VARIABLE.test(name) ? [] : value));
  const paths = [...words, ...values.filter((value) => existsSync(value))].filter((word) => isAbsolute(word));
  return [...new Set(paths.map((path) => resolveUserPath(path, "/")))].flatMap((path): Permission[] => {
    if (workspaces.includes(realPathOf(path))) return [{ kind: "workspace", name: access }];
    const isCode = SCRIPT.test(path) || own.includes(path) || path === entry.args[0];
    if (isCode && [...own, entry.cwd ?? []].flat().some((folder) => isInside(folder, path))) return [];
    const why = existsSync(path)
      ? whyOutOfReach({ path, access }, workspaces, [realPathOf(home.paths.root)])
      : "it does not exist";
    if (why) warn(oneLine(`The server will not see ${path}: ${why}`));
    return why ? [] : [{ kind: "mount", name: path, access }];
  });
}

async function grantFolders(home: Home, server: Instance, entry: Entry, options: Options): Promise<void> {
  const { principal, held } = server;
  const wanted = missingPermissions(proposedFolders(home, entry, options.readOnly ? "ro" : "rw"), held);
  if (wanted.length === 0) return;
  if (!options.json) printPermissions("Its entry suggests that it should also be able to:", wanted);
  const isAccepted = await requireConsent("Grant that?", options.yes).then(
    () => true,
    () => false,
  );
  if (!isAccepted) {
    const flags = wanted.map((each) =>
      each.kind === "mount" ? `--folder ${shellWord(`${each.name}:${each.access}`)}` : `--workspace ${each.name}`,
    );
    const how = hasTerminal() ? "" : " without --yes";
    return warn(`That is not granted${how}. To grant it:\n  claw grants add ${principal} ${flags.join(" ")}`);
  }
  home.db.commit(() => {
    home.grants.add(server, wanted);
    for (const each of wanted) recordDecision(home, principal, "grant.add", describePermission(each));
  });
}

function printAddition(home: Home, server: Instance, { secrets }: Addition, before: Instance | undefined): void {
  const { principal, source, entry, held } = server;
  const replaced = before?.source === source ? "Updated" : "Replaced, with its grant and secrets,";
  print(`${before ? replaced : "Added"} ${principal}`);
  const folders = entry?.command ? ownFolders(entry, home) : [];
  printPermissions("It may:", [...held, ...folders.map((name): Permission => ({ kind: "mount", name, access: "ro" }))]);
  const asking = entry?.command ? ". You are asked where it may go when it is first sent" : "";
  for (const [name, value] of secrets) if (value) print(`${name} is in the secret store${asking}`);
}

/** It is switched off until its keys and its grant are in place, since a gateway starts it as soon as it sees it. */
async function addOne(home: Home, addition: Addition, options: Options): Promise<void> {
  const { key, entry, secrets } = addition;
  const { paths, env } = home;
  const before = home.catalogue().instances.find(({ principal }) => principal === `mcp:${instanceName(key)}`);
  const path = [...SETTING, before?.key ?? key];
  editConfig(paths, env, [{ path, value: { ...entry, enabled: false } }]);
  const server = findServer(openHome(), key);
  const { principal, source } = server;
  if (before?.source !== source) {
    for (const [name, value] of secrets)
      if (value === undefined) secrets.set(name, home.secrets.get({ principal, name }));
    home.db.commit(() => forgetPrincipal(home, principal));
  }
  for (const [name, value] of secrets) if (value) home.secrets.set({ principal, name }, value);
  recordDecision(home, principal, "mcp.add", source);
  if (!options.json) printAddition(home, server, addition, before);
  // A README could name any variable, such as the model's key.
  for (const name of substitute(JSON.stringify(entry), {}).unset)
    warn(`${principal} is given the value of ${name} from claw's environment`);
  const [unfilled] = /\$\{[a-z][^{}]*\}/.exec(JSON.stringify(entry)) ?? [];
  if (unfilled) warn(oneLine(`claw does not fill in ${unfilled}. Add "${key}" again with its value in that place`));
  if (/^(docker|podman)$/.test(server.entry?.command ?? ""))
    warn("No container engine can be reached from a sandbox. Use the server's npx or uvx form, or its URL");
  if (server.entry?.command) await grantFolders(home, server, server.entry, options);
  if (entry.enabled !== false) editConfig(paths, env, [{ path: [...path, "enabled"], value: undefined }]);
}

export async function add(words: string[], options: Options): Promise<void> {
  const additions = (await serversNamed(words, options)).map((server) => prepare(server, options));
  const names = additions.map(({ key }) => instanceName(key));
  const twice = names.find((name, index) => names.indexOf(name) !== index);
  if (twice) throw new ClawError("INVALID_SERVER", `Two servers would be called ${twice}`, "Rename one");
  if (!openHome().catalogue().enabled.has("mcp"))
    throw new ClawError("EXTENSION_DISABLED", "The MCP bridge is off", "Run `claw plugins enable mcp`");
  for (const server of openHome().catalogue().instances)
    if (server.template === "mcp" && names.includes(server.name)) checkOwn(server, "Give yours another name");
  for (const addition of additions) await addOne(openHome(), addition, options);
  for (const name of names) {
    const home = openHome();
    const server = findServer(home, name);
    if (!options.json) printUnsetSecrets(home, { ...server, instance: server });
    if (!options.probe || server.status !== "enabled" || [...server.values.values()].includes(undefined)) continue;
    const problem = await refreshTools(server.principal);
    if (problem) warn(`It is saved, but its tools could not be listed. ${problem}`);
    else if (!options.json) print(`${name} has ${summarize(openHome(), server).tools.length} tools`);
  }
  const home = openHome();
  if (options.json) printJson({ servers: names.map((name) => summarize(home, findServer(home, name))) });
}
