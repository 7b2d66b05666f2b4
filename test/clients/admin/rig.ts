// The admin methods on an in-process gateway.
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { ADMIN_METHODS } from "../../../clients/admin/index.ts";
import { innerGateway } from "../../support/inner-gateway.ts";
import { onEnd } from "../../support/lifetime.ts";
import { tempFolder, writeFiles } from "../../support/temp.ts";

/** `files` are written under claw's home. */
export function adminRig(files = {}) {
  const inner = innerGateway(tempFolder());
  onEnd(() => inner.close());
  const { services } = inner;
  const { root } = services.paths;
  writeFiles(root, files);
  const call = (name, params = {}, scopes = ["operator.admin"]) =>
    ADMIN_METHODS[name].handle(name, params, { services, client: { scopes, protocol: 4 } });
  return { services, root, call, read: (name) => readFileSync(join(root, name), "utf8") };
}
