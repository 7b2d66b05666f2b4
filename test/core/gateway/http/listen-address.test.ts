import { expect, test } from "vitest";
import { Home } from "../../../../core/host/home.ts";
import { lockHome } from "../../../../core/state/home-lock.ts";
import { gatewayPortOf } from "../../../../registry/install/standalone-gate.ts";
import { createHome } from "../../../support/gateway.ts";
import { onEnd } from "../../../support/lifetime.ts";

test("a command line guards the port that the gateway really has, and without one that of the config", () => {
  const home = new Home(createHome({ config: { gateway: { port: 19001 } } }).env);
  onEnd(() => home.db.close());
  const lock = lockHome(home.paths);
  lock.publish("http://127.0.0.1:19002");
  expect(gatewayPortOf(home)).toBe(19002);
  lock.publish("https://127.0.0.1");
  expect(gatewayPortOf(home)).toBe(443);
  lock.release();
  expect(gatewayPortOf(home)).toBe(19001);
});
