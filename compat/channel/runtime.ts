// `api.runtime.channel`. Most of it is also exported by the SDK.
import * as access from "../plugin-sdk/access.ts";
import * as chunks from "../plugin-sdk/chunks.ts";
import * as commands from "../plugin-sdk/commands.ts";
import * as inbound from "../plugin-sdk/inbound.ts";
import * as media from "../plugin-sdk/media-store.ts";
import * as replies from "../plugin-sdk/replies.ts";
import * as routing from "../plugin-sdk/routing.ts";
import * as sessions from "../plugin-sdk/sessions.ts";
import * as dispatch from "./dispatch.ts";
import * as turns from "./turns.ts";

const { readAllowFromStore, upsertPairingRequest, buildPairingReply } = access;

const inboundTurns = {
  buildContext: turns.buildChannelInboundEventContext,
  run: turns.runChannelInboundEvent,
  dispatch: turns.dispatchChannelInboundTurn,
  dispatchReply: turns.dispatchChannelInboundTurn,
  runPreparedReply: turns.dispatchChannelInboundTurn,
};

/** Each group offers more than OpenClaw's does, since the SDK's files are cut differently. */
export const channelRuntime = {
  text: { ...chunks, hasControlCommand: commands.hasControlCommand },
  reply: { ...dispatch, ...inbound, ...replies },
  routing: { ...routing },
  pairing: { readAllowFromStore, upsertPairingRequest, buildPairingReply },
  media: { ...media },
  activity: { record: sessions.recordChannelActivity, get: sessions.getChannelActivity },
  session: { ...sessions },
  mentions: { ...inbound },
  reactions: { ...replies },
  groups: {
    resolveGroupPolicy: access.resolveChannelGroupPolicy,
    resolveRequireMention: access.resolveChannelGroupRequireMention,
  },
  debounce: { ...inbound },
  commands: { ...commands },
  inbound: inboundTurns,
  turn: inboundTurns,
};
