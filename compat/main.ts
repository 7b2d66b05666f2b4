// An OpenClaw plugin as an extension. It answers for what the install recorded, with what the plugin registers now.
import { type Call, ClawError, defineExtension, describeError, type Extension, errorCode } from "claw/sdk";
import type { LayerSettings } from "../sdk/protocol/openclaw-layer.ts";
import { loadPlugin, register } from "./api.ts";
import { runVerb } from "./cli.ts";
import { serveContextEngine } from "./context-engine.ts";
import { describeEntrances, runCommand, runMethod, runService, servicesStarted } from "./entrances.ts";
import { untilExit } from "./exit.ts";
import { describeHooks, fireHook } from "./hooks.ts";
import { calls, endedCalls, type Foreign, host, trouble } from "./host.ts";
import { serveProvider } from "./providers.ts";
import { runRoute } from "./routes.ts";
import { callTool, describeTools, searchToolOf } from "./tools.ts";
import { Troubles } from "./troubles.ts";

type Contributes = NonNullable<LayerSettings["recorded"]>;
type Work<Result> = (input: Foreign, call: Foreign) => Promise<Result>;

function table<Item, Value>(items: Item[] = [], entryOf: (item: Item) => [string, Value]): Record<string, Value> {
  return Object.fromEntries(items.map(entryOf));
}

function namesIn({ tools = [], hooks = [], commands = [], methods = [], services = [] }: Contributes): string[] {
  return [
    ...tools.map(({ name }) => `the tool ${name}`),
    ...hooks.map(({ event }) => `the hook ${event}`),
    ...commands.map(({ name }) => `the command /${name}`),
    ...methods.map(({ name }) => `the method ${name}`),
    ...services.map(({ id }) => `the service ${id}`),
  ];
}

function noticeUnreviewed(recorded: Contributes): void {
  const known = namesIn(recorded);
  const now = namesIn({ tools: describeTools(), hooks: describeHooks().hooks, ...describeEntrances() });
  for (const name of now.filter((each) => !known.includes(each)))
    trouble(`registers ${name}, which is not in use. \`claw plugins enable ${host.id}\` reviews it, or says why not`);
}

export default defineExtension(async (claw): Promise<Extension> => {
  const settings = claw.config as LayerSettings;
  const troubles = new Troubles(claw);
  Object.assign(host, { claw, onTrouble: (text: string) => troubles.add(text) });
  const plugin = await loadPlugin(settings)
    .then((loaded) => register(loaded).then(() => loaded))
    .catch(async (error) => {
      trouble(`failed to start: ${describeError(error)}`);
      await troubles.saved;
      throw error;
    });
  const recorded = settings.recorded ?? {};
  noticeUnreviewed(recorded);

  /** A failure also says what the sandbox had to do with it. */
  function serving<Result>(work: Work<Result>, { needsServices = true } = {}): Work<Result> {
    return async (input, call: Call) => {
      if (needsServices) await servicesStarted();
      try {
        return await calls.run(call, () => untilExit(() => work(input, call)));
      } catch (error) {
        if (errorCode(error) === "PLUGIN_EXITED") trouble("called process.exit, which ended only that call");
        const lines = troubles.of(call).map((text) => `\nclaw: it ${text}`);
        throw lines.length > 0
          ? new ClawError(errorCode(error) ?? "FAILED", describeError(error) + lines.join(""))
          : error;
      } finally {
        endedCalls.add(call);
        await troubles.saved;
      }
    };
  }

  function verb(path: string): Work<Foreign> {
    const work: Work<Foreign> = async (input, call) => {
      const { warnings = [], ...output } = await runVerb(path, input);
      return { ...output, warnings: [...warnings, ...troubles.of(call).map((text) => `The plugin ${text}`)] };
    };
    return serving(work, { needsServices: false });
  }

  const { tools, hooks, commands, methods, cli, routes, services, providers } = recorded;
  const engine = serveContextEngine();
  return {
    tools: {
      ...table(tools, ({ name }) => [name, serving((args, call) => callTool(name, args, call))]),
      web_search: serving((args, call) => callTool(searchToolOf(settings.searchProvider), args, call)),
    },
    hooks: table(hooks, ({ event }) => [event, serving((payload, call) => fireHook(event, payload, call))]),
    commands: table(commands, ({ name }) => [name, serving((argument, call) => runCommand(name, argument, call))]),
    methods: table(methods, ({ name }) => [name, serving((params) => runMethod(name, params))]),
    cli: table(cli, ({ command }) => [command, verb(command)]),
    routes: table(routes, ({ path, auth }) => [
      path,
      serving((request) => runRoute(path, request, auth === "gateway")),
    ]),
    services: table(services, ({ id }) => [id, ({ signal }) => runService(id, signal)]),
    providers: table(providers, ({ id, apis }) => [apis[0] ?? id, serveProvider(id, claw)]),
    channels: plugin.channels.implementations(),
    contextEngine: {
      info: engine.info,
      assemble: serving(engine.assemble),
      compact: serving(engine.compact),
      afterTurn: serving(engine.afterTurn),
    },
  };
});
