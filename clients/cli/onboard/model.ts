import {
  keyNameOf,
  type ProviderRoute,
  type Speaker,
  speakersAmong,
} from "../../../core/host/catalogue/provider-routes.ts";
import type { Home } from "../../../core/host/home.ts";
import { editConfig } from "../../../core/state/config/edit/edit.ts";
import { ClawError } from "../../../sdk/protocol/error.ts";
import { askModel, checkProvider, saveProvider } from "../model-trial.ts";
import { statusFromFiles } from "../overview.ts";
import type { Dialogue } from "./dialogue.ts";
import { envReference, type ModelAnswers, modelAnswers, type OnboardOptions } from "./options.ts";

const OTHER = ":other";
const LATER = ":later";
const COMMONEST = ["anthropic", "openai", "google", "openrouter", "ollama"];

const speakersIn = (home: Home): Speaker[] =>
  speakersAmong(home.catalogue().enabled.values()).filter(({ contribution }) => !contribution.noChat);

const speakerFor = (home: Home, provider: string | undefined): Speaker | undefined =>
  speakersIn(home).find(({ contribution }) => contribution.id === provider);

const routeFor = (home: Home, provider: string | undefined): ProviderRoute | undefined =>
  home.catalogue().routes.find(({ endpoint }) => endpoint.provider === provider);

/** The variable in which a provider's key is found. */
function keyVariable(home: Home, provider: string | undefined): string | undefined {
  const { secret = "CUSTOM_API_KEY", secretAliases = [] } = speakerFor(home, provider)?.contribution ?? {};
  const names = provider === "custom" || speakerFor(home, provider) ? [secret, ...secretAliases] : [];
  return names.find((name) => home.config.current().env[name]);
}

/** A key that claw has for this provider already. It never goes to another address than it was meant for. */
function knownKey(home: Home, { provider, baseUrl }: ModelAnswers): string | undefined {
  const { config, env } = home.config.current();
  const id = provider ?? "local";
  if (baseUrl && config.models.providers[id]?.baseUrl?.replace(/\/$/, "") !== baseUrl.replace(/\/$/, ""))
    return undefined;
  const route = routeFor(home, id);
  const stored =
    route && home.secrets.get({ principal: route.extension.principal, name: keyNameOf(id, route.contribution) });
  return stored ?? env[keyVariable(home, provider) ?? ""];
}

async function save(home: Home, answers: ModelAnswers): Promise<string> {
  const { provider, baseUrl } = answers;
  // "openai/gpt-oss-120b" is a whole name at another provider.
  const model = answers.model?.startsWith(`${provider}/`) ? answers.model.slice(`${provider}/`.length) : answers.model;
  if (provider && !baseUrl && !routeFor(home, provider)) {
    const known = speakersIn(home).map(({ contribution }) => contribution.id);
    throw new ClawError(
      "NO_MODEL",
      `There is no provider "${provider}"`,
      `Give --base-url, or one of: ${known.join(", ")}`,
    );
  }
  return (await saveProvider({ ...answers, model })).model;
}

/** `last` is what was just refused, of which only the key has to be typed again. */
async function askForAccess(home: Home, dialogue: Dialogue, last?: ModelAnswers): Promise<ModelAnswers | undefined> {
  const rank = (id: string): number => COMMONEST.indexOf(id) + 1 || COMMONEST.length + 2;
  const listed = speakersIn(home).map(({ contribution: { id, label = id, keyless } }) => {
    const variable = keyVariable(home, id);
    const hint = keyless ? "on this machine, no key" : variable && `${variable} is set`;
    return { value: id, label, hint, rank: variable ? 0 : rank(id) };
  });
  const other = {
    value: OTHER,
    label: "Another server",
    hint: "any that speaks OpenAI's API",
    rank: COMMONEST.length + 1,
  };
  const choices = [...[...listed, other].sort((a, b) => a.rank - b.rank), { value: LATER, label: "Later" }];
  const provider = await dialogue.select(
    "Which provider's models will you use?",
    choices,
    last && (last.provider ?? OTHER),
  );
  if (provider === LATER) return undefined;
  if (provider === OTHER) {
    const baseUrl = await dialogue.text("Its address", last?.provider ? "" : last?.baseUrl, (text) =>
      text ? undefined : "Such as http://127.0.0.1:8080/v1",
    );
    return { baseUrl, apiKey: await dialogue.secret("Its key (Enter if it needs none)") };
  }
  const { contribution } = speakerFor(home, provider) as Speaker;
  if (contribution.keyless) {
    const usual = home.config.current().config.models.providers[provider]?.baseUrl ?? contribution.baseUrl;
    const baseUrl = await dialogue.text("Its address", usual);
    return { provider, baseUrl: baseUrl === usual ? undefined : baseUrl };
  }
  const known = knownKey(home, { provider });
  const typed = await dialogue.secret(
    `Your ${contribution.label} key${known ? " (Enter uses the one that claw has)" : ""}`,
  );
  return { provider, apiKey: typed || known };
}

