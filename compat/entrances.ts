// `registerCommand`, `registerGatewayMethod` and `registerService`.
import { randomUUID } from "node:crypto";
import { setTimeout } from "node:timers/promises";
import { type Call, ClawError, describeError, type Manifest } from "claw/sdk";
import { calls, type Foreign, host, trouble } from "./host.ts";
import { logger } from "./logger.ts";
import { asJson, cut, WORD, wordFor } from "./names.ts";
import { contextOf, notRegistered } from "./session.ts";

const METHOD = /^[a-zA-Z][\w-]*(\.[\w-]+)*$/;
const SCOPES = ["operator.read", "operator.write"] as const;
const MAX_ARGUMENT_CHARS = 4096;
/** A `start` may never return, and calls must not wait for that. */
const START_WAIT_MS = 5000;

const commands = new Map<string, Foreign>();
const methods = new Map<string, { handler: Foreign; scope: unknown }>();
const services = new Map<string, Foreign>();
const starts = new Map<string, Promise<void>>();
let firstWait: Promise<unknown> | undefined;

export function registerCommand(command: Foreign): void {
  const name = String(command.name).trim().toLowerCase();
  if (!WORD.test(name)) trouble(`has a command "/${name}", whose name claw cannot take`);
  else if (!commands.has(name)) commands.set(name, command);
}

export function registerGatewayMethod(name: string, handler: Foreign, options?: Foreign): void {
  if (!METHOD.test(name) || name.length > 100) trouble(`has a method "${name}", whose name claw cannot take`);
  else if (!methods.has(name)) methods.set(name, { handler, scope: options?.scope });
}

export function registerService(service: Foreign): void {
  const id = wordFor(String(service.id));
  services.set(services.has(id) ? `${id.slice(0, 28)}-${services.size}` : id, service);
}

export function describeEntrances(): Pick<NonNullable<Manifest["contributes"]>, "commands" | "methods" | "services"> {
  return {
    commands: [...commands].map(([name, { description }]) => ({ name, description: cut(description, 300) })),
    methods: [...methods].map(([name, { scope }]) => ({ name, scope: SCOPES.find((each) => each === scope) })),
    services: [...services.keys()].map((id) => ({ id })),
  };
}

export async function runCommand(name: string, argument: string, call: Call): Promise<string> {
  const command = commands.get(name);
  if (!command) throw notRegistered(`the command /${name}`);
  const args = argument.trim().slice(0, MAX_ARGUMENT_CHARS) || undefined;
  if (args && !command.acceptsArgs) return `/${name} takes no arguments`;
  const context = contextOf(call);
  const { target, threadId } = call.context.chat ?? {};
  const reply = await command.handler({
    ...context,
    ...{ args, commandBody: `/${name} ${args ?? ""}`.trim(), config: host.config, isAuthorizedSender: true },
    ...{ channel: context.channelId, senderId: target, from: target, to: target, messageThreadId: threadId },
  });
  if (typeof reply === "string") return reply;
  return [reply?.text, reply?.mediaUrl, ...(reply?.mediaUrls ?? [])].filter(Boolean).join("\n");
}

export function runMethod(name: string, params: unknown): Promise<unknown> {
  const { handler } = methods.get(name) ?? {};
  if (!handler) throw notRegistered(`the method ${name}`);
  const { promise, resolve, reject } = Promise.withResolvers<unknown>();
  const respond = (isOk: boolean, payload?: Foreign, error?: Foreign): void => {
    const message = error?.message ?? payload?.error ?? error ?? `${name} failed`;
    if (isOk) resolve(asJson(payload));
    else reject(new ClawError(cut(error?.code, 64) || "UNAVAILABLE", String(message)));
  };
  const req = { type: "req", id: randomUUID(), method: name, params };
  const request = { req, params: params ?? {}, client: null, context: {}, isWebchatConnect: () => false, respond };
  // Some return their answer, and some respond after they have returned.
  Promise.try(handler, request).then((value) => value !== undefined && respond(true, value), reject);
  return promise;
}

const serviceContext = (): object => {
  const { config, workspaceDir, stateDir } = host;
  return { config, workspaceDir, stateDir, logger };
};

/** Once in a process, and outside any call, which it outlasts. */
function start(id: string): Promise<void> {
  const begin = async (): Promise<void> => {
    try {
      await services.get(id)?.start?.(serviceContext());
    } catch (error) {
      trouble(`has a service ${id} that failed: ${describeError(error)}`);
      throw error;
    }
  };
  const starting = starts.get(id) ?? calls.exit(begin);
  starts.set(id, starting);
  return starting;
}

/** In OpenClaw no call comes before the services have started, and plugins rely on that. */
export function servicesStarted(): Promise<unknown> {
  const accepted = (host.recorded?.services ?? []).map(({ id }) => id);
  firstWait ??= Promise.race([Promise.allSettled(accepted.map(start)), setTimeout(START_WAIT_MS)]);
  return firstWait;
}

export async function runService(id: string, signal: AbortSignal): Promise<void> {
  if (!services.has(id)) return;
  const stopped = new Promise((resolve) => signal.addEventListener("abort", resolve));
  try {
    await Promise.race([stopped, start(id).then(() => stopped)]);
    await services.get(id).stop?.(serviceContext());
  } finally {
    starts.delete(id);
  }
}
