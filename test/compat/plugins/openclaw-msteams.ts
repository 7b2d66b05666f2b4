import { CHATTING, expectChannel } from "../conversation.ts";
import { trial } from "../trial.ts";

const fails =
  "It stops while it registers: claw lacks `normalizeHostnameSuffixAllowlist`, among other parts of OpenClaw's SDK. Use claw's own `msteams` channel";

trial("@openclaw/msteams", { job: CHATTING, fails }, (start) => expectChannel(start, "msteams"));
