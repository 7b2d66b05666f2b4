import { list, section } from "./schema-parts.ts";

export const NodesSection = section("What paired devices may be asked to do", {
  allowCommands: list("Commands that are off until they are named here, such as camera.snap", []),
  denyCommands: list("Commands that no node is ever sent", []),
  commands: section("The same two lists, by other names", {
    allow: list("Added to allowCommands", []),
    deny: list("Added to denyCommands", []),
  }),
});
