// One life of one extension's code, from start to end. All that it sends is checked here before anyone else sees it.

import { ClawError, describeError } from "../../../sdk/protocol/error.ts";
import { checkJsonBounds } from "../../../sdk/protocol/json-bounds.ts";
import { MAX_OPEN_CALL_BYTES, MAX_OPEN_CALLS } from "../../../sdk/protocol/limits.ts";
import {
  type Activation,
  BROKER_METHODS,
  type BrokerMethods,
  GUEST_METHODS,
  type GuestMethods,
} from "../../../sdk/protocol/methods.ts";
import type { Packet } from "../../../sdk/protocol/packet.ts";
import type { MethodSchemas } from "../../../sdk/protocol/parts.ts";
import { type Handlers, Peer } from "../../../sdk/protocol/peer.ts";
import type { Logger } from "../../state/log.ts";
import { perMinute } from "../../state/per-minute.ts";
import { validate } from "../../state/validate.ts";
import type { Carrier, CarrierEvents, Death, Limits, Runtime } from "./runtime.ts";

export type GuestPeer = Peer<GuestMethods, BrokerMethods>;

export interface SandboxSpec {
  id: string;
  /** A changed revision replaces the running sandbox (calls in flight finish on the old one) and lifts quarantine. */
  revision: string;
  /** Bundled extensions share one host process; others get their own. */
  host: "shared" | "own";
  /** It has a process to itself although it is bundled. */
  isApart?: boolean;
  /** Tells apart sandboxes of one extension that run side by side. */
  variant?: string;
  loadScript(): Promise<string>;
  /** Runs it in something other than an isolate, on the terms of `Runtime.start`. */
  start?(script: Promise<string>, limits: Limits, events: CarrierEvents): Carrier;
  activation: Activation;
  /** Called for each start. */
  broker(): Handlers<BrokerMethods>;
}

export interface SandboxOptions {
  runtime: Runtime;
  shared: boolean;
  limits: Limits;
  log: Logger;
  /** Called once, before any caller hears of it. There is no `death` when it was ended on purpose. */
  onEnd(error: ClawError, death: Death | undefined): void;
}

const MAX_PROBLEMS_PER_MINUTE = 10;
/** Of one chunk of output. */
const MAX_PRINTED_LINES = 1000;
const MAX_LINE_LENGTH = 8192;
/** Activation is timed in steps, so that a stalled gateway or a sleeping machine uses up only one. */
const ACTIVATION_STEPS = 10;

function checkMessage(id: string, method: string, part: keyof MethodSchemas, body: unknown): void {
  const table: Record<string, MethodSchemas> = part === "params" ? BROKER_METHODS : GUEST_METHODS;
  const schema = table[method]?.[part];
  const subject = `Extension "${id}" sent a bad ${part === "params" ? "request" : part} for "${method}"`;
  if (!schema) throw new ClawError("INVALID_MESSAGE", subject);
  validate(schema, body, "INVALID_MESSAGE", subject);
}

export class Sandbox {
  readonly peer: GuestPeer;
  readonly carrier: Carrier;
  /** Resolves once the code is activated. */
  readonly ready: Promise<void>;
  /** How many callers are using it. */
  users = 0;
  /** Aborted when it takes no further call. */
  readonly retirement = new AbortController();
  readonly #id: string;
  readonly #handlers: Handlers<BrokerMethods>;
  readonly #options: SandboxOptions;
  readonly #end = Promise.withResolvers<ClawError>();
  #state: "starting" | "active" | "ended" = "starting";
  readonly #problems = perMinute(() => ({ count: 0 }));

  constructor(spec: SandboxSpec, options: SandboxOptions) {
    this.#id = spec.id;
    this.#options = options;
    this.#handlers = spec.broker();
    this.peer = new Peer({
      send: (packet) => this.carrier.send(packet),
      handlers: this.#handlers,
      check: (method, part, body) => checkMessage(spec.id, method, part, body),
      maxIncoming: MAX_OPEN_CALLS,
      maxIncomingBytes: MAX_OPEN_CALL_BYTES,
    });
    // The runtime boots while the script is read or built.
    const script = Promise.resolve().then(() => spec.loadScript());
    script.catch(() => {});
    const events: CarrierEvents = {
      packet: (packet) => this.#receive(packet),
      problem: (text) => this.#report(text),
      printed: (text) => this.#print(text),
      died: (death) => this.#die(death),
      withdrawn: ({ code, message, remedy }) =>
        this.end(new ClawError(code, `Extension "${spec.id}" cannot run: ${message}`, remedy)),
    };
    const { runtime, shared, limits } = options;
    this.carrier = spec.start?.(script, limits, events) ?? runtime.start({ script, shared }, events);
    this.ready = this.#activate(script, spec.activation);
  }

  /** Fails open calls with this error, and aborts all that the broker does for it. */
  end(error: ClawError, death?: Death): void {
    if (this.#state === "ended") return;
    this.#state = "ended";
    this.carrier.end();
    this.#options.onEnd(error, death);
    this.peer.close(error);
    this.#end.resolve(error);
  }

  async #activate(script: Promise<string>, activation: Activation): Promise<void> {
    const { activationMs } = this.#options.limits;
    let steps = 0;
    const deadline = setInterval(() => {
      if (++steps < ACTIVATION_STEPS) return;
      this.#die({ blame: "self", cause: `it was not ready within ${activationMs / 1000} s` });
    }, activationMs / ACTIVATION_STEPS);
    try {
      await Promise.race([script, this.#end.promise]);
      await this.peer.call("activate", activation);
      if (this.#state === "starting") this.#state = "active";
    } catch (error) {
      this.#die({ blame: "self", cause: describeError(error).slice(0, 2000) });
      throw await this.#end.promise;
    } finally {
      clearInterval(deadline);
    }
  }

  #receive(packet: Packet): void {
    try {
      checkJsonBounds(packet.json);
      this.peer.receive(packet);
    } catch (error) {
      this.#die({ blame: "self", cause: `it sent a message that claw cannot take (${describeError(error)})` });
    }
  }

  /** Through the broker, so that it shares the allowance of `console`. */
  #print(output: string): void {
    const texts = output.split("\n", MAX_PRINTED_LINES).filter((text) => text.trim());
    const lines = texts.map((text) => ({ level: "info" as const, text: text.slice(0, MAX_LINE_LENGTH) }));
    void this.#handlers.log({ lines }, { signal: new AbortController().signal, emit: async () => {} });
  }

  #report(text: string): void {
    if (++this.#problems().count <= MAX_PROBLEMS_PER_MINUTE) this.#options.log.warn(`Extension "${this.#id}": ${text}`);
  }

  #die(death: Death): void {
    const { blame, cause } = death;
    const fail = (code: string, what: string, remedy?: string): void =>
      this.end(new ClawError(code, `Extension "${this.#id}" ${what}`, remedy), death);
    const interrupt = (why: string): void => fail("EXTENSION_INTERRUPTED", `was interrupted: ${why}`, "Try again");
    if (blame === "neighbour") interrupt("another extension brought down the process that they shared");
    else if (blame === "shared")
      interrupt(`it shared a process with others, and ${cause.replace(/^its? (process )?/, "that process ")}`);
    else if (blame === "outside") interrupt(cause);
    else if (this.#state === "starting") fail("EXTENSION_START_FAILED", `could not start: ${cause}`);
    else fail("EXTENSION_CRASHED", `crashed: ${cause}`);
  }
}
