// What DingTalk's errors mean, and how to mend them. Its new API names them, and its old one numbers them.
import { ServiceRefusal } from "claw/sdk";

export interface Answer {
  code?: string;
  message?: string;
  errcode?: number;
  errmsg?: string;
}

export const STALE_TOKEN = ["InvalidAuthentication", "40014", "42001"];

const RATE_LIMITED = /QpsLimit|^send\.(too\.fast|byToken\.tooFast)$|^too\.many\.|^(90002|90018|130101)$/;
const PASSING = /^(-1|system\.error|unknown\.send\.result)$/i;
const SET_UP: [RegExp, string][] = [
  [/^(authFailed|invalidClientIdOrSecret)$/i, "Check clientId and clientSecret, and run `claw channels add dingtalk`"],
  [/AccessTokenPermissionDenied/, "Give the app the permission qyapi_robot_sendmsg, and publish a version"],
  [/IpNotInWhiteList|^60020$/, "Add the gateway's address to the app's outbound IPs"],
  [/ApiCountLimitForOrg|^90020$/, "The organisation has used up this month's API calls"],
  [/robotCode\.(notExsit|auth|invalid)$|^template\./, "Add a robot to the app, publish it, and check robotCode"],
];

export function refusalOf(answer: Answer, status: number): ServiceRefusal {
  const code = String(answer.code ?? answer.errcode ?? "");
  const [, remedy] = SET_UP.find(([pattern]) => pattern.test(code)) ?? [];
  /** Most refusals come with a 400 or a 200, whatever they mean. */
  function meaning(): number {
    if (status === 429 || RATE_LIMITED.test(code)) return 429;
    if (remedy || status === 401) return 401;
    return !code || status >= 500 || PASSING.test(code) || STALE_TOKEN.includes(code) ? 503 : 400;
  }
  const said = code ? `${code}: ${String(answer.message ?? answer.errmsg).slice(0, 500)}` : `HTTP ${status}`;
  return new ServiceRefusal(meaning(), `DingTalk answered ${said}${remedy ? `. ${remedy}` : ""}`, { reason: code });
}
