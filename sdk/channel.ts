// What the code of a channel is handed, and what it gives back.
import type {
  AccountStart,
  Attachment,
  ChannelActions,
  ChannelOutcome,
  ChannelState,
  IncomingMessage,
  WebhookRequest,
  WebhookResponse,
} from "./protocol/channel.ts";

/** One account on a service, for as long as claw wants it connected. */
export interface ChannelAccount extends Omit<AccountStart, "handle" | "channel"> {
  /** Aborted when the account is to stop. */
  readonly signal: AbortSignal;
  /** Resolves once the message is on disk. Acknowledge it to the service only then, and keep a chat's order. */
  receive(message: IncomingMessage): Promise<void>;
  /** Resolves once all that claw has to say in that chat is sent, or it waits for the owner. For closing a stream. */
  idle(chat: string): Promise<void>;
  report(state: ChannelState): Promise<void>;
  /** Keeps up to 64 KiB of JSON, such as a cursor, for its next start. */
  save(value: unknown): Promise<void>;
}

/** A refusal by the service is returned as `failure`. Anything thrown counts as `unavailable`. */
type Actions = {
  [Name in keyof ChannelActions]?: (action: ChannelActions[Name], signal: AbortSignal) => Promise<ChannelOutcome>;
};

/** Implement the actions that the manifest's `features` name. */
export interface ChannelConnection extends Actions {
  /** Receives until the account's signal is aborted. If it ends or throws before that, claw starts it again. */
  listen(): Promise<void>;
  send: NonNullable<Actions["send"]>;
  download?(attachment: Attachment, signal: AbortSignal): Promise<Response>;
  /** A request to `/channels/<id>/<account>`. Anybody can make one, so check its signature. */
  webhook?(request: WebhookRequest): Promise<WebhookResponse>;
  /** Tries the credentials without receiving anything, and names the bot. Throws if they do not work. */
  check?(): Promise<string>;
}

export type Channel = (account: ChannelAccount) => ChannelConnection;
