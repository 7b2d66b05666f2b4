// npm runs this in its temporary clone when it installs claw from a git address, and packs what it has built.
import { fail, requireSupportedNode } from "../bin/launch.js";
import { setUp } from "./checkout.js";

const { env } = process;
const isGlobal = env.npm_config_global === "true" || env.npm_config_location === "global";
try {
  if (isGlobal && env._PACOTE_NO_PREPARE_) {
    // npm has handed `--global` down to an install inside the clone. It runs this again for the copy that counts.
    if (env.npm_config_install_links !== "true")
      throw new Error(
        "Add --install-links to that command. Without it, npm installs a link to a folder that it deletes",
      );
  } else {
    // The build's own `npm ci` refuses to be global.
    for (const name of ["npm_config_global", "npm_config_location"]) delete env[name];
    await requireSupportedNode();
    await setUp("if-stale");
  }
} catch (error) {
  fail(error);
}
