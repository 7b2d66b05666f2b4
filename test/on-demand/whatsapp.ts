// The WhatsApp channel on the real Baileys, which this downloads once:
//   npx vitest run --config test/on-demand/vitest.config.ts
// One thing in the library is changed: the key by which it knows WhatsApp's servers becomes the stand-in's.
import { execFileSync, spawnSync } from "node:child_process";
import { createHash } from "node:crypto";
import { appendFileSync, cpSync, existsSync, readFileSync, writeFileSync } from "node:fs";
import { createRequire } from "node:module";
import { join } from "node:path";
import { beforeAll, expect, test, vi } from "vitest";
import { whatsappSuite } from "../extensions/whatsapp-suite.ts";
import { noiseWire } from "../stand-ins/whatsapp-noise.ts";
import { ROOT } from "../support/gateway.ts";
import { tempFolder } from "../support/temp.ts";

const SOURCE = join(ROOT, "on-demand", "whatsapp");
const digest = createHash("sha256")
  .update(readFileSync(join(SOURCE, "npm-shrinkwrap.json")))
  .digest("hex");
const kept = join(ROOT, ".setup", `whatsapp-${digest.slice(0, 12)}`);

beforeAll(() => {
  cpSync(SOURCE, kept, { recursive: true });
  if (!existsSync(join(kept, "node_modules", ".package-lock.json")))
    execFileSync("npm", ["ci", "--ignore-scripts"], { cwd: kept });
  // The stand-in's phones use libsignal too, which prints each session.
  vi.spyOn(console, "info").mockImplementation(() => {});
});

test("its source agrees with the library's types", () => {
  writeFileSync(
    join(kept, "tsconfig.json"),
    JSON.stringify({ extends: join(ROOT, "tsconfig.json"), include: ["*.ts"] }),
  );
  const { stdout, status } = spawnSync(join(ROOT, "node_modules", ".bin", "tsc"), ["-p", kept], { encoding: "utf8" });
  expect({ stdout, status }).toEqual({ stdout: "", status: 0 });
});

whatsappSuite(() => {
  const library = createRequire(join(kept, "index.js"))("baileys");
  const root = library.Curve.generateKeyPair();
  const folder = tempFolder();
  cpSync(kept, folder, { recursive: true, verbatimSymlinks: true });
  const trust = `\nWA_CERT_DETAILS.PUBLIC_KEY = Buffer.from("${Buffer.from(root.public).toString("hex")}", "hex");\n`;
  appendFileSync(join(folder, "node_modules", "baileys", "lib", "Defaults", "index.js"), trust);
  return { folder, wire: noiseWire(library, root) };
});
