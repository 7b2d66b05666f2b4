// WeCom's server API, as an application calls it.
import { AccessToken, type ChannelAccount, ServiceRefusal, serviceAddress } from "claw/sdk";
import { type Answer, refusalOf, STALE_TOKEN } from "./failure.ts";

type Query = Record<string, string>;

const ROOT = "https://qyapi.weixin.qq.com";
const TIMEOUT_MS = 30_000;

/** It refuses with a 200, so any other status is some proxy's. */
async function read<Result>(response: Response): Promise<Result> {
  if (!response.ok) {
    await response.body?.cancel();
    throw new ServiceRefusal(503, `WeCom answered HTTP ${response.status}`);
  }
  const answer = (await response.json()) as Answer;
  if (answer.errcode) throw refusalOf(answer);
  return answer as Result;
}

export class AppApi {
  readonly #root: string;
  readonly #token: AccessToken;

  constructor({ settings, secrets }: ChannelAccount) {
    const credentials = { corpid: String(settings.corpId).trim(), corpsecret: secrets.WECOM_APP_CORP_SECRET ?? "" };
    this.#root = serviceAddress(settings.apiBaseUrl || ROOT, "apiBaseUrl", ROOT);
    this.#token = new AccessToken(async () => {
      const answer = await read<{ access_token: string; expires_in: number }>(
        await this.#fetch("gettoken", credentials),
      );
      return { token: answer.access_token, seconds: answer.expires_in };
    }, STALE_TOKEN);
  }

  /** With a body it is a POST. */
  call<Result>(method: string, query: Query, body?: object, signal?: AbortSignal): Promise<Result> {
    return this.#token.use(async (access_token) =>
      read(await this.#fetch(method, { access_token, ...query }, body, signal)),
    );
  }

  download(media_id: string, signal: AbortSignal): Promise<Response> {
    return this.#token.use(async (access_token) => {
      const response = await this.#fetch("media/get", { access_token, media_id }, undefined, signal);
      // A refusal has a 200 too, and a file may itself be JSON.
      return response.headers.has("content-disposition") ? response : read<never>(response);
    });
  }

  #fetch(method: string, query: Query, body?: object, signal = AbortSignal.timeout(TIMEOUT_MS)): Promise<Response> {
    const url = `${this.#root}/cgi-bin/${method}?${new URLSearchParams(query)}`;
    if (!body) return fetch(url, { signal });
    if (body instanceof FormData) return fetch(url, { method: "POST", body, signal });
    const headers = { "content-type": "application/json" };
    return fetch(url, { method: "POST", headers, body: JSON.stringify(body), signal });
  }
}
