import * as Type from "typebox";
import type { CliInput } from "../../../sdk/protocol/entrances.ts";
import { runVerb } from "../entrances.ts";
import { type Method, method } from "../method.ts";

const VerbParams = Type.Object({
  command: Type.String({ maxLength: 200 }),
  args: Type.Unsafe<CliInput["args"]>({ type: "array" }),
  options: Type.Unsafe<CliInput["options"]>({ type: "object" }),
});

export const verbMethods: Record<string, Method> = {
  "plugins.cli": method("operator.admin", VerbParams, ({ command, args, options }, { services, signal }) =>
    runVerb(command, { args, options }, services, signal),
  ),
};
