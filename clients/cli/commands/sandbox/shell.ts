import { once } from "node:events";
import { constants } from "node:os";
import { prepareWorkspace } from "../../../../core/context/prompt/bootstrap.ts";
import type { CommandExit, CommandSpec, RunningCommand } from "../../../../core/host/container/command.ts";
import { ContainerProxy } from "../../../../core/host/proxy/container-proxy.ts";
import { makeOutFolder } from "../../../../core/host/skills/container.ts";
import { agentNamed } from "../../../../core/state/agents.ts";
import { openGate } from "../../../../registry/install/standalone-gate.ts";
import { ClawError } from "../../../../sdk/protocol/error.ts";
import { openHome } from "../../extensions.ts";
import { say } from "../../output.ts";
import { type AgentOption, chooseContainer, openContainers, type SkillOption } from "../../sandbox-agent.ts";

const SHELL = ["/bin/sh", "-c", "command -v bash >/dev/null && exec bash; exec /bin/sh"];
const { stdin, stdout } = process;

const terminalSize = (): { columns: number; rows: number } => ({
  columns: stdout.columns || 80,
  rows: stdout.rows || 24,
});

async function feed(command: RunningCommand, isTerminal: boolean): Promise<void> {
  for await (const bytes of stdin) await command.write(bytes);
  if (isTerminal) command.kill();
  else await command.write(new Uint8Array(), true);
}

async function attend(command: RunningCommand, isTerminal: boolean): Promise<CommandExit> {
  if (isTerminal) {
    stdin.setRawMode(true);
    stdout.on("resize", () => command.resize(terminalSize().columns, terminalSize().rows));
  }
  for (const signal of ["SIGINT", "SIGTERM", "SIGHUP"]) process.once(signal, command.kill);
  stdout.on("error", command.kill);
  // A shell may exit before it has read everything.
  feed(command, isTerminal).catch(() => {});
  const exit = await command.exit;
  if (isTerminal && !stdin.destroyed) stdin.setRawMode(false);
  stdin.destroy();
  return exit;
}

export async function shell(options: AgentOption & SkillOption): Promise<void> {
  const home = openHome();
  const agent = agentNamed(home, options.agent);
  const gate = openGate(home);
  const { request } = chooseContainer(home, agent, options, (grant) =>
    new ContainerProxy({ gate, home }).networkFor({ grant, onRefusal: (text) => say(`claw: ${text}`) }),
  );
  if (request.workspace) prepareWorkspace(agent.workspace, home.config.current().config.agents.defaults.skipBootstrap);
  await makeOutFolder(request);
  const isTerminal = Boolean(stdin.isTTY && stdout.isTTY);
  const containers = openContainers(home);
  try {
    const spec: CommandSpec = { argv: SHELL, cwd: request.workspace?.root ?? "/", keepsInput: true, env: {} };
    if (!request.workspace) spec.argv = ["/bin/sh", "-c", 'cd && exec "$@"', "sh", ...SHELL];
    if (isTerminal) Object.assign(spec, { pty: terminalSize(), env: { TERM: process.env.TERM ?? "xterm" } });
    const command = await containers.start(request, spec, (bytes) => stdout.write(bytes) || once(stdout, "drain"));
    const { code, signal, limit, lost } = await attend(command, isTerminal);
    if (lost) throw new ClawError("CONTAINER_ENDED", `The container ended: ${lost}`, "See `claw sandbox explain`");
    if (limit) say(`claw: The shell ran into its limit on ${limit}`);
    process.exitCode = code ?? 128 + (constants.signals[signal as NodeJS.Signals] ?? 0);
  } finally {
    await containers.close();
    gate.close();
  }
}
