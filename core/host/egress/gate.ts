// The one way out of a sandbox. A request is checked (dialer.ts), given its secrets (secrets.ts), sent, and its answer
// scrubbed (response.ts). Isolates come in through the handlers here, and containers through ../proxy/.
import { ClawError, errorCode } from "../../../sdk/protocol/error.ts";
import type { BrokerMethods } from "../../../sdk/protocol/methods.ts";
import type { Handlers } from "../../../sdk/protocol/peer.ts";
import type { Grant } from "../../policy/grant.ts";
import { Dialer, type EgressOptions } from "./dialer.ts";
import { reasonOf } from "./failure.ts";
import { brokerFetch, type Egress } from "./fetch.ts";
import { HttpPool } from "./http-pool.ts";
import { SecretKeeper } from "./secrets.ts";
import { Sockets } from "./sockets.ts";

export type NetworkHandlers = Pick<
  Handlers<BrokerMethods>,
  "fetch" | "websocket" | "connect" | "socket.write" | "socket.close"
>;

export class EgressGate {
  readonly options: EgressOptions;
  readonly parts: Omit<Egress, "grant" | "watch">;

  constructor(options: EgressOptions) {
    this.options = options;
    const dialer = new Dialer(options);
    this.parts = {
      dialer,
      pool: new HttpPool(dialer),
      secrets: new SecretKeeper(options),
      scrubber: options.scrubber,
    };
  }

  /**
   * The five network handlers for one start of one sandbox. `grant` is asked again for every request, redirect and
   * socket write, so that a revocation bites at once.
   */
  handlersFor(grant: () => Grant): NetworkHandlers {
    const egress = { ...this.parts, grant, watch: ({ principal }: Grant) => this.options.watchOf?.(principal) };
    const sockets = new Sockets(egress);
    return {
      fetch: (params, call) => this.#scrubErrors(() => brokerFetch(egress, params, call)),
      websocket: (params, call) => this.#scrubErrors(() => sockets.websocket(params, call)),
      connect: (params, call) => this.#scrubErrors(() => sockets.connect(params, call)),
      "socket.write": (params) => this.#scrubErrors(() => sockets.write(params)),
      "socket.close": (params) => this.#scrubErrors(() => sockets.close(params)),
    };
  }

  /** Ends every connection, in use or idle. */
  close(): void {
    this.parts.dialer.close();
  }

  /** Anything thrown, in words that a sandbox may see. */
  safeError(error: unknown): ClawError {
    const { scrubber } = this.parts;
    const remedy = error instanceof ClawError && error.remedy ? scrubber.text(error.remedy) : undefined;
    return new ClawError(errorCode(error) ?? "EGRESS_FAILED", scrubber.text(reasonOf(error)), remedy);
  }

  async #scrubErrors<Result>(handle: () => Promise<Result>): Promise<Result> {
    try {
      return await handle();
    } catch (error) {
      throw this.safeError(error);
    }
  }
}
