// Writes docs/reference/, or the folder that is named.
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { INSTALL_ROOT } from "../../core/state/paths.ts";
import { cliReference } from "./cli.ts";
import { configReference } from "./config.ts";
import { errorReference } from "./errors.ts";
import { fieldReference } from "./fields.ts";

const [folder = join(INSTALL_ROOT, "docs", "reference")] = process.argv.slice(2);
writeFileSync(join(folder, "cli.md"), cliReference());
writeFileSync(join(folder, "config.md"), configReference());
writeFileSync(join(folder, "errors.md"), errorReference());
writeFileSync(join(folder, "fields.md"), fieldReference());
