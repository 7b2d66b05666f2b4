// Drives a browser that the owner runs. The connection is the core's, so no page in this container can use it.
import { type Call, ClawError } from "claw/sdk";
import type { ConnectOverCDPTransport } from "playwright-core";
import { type Opened, playwright } from "./chromium.ts";

async function socketAddress(cdpUrl: string, call: Call): Promise<string> {
  const url = URL.parse(cdpUrl);
  if (!url || !/^(http|ws)s?:$/.test(url.protocol))
    throw new ClawError("INVALID_URL", "The profile's cdpUrl is no address", "Write it as in http://127.0.0.1:9222");
  const isSocket = url.protocol.startsWith("ws");
  if (isSocket && (url.pathname !== "/" || url.search)) return url.href;
  const version = new URL(url.href.replace(/^ws/, "http"));
  version.pathname = `${url.pathname.replace(/\/(json\/version\/?)?$/, "")}/json/version`;
  const { status, text } = await call.attach.get(version.href);
  const named = URL.parse(/"webSocketDebuggerUrl":\s*"([^"]+)"/.exec(text)?.[1] ?? "");
  if (!named && isSocket) return url.href;
  if (!named) {
    const message = `${url.host} answered ${status}, and not as a browser's DevTools port does`;
    throw new ClawError("BROWSER_FAILED", message, "Start Chrome with --remote-debugging-port and a --user-data-dir");
  }
  // Behind a tunnel, a browser does not know the address by which it is reached.
  return `${version.origin.replace(/^http/, "ws")}${named.pathname}${named.search || url.search}`;
}

export async function openAttached(cdpUrl: string, call: Call): Promise<Opened> {
  const address = await socketAddress(cdpUrl, call);
  const { chromium } = await playwright();
  const socket = await call.attach.open(address, (text) => transport.onmessage?.(JSON.parse(text)));
  const transport: ConnectOverCDPTransport = {
    send: (message) => void socket.send(JSON.stringify(message)).catch(socket.close),
    close: socket.close,
  };
  void socket.closed.then(() => transport.onclose?.());
  try {
    const browser = await chromium.connectOverCDP(transport, { noDefaults: true });
    const context = browser.contexts()[0] ?? (await browser.newContext());
    // This only lets go: the owner's browser and its tabs stay.
    return { context, close: () => browser.close() };
  } catch (error) {
    socket.close();
    throw error;
  }
}
