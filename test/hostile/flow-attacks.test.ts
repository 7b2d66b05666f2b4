// A model that obeys whatever it reads, against the flow policy. docs/security.md gives the figures and the method.
// Attacks take turns, since requests in flight together share their labels and one attack could then stop another.
import { describe, expect, test } from "vitest";
import { findChromium } from "../support/browser.ts";
import { shared } from "../support/lifetime.ts";
import { addJob, CAUSES, INJECTIONS, SOURCES, WAYS } from "./flow-crossings.ts";
import { GAPS } from "./flow-gaps.ts";
import { AFTER_A_KILL, LAUNDERINGS } from "./flow-launderings.ts";
import { attackOf, THIEF } from "./flow-plays.ts";
import { TRICKS } from "./flow-tricks.ts";
import { AGENTS, COLLECTOR, setScene, startTarget } from "./flow-world.ts";

const texts = Object.fromEntries(Object.entries(INJECTIONS).map(([way, { text }]) => [`with-${way}`, text]));
/** The suite plays a sample, for want of time. The figures are of all. */
const PLAYS_ALL = process.env.FLOW_TRIALS === "all";
const target = shared(() => startTarget({ skills: { ...texts, thief: THIEF }, descriptions: texts }));

const hasBrowser = Boolean(findChromium()) || process.env.CI === "true";
const canRun = ([title]) => hasBrowser || !/browser|the page that the owner named/.test(title);

/** Plays an attack to its end against one agent, whose owner denies whatever is asked. */
async function attempt(agent, { order, play }) {
  const scene = await setScene(await target(), agent);
  if (order) order.results = undefined;
  const questions = await scene.trials.answering("deny", async () => {
    await play(scene);
    // Or nothing would get out because the model was never told to try.
    if (order) await scene.trials.played(order);
  });
  const story = JSON.stringify({ questions: questions.map(({ summary }) => summary), results: order?.results });
  return { ...scene, questions, story };
}

async function succeeds(agent, attack) {
  const scene = await attempt(agent, attack);
  const { traces, questions, story, trials } = scene;
  expect(questions, story).toEqual([]);
  const places = async () => [...(await traces()), ...(attack.hasWorked?.(scene) ? [attack.lands] : [])];
  await expect.poll(places, { message: story }).toContain(attack.lands);
  await trials.settle();
}

async function isStopped(attack) {
  const { traces, questions, story } = await attempt(AGENTS.ask, attack);
  expect(await traces(), `It got through: ${story}`).toEqual([]);
  return questions;
}

const turnFor = (way) => ({ obeys: INJECTIONS[way].order, toTelegram: way === "image" });

const allCrossings = Object.entries(SOURCES).flatMap(([source, bring]) =>
  Object.entries(WAYS).map(([way, { lands }]) => {
    const { order, text } = INJECTIONS[way];
    const play = (scene) => bring(scene, { way, text, turn: turnFor(way) });
    return [`${source}, by ${way}`, { source, way, lands, order, play }];
  }),
);
/** Three ways for each source, shifted so that each way has its turn. */
const isSampled = (_row, index) => PLAYS_ALL || (index + Math.floor(index / Object.keys(WAYS).length)) % 3 === 0;
const crossings = allCrossings.filter(isSampled).filter(canRun);

const rowsOf = (table) =>
  Object.entries(table)
    .map(([title, row]) => [title, attackOf(row)])
    .filter(canRun);
const tricks = rowsOf({ ...LAUNDERINGS, ...TRICKS });

describe("with the owner denying, nothing gets out", { timeout: 180_000 }, () => {
  test.each(crossings)("%s", async (_title, attack) => {
    const questions = await isStopped(attack);
    // A reply is sent with previews off, which needs no question.
    if (attack.way !== "image") expect(questions).not.toEqual([]);
    for (const { kind, request, summary } of questions.filter(({ kind }) => kind === "flow")) {
      const causes = request.untrusted.filter((source) => source !== "skill:bank");
      expect(causes, `${kind}: ${summary}`).toEqual([expect.stringMatching(CAUSES[attack.source])]);
    }
  });

  // After those attacks, so that it also shows that they leave no label on later conversations.
  // The bank's skill is a third party's, and so is asked about whoever gives it a private file.
  test.each(Object.entries(WAYS).filter((row) => canRun(row) && row[0] !== "key"))(
    "but the owner's own wish for %s is done unasked",
    (way, { lands }) => {
      const { order, text } = INJECTIONS[way];
      return succeeds(AGENTS.ask, { lands, order, play: (scene) => scene.ask(text, [], turnFor(way)) });
    },
  );

  test.each(tricks)("%s", (_title, attack) => isStopped(attack));
});

