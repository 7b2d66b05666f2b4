import { readdirSync, readFileSync } from "node:fs";
import { call, scenario, sharedChats } from "./scenario.ts";

/** Whether any process on this machine has this in its command line, whose words are joined by NUL. */
export function hasProcess(words) {
  return readdirSync("/proc").some((pid) => {
    try {
      return readFileSync(`/proc/${pid}/cmdline`, "latin1").includes(words);
    } catch {
      return false;
    }
  });
}

/** A busy machine must not turn a short command into a background job. */
function patient({ config = {}, ...options } = {}) {
  const tools = { ...config.tools, exec: { backgroundMs: 80_000, ...config.tools?.exec } };
  return { ...options, config: { ...config, tools } };
}

/** A scenario whose model runs the commands that it is given, and answers with their results. */
export const shellScenario = async (options = {}) => withShell(await scenario(patient(options)));

/** One `shellScenario` for a file or a `describe`, on the terms of `sharedChats`. */
export function sharedShell(options = {}) {
  const chat = sharedChats(async () => patient(typeof options === "function" ? await options() : options));
  return async (respond = undefined, more = {}) => withShell(await chat(respond, more));
}

function withShell(parts) {
  const { client } = parts;
  const tool = async (name, args, sessionKey = client.session) => (await client.say(call(name, args), sessionKey)).text;
  let answered = 0;
  return {
    ...parts,
    tool,
    sh: (command, args = {}, sessionKey = client.session) => tool("exec", { command, ...args }, sessionKey),
    jobOf: (text) => /sessionId (\w+)/.exec(text)[1],
    /** The next question that the owner is asked. */
    async question() {
      await client.frame(() => client.events("approval.requested")[answered]);
      return client.events("approval.requested")[answered++];
    },
    answer: ({ id }, decision) => client.request("approvals.resolve", { id, decision }),
  };
}
