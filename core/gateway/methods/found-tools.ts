import * as Type from "typebox";
import { type Method, method } from "../method.ts";

export const foundToolMethods: Record<string, Method> = {
  /** Has an extension that finds its tools at run time list them now. Fails with the reason if it cannot. */
  "tools.refresh": method("operator.admin", Type.Object({ id: Type.String() }), async ({ id }, { services }) => {
    await services.host.refreshTools(id);
    return { ok: true };
  }),
};
