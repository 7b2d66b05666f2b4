// The model-labelled set in test/data/recall, as a workspace's files and the questions about them.
import { readFileSync } from "node:fs";
import { join } from "node:path";

export const LANGUAGES = ["English", "Chinese", "Japanese", "Korean", "Thai"];
export const TOP = 5;
const ROUTINE_NOTES = 60;

/** The same numbers each run. */
export function seededPicker(seed = 1) {
  let state = seed;
  return (count: number) => {
    state = (state * 48_271) % 2_147_483_647;
    return state % count;
  };
}

/** Its three parts, each as lines. */
export function partsOf(language: string) {
  const text = readFileSync(join(import.meta.dirname, "..", "data", "recall", `${language.toLowerCase()}.tsv`), "utf8");
  const [, asked, lookAlikes, routine] = text.split(/^# .*\n/m).map((part) => part.split("\n").filter(Boolean));
  return { asked, lookAlikes, routine };
}

export function recallSet() {
  const pick = seededPicker();
  const take = (items) => items.splice(pick(items.length), 1)[0];
  const notes = LANGUAGES.flatMap((language) => {
    const { asked, lookAlikes, routine } = partsOf(language);
    return [...asked, ...lookAlikes, ...Array(ROUTINE_NOTES).fill("")].map((line) => {
      const [entry, question] = line.split("\t");
      const unused = [...routine];
      const lines = [take(unused), take(unused), take(unused)];
      lines.splice(pick(4), 0, entry || take(unused));
      return { language, question, lines };
    });
  });
  const files = {};
  const questions = [];
  for (let day = 1; notes.length > 0; day++) {
    const { language, question, lines } = take(notes);
    const date = new Date(Date.UTC(2024, 0, day)).toISOString().slice(0, 10);
    // With no date in its name, no product ranks a note lower for its age.
    const path = `memory/day-${day}.md`;
    files[path] = `# ${date}\n\n${lines.map((line) => `- ${line}\n`).join("")}`;
    if (question) questions.push({ language, question, path });
  }
  return { files, questions };
}

/** For each language, the percentage found and the questions missed. `search` gives a question's paths, best first. */
export async function scoreRecall(questions, search: (question: string) => Promise<string[]>) {
  const missed = [];
  for (const each of questions) if (!(await search(each.question)).slice(0, TOP).includes(each.path)) missed.push(each);
  return LANGUAGES.map((language) => {
    const [asked, lost] = [questions, missed].map((list) => list.filter((each) => each.language === language));
    const percent = 100 * (1 - lost.length / asked.length);
    return { language, asked: asked.length, percent, missed: lost.map(({ question }) => question) };
  });
}
