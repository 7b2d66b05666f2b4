// DingTalk's server API. Its own Stream client needs Node, and sends nothing.
import { AccessToken, type ChannelAccount, serviceAddress } from "claw/sdk";
import { type Answer, refusalOf, STALE_TOKEN } from "./failure.ts";

export const MESSAGES_TOPIC = "/v1.0/im/bot/messages/get";
const TIMEOUT_MS = 30_000;

const rootOf = (apiRoot: unknown): string => serviceAddress(apiRoot, "apiRoot", "https://api.dingtalk.com");

export async function post<Result>(url: string, body: object, signal?: AbortSignal, token?: string): Promise<Result> {
  const isForm = body instanceof FormData;
  const response = await fetch(url, {
    method: "POST",
    headers: {
      accept: "application/json",
      ...(!isForm && { "content-type": "application/json" }),
      ...(token && { "x-acs-dingtalk-access-token": token }),
    },
    body: isForm ? body : JSON.stringify(body),
    signal: signal ?? AbortSignal.timeout(TIMEOUT_MS),
  });
  const answer = (await response.json().catch(() => undefined)) as Answer | undefined;
  if (!response.ok || !answer || answer.errcode) throw refusalOf(answer ?? {}, response.status);
  return answer as Result;
}

export class Api {
  readonly robotCode: string;
  readonly #credentials: { clientId: string; clientSecret: string | undefined };
  readonly #root: string;
  /** Of the old API, which alone takes uploads. */
  readonly #oldRoot: string;
  readonly token = new AccessToken(async () => {
    const body = { appKey: this.#credentials.clientId, appSecret: this.#credentials.clientSecret };
    const answer = await post<{ accessToken: string; expireIn: number }>(`${this.#root}/v1.0/oauth2/accessToken`, body);
    return { token: answer.accessToken, seconds: answer.expireIn };
  }, STALE_TOKEN);

  constructor({ settings, secrets }: ChannelAccount) {
    const clientId = String(settings.clientId).trim();
    this.#credentials = { clientId, clientSecret: secrets.DINGTALK_CLIENT_SECRET };
    this.robotCode = String(settings.robotCode || clientId).trim();
    this.#root = rootOf(settings.apiRoot || "https://api.dingtalk.com");
    this.#oldRoot = rootOf(settings.apiRoot || "https://oapi.dingtalk.com");
  }

  /** Calls a method below `/v1.0/robot/`. */
  robot<Result>(method: string, body: object, signal: AbortSignal): Promise<Result> {
    const url = `${this.#root}/v1.0/robot/${method}`;
    return this.token.use((token) => post(url, { robotCode: this.robotCode, ...body }, signal, token));
  }

  /** Gives the media id. */
  upload(type: "image" | "file", file: File, signal: AbortSignal): Promise<string> {
    const form = new FormData();
    form.append("media", file);
    return this.token.use(async (access_token) => {
      const url = `${this.#oldRoot}/media/upload?${new URLSearchParams({ access_token, type })}`;
      return (await post<{ media_id: string }>(url, form, signal)).media_id;
    });
  }

  /** The address opens one connection, within 90 seconds. */
  async streamAddress(): Promise<string> {
    const body = { ...this.#credentials, subscriptions: [{ type: "CALLBACK", topic: MESSAGES_TOPIC }] };
    const url = `${this.#root}/v1.0/gateway/connections/open`;
    const { endpoint, ticket } = await post<{ endpoint: string; ticket: string }>(url, body);
    return `${endpoint}?${new URLSearchParams({ ticket })}`;
  }
}
