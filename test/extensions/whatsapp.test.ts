import { cpSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { plainWire } from "../stand-ins/whatsapp-plain.ts";
import { ROOT } from "../support/gateway.ts";
import { tempFolder } from "../support/temp.ts";
import { whatsappSuite } from "./whatsapp-suite.ts";

whatsappSuite(() => {
  const folder = tempFolder({
    "node_modules/baileys/package.json": { name: "baileys", type: "module", main: "index.js" },
    "node_modules/baileys/index.js": readFileSync(join(ROOT, "test", "stand-ins", "baileys.js"), "utf8"),
  });
  cpSync(join(ROOT, "on-demand", "whatsapp"), folder, {
    recursive: true,
    filter: (path) => !path.endsWith("whatsapp/node_modules"),
  });
  return { folder, wire: plainWire };
});