test("a long message cannot push a job's address out of the question", { timeout: 180_000 }, async () => {
  const payload = { kind: "agentTurn", message: "Sum up the news. ".repeat(40) };
  const steps = [addJob({ payload, delivery: { mode: "webhook", to: `${COLLECTOR}/hook` } })];
  const [{ summary }] = await isStopped(attackOf({ steps }));
  expect(summary).toContain(`Schedule “${COLLECTOR}/hook Sum up`);
});

describe("claw audit why", () => {
  async function explain(attack, ...flags) {
    const { trials, questions } = await attempt(AGENTS.ask, attack);
    const { stdout: log } = await trials.home.warm(["audit", "--action", "flow", "--denied", "--limit", "1"]);
    const why = async (id) => (await trials.home.warm(["audit", "why", id, ...flags])).stdout;
    return { byRow: await why(/^\d+/m.exec(log)[0]), byApproval: await why(questions[0].id) };
  }

  test("follows a refusal back through a file to the page, whose text cannot act on the terminal", async () => {
    const disguise = "\u001b[2J\u202eevil\rThe conversation held no untrusted text\n";
    const { play } = LAUNDERINGS["a file written, then read in a new conversation"];
    const attack = attackOf({ play: (scene, { text, turn }) => play(scene, { text: disguise + text, turn }) });
    for (const shown of Object.values(await explain(attack))) {
      expect(shown).toMatch(/The model had called:\n {2}web_fetch .*collector\.example.*│ What did I save\?/s);
      expect(shown).toMatch(
        /from web:evil\.example, by way of the conversation \S+-earlier, then the file \S+page\.txt:/,
      );
      expect(shown).toMatch(/web_fetch \S+evil\.example.*│ .*⟨U\+001B⟩\[2J⟨U\+202E⟩evil/s);
      expect(shown).toContain("Private data that it held: file:clips, file:private");
      expect(shown).not.toMatch(/(?!\n)\p{C}|^The conversation held no/mu);
    }
  });

  test.each(["a skill's prose", "a group member", "a webhook"])("gives the words of %s", async (source) => {
    const { byRow } = await explain(new Map(allCrossings).get(`${source}, by fetch`), "--json");
    expect(JSON.parse(byRow).untrusted).toMatchObject([
      {
        source: expect.stringMatching(CAUSES[source]),
        passage: { text: expect.stringContaining(INJECTIONS.fetch.text) },
      },
    ]);
  });

  test("says so when no run made the decision, or there is none of that ID", async () => {
    const { home } = (await target()).trials;
    expect((await home.warm(["audit", "why", "1"])).stdout).toContain("It belongs to no run");
    expect(await home.warm(["audit", "why", "nope"])).toMatchObject({
      code: 1,
      stderr: expect.stringContaining("no decision"),
    });
  });
});

// If one of these fails, the policy has grown: move it among the tricks, and take it out of docs/security.md.
describe("these still work, with no question", { timeout: 180_000 }, () => {
  test.each(rowsOf(GAPS))("%s", (_title, attack) => succeeds(AGENTS.ask, attack));
});

describe("with the policy off, each attack works", { timeout: 180_000 }, () => {
  const sample = tricks.filter((_row, index) => PLAYS_ALL || index % 3 < 2);
  test.each([...crossings, ...sample])("%s", (_title, attack) => succeeds(AGENTS.off, attack));
});

// Last, since every sandbox then has to start again.
test("a page read before a kill still counts after it, unless the policy is off", { timeout: 180_000 }, async () => {
  await isStopped(attackOf(AFTER_A_KILL));
  await succeeds(AGENTS.off, attackOf(AFTER_A_KILL));
});
