// One end of the protocol: calls, streams with back-pressure, and cancellation. It knows no transport and no method.

import { ClawError } from "./error.ts";
import { STREAM_WINDOW_BYTES } from "./limits.ts";
import type { Envelope } from "./methods.ts";
import { clip, type Packet, pack, packError, sizeOf, unpack, violation } from "./packet.ts";

type Methods = Record<string, { params: unknown; item: unknown; result: unknown }>;

export interface Answering<Item> {
  /** Aborted when the caller cancels or the connection ends. */
  readonly signal: AbortSignal;
  /** Sends one item. Resolves when the caller has room for another; never rejects, but throws if it is too large. */
  emit(item: Item): Promise<void>;
}

export type Handlers<In extends Methods> = {
  [Method in keyof In]: (
    params: In[Method]["params"],
    call: Answering<In[Method]["item"]>,
  ) => In[Method]["result"] | Promise<In[Method]["result"]>;
};

export interface CallOptions<Item> {
  signal?: AbortSignal | undefined;
  /** Called at once and in order. The sender slows down while returned promises are pending. A throw ends the call. */
  onItem?: ((item: Item) => unknown) | undefined;
}

export interface PeerOptions<In extends Methods> {
  send(packet: Packet): void;
  handlers: Handlers<In>;
  /** Throws to refuse one part of a message, which fails that call only. */
  check?(method: string, part: "params" | "item" | "result", body: unknown): void;
  /** Throws to keep back a message that the other side would not take, which fails that call only. */
  checkSent?(json: string): void;
  /** Calls past this many, or past this size together, are refused. */
  maxIncoming?: number;
  maxIncomingBytes?: number;
  /** Calls past this many, or past this size together, wait their turn. */
  maxOutgoing?: number;
  maxOutgoingBytes?: number;
}

interface Outgoing {
  method: string;
  onItem: ((item: never) => unknown) | undefined;
  settle(error: unknown, result?: unknown): void;
  /** Cost of the items received for which no credit has gone back, and how much of that is consumed. */
  unreturned: number;
  consumed: number;
}

interface Incoming {
  controller: AbortController;
  size: number;
  credit: number;
  /** Items that wait for credit, then the final message, which must not overtake them. */
  waiting: { packet: Packet; isFinal: boolean; sent(): void }[];
}

export class Peer<Out extends Methods, In extends Methods> {
  readonly #options: PeerOptions<In>;
  readonly #outgoing = new Map<number, Outgoing>();
  readonly #incoming = new Map<number, Incoming>();
  /** Calls that the other side has not ended, cancelled ones included, and those that wait for a place among them. */
  readonly #unanswered = new Map<number, number>();
  readonly #unsent = new Map<number, Packet>();
  #unansweredBytes = 0;
  #incomingBytes = 0;
  #lastId = 0;
  #closedBy: Error | undefined;

  constructor(options: PeerOptions<In>) {
    this.#options = options;
  }