async function askUntilItWorks(home: Home, dialogue: Dialogue): Promise<string | undefined> {
  for (let access: ModelAnswers | undefined; ; ) {
    access = await askForAccess(home, dialogue, access);
    if (!access) return undefined;
    try {
      dialogue.note("Trying it…");
      const { models, suggested } = await checkProvider(access);
      const offered = [...new Set([suggested ?? [], models].flat())];
      const required = (text: string): string | undefined => (text ? undefined : "The server lists none, so type one");
      const model =
        models.length > 0
          ? await dialogue.search("Which model?", offered)
          : await dialogue.text("Which model?", suggested, required);
      return (await saveProvider({ ...access, model })).model;
    } catch (error) {
      dialogue.retry(error);
    }
  }
}

/** Has the config name the variable, in place of the copy of the key that was stored. */
function referToVariable(home: Home, ref: string, variable: string): void {
  const [provider = ""] = ref.split("/");
  editConfig(home.paths, home.env, [
    { path: ["models", "providers", provider, "apiKey"], value: envReference(variable) },
  ]);
  const route = routeFor(home, provider);
  if (route)
    home.secrets.remove({ principal: route.extension.principal, name: keyNameOf(provider, route.contribution) });
}

async function fromFlags(home: Home, given: ModelAnswers, options: OnboardOptions, current?: string): Promise<string> {
  const answers = { ...given };
  if (!answers.provider && !answers.baseUrl) {
    const [prefix] = answers.model?.split("/") ?? [];
    answers.provider = routeFor(home, prefix) ? prefix : answers.apiKey ? undefined : current?.split("/")[0];
  }
  if (!answers.model && current?.startsWith(`${answers.provider}/`) && !answers.baseUrl) answers.model = current;
  const isReference = options.secretInputMode === "ref";
  const variable = keyVariable(home, answers.baseUrl ? "custom" : answers.provider);
  if (isReference && !variable) {
    const name = speakerFor(home, answers.provider)?.contribution.secret ?? "CUSTOM_API_KEY";
    throw new ClawError("SECRET_NOT_SET", `--secret-input-mode ref needs the key in ${name}`, "Export it first");
  }
  answers.apiKey = isReference
    ? home.config.current().env[variable ?? ""]
    : (answers.apiKey ?? knownKey(home, answers));
  if (!answers.apiKey)
    answers.baseUrl ??= home.config.current().config.models.providers[answers.provider ?? ""]?.baseUrl;
  const ref = await save(home, answers);
  if (isReference && variable) referToVariable(home, ref, variable);
  return ref;
}

/** Not one for which claw has only an address from a variable, which is rather a proxy that still needs a key. */
function modelInUse(home: Home): string | undefined {
  const { model } = statusFromFiles(home);
  const route = routeFor(home, model?.split("/")[0]);
  return route?.keys.length || route?.settings || home.config.current().config.agents.defaults.model
    ? model
    : undefined;
}

/** Gives the model in use, if there is one now. */
export async function chooseModel(
  home: Home,
  dialogue: Dialogue,
  options: OnboardOptions,
): Promise<string | undefined> {
  const current = modelInUse(home);
  if (options.skipModel || options.authChoice === "skip") return current;
  const given = await modelAnswers(options);
  const isConfigured = home.config.current().config.agents.defaults.model !== undefined;
  const hasOwnKey = current !== undefined && keyVariable(home, current.split("/")[0]) !== undefined;
  let ref: string | undefined;
  try {
    if (Object.values(given).some(Boolean)) ref = await fromFlags(home, given, options, current);
    else if (current && (!dialogue.isInteractive || (await dialogue.confirm(`Keep using ${current}?`, true)))) {
      // A key that is only in this shell is stored, or a service would lack it.
      if (hasOwnKey && !isConfigured) await fromFlags(home, {}, options, current);
      else await askModel();
      ref = current;
    } else if (!dialogue.isInteractive) {
      const remedy = "Give --provider and --api-key, or --base-url, or else --skip-model";
      throw new ClawError("NO_MODEL", "No model is set up, and no flag names one", remedy);
    }
  } catch (error) {
    dialogue.retry(error);
  }
  ref ??= await askUntilItWorks(home, dialogue);
  if (ref) dialogue.done(`Model: ${ref}, checked with a real call`);
  return ref ?? current;
}
