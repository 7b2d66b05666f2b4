// npm runs this in its temporary clone when it installs claw from a git address, and packs what it has built.
import { fail, requireSupportedNode } from "../bin/launch.js";
import { setUp } from "./checkout.js";

const { env } = process;
try {
  // npm hands `--global` down to an install inside the clone, which then leaves a link to the clone in claw's place.
  const isGlobal = env.npm_config_global === "true" || env.npm_config_location === "global";
  if (env._PACOTE_NO_PREPARE_ && isGlobal && env.npm_config_install_links !== "true")
    throw new Error("Add --install-links to that command. Without it, npm installs a link to a folder that it deletes");
  // The build's own `npm ci` refuses to be global.
  for (const name of ["npm_config_global", "npm_config_location"]) delete env[name];
  await requireSupportedNode();
  await setUp("if-stale");
} catch (error) {
  fail(error);
}
