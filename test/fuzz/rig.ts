// A whole gateway in this process, where a polluted prototype or an error that nothing caught would be seen.
import "../stand-ins/dns.js";
import { expect } from "vitest";
import { ADMIN_METHODS } from "../../clients/admin/index.ts";
import { API_ROUTES } from "../../clients/api/index.ts";
import { startGateway } from "../../core/gateway/gateway.ts";
import { Peer } from "../../sdk/protocol/peer.ts";
import { createHome } from "../support/gateway.ts";
import { onEnd } from "../support/lifetime.ts";
import { install, pluginFiles, testModel } from "../support/scenario.ts";
import { connect } from "../support/socket-client.ts";
import { inherited } from "./inputs.ts";

/** Not the network, commands or questions. */
const GRANTED = ["alarms", "runs", "send", "sessions", "models", "storage", "nodes", "background"];

export async function startTarget() {
  const model = await testModel({ respond: () => "Fine." }, { mayReject: true });
  const endpoints = { chatCompletions: { enabled: true }, responses: { enabled: true } };
  const config = { gateway: { http: { endpoints } }, hooks: { enabled: true, token: "the-hooks-token" } };
  const home = createHome({ model, config });
  const permissions = { workspace: "rw", ...Object.fromEntries(GRANTED.map((name) => [name, true])) };
  await install(home, pluginFiles("rogue", {}, { permissions }));
  const errors = [];
  const onLog = ({ level, message }) =>
    level === "error" && !message.startsWith("[plugin:rogue]") && errors.push(message);
  const env = { ...home.env, NODE_OPTIONS: undefined };
  const gateway = await startGateway({ env, port: 0, quiet: true, onLog, methods: ADMIN_METHODS, routes: API_ROUTES });
  onEnd(() => gateway.close());
  const token = gateway.credential.secret;
  const owner = (options = {}) => connect(gateway.url, { token, ...options });
  let neighbours = 0;
  return {
    ...{ ...gateway, home, model, token, errors, owner },
    /** Nothing went wrong inside, and somebody else is still answered. */
    async expectUnharmed() {
      const neighbour = await owner({ session: `neighbour${++neighbours}` });
      expect(await neighbour.say("Hello")).toMatchObject({ status: "ok", text: "Fine." });
      expect([...errors.splice(0), ...inherited()]).toEqual([]);
    },
  };
}

/** Takes the place of the process that holds the plugin "rogue". */
export async function compromise({ host, supervisor }) {
  const rogue = {};
  const start = (_script, _limits, events) => {
    const handlers = { activate: () => ({ tools: [], providers: [] }), alarm: () => null, runEnded: () => null };
    const peer = new Peer({ send: (packet) => queueMicrotask(() => events.packet(packet)), handlers });
    Object.assign(rogue, { peer, handlers, events, isEnded: false });
    const send = (packet) => queueMicrotask(() => rogue.isDeaf || peer.receive(packet));
    return { confinement: "container", send, end: () => Object.assign(rogue, { isEnded: true }) };
  };
  supervisor.stop("rogue");
  const use = Object.getPrototypeOf(supervisor).use.bind(supervisor);
  supervisor.use = (spec, work) =>
    use(spec.id === "rogue" ? { ...spec, start, loadScript: async () => "" } : spec, work);
  await host.call("rogue", "alarm", {});
  return rogue;
}
