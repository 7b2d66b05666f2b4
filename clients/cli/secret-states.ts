import type { Home } from "../../core/host/home.ts";
import { ofKind } from "../../core/policy/permission.ts";
import type { SecretId } from "../../core/policy/secret-store.ts";
import { grantHolders, secretSlots, unsetSecrets } from "./extensions.ts";

export interface SecretState extends SecretId {
  status: "set" | "unset" | `from ${string}`;
}

/** Every stored secret, and every granted slot. Never a value. */
export function secretStates(home: Home): SecretState[] {
  const stored = home.secrets.list().map((id): SecretState => ({ ...id, status: "set" }));
  const others = grantHolders(home).flatMap((holder) => {
    const { principal, held } = holder;
    const unset = unsetSecrets(home, holder);
    return secretSlots(home, holder).flatMap((name): SecretState[] => {
      if (stored.some((each) => each.principal === principal && each.name === name)) return [];
      const lender = ofKind(held, "share").find((share) => share.name === name)?.from;
      const isLent = lender && (lender !== "env" || home.config.current().env[name]);
      return [{ principal, name, status: unset.includes(name) ? "unset" : `from ${isLent ? lender : "config"}` }];
    });
  });
  return [...stored, ...others];
}
