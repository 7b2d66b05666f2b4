import { type Command, Option } from "commander";
import { defaultVerb, verb, wholeNumber, withJson } from "./declare.ts";

const load = () => import("../commands/models.ts");
const loadAuth = () => import("../commands/models-auth.ts");
const AGENT = ["--agent <id>", "for this agent"] as const;
const PROVIDER = ["--provider <id>", "the provider, such as openai"] as const;

function addFallbacks(models: Command, name: string, key: "model" | "imageModel", what: string): void {
  const example = `models ${name} add openai/gpt-5.5`;
  const parent = verb(models, name, `The models that answer when ${what} fails`, example);
  const verbs = [
    withJson(defaultVerb(parent, "list", "List them in order", `models ${name} list`))
      .option("--plain", "one a line")
      .action(async (options) => (await load()).listFallbacks(key, options)),
    verb(parent, "add <model>", "Add one at the end", example).action(async (model, options) =>
      (await load()).addFallback(key, model, options),
    ),
    verb(parent, "remove <model>", "Remove one", `models ${name} remove openai/gpt-5.5`).action(
      async (model, options) => (await load()).removeFallback(key, model, options),
    ),
    verb(parent, "clear", "Remove all", `models ${name} clear`).action(async (options) =>
      (await load()).clearFallbacks(key, options),
    ),
  ];
  if (key === "model") for (const each of verbs) each.option(...AGENT);
}

function addAliases(models: Command): void {
  const example = "models aliases add opus anthropic/claude-opus-4-6";
  const aliases = verb(models, "aliases", "Short names for models", example);
  withJson(defaultVerb(aliases, "list", "List them", "models aliases list"))
    .option("--plain", "one a line")
    .action(async (options) => (await load()).listAliases(options));
  verb(aliases, "add <alias> <model>", "Name a model", example).action(async (alias, model) =>
    (await load()).addAlias(alias, model),
  );
  verb(aliases, "remove <alias>", "Remove a name", "models aliases remove opus").action(async (alias) =>
    (await load()).removeAlias(alias),
  );
}

function addAuth(models: Command): void {
  const example = "models auth add --provider openai --profile-id openai:work";
  const auth = verb(models, "auth", "A provider's keys, of which the next is used when one fails", example);
  withJson(defaultVerb(auth, "list", "List the profiles and their cool-downs, never the keys", "models auth list"))
    .option(...PROVIDER)
    .option(...AGENT)
    .action(async (options) => (await loadAuth()).list(options));
  verb(auth, "add", "Store a key, typed unseen or read from standard input", example, `${example} < key.txt`)
    .aliases(["paste-token", "paste-api-key"])
    .option(...PROVIDER)
    .option("--profile-id <id>", "its name; <provider>:default if absent")
    .action(async (options) => (await loadAuth()).add(options));
  verb(auth, "remove <profile>", "Delete a key", "models auth remove openai:work")
    .alias("logout")
    .action(async (profile) => (await loadAuth()).remove(profile));
  verb(auth, "reset", "End the cool-downs, as after buying credit", "models auth reset --provider openai")
    .option(...PROVIDER)
    .action(async (options) => (await loadAuth()).reset(options));

  const ordering = "models auth order set --provider openai openai:work openai:default";
  const order = verb(auth, "order", "Which of a provider's keys are used, and in what order", ordering);
  withJson(verb(order, "get", "Print the order", "models auth order get --provider openai"))
    .requiredOption(...PROVIDER)
    .action(async (options) => (await loadAuth()).getOrder(options));
  verb(order, "set <profiles...>", "Use only these, in this order", ordering)
    .requiredOption(...PROVIDER)
    .action(async (profiles, options) => (await loadAuth()).setOrder(profiles, options));
  verb(order, "clear", "Use every key again", "models auth order clear --provider openai")
    .requiredOption(...PROVIDER)
    .action(async (options) => (await loadAuth()).setOrder(undefined, options));
}

export function registerModels(program: Command): void {
  const example = "models set anthropic/claude-opus-4-6";
  const models = verb(program, "models", "Choose models, fallbacks and keys", "models status", example);
  withJson(defaultVerb(models, "status", "Show the model, its fallbacks and the keys", "models status --check"))
    .option("--plain", "print only the model")
    .option("--check", "fail unless the model and every fallback can be used")
    .option(...AGENT)
    .action(async (options) => (await load()).status(options));
  withJson(verb(models, "list", "List the models that are set up", "models list --all"))
    .option("--all", "also those that have no key yet")
    .option("--local", "only those on this machine or network")
    .option("--plain", "one a line")
    .option(...PROVIDER)
    .option(...AGENT)
    .action(async (options) => (await load()).list(options));
  verb(models, "set <model>", "Choose the model, as provider/id or an alias", example)
    .option(...AGENT)
    .action(async (model, options) => (await load()).set("model", model, options));
  verb(models, "set-image <model>", "Choose the model that looks at images", "models set-image openai/gpt-5.5").action(
    async (model) => (await load()).set("imageModel", model, {}),
  );
  addAliases(models);
  addFallbacks(models, "fallbacks", "model", "the agent's own");
  addFallbacks(models, "image-fallbacks", "imageModel", "the one for images");
  addAuth(models);

  const groupings = ["agent", "session", "job", "extension", "model", "purpose", "day"];
  withJson(verb(program, "usage", "Show tokens, cost and the spending caps", "usage", "usage --by job --days 7"))
    .addOption(new Option("--by <what>", "one table only, in full").choices(groupings))
    .addOption(new Option("--days <count>", "how many days (30)").argParser(wholeNumber(1, 36_500)).conflicts("since"))
    .option("--since <date>", "the first day, such as 2027-03-01")
    .option("--until <date>", "the last day; today if absent")
    .option(...AGENT)
    .option("--session <key>", "for this session")
    .action(async (options) => (await import("../commands/usage.ts")).usage(options));
}
