// A gateway inside this process, on a temporary home, with one extension linked in. The test kit and
// `claw plugins dev` both drive it.

import { existsSync, realpathSync, rmSync } from "node:fs";
import { fileURLToPath } from "node:url";
import { type Gateway, startGateway } from "../../core/gateway/gateway.ts";
import type { Services } from "../../core/gateway/services.ts";
import { pluginPrincipal } from "../../core/host/catalogue/extension.ts";
import { readManifest } from "../../core/host/catalogue/manifest.ts";
import { Home } from "../../core/host/home.ts";
import { buildCode, type SourceMaps } from "../../core/host/supervisor/bundle.ts";
import type { Approval } from "../../core/policy/approvals.ts";
import { NEVER_OFFERED, type Permission, requestedPermissions } from "../../core/policy/permission.ts";
import type { Decision } from "../../core/policy/verdict.ts";
import { editConfig } from "../../core/state/config/edit/edit.ts";
import { parseKeyPath, valueAt } from "../../core/state/config/key-path.ts";
import type { LogLine } from "../../core/state/log.ts";
import { homePaths, resolveUserPath } from "../../core/state/paths.ts";
import { validate } from "../../core/state/validate.ts";
import { removeHomeFolder } from "../../registry/install/homes.ts";
import { installPackage, LINK } from "../../registry/install/install.ts";
import type { Review } from "../../registry/install/review.ts";
import type { Message } from "../protocol/conversation.ts";
import { ClawError, describeError } from "../protocol/error.ts";
import type { HookEvent } from "../protocol/hook-events.ts";
import type { HookResult } from "../protocol/hooks.ts";
import { type Manifest, Permissions } from "../protocol/manifest.ts";
import * as calls from "./calls.ts";
import { denialOf } from "./denials.ts";
import { scriptedModelConfig, startScriptedModel } from "./scripted-model.ts";
import { StackTraces } from "./stack-traces.ts";
import { furnishHome, makeHome } from "./temp-home.ts";
import type * as Kit from "./types.ts";

export interface RigOptions extends Kit.TestOptions {
  /** Throws to withhold consent. Without it, all that the manifest asks for is accepted. */
  review?(review: Review): Promise<void>;
  /** These two take the place of `logs` and `denials`. */
  onLog?(entry: Kit.LogEntry): void;
  onDenial?(denial: Kit.Denial): void;
}

function permissionsIn(id: string, given: Permissions): Permission[] {
  const permissions = validate(Permissions, given, "USAGE", "That is not a manifest's permissions");
  const named = NEVER_OFFERED.filter((name) => permissions[name]).map((name) => ({ kind: "ability", name }) as const);
  return [...requestedPermissions({ id, permissions: { packages: false, ...permissions } }), ...named];
}

