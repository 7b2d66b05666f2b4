import { createRequire } from "node:module";
import { dirname } from "node:path";

/** The folder of claw's own `package.json`, from the source and from the build alike. */
export const INSTALL_ROOT: string = dirname(createRequire(import.meta.url).resolve("claw/package.json"));