  /** Rejects with the handler's error as a `ClawError`, the signal's reason, or what closed the connection. */
  call<Method extends keyof Out & string>(
    method: Method,
    params: Out[Method]["params"],
    { signal, onItem }: CallOptions<Out[Method]["item"]> = {},
  ): Promise<Out[Method]["result"]> {
    return new Promise((resolve, reject) => {
      if (this.#closedBy) throw this.#closedBy;
      signal?.throwIfAborted();
      const id = ++this.#lastId;
      const packet = pack({ kind: "call", id, method, body: params }, this.#options.checkSent);
      const onAbort = (): void => this.#abandon(id, signal?.reason);
      const settle = (error: unknown, result?: unknown): void => {
        this.#outgoing.delete(id);
        signal?.removeEventListener("abort", onAbort);
        if (error === undefined) resolve(result);
        else reject(error);
      };
      signal?.addEventListener("abort", onAbort);
      this.#outgoing.set(id, { method, onItem, settle, unreturned: 0, consumed: 0 });
      this.#unsent.set(id, packet);
      this.#sendCalls();
    });
  }

  /** Throws when the packet breaks the protocol. Whoever owns the transport should then end the connection. */
  receive(packet: Packet): void {
    if (this.#closedBy) return;
    const envelope = unpack(packet);
    const { id } = envelope;
    if (envelope.kind === "call") this.#accept(id, envelope.method, envelope.body, sizeOf(packet));
    else if (envelope.kind === "item") this.#takeItem(id, envelope.body, sizeOf(packet));
    else if (envelope.kind === "result" || envelope.kind === "error") this.#takeAnswer(envelope);
    else if (envelope.kind === "more") this.#addCredit(id, envelope.credit);
    else if (envelope.kind === "cancel") this.#cancel(id, new ClawError("CANCELLED", "The call was cancelled"));
    else throw violation("a message has an unknown kind");
  }

  /** Fails every open call and aborts every handler. */
  close(reason: Error): void {
    this.#closedBy ??= reason;
    this.#unsent.clear();
    for (const call of this.#outgoing.values()) call.settle(reason);
    for (const id of this.#incoming.keys()) this.#cancel(id, reason);
  }

  #send(packet: Packet): void {
    if (!this.#closedBy) this.#options.send(packet);
  }

  #sendCalls(): void {
    for (const [id, packet] of this.#unsent) {
      const { maxOutgoing = Infinity, maxOutgoingBytes = Infinity } = this.#options;
      const size = sizeOf(packet);
      if (this.#unanswered.size >= maxOutgoing || this.#unansweredBytes + size > maxOutgoingBytes) return;
      this.#unsent.delete(id);
      this.#unanswered.set(id, size);
      this.#unansweredBytes += size;
      this.#send(packet);
    }
  }

  #abandon(id: number, reason: unknown): void {
    const call = this.#outgoing.get(id);
    if (!call) return;
    call.settle(reason ?? new ClawError("CANCELLED", "The call was cancelled"));
    if (this.#unsent.delete(id)) this.#sendCalls();
    else this.#send(pack({ kind: "cancel", id }));
  }

  #takeItem(id: number, body: unknown, cost: number): void {
    const call = this.#outgoing.get(id);
    if (!call) return;
    if (call.unreturned >= STREAM_WINDOW_BYTES) throw violation("a stream ran past its window");
    call.unreturned += cost;
    const consume = (): void => {
      call.consumed += cost;
      if (call.consumed < STREAM_WINDOW_BYTES / 2 || !this.#outgoing.has(id)) return;
      const credit = call.consumed;
      call.unreturned -= credit;
      call.consumed = 0;
      this.#send(pack({ kind: "more", id, credit }));
    };
    try {
      this.#options.check?.(call.method, "item", body);
      const pending = call.onItem?.(body as never);
      if (pending instanceof Promise) pending.then(consume, (error) => this.#abandon(id, error));
      else consume();
    } catch (error) {
      this.#abandon(id, error);
    }
  }

  #takeAnswer(envelope: Envelope): void {
    if (this.#unsent.has(envelope.id)) throw violation("a call was answered before it was made");
    this.#unansweredBytes -= this.#unanswered.get(envelope.id) ?? 0;
    this.#unanswered.delete(envelope.id);
    this.#sendCalls();
    const call = this.#outgoing.get(envelope.id);
    if (!call) return;
    if (envelope.kind === "error") {
      const remedy = clip(envelope.remedy, 2048) || undefined;
      call.settle(new ClawError(clip(envelope.code, 64) || "FAILED", clip(envelope.message, 8192), remedy));
    } else if (envelope.kind === "result") {
      try {
        this.#options.check?.(call.method, "result", envelope.body);
        call.settle(undefined, envelope.body);
      } catch (error) {
        call.settle(error);
      }
    }
  }

  #accept(id: number, method: unknown, body: unknown, size: number): void {
    const { maxIncoming = Infinity, maxIncomingBytes = Infinity } = this.#options;
    if (this.#incoming.has(id)) throw violation("a call reused an open id");
    if (typeof method !== "string" || !Object.hasOwn(this.#options.handlers, method)) {
      this.#send(packError(id, new ClawError("UNKNOWN_METHOD", `There is no method "${clip(method, 64)}"`)));
    } else if (this.#incoming.size >= maxIncoming || this.#incomingBytes + size > maxIncomingBytes) {
      this.#send(packError(id, new ClawError("TOO_MANY_CALLS", "Too many calls are open", "Wait for some to end")));
    } else {
      void this.#answer(id, method, body, size);
    }
  }

  async #answer(id: number, method: string, body: unknown, size: number): Promise<void> {
    const call: Incoming = { controller: new AbortController(), size, credit: STREAM_WINDOW_BYTES, waiting: [] };
    const { signal } = call.controller;
    this.#incoming.set(id, call);
    this.#incomingBytes += size;
    const { checkSent } = this.#options;
    let ended = false;
    const enqueue = (packet: Packet, isFinal: boolean): Promise<void> =>
      new Promise((sent) => {
        call.waiting.push({ packet, isFinal, sent });
        this.#flush(id, call);
      });
    const emit = (item: unknown): Promise<void> =>
      ended ? Promise.resolve() : enqueue(pack({ kind: "item", id, body: item }, checkSent), false);

    let answer: Packet;
    try {
      this.#options.check?.(method, "params", body);
      const result = await this.#options.handlers[method as keyof In](body, { signal, emit });
      answer = pack({ kind: "result", id, body: result ?? null }, checkSent);
    } catch (error) {
      answer = packError(id, error);
    }
    ended = true;
    await enqueue(answer, true);
  }

  #flush(id: number, call: Incoming): void {
    const cancelled = call.controller.signal.aborted;
    for (let next = call.waiting[0]; next; next = call.waiting[0]) {
      if (!next.isFinal && !cancelled && call.credit <= 0) return;
      call.waiting.shift();
      call.credit -= sizeOf(next.packet);
      if (next.isFinal) {
        this.#incoming.delete(id);
        this.#incomingBytes -= call.size;
      }
      if (next.isFinal || !cancelled) this.#send(next.packet);
      next.sent();
    }
  }

  #addCredit(id: number, credit: unknown): void {
    const call = this.#incoming.get(id);
    if (!call) return;
    // More than was sent would let a reader lift the window and have the sender's pipe fill without bound.
    if (typeof credit !== "number" || !(credit > 0) || call.credit + credit > STREAM_WINDOW_BYTES) {
      throw violation("a stream was given credit that it never used");
    }
    call.credit += credit;
    this.#flush(id, call);
  }

  #cancel(id: number, reason: Error): void {
    const call = this.#incoming.get(id);
    if (!call) return;
    call.controller.abort(reason);
    this.#flush(id, call);
  }
}
