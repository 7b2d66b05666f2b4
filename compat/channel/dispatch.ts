// `runtime.channel.reply`: the ways in which plugins hand a message to the agent and wait for its answer.
import type { Replier } from "./chats.ts";
import { chatsFor } from "./running.ts";
import type { Deliver, InboundContext, ReplyPayload } from "./types.ts";

type Kind = Parameters<Deliver>[1]["kind"];
type Counts = Record<Kind, number>;

interface Typing {
  onReplyStart?: (() => unknown) | undefined;
  onIdle?: (() => unknown) | undefined;
  onCleanup?: (() => unknown) | undefined;
}

export interface DispatcherOptions extends Typing {
  deliver: Deliver;
  onError?: ((error: unknown, info: { kind: Kind }) => unknown) | undefined;
  typingCallbacks?: Typing;
}

export interface ReplyOptions extends Typing {
  /** 2026.9: told once the message is on disk, so that the plugin may acknowledge it. */
  turnAdoptionLifecycle?: { onAdopted?(): unknown };
}

export interface DispatchResult {
  queuedFinal: boolean;
  counts: Counts;
}

interface Dispatcher {
  sendToolResult(payload: ReplyPayload): boolean;
  sendBlockReply(payload: ReplyPayload): boolean;
  sendFinalReply(payload: ReplyPayload): boolean;
  waitForIdle(): Promise<void>;
  getQueuedCounts(): Counts;
  markComplete(): void;
}

/** Through a dispatcher's own methods a failure would be swallowed, and claw must hear of it to try again. */
const deliverers = new WeakMap<Dispatcher, Deliver>();

export function createReplyDispatcher({ deliver, onError }: DispatcherOptions): Dispatcher {
  const counts: Counts = { tool: 0, block: 0, final: 0 };
  let queue: Promise<unknown> = Promise.resolve();
  const sender = (kind: Kind) => (payload: ReplyPayload) => {
    counts[kind] += 1;
    queue = queue.then(() => deliver(payload, { kind })).catch((error) => onError?.(error, { kind }));
    return true;
  };
  const dispatcher: Dispatcher = {
    sendToolResult: sender("tool"),
    sendBlockReply: sender("block"),
    sendFinalReply: sender("final"),
    waitForIdle: async () => void (await queue),
    getQueuedCounts: () => ({ ...counts }),
    markComplete() {},
  };
  deliverers.set(dispatcher, async (payload, info) => {
    const result = await deliver(payload, info);
    counts[info.kind] += 1;
    return result;
  });
  return dispatcher;
}

export function createReplyDispatcherWithTyping(options: DispatcherOptions): {
  dispatcher: Dispatcher;
  replyOptions: ReplyOptions;
  markDispatchIdle(): unknown;
  markRunComplete(): void;
} {
  const [onReplyStart, onIdle, onCleanup] = (["onReplyStart", "onIdle", "onCleanup"] as const).map(
    (name) => options[name] ?? options.typingCallbacks?.[name],
  );
  return {
    dispatcher: createReplyDispatcher(options),
    replyOptions: { onReplyStart, onIdle, onCleanup },
    markDispatchIdle: () => onIdle?.(),
    markRunComplete() {},
  };
}

export async function dispatchReplyFromConfig(request: {
  ctx: InboundContext;
  dispatcher: Dispatcher;
  replyOptions?: ReplyOptions | undefined;
}): Promise<DispatchResult> {
  const { ctx, dispatcher, replyOptions = {} } = request;
  async function throughMethods(payload: ReplyPayload): Promise<void> {
    dispatcher.sendFinalReply(payload);
    await dispatcher.waitForIdle();
  }
  const replier: Replier = {
    deliver: deliverers.get(dispatcher) ?? throughMethods,
    onReplyStart: replyOptions.onReplyStart,
  };
  try {
    const final = await chatsFor(ctx).hear(ctx, replier, () => replyOptions.turnAdoptionLifecycle?.onAdopted?.());
    return { queuedFinal: final > 0, counts: { tool: 0, block: 0, final } };
  } finally {
    await replyOptions.onIdle?.();
    await replyOptions.onCleanup?.();
  }
}

export function dispatchReplyWithBufferedBlockDispatcher(request: {
  ctx: InboundContext;
  dispatcherOptions: DispatcherOptions;
  replyOptions?: ReplyOptions | undefined;
}): Promise<DispatchResult> {
  const { dispatcher, replyOptions } = createReplyDispatcherWithTyping(request.dispatcherOptions);
  return dispatchReplyFromConfig({
    ctx: request.ctx,
    dispatcher,
    replyOptions: { ...replyOptions, ...request.replyOptions },
  });
}

export const dispatchReplyWithDispatcher = dispatchReplyWithBufferedBlockDispatcher;
export const dispatchInboundMessage = dispatchReplyFromConfig;

interface Settling {
  dispatcher: Dispatcher;
  onSettled?(): unknown;
}

export async function settleReplyDispatcher({ dispatcher, onSettled }: Settling): Promise<void> {
  dispatcher.markComplete();
  await dispatcher.waitForIdle();
  await onSettled?.();
}

export async function withReplyDispatcher<Result>(request: Settling & { run(): Promise<Result> }): Promise<Result> {
  try {
    return await request.run();
  } finally {
    await settleReplyDispatcher(request);
  }
}

/** The short form that 2026.3's bundled channels use. */
export async function dispatchInboundReplyWithBase(request: {
  ctxPayload: InboundContext;
  deliver(payload: ReplyPayload): unknown;
  replyOptions?: ReplyOptions;
}): Promise<void> {
  const { ctxPayload: ctx, deliver, replyOptions } = request;
  await dispatchReplyWithBufferedBlockDispatcher({ ctx, dispatcherOptions: { deliver }, replyOptions });
}

export const recordInboundSessionAndDispatchReply = dispatchInboundReplyWithBase;