export class Rig implements Kit.TestGateway {
  readonly logs: Kit.LogEntry[] = [];
  readonly denials: Kit.Denial[] = [];
  readonly modelRequests: Kit.ModelRequest[] = [];
  readonly root: string;
  manifest: Manifest;
  readonly #options: RigOptions;
  readonly #env = makeHome();
  readonly home = homePaths(this.#env).root;
  readonly workspace = homePaths(this.#env).workspace;
  /** For a process that ends without `close`. */
  readonly #sweep = (): void => rmSync(this.home, { recursive: true, force: true, maxRetries: 3 });
  #traces: StackTraces;
  #model: Kit.TestServer | undefined;
  #gateway: Gateway | undefined;
  #stopping = new AbortController();

  private constructor(root: string, manifest: Manifest, options: RigOptions) {
    this.root = root;
    this.manifest = manifest;
    this.#options = options;
    this.#traces = new StackTraces(root);
    process.on("exit", this.#sweep);
  }

  static async start(folder: string | URL, options: RigOptions): Promise<Rig> {
    const named = folder instanceof URL ? fileURLToPath(folder) : resolveUserPath(folder, process.cwd());
    const root = existsSync(named) ? realpathSync(named) : named;
    const rig = new Rig(root, readManifest(root), options);
    try {
      await rig.#setUp();
      await rig.#open();
      return rig;
    } catch (error) {
      await rig.close();
      throw error;
    }
  }

  get url(): string {
    return this.#running.url;
  }

  get token(): string {
    return this.#running.credential.secret;
  }

  get services(): Services {
    return this.#running.services;
  }

  /** Why the extension is not on, if it is not. */
  get problem(): string | undefined {
    return this.services.host.catalogue().listings.find(({ id }) => id === this.manifest.id)?.reason;
  }

  async callTool(name: string, args: Record<string, unknown> = {}): Promise<Kit.ToolOutcome> {
    const onProgress = (text: string): void => this.services.log.info(`[${this.#principal}] Progress: ${text}`);
    return calls.callTool(this.#ready, name, args, { signal: this.#stopping.signal, onProgress });
  }

  async fireHook(event: HookEvent, payload: object = {}): Promise<HookResult> {
    return calls.fireHook(this.#ready, this.manifest.id, event, payload);
  }

  async chat(messages: string | Message[], options: Kit.ChatOptions = {}): Promise<Kit.ChatOutcome> {
    return calls.chat(this.#ready, this.manifest, messages, options);
  }

  async say(text: string, options: { session?: string; model?: string } = {}): Promise<string> {
    return calls.say(this.#ready, text, { ...options, signal: this.#stopping.signal });
  }

  grant(permissions: Permissions): void {
    this.#decide(this.services.home, "add", permissions);
  }

  revoke(permissions: Permissions): void {
    this.#decide(this.services.home, "revoke", permissions);
    this.services.host.stop(this.manifest.id);
  }

  setSecret(name: string, value: string): void {
    this.#store(this.services.home, name, value);
  }

  setConfig(key: string, value: unknown): void {
    editConfig(this.services.home.paths, this.#env, [{ path: parseKeyPath(key), value }]);
  }

  /** Takes up the folder as it is now, with consent if it asks for more. Its code starts anew. */
  async reload(): Promise<void> {
    const { home, host, channels } = this.services;
    await this.#install(home);
    host.stop(this.manifest.id);
    await (await channels.ifLoaded)?.update();
  }

  async restart(): Promise<void> {
    await this.#stop();
    await this.#open();
  }

  async close(): Promise<void> {
    try {
      await this.#stop();
    } finally {
      await this.#model?.close();
      await removeHomeFolder(this.home);
      process.off("exit", this.#sweep);
    }
  }

  [Symbol.asyncDispose](): Promise<void> {
    return this.close();
  }

  get #principal(): string {
    return pluginPrincipal(this.manifest.id);
  }

  get #running(): Gateway {
    if (this.#gateway) return this.#gateway;
    throw new ClawError("GATEWAY_NOT_RUNNING", "This test gateway has been closed", "Await each call before it closes");
  }

  get #ready(): Services {
    const { problem } = this;
    if (problem) throw new ClawError("EXTENSION_DISABLED", `"${this.manifest.id}" is not on: ${problem}`);
    return this.services;
  }

  /** Before the gateway starts, so that hooks hear its start and channels connect at once. */
  async #setUp(): Promise<void> {
    const { model, grant = {}, secrets = {} } = this.#options;
    this.#model = await startScriptedModel(this.modelRequests, model);
    furnishHome(this.#env, this.manifest.id, scriptedModelConfig(this.#model), this.#options);
    const home = new Home(this.#env);
    try {
      await this.#install(home);
      this.#decide(home, "add", grant);
      for (const [name, value] of Object.entries(secrets)) this.#store(home, name, value);
    } finally {
      home.db.close();
    }
  }

  async #install(home: Home): Promise<void> {
    const consent = async (review: Review): Promise<boolean> => {
      await this.#options.review?.(review);
      return true;
    };
    // The test wrote these entries for this plugin.
    const handOver = Object.keys(Object(valueAt(this.#options.gatewayConfig, ["models", "providers"])));
    await installPackage(home, "plugin", LINK + this.root, { id: this.manifest.id, consent, handOver });
    home.forgetCatalogue();
    this.manifest = readManifest(this.root);
    const maps: SourceMaps = new Map();
    if (this.manifest.runtime) await buildCode(this.manifest, this.root, maps);
    this.#traces = new StackTraces(this.root, maps);
  }

  async #open(): Promise<void> {
    this.#stopping = new AbortController();
    this.#gateway = await startGateway({
      env: this.#env,
      port: 0,
      bind: "loopback",
      quiet: true,
      onLog: (line) => this.#noteLog(line),
      onDecision: (decision) => this.#noteDecision(decision),
    });
    this.services.approvals.on("requested", (approval) => void this.#answer(approval));
  }

  async #stop(): Promise<void> {
    this.#stopping.abort(new ClawError("CANCELLED", "The test gateway has stopped"));
    await this.#gateway?.close();
    this.#gateway = undefined;
  }

  #decide(home: Home, change: "add" | "revoke", permissions: Permissions): void {
    const grantee = { principal: this.#principal, source: LINK + this.root };
    home.grants[change](grantee, permissionsIn(this.manifest.id, permissions));
    home.forgetCatalogue();
  }

  #store(home: Home, name: string, value: string): void {
    home.secrets.set({ principal: this.#principal, name }, value);
    home.forgetCatalogue();
  }

  async #answer({ id, summary }: Approval): Promise<void> {
    const { approvals, channels, log } = this.services;
    const { approve } = this.#options;
    if (!approve && (await channels.ifLoaded)?.reachesOwner) return;
    const isAllowed = await Promise.try(() => approve?.(summary)).catch((error) => log.error(describeError(error)));
    // It may have been answered or withdrawn meanwhile.
    if (this.#stopping.signal.aborted || approvals.find(id)?.decision) return;
    approvals.resolve(id, isAllowed ? "allow-once" : "deny", "owner");
  }

  #noteLog({ level, message }: LogLine): void {
    const mark = `[${this.#principal}] `;
    const isOwn = message.startsWith(mark);
    const entry = { level, text: this.#traces.rewrite(isOwn ? message.slice(mark.length) : message), isOwn };
    if (this.#options.onLog) this.#options.onLog(entry);
    else this.logs.push(entry);
  }

  #noteDecision(decision: Decision): void {
    const found = denialOf(decision, this.#principal);
    if (!found) return;
    const denial = this.#gateway?.services.scrubber.value(found) ?? found;
    if (this.#options.onDenial) this.#options.onDenial(denial);
    else this.denials.push(denial);
  }
}
