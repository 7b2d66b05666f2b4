// `api.registerChannel` and `api.runtime.channel`, over claw's channel pipeline.
import { type Channel, ClawError } from "claw/sdk";
import type { Foreign } from "../host.ts";
import { channelsConfig } from "./account-config.ts";
import { connect } from "./connection.ts";
import { type ChannelRequest, describeChannels } from "./describe.ts";
import { channelRuntime } from "./runtime.ts";
import type { ChannelPlugin, ServeHttp } from "./types.ts";

export interface Channels {
  /** Takes the channel, or `{ plugin }`. */
  register(registration: Foreign): void;
  runtime: object;
  /** Live: an account is in it for as long as claw runs it. */
  config: object;
  describe(): Promise<ChannelRequest>;
  implementations(): Record<string, Channel>;
}

export function createChannels({ rootDir, serveHttp }: { rootDir: string; serveHttp: ServeHttp }): Channels {
  const plugins: ChannelPlugin[] = [];
  return {
    runtime: channelRuntime,
    config: channelsConfig,
    register(registration): void {
      const plugin = registration?.plugin ?? registration;
      if (typeof plugin?.id !== "string" || typeof plugin.config?.resolveAccount !== "function") {
        throw new ClawError("INVALID_REQUEST", "registerChannel needs an id and config.resolveAccount");
      }
      if (!plugins.some(({ id }) => id === plugin.id)) plugins.push(plugin);
    },
    describe: async () => describeChannels(plugins, rootDir),
    implementations() {
      const serve = (plugin: ChannelPlugin): [string, Channel][] =>
        describeChannels([plugin], rootDir).channels.map((contribution) => [
          contribution.id,
          (account) => connect({ plugin, contribution, runtime: channelRuntime, serveHttp }, account),
        ]);
      return Object.fromEntries(plugins.flatMap(serve));
    },
  };
}
