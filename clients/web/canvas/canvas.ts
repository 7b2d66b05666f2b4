// What the canvas shows. The gateway is asked only once there is a sign of one, since asking starts its extension.
import { effect, signal } from "@preact/signals";
import { conversationFor, currentSessionKey } from "../chat/sessions.ts";
import type { AgentEvent } from "../chat/turn.ts";
import { isBreak, onConnected, onEvent, request } from "../gateway/link.ts";
import { setupStatus } from "../setup/status.ts";
import { recall, remember } from "../storage.ts";

export interface Canvas {
  path: string;
  /** New each time that the agent presents. */
  url: string;
}

export const canvas = signal<Canvas | undefined>(undefined);
/** The `url` of one that the owner has put away. */
export const dismissed = signal(recall<string>("sessionStorage", "canvas.dismissed"));

let latestLoad = 0;

async function load(): Promise<void> {
  const thisLoad = ++latestLoad;
  // With the extension off there is no such method, and no canvas.
  const found = await request<Partial<Canvas>>("canvas.get").catch((error) => (isBreak(error) ? undefined : {}));
  if (!found || thisLoad !== latestLoad) return;
  const { path, url }: Partial<Canvas> = found;
  canvas.value = path && url ? { path, url } : undefined;
  remember("localStorage", "canvas.shown", canvas.value && true);
}

/** A frame's own navigation answers only to its parent's policy. This narrows the gateway's, and cannot be undone. */
function confineFrames(): void {
  const policy = document.createElement("meta");
  policy.httpEquiv = "Content-Security-Policy";
  policy.content = `frame-src ${new URL("canvas/", location.href).href}`;
  document.head.append(policy);
}

/** A canvas counts as put away unless the chat ends in good order, so one that crashes its tab does that only once. */
function rememberDismissal(): void {
  const keep = (url: string | undefined): void => remember("sessionStorage", "canvas.dismissed", url);
  effect(() => keep(canvas.value?.url ?? dismissed.peek()));
  addEventListener("pagehide", () => keep(dismissed.peek()));
}

export function watchCanvas(): void {
  confineFrames();
  rememberDismissal();
  onConnected(() => recall("localStorage", "canvas.shown") && load());
  onEvent<AgentEvent>("agent", ({ stream, data }) => {
    if (stream === "tool" && data.name === "canvas" && data.phase === "result") void load();
  });
  // The history tells of a canvas that was presented while this browser was away.
  let lastCall: string | undefined;
  effect(() => {
    if (!setupStatus.value?.ready) return;
    const calls = conversationFor(currentSessionKey()).turns.value.flatMap(({ runId, parts }) =>
      parts.flatMap((part) => (part.kind === "tool" && part.name === "canvas" && part.result ? runId + part.id : [])),
    );
    if (calls.length > 0 && calls.at(-1) !== lastCall) void load();
    lastCall = calls.at(-1);
  });
}
