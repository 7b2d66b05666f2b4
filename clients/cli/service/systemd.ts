// A systemd user unit. The rules of quoting are those of systemd.syntax(7) and systemd.service(5).
import { homedir, userInfo } from "node:os";
import { isAbsolute, join } from "node:path";
import type { Environment, HomePaths } from "../../../core/state/paths.ts";
import { control } from "./control.ts";
import {
  homeSuffix,
  MARK,
  type Service,
  type ServiceDefinition,
  type ServiceState,
  STOP_TIMEOUT_SECONDS,
} from "./definition.ts";

const NO_MANAGER =
  "A service needs systemd and a login of your own (ssh, not su or sudo). In a container, use `claw gateway run`";

const systemctl = (...args: string[]): Promise<string> => control("systemctl", ["--user", ...args], NO_MANAGER);

const quoted = (text: string): string => `"${text.replace(/["\\]/g, "\\$&").replaceAll("%", "%%")}"`;

function commandText({ command }: ServiceDefinition): string {
  // systemd refuses a program whose path has one of these, and takes any as an argument.
  const [program, ...args] = /["'\\]/.test(command[0]) ? ["/usr/bin/env", ...command] : command;
  // Only in arguments are variables replaced.
  const words = [program, ...args.map((arg) => arg.split("$").join("$$"))];
  return `ExecStart=${words.map(quoted).join(" ")}\n`;
}

function text(definition: ServiceDefinition): string {
  const variables = Object.entries(definition.env).map(([name, value]) => `Environment=${quoted(`${name}=${value}`)}`);
  return `# ${MARK}, which replaces it. Put changes in a drop-in: systemctl --user edit
[Unit]
Description=claw gateway
StartLimitIntervalSec=0

[Service]
${commandText(definition)}${variables.join("\n")}
WorkingDirectory=/
Restart=always
RestartSec=5
# The gateway alone is told to stop, since its sandboxes must last until the running turns have ended.
KillMode=mixed
TimeoutStopSec=${STOP_TIMEOUT_SECONDS}
# A sandbox that runs out of memory is no reason to stop the gateway.
OOMPolicy=continue

[Install]
WantedBy=default.target
`;
}

export function systemdService(paths: HomePaths, { XDG_CONFIG_HOME: config = "" }: Environment): Service {
  const name = `${["claw-gateway", homeSuffix(paths)].filter(Boolean).join("-")}.service`;
  return {
    manager: "systemd",
    name,
    file: join(isAbsolute(config) ? config : join(homedir(), ".config"), "systemd", "user", name),
    logCommand: `journalctl --user -u ${name} -n 50`,
    text,
    commandText,
    async register(): Promise<void> {
      await systemctl("daemon-reload");
      await systemctl("enable", name);
    },
    unregister: async (): Promise<void> => void (await systemctl("disable", name)),
    start: async (): Promise<void> => void (await systemctl("start", name)),
    stop: async (): Promise<void> => void (await systemctl("stop", "--no-block", name)),
    restart: async (): Promise<void> => void (await systemctl("restart", "--no-block", name)),
    async state(): Promise<ServiceState> {
      const shown = await systemctl("show", name, "--property=ActiveState,SubState,MainPID");
      const { ActiveState, SubState, MainPID } = Object.fromEntries(shown.split("\n").map((line) => line.split("=")));
      const isWanted = !["inactive", "failed", "deactivating"].includes(ActiveState);
      return { state: `${ActiveState} (${SubState})`, pid: Number(MainPID) || undefined, isWanted };
    },
  };
}

const LINGER_REMEDY = 'Run `sudo loginctl enable-linger "$USER"`';

/** Without it, systemd stops a user's services when they log out, and starts none at boot. */
export async function isLingering(): Promise<boolean> {
  const args = ["show-user", String(userInfo().uid), "--property=Linger"];
  return (await control("loginctl", args, LINGER_REMEDY).catch(() => "")).trim() === "Linger=yes";
}

export async function enableLingering(): Promise<void> {
  await control("loginctl", ["--no-ask-password", "enable-linger"], LINGER_REMEDY);
}
