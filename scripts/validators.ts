// Compiles the schemas that every start needs, as the contents of core/state/precompiled.ts.
import { Ajv } from "ajv";
import draft7 from "ajv/dist/refs/json-schema-draft-07.json" with { type: "json" };
import standaloneCode from "ajv/dist/standalone/index.js";
import type { Plugin } from "esbuild";
import { INSTALL_ROOT } from "../core/state/paths.ts";
import { AJV_OPTIONS } from "../core/state/validate.ts";
import { Manifest } from "../sdk/protocol/manifest.ts";
import { BROKER_METHODS, GUEST_METHODS } from "../sdk/protocol/methods.ts";

async function gatewaySchemas(): Promise<object[]> {
  // Only now, since they load most of the core.
  const { ConnectParams } = await import("../core/gateway/socket/handshake.ts");
  const { METHODS } = await import("../core/gateway/methods/index.ts");
  const requests = ["agent", "chat.send", "status"].flatMap((name) => METHODS[name]?.schema ?? []);
  const answers = Object.values(GUEST_METHODS).flatMap((parts): object[] =>
    "item" in parts ? [parts.item, parts.result] : [parts.result],
  );
  return [ConnectParams, ...requests, BROKER_METHODS.fetch.params, ...answers];
}

function validatorsModule(others: object[]): string {
  const texts = [...new Set([draft7, Manifest, ...others].map((schema) => JSON.stringify(schema)))];
  const ajv = new Ajv({ ...AJV_OPTIONS, code: { source: true, esm: true } });
  const names = texts.map((_, index) => `check${index}`);
  for (const [index, text] of texts.entries()) ajv.addSchema(JSON.parse(text), names[index]);
  const entries = texts.map((text, index) => `[${JSON.stringify(text)}, ${names[index]}]`);
  const code = standaloneCode(ajv, Object.fromEntries(names.map((name) => [name, name])));
  return `${code}\nexport const PRECOMPILED = new Map([${entries.join(", ")}]);`;
}

function supplying(make: () => Promise<string>): Plugin {
  let made: Promise<string> | undefined;
  return {
    name: "precompiled-validators",
    setup(build): void {
      build.onLoad({ filter: /core.state.precompiled\.ts$/ }, async () => {
        made ??= make();
        return { contents: await made, resolveDir: INSTALL_ROOT };
      });
    },
  };
}

export const precompiledValidators = supplying(async () => validatorsModule(await gatewaySchemas()));
/** For a script that only reads manifests. */
export const manifestValidators = supplying(async () => validatorsModule([]));
