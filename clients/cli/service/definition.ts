// What a service manager is told about a home's gateway. Anybody may read that, so it holds no secret.
import { homedir } from "node:os";
import { delimiter, isAbsolute, join } from "node:path";
import { digestOf } from "../../../core/state/digest.ts";
import { type Environment, type HomePaths, INSTALL_ROOT, resolveUserPath } from "../../../core/state/paths.ts";
import { ClawError } from "../../../sdk/protocol/error.ts";

export interface ServiceDefinition {
  command: [program: string, ...args: string[]];
  env: Record<string, string>;
}

export interface ServiceState {
  /** In the manager's own words. */
  state: string;
  pid: number | undefined;
  /** Whether the manager runs it, or is about to. */
  isWanted: boolean;
}

/** One home's service. */
export interface Service {
  manager: "systemd" | "launchd";
  name: string;
  file: string;
  /** The command that shows what it printed. */
  logCommand: string;
  text(definition: ServiceDefinition): string;
  /** How `text` writes the command, by which a file for another Node or another copy of claw is told. */
  commandText(definition: ServiceDefinition): string;
  /** Has the manager read `file`, and start it at each login. */
  register(): Promise<void>;
  /** Call while `file` is still there. */
  unregister(): Promise<void>;
  start(): Promise<void>;
  /** May return before the gateway has ended. */
  stop(): Promise<void>;
  /** As `stop`, but the manager starts it again, even if this process does not live that long. */
  restart(): Promise<void>;
  /** Throws if the manager does not answer. */
  state(): Promise<ServiceState>;
}

/** In each file that claw wrote, so that it never replaces or removes another. */
export const MARK = "Written by claw gateway install";

/** Past the longest `gateway.drainSeconds`, so that a change of that needs no new file. */
export const STOP_TIMEOUT_SECONDS = 330;

const CARRIED = ["XDG_CACHE_HOME", "TZ", "LANG", "DOCKER_HOST", "DOCKER_TLS_VERIFY", "OPENCLAW_GATEWAY_PORT"];
/** These are made whole, as the service starts in another folder. */
const CARRIED_PATHS = ["CLAW_CACHE_DIR", "DOCKER_CERT_PATH", "NODE_EXTRA_CA_CERTS"];

/** Empty for the usual home. Any other has a service of its own. */
export const homeSuffix = ({ root }: HomePaths): string =>
  root === join(homedir(), ".claw") ? "" : digestOf(root).slice(0, 8);

/** Without what `npm run` puts there, or what would depend on a folder. */
function lastingPath(path = ""): string {
  const folders = path.split(delimiter).filter((folder) => isAbsolute(folder) && !folder.includes("node_modules"));
  return [...new Set([...folders, "/usr/local/bin", "/usr/bin", "/bin"])].join(delimiter);
}

export function defineService(paths: HomePaths, shell: Environment, manager: Service["manager"]): ServiceDefinition {
  const hasPassword = (value: string): boolean => Boolean(URL.parse(value)?.password);
  const carried = CARRIED.flatMap((name) => (shell[name] && !hasPassword(shell[name]) ? [[name, shell[name]]] : []));
  const places = CARRIED_PATHS.flatMap((name) =>
    shell[name] ? [[name, resolveUserPath(shell[name], process.cwd())]] : [],
  );
  const own = { CLAW_HOME: paths.root, CLAW_SERVICE: manager, PATH: lastingPath(shell.PATH) };
  const definition: ServiceDefinition = {
    command: [process.execPath, join(INSTALL_ROOT, "bin", "claw.js"), "gateway", "run"],
    env: { ...own, ...Object.fromEntries([...carried, ...places]) },
  };
  const odd = [...definition.command, ...Object.values(definition.env)].find((text) => /\p{Cc}/u.test(text));
  if (odd === undefined) return definition;
  const message = `A service cannot hold ${JSON.stringify(odd)}, which has a control character`;
  throw new ClawError("SERVICE_FAILED", message, "Use a path without one");
}
