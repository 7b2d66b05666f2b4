// The gateway methods that only administer. No turn depends on them, so they are no part of the core.

import type { Scope } from "../../core/gateway/auth/scopes.ts";
import type { Method } from "../../core/gateway/methods/method.ts";
import type { Handler } from "./handler.ts";
import { WEB_METHODS } from "./web-methods.ts";

/** A method whose code is loaded at its first call. */
function lazily<Name extends string>(
  scope: Scope,
  load: () => Promise<Record<NoInfer<Name>, Handler>>,
  name: Name,
): Method {
  return { scope, handle: async (...call) => (await load())[name](...call) };
}

const [READ, WRITE, ADMIN] = ["operator.read", "operator.write", "operator.admin"] as const;

export const ADMIN_METHODS: Readonly<Record<string, Method>> = {
  ...WEB_METHODS,
  "config.get": lazily(READ, () => import("./config/methods.ts"), "get"),
  "config.set": lazily(ADMIN, () => import("./config/methods.ts"), "set"),
  "config.apply": lazily(ADMIN, () => import("./config/methods.ts"), "set"),
  "config.patch": lazily(ADMIN, () => import("./config/methods.ts"), "patch"),
  "config.schema": lazily(ADMIN, () => import("./config/schema.ts"), "schema"),
  "config.schema.lookup": lazily(READ, () => import("./config/schema.ts"), "lookup"),
  "status.overview": lazily(ADMIN, () => import("./overview.ts"), "overview"),
  "logs.tail": lazily(READ, () => import("./logs.ts"), "tail"),
  "agents.files.list": lazily(READ, () => import("./agent-files.ts"), "list"),
  "agents.files.get": lazily(READ, () => import("./agent-files.ts"), "get"),
  "agents.files.set": lazily(ADMIN, () => import("./agent-files.ts"), "set"),
  "agent.identity.get": lazily(READ, () => import("./agent-identity.ts"), "get"),
  "sessions.create": lazily(WRITE, () => import("./agent-sessions.ts"), "create"),
  "sessions.send": lazily(WRITE, () => import("./agent-sessions.ts"), "send"),
  "sessions.abort": lazily(WRITE, () => import("./agent-sessions.ts"), "abort"),
  "skills.install": lazily(ADMIN, () => import("./packages/skills.ts"), "install"),
  "skills.update": lazily(ADMIN, () => import("./packages/skills.ts"), "update"),
  "tools.catalog": lazily(READ, () => import("./tools.ts"), "catalog"),
};
