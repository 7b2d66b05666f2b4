import { runVerb } from "../../../core/gateway/entrances.ts";
import { type Gateway, startGateway } from "../../../core/gateway/gateway.ts";
import { withoutGateway } from "../../../core/gateway/without-gateway.ts";
import { homePaths } from "../../../core/state/paths.ts";
import { watchRevocations } from "../../../registry/install/revocation-timer.ts";
import type { CliInput, CliOutput } from "../../../sdk/protocol/entrances.ts";
import { ADMIN_METHODS } from "../../admin/index.ts";

export { withoutGateway };

/** Runs an extension's verb while no gateway does. It is here because it takes most of a gateway's code. */
export function runVerbAlone(command: string, input: CliInput): Promise<CliOutput> {
  return withoutGateway(process.env, (services) => runVerb(command, input, services));
}

function banner({ url, credential, model }: Gateway): string {
  // A token that the owner set may be in use elsewhere, and standard output often ends up in a service's log.
  const showsToken = credential.mode === "token" && (credential.isGenerated || process.stdout.isTTY);
  const address = showsToken ? `${url}/#token=${encodeURIComponent(credential.secret)}` : `${url}/`;
  const next = model
    ? `Model: ${model}`
    : "No model is set up yet: that page asks for a key or a local server's address.";
  return `claw is running. Chat at:\n\n  ${address}\n\n${next}\nPress Ctrl-C to stop.\n`;
}

/** Runs the gateway in the foreground until it is told to stop. */
export async function runGateway({ port, bind }: { port?: number; bind?: string }): Promise<void> {
  // The handlers stay, since npm passes on a Ctrl-C that the terminal has already delivered.
  const stopping = new Promise((resolve) => {
    for (const signal of ["SIGINT", "SIGTERM", "SIGHUP"]) process.on(signal, resolve);
  });
  const gateway = await startGateway({ env: process.env, port, bind, methods: ADMIN_METHODS });
  // One request's fault must not end every other conversation.
  process.on("unhandledRejection", (reason) => {
    gateway.log.error(`Unhandled rejection: ${reason instanceof Error ? reason.stack : reason}`);
  });
  process.stdout.write(banner(gateway));
  const stopWatching = watchRevocations(homePaths(process.env), gateway.log);
  await stopping;
  stopWatching();
  await gateway.close();
}
