// The Bot Connector's REST API. Only this file holds the bot's token, and decides where it goes.
import { AccessToken, type ChannelAccount, retryAfterMs, ServiceRefusal, urlPath } from "claw/sdk";
import type { Cloud } from "./cloud.ts";

const SCOPE = "https://api.botframework.com/.default";
const TIMEOUT_MS = 30_000;
const STALE_TOKEN = "Unauthorized";
const INSTALL = "Add the app to that chat or team, or have that person install it";
const REMEDIES: Record<string, string> = {
  BotNotInConversationRoster: INSTALL,
  ForbiddenOperationException: INSTALL,
  MessageWritesBlocked: "That person has blocked or removed the app",
  BotDisabledByAdmin: "Allow the app in the Teams admin center",
  BotNotRegistered: "Add the Microsoft Teams channel to the Azure Bot of this appId",
};

async function refusalIn(response: Response): Promise<ServiceRefusal> {
  const { status, headers } = response;
  const body = Object(await response.json().catch(() => undefined));
  const told = Object(body.error ?? body);
  // A block has no code, and JSON for its message.
  const isBlocked = String(told.message).includes("MessageWritesBlocked");
  const { code = "", message = "" } = isBlocked ? { code: "MessageWritesBlocked" } : told;
  const said = [`Teams answered ${status} ${code}`.trim(), String(message).replace(/\.$/, ""), REMEDIES[code]];
  return new ServiceRefusal(status, said.filter(Boolean).join(". "), {
    reason: status === 401 ? STALE_TOKEN : String(code),
    retryAfterMs: retryAfterMs(headers),
    // Another change to the same conversation was under way.
    kind: status === 412 ? "unavailable" : undefined,
  });
}

export class Connector {
  readonly #account: ChannelAccount;
  readonly #cloud: Cloud;
  readonly #directChats = new Map<string, string>();
  readonly #token = new AccessToken(() => this.#askForToken(), [STALE_TOKEN]);
  #serviceUrl: string;

  constructor(account: ChannelAccount, cloud: Cloud) {
    this.#account = account;
    this.#cloud = cloud;
    const { tenantId, serviceUrl } = Object(account.saved);
    this.#serviceUrl = tenantId === cloud.tenantId && cloud.isConnector(serviceUrl) ? serviceUrl : cloud.serviceUrl;
  }

  /** All of a tenant's chats are in one region, which each verified activity names. */
  async follow(serviceUrl: string): Promise<void> {
    if (serviceUrl === this.#serviceUrl) return;
    await this.#account.save({ tenantId: this.#cloud.tenantId, serviceUrl });
    this.#serviceUrl = serviceUrl;
  }

  async logIn(): Promise<void> {
    await this.#token.get();
  }

  /** `path` follows `/v3/conversations`. Gives the id of what was made. */
  async call(method: string, path: string, json?: object, signal?: AbortSignal): Promise<string | undefined> {
    const url = `${this.#serviceUrl.replace(/\/+$/, "")}/v3/conversations${path}`;
    const answer = await (
      await this.#request(url, { method, body: json && JSON.stringify(json), redirect: "error", signal })
    ).text();
    return answer ? JSON.parse(answer)?.id : undefined;
  }

  post(conversation: string, activity: object, signal?: AbortSignal): Promise<string | undefined> {
    return this.call("POST", urlPath`/${conversation}/activities`, { type: "message", ...activity }, signal);
  }

  /** A redirect to another host goes without the token. */
  readImage(url: string, signal: AbortSignal): Promise<Response> {
    return this.#request(url, { signal });
  }

  /** Teams gives the chat that exists, and refuses if that person does not have the app. */
  async directWith(user: string, signal: AbortSignal): Promise<string> {
    const { appId, tenantId } = this.#cloud;
    const asked = {
      bot: { id: `28:${appId}` },
      members: [{ id: user }],
      isGroup: false,
      tenantId,
      channelData: { tenant: { id: tenantId } },
    };
    const id = this.#directChats.get(user) ?? (await this.call("POST", "", asked, signal));
    if (!id) throw new Error(`Teams named no chat with ${user}`);
    this.#directChats.set(user, id);
    return id;
  }

  /** Tries once, and once more if the token has lapsed early. */
  async #request(url: string, init: RequestInit): Promise<Response> {
    if (!this.#cloud.isConnector(url) && !this.#cloud.isInlineImage(url))
      throw new ServiceRefusal(400, "That is no address of Teams");
    return this.#token.use(async (token) => {
      const headers = {
        authorization: `Bearer ${token}`,
        ...(init.body ? { "content-type": "application/json" } : {}),
      };
      const response = await fetch(url, { ...init, headers, signal: init.signal ?? AbortSignal.timeout(TIMEOUT_MS) });
      if (!response.ok) throw await refusalIn(response);
      return response;
    });
  }

  async #askForToken(): Promise<{ token: string; seconds: number }> {
    const { appId: client_id, tokenUrl } = this.#cloud;
    const client_secret = this.#account.secrets.MSTEAMS_APP_PASSWORD ?? "";
    const body = new URLSearchParams({ grant_type: "client_credentials", client_id, client_secret, scope: SCOPE });
    const response = await fetch(tokenUrl, {
      method: "POST",
      body,
      redirect: "error",
      signal: AbortSignal.timeout(TIMEOUT_MS),
    });
    const { access_token, expires_in, error_description = "" } = Object(await response.json().catch(() => undefined));
    if (response.ok && access_token) return { token: access_token, seconds: Number(expires_in) };
    const { status, headers } = response;
    if (![400, 401].includes(status))
      throw new ServiceRefusal(status, `Microsoft's login answered ${status}`, {
        retryAfterMs: retryAfterMs(headers),
        kind: status === 429 ? "rateLimit" : "unavailable",
      });
    const why = String(error_description).split(/\.?\s+Trace ID/)[0];
    throw new ServiceRefusal(
      401,
      `Microsoft does not accept appId, tenantId and appPassword (${why}). Run \`claw channels add msteams\``,
    );
  }
}
