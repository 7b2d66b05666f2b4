import { buildCatalogue, type Catalogue } from "../../../../core/host/catalogue/catalogue.ts";
import { DEFAULT_ACCOUNT, findAccount, storedNameOf } from "../../../../core/host/catalogue/channel-accounts.ts";
import { pluginPrincipal } from "../../../../core/host/catalogue/extension.ts";
import { Home } from "../../../../core/host/home.ts";
import { type SecretId, SecretStore } from "../../../../core/policy/secret-store.ts";
import { overlay } from "../../../../core/state/config/agent-entries.ts";
import type { ConfigChange } from "../../../../core/state/config/edit/edit.ts";
import { parseKeyPath, valueAt } from "../../../../core/state/config/key-path.ts";
import type { Config } from "../../../../core/state/config/schema.ts";
import { listInstalls } from "../../../../core/state/installs.ts";
import { invalidRequest } from "../../../../sdk/protocol/error.ts";
import { parseTypedValue } from "../../typed-value.ts";
import type { Offer } from "./accounts.ts";
import type { Answers } from "./answers.ts";

export interface Draft {
  changes: ConfigChange[];
  /** An empty value removes it. */
  secrets: (SecretId & { value: string })[];
}

/** The home as it would be with a draft saved, so that a wrong token never takes the place of one that works. */
export class DraftHome extends Home {
  readonly #catalogue: Catalogue;

  constructor(draft: Draft) {
    super(process.env);
    const { paths, grants, db } = this;
    const secrets = new (class extends SecretStore {
      override get(id: SecretId): string | undefined {
        const drafted = draft.secrets.find(({ principal, name }) => principal === id.principal && name === id.name);
        return drafted?.value ?? super.get(id);
      }
    })(paths);
    const current = this.config.current();
    const patches = draft.changes.map(({ path, value }) => path.reduceRight((inner, key) => ({ [key]: inner }), value));
    const loaded = { ...current, config: patches.reduce(overlay, current.config) as Config };
    this.#catalogue = buildCatalogue({ paths, loaded, installs: listInstalls(db), grants, secrets, db });
  }

  override catalogue(): Catalogue {
    return this.#catalogue;
  }
}

/** The changes that would set the account up with these answers. */
export function draftOf(home: Home, { listing, contribution }: Offer, id: string, answers: Answers): Draft {
  const channel = contribution.id;
  const { config } = home.config.current();
  const block = ["channels", channel];
  const spelled = Object.keys(config.channels[channel]?.accounts ?? {}).find((each) => each.toLowerCase() === id);
  const base = id === DEFAULT_ACCOUNT && !spelled ? block : [...block, "accounts", spelled ?? id];
  const draft: Draft = { changes: [{ path: [...base, "enabled"], value: true }], secrets: [] };
  if (valueAt(config, [...block, "enabled"]) === false)
    draft.changes.push({ path: [...block, "enabled"], value: true });
  // Beside named accounts, the default one is known by its credential. One that has none must be named to stay.
  const first = id === DEFAULT_ACCOUNT ? undefined : findAccount(home.catalogue(), channel, DEFAULT_ACCOUNT);
  if (first?.missing.length === 0 && first.secrets.length === 0)
    draft.changes.push({ path: [...block, "accounts", DEFAULT_ACCOUNT, "enabled"], value: true });

  for (const [key, text] of answers) {
    const value = text.trim();
    const path = [...base, ...parseKeyPath(key)];
    if (path[base.length] === "accounts")
      throw invalidRequest(`Cannot set ${key} here`, "Name the account with --account");
    const setting = contribution.settings?.find((each) => each.key === key || each.fileKey === key);
    const [secret] = setting?.secrets ?? [];
    const isCredential = secret !== undefined && setting?.key === key;
    if (!isCredential) draft.changes.push({ path, value: parseTypedValue(path, value) });
    if (!setting || !secret) continue;
    if (!value) throw invalidRequest(`${key} is empty`);
    // A credential may be stored, in the config or in a file, and the new one must be the only one.
    const stored = { principal: pluginPrincipal(listing.id), name: storedNameOf(secret, id) };
    draft.secrets.push({ ...stored, value: isCredential ? value : "" });
    for (const old of isCredential ? [key, setting.fileKey] : [setting.key])
      if (old && valueAt(config, [...base, ...old.split(".")]))
        draft.changes.push({ path: [...base, ...old.split(".")], value: undefined });
  }
  return draft;
}
