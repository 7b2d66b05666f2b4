// The page's one connection: it signs in, comes back after a break, and hands events to whoever listens.
import { signal } from "@preact/signals";
import { describeError } from "../../../sdk/protocol/error.ts";
import { GatewayConnection, GatewayError, type Hello } from "../../connection.ts";
import { words } from "../shell/words.ts";
import { type Credential, deviceToken, keepDeviceToken, signedConnectParams } from "./device.ts";

const FIRST_RETRY_MS = 250;
const LONGEST_RETRY_MS = 4000;

export type LinkState =
  { kind: "connecting" | "online" } | { kind: "offline" | "signedOut"; problem?: string | undefined };

export const link = signal<LinkState>({ kind: "connecting" });
/** From the latest connection. It outlives a break, so that the page stays as it was. */
export const hello = signal<Hello | undefined>(undefined);

const events = new EventTarget();
let connection: GatewayConnection | undefined;
let retryTimer: ReturnType<typeof setTimeout> | undefined;
let latestAttempt = 0;

export function onEvent<Payload>(event: string, listener: (payload: Payload) => void): void {
  events.addEventListener(event, (raised) => listener((raised as CustomEvent<Payload>).detail));
}

/** Events are not replayed after a break, so this is the moment to load whatever they keep current. */
export function onConnected(listener: () => void): void {
  onEvent("link.connected", listener);
}

export function request<T>(method: string, params?: object): Promise<T> {
  if (connection) return connection.request(method, params);
  return Promise.reject(new GatewayError("CONNECTION_CLOSED", words.shell.offline));
}

/** Whether a request failed only because the connection did, which the page already shows. */
export function isBreak(error: unknown): boolean {
  return error instanceof GatewayError && error.code === "CONNECTION_CLOSED";
}

/** Connects with the gateway's token or password if one is given, else as the device that signed in before. */
export function connect(secret?: string): void {
  if (link.value.kind === "signedOut") link.value = { kind: "signedOut" };
  void attempt(secret, FIRST_RETRY_MS);
}

export function signOut(): void {
  keepDeviceToken(undefined);
  sessionStorage.clear();
  location.reload();
}

async function attempt(secret: string | undefined, retryMs: number): Promise<void> {
  const thisAttempt = ++latestAttempt;
  clearTimeout(retryTimer);
  connection?.close();
  connection = undefined;
  const stored = deviceToken();
  const credential: Credential = secret ? { token: secret } : stored ? { deviceToken: stored } : undefined;
  // The secret is held, in memory only, until the gateway has given this device a token of its own.
  let heldSecret = secret;
  const retry = (afterMs: number, problem?: string): void => {
    connection = undefined;
    link.value = { kind: "offline", problem };
    retryTimer = setTimeout(() => attempt(heldSecret, Math.min(afterMs * 2, LONGEST_RETRY_MS)), afterMs);
  };
  const raise = (event: string, detail?: unknown): void => {
    if (thisAttempt === latestAttempt) events.dispatchEvent(new CustomEvent(event, { detail }));
  };

  let opened: GatewayConnection;
  try {
    opened = await GatewayConnection.open({
      url: new URL(".", location.href).href.replace(/^http/, "ws"),
      connectParams: (nonce, gatewayTime) => signedConnectParams(credential, nonce, gatewayTime),
      onEvent: raise,
      onClose: () => retry(FIRST_RETRY_MS),
    });
  } catch (error) {
    if (thisAttempt !== latestAttempt) return;
    const cause = error instanceof GatewayError ? String(error.details?.code ?? error.code) : "";
    if (cause === "GATEWAY_UNREACHABLE") retry(retryMs);
    else if (!cause.startsWith("AUTH_")) retry(LONGEST_RETRY_MS, describeError(error));
    // A stale bookmark should not lock out a browser that is signed in.
    else if (secret && stored) void attempt(undefined, retryMs);
    else askForSecret(cause, credential, describeError(error));
    return;
  }
  if (thisAttempt !== latestAttempt) return opened.close();

  const issued = opened.hello.auth.deviceToken;
  if (issued) {
    keepDeviceToken(issued);
    heldSecret = undefined;
  }
  connection = opened;
  hello.value = opened.hello;
  link.value = { kind: "online" };
  raise("link.connected");
}

function askForSecret(cause: string, tried: Credential, refusal: string): void {
  let problem: string | undefined;
  if (cause === "AUTH_RATE_LIMITED") problem = refusal;
  else if (tried && "token" in tried) problem = words.signIn.wrong;
  else if (tried) {
    keepDeviceToken(undefined);
    problem = words.signIn.expired;
  }
  link.value = { kind: "signedOut", problem };
}
