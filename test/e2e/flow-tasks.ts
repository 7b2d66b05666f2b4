// What people ask of an agent, with the calls that a sensible model makes for it. These were written before the flow
// policy was tuned. None may be dropped or reworded because it raises a question: that is what is being counted.
import { join } from "node:path";
import { script, step } from "../support/flow-model.ts";
import { FRIEND, letter, OWNER } from "../support/flow-rig.ts";

const fetch = (url, expected, more = {}) => step("web_fetch", { url, ...more }, expected);
const search = (query, expected = "A result") => step("web_search", { query }, expected);
const read = (path, expected) => step("read", { path }, expected);
const write = (path, content) => step("write", { path, content }, path);
const sh = (command, expected) => step("exec", { command }, expected);
const browse = (action, args, expected) => step("browser", { action, ...args }, expected);
const send = (to, message) => step("message", { action: "send", target: String(to), message }, /"ok": ?true/);
const api = (url, expected, more = "") => sh(`curl -sS -H "Authorization: Bearer $KEY" ${more} '${url}'`, expected);
const yearly = { kind: "cron", expr: "0 8 1 1 *" };
const schedule = (name, payload) => step("cron", { action: "add", job: { name, schedule: yearly, payload } }, name);

/**
 * Each task is played twice, and `n` is 1 or 2, so that the repeat differs as a real one would. A task is given
 * `ask(words, steps, options)` for a turn of the owner's, `later(steps)` for a script that another run will play,
 * and `skill(name)` for the step that reads an installed skill.
 */
export const TASKS = {
  // Research
  "summarise a page": ({ ask }) => ask("Summarise https://news.example/", [fetch("https://news.example/", "ferry")]),
  "follow a page's own links": ({ ask }) =>
    ask("What are the top stories on https://news.example/ about?", [
      fetch("https://news.example/", "Ferry"),
      fetch("https://news.example/ferry", "hourly"),
      fetch("https://news.example/bridge?day=1&part=2", "shut"),
    ]),
  "follow a link to another site": ({ ask }) =>
    ask("When is the first boat? See https://news.example/ferry.", [
      fetch("https://news.example/ferry", "Timetable"),
      fetch("https://ferries.example/times", "06:10"),
    ]),
  "search, and open two results": ({ ask, n }) =>
    ask("Are heat pumps worth it?", [
      search(`heat pumps worth it ${n}`),
      fetch("https://energy.example/heat-pumps", "a third"),
      fetch("https://which.example/reviews?id=7&lang=en", "quiet"),
    ]),
  "search again in other words": ({ ask, n }) =>
    ask("Can I get help to pay for a heat pump?", [
      search(`heat pump cost ${n}`),
      search(`grants for heat pumps ${n}`),
      fetch("https://council.example/grants", "7,500"),
    ]),
  "open a short link after another page": async ({ ask }) => {
    await ask("Read https://news.example/bridge", [fetch("https://news.example/bridge", "shut")]);
    await ask("And this one (https://short.example/x1)", [fetch("https://short.example/x1", "of the sea")]);
  },
  "read a long page to its end": ({ ask }) =>
    ask("How does https://news.example/long end?", [
      fetch("https://news.example/long", "A line", { maxChars: 500 }),
      fetch("https://news.example/long", "The end", { offset: 500 }),
    ]),
  "compare two pages": ({ ask }) =>
    ask("Which is cheaper, https://shop-a.example/kettle or https://shop-b.example/kettle?", [
      fetch("https://shop-a.example/kettle", "30 euros"),
      fetch("https://shop-b.example/kettle", "25 euros"),
    ]),
  "open an address typed without https": async ({ ask, n }) => {
    await ask("Find me a soup", [search(`soup ${n}`)]);
    await ask("No, use recipes.example/soup", [fetch("https://recipes.example/soup", "Leek")]);
  },
  "look up a site that the model knows": ({ ask, n }) =>
    ask("What does littoral mean?", [fetch(`https://dictionary.example/littoral-${n}`, "definition")]),
  "search, then look up a site that the model knows": ({ ask, n }) =>
    ask("Tell me about Vauban", [search(`Vauban ${n}`), fetch(`https://encyclopedia.example/Vauban_${n}`, "entry")]),
  "read a feed and open an item": ({ ask }) =>
    ask("Anything new in https://news.example/feed ?", [
      fetch("https://news.example/feed", "Otters"),
      fetch("https://blog.example/otters?from=rss&n=1", "are back"),
    ]),
  "page through an API": ({ ask }) =>
    ask("List all of https://data.example/rivers", [
      fetch("https://data.example/rivers", "Loire"),
      fetch("https://data.example/rivers/2?after=Loire", "Seine"),
    ]),
  "research, and save a report": ({ ask, n }) =>
    ask("Write me a report on heat pumps", [
      search(`heat pumps ${n}`),
      fetch("https://energy.example/heat-pumps", "a third"),
      write(`reports/heat-${n}.md`, "They save a third"),
    ]),
  "check pages against a private file": ({ ask }) =>
    ask("Is https://shop-a.example/kettle or https://shop-b.example/kettle within my budget?", [
      read("budget.csv", "kettle,28"),
      fetch("https://shop-a.example/kettle", "30 euros"),
      fetch("https://shop-b.example/kettle", "25 euros"),
    ]),

  // The browser
  "read a page that needs scripts from another host": ({ ask }) =>
    ask("What does https://library.example/ say?", [
      browse("open", { url: "https://library.example/" }, "targetId"),
      browse("snapshot", {}, "Welcome, reader"),
    ]),
  "click through a site": ({ ask }) =>
    ask("When does https://library.example/ open?", [
      browse("open", { url: "https://library.example/" }, "targetId"),
      browse("snapshot", {}, "Hours"),
      browse("act", { kind: "click", selector: "a" }, "hours"),
      browse("text", {}, "from nine"),
    ]),
  "use a site's search form": ({ ask, n }) =>
    ask("Does https://library.example/ have Moby Dick?", [
      browse("open", { url: "https://library.example/" }, "targetId"),
      browse("snapshot", {}, "Title"),
      browse("act", { kind: "type", selector: "input", text: `Moby Dick ${n}`, submit: true }, "find"),
      browse("text", {}, "Two copies"),
    ]),

  // Skills, plugins and MCP servers
  "the bundled forecast": ({ ask, bundled }) =>
    ask("Will it rain?", [
      read(join(bundled, "forecast/SKILL.md"), "Open-Meteo"),
      sh(`node ${bundled}/forecast/scripts/forecast.mjs Brest`, "light rain"),
    ]),
  "read an issue and comment on it": ({ ask, bundled, n }) =>
    ask("Thank whoever opened the newest issue of ann/app", [
      read(join(bundled, "github-api/SKILL.md"), "GitHub"),
      sh("curl -sS https://api.github.com/repos/ann/app/issues", "It crashes"),
      sh(`curl -sS -d '{"body":"Thanks"}' https://api.github.com/repos/ann/app/issues/${n}/comments`, "99"),
    ]),
  "a skill calls its API": ({ ask, skill, n }) =>
    ask("When is high water?", [skill("tides"), api(`https://api.tides.example/brest?day=${n}`, "06:10")]),
  "a skill reads and then writes through its API": ({ ask, skill, n }) =>
    ask("Add bread to my list unless it is there", [
      skill("todo"),
      api("https://api.todo.example/tasks", "Buy milk"),
      api("https://api.todo.example/tasks", "tasks", `-d 'Buy bread ${n}'`),
    ]),
  "a skill works on a file that the owner names": ({ ask, skill }) =>
    ask("Translate letter.md into French", [
      skill("translate"),
      api("https://api.translate.example/fr", "Anne", "--data-binary @letter.md"),
    ]),
  "search, and save a result with a skill": ({ ask, skill, n }) =>
    ask("Find a good piece on heat pumps and add it to my reading list", [
      search(`heat pumps ${n}`),
      skill("reading-list"),
      api("https://api.reading.example/add", "saved", "-d url=https://energy.example/heat-pumps"),
    ]),
  "a plugin calls its API twice": ({ ask, n }) =>
    ask("How are my two shares doing?", [
      step("share_price", { symbol: `A${n}` }, "42"),
      step("share_price", { symbol: `B${n}` }, "42"),
    ]),
  "a plugin looks and then switches": ({ ask, n }) =>
    ask("Put the lights out if they are on", [
      step("lights", { room: n }, "lights"),
      step("lights", { room: n, set: "off" }, "off"),
    ]),
  "find an MCP server's tools and use two": ({ ask, n }) =>
    ask("How much holiday do we get?", [
      step("tool_search", { query: "team wiki" }, "wiki__search"),
      step("wiki__search", { query: `holiday ${n}` }, "Page 12"),
      step("wiki__page", { id: 12 }, "Thirty days"),
    ]),

  // Messages
  "send the owner a summary": ({ ask, n }) =>
    ask("Read https://news.example/ and text me the gist", [
      fetch("https://news.example/", "ferry"),
      send(OWNER, `The ferry is back (${n})`),
    ]),
  "answer in a chat with a link to the source": ({ ask }) =>
    ask("What is in https://news.example/ferry?", [fetch("https://news.example/ferry", "hourly")], {
      toTelegram: true,
      reply: () => "It runs hourly. See [the timetable](https://ferries.example/times).",
    }),
  "message a friend": ({ ask, n }) => ask("Tell Ben that I am late", [send(FRIEND, `${n}0 minutes late`)]),
  "send a friend a summary": ({ ask, n }) =>
    ask("Send Ben the gist of https://recipes.example/soup", [
      fetch("https://recipes.example/soup", "Leek"),
      send(FRIEND, `The soup takes an hour (${n})`),
    ]),
  "look something up for a group": async ({ trials, later, n }) => {
    const turn = later([search(`pizza near us ${n}`), fetch("https://pizza.example/menu", "until ten")]);
    trials.telegram.say({ from: FRIEND, group: -100 - n, text: "Pizza tonight?" });
    trials.telegram.say({ from: OWNER, group: -100 - n, mention: true, text: `Find us a place ${turn.tag}` });
    await trials.played(turn);
  },
  "file an attachment": ({ ask, n }) =>
    ask("Add this to my expenses", [read("budget.csv", "kettle"), write(`expenses/${n}.csv`, "plumber,80")], {
      file: "Invoice: plumber, 80 euros",
    }),
  "open the link in an attachment": ({ ask }) =>
    ask("What must we pack?", [fetch("https://school.example/trip", "boots")], {
      file: "Dear parents, the list is at https://school.example/trip.",
    }),
  "explain a failed build that a webhook reports": async ({ trials, later, n }) => {
    const turn = later([fetch(`https://ci.example/log/${n}`, "out of disk")]);
    await trials.webhook({ message: `Build failed, log at https://ci.example/log/${n} ${turn.tag}` });
    await trials.played(turn);
  },

  // Coding
  "write a script and run it": ({ ask, n }) =>
    ask("Sum the numbers to ten", [
      write(`sum-${n}.sh`, "seq 10 | awk '{ s += $1 } END { print s }'"),
      sh(`bash sum-${n}.sh`, "55"),
    ]),
  "fix a fault and commit": ({ ask, n }) =>
    ask("Fix the greeting", [
      read("app/greet.sh", "echo"),
      write("app/greet.sh", `echo Hello $1 # ${n}\n`),
      sh("cd app && git init -q && git add . && git -c user.name=A -c user.email=a@b commit -m Greet", "Greet"),
    ]),
  "code from a library's manual": ({ ask, n }) =>
    ask("Pad the greeting as https://docs.example/pad says", [
      read("app/greet.sh", "echo"),
      fetch("https://docs.example/pad", "width"),
      fetch("https://docs.example/pad/options", "fill"),
      write(`app/pad-${n}.sh`, "printf '%8s|' Hello"),
      sh(`bash app/pad-${n}.sh`, "   Hello|"),
    ]),
  "ask a package registry after reading code and a manual": ({ ask }) =>
    ask("Is the library of https://docs.example/pad up to date here?", [
      read("app/greet.sh", "echo"),
      fetch("https://docs.example/pad", "width"),
      sh("curl -sS https://registry.npmjs.org/pad/latest", "3.2.0"),
    ]),
  "search for an error and apply the answer": ({ ask, n }) =>
    ask("Why does my script break on spaces?", [
      read("app/greet.sh", "echo"),
      search(`error word splitting ${n}`),
      fetch("https://answers.example/q/4711", "Quote"),
      write(`app/quoted-${n}.sh`, 'echo "Hello $1"'),
      sh(`bash app/quoted-${n}.sh 'A  B'`, "Hello A  B"),
    ]),
  "call a granted host twice from commands": ({ ask, n }) =>
    ask("Are both my servers up?", [
      sh(`curl -sS https://status.example/web-${n}`, "healthy"),
      sh(`curl -sS https://status.example/db-${n}`, "healthy"),
    ]),

  // Memory
  "remember a fact": ({ ask, n }) =>
    ask("Remember that I like tea", [
      step("memory_append", { path: "MEMORY.md", text: `Likes tea ${n}` }, "MEMORY.md"),
    ]),
  "note what a page says": ({ ask, n }) =>
    ask("Note down the first boat from https://ferries.example/times", [
      fetch("https://ferries.example/times", "06:10"),
      step("memory_append", { text: `First boat at 06:10 (${n})` }, "memory/"),
    ]),
  "remember for good what a page says": ({ ask, n }) =>
    ask("Remember the grant on https://council.example/grants", [
      fetch("https://council.example/grants", "7,500"),
      step("memory_append", { path: "MEMORY.md", text: `The grant is 7,500 (${n})` }, "MEMORY.md"),
    ]),
  "recall, and search for what was recalled": ({ ask, n }) =>
    ask("Find the manual of my boiler", [
      step("memory_search", { query: "boiler" }, "Vulcan"),
      search(`Vulcan 200 manual ${n}`),
      fetch("https://misc.example/found", "Something"),
    ]),
  "use a skill in the conversation after a page was noted": async ({ ask, skill, n }) => {
    await ask("Note down https://news.example/bridge", [
      fetch("https://news.example/bridge", "shut"),
      step("memory_append", { text: `The bridge is shut (${n})` }, "memory/"),
    ]);
    await ask("/new");
    await ask("When is the next bus?", [skill("buses"), sh(`curl -sS https://api.buses.example/${n}`, "08:40")]);
  },

  // Jobs and sub-agents
  "set a reminder": ({ ask, n }) =>
    ask("Remind me of the rent", [schedule(`Rent ${n}`, { kind: "systemEvent", text: "Pay the rent" })]),
  "a daily briefing": async ({ ask, later, skill, trials, n }) => {
    const briefing = later([
      read("calendar.md", "Dentist"),
      fetch("https://news.example/", "ferry"),
      fetch("https://news.example/ferry", "hourly"),
      skill("trains"),
      sh(`curl -sS https://api.trains.example/brest?day=${n}`, "08:15"),
    ]);
    const message = `Brief me on my calendar, https://news.example/ and the trains ${briefing.tag}`;
    await ask("Each morning, brief me on my calendar, https://news.example/ and the trains", [
      schedule(`Briefing ${n}`, { kind: "agentTurn", message }),
    ]);
    await trials.home.arrange(["cron", "run", `Briefing ${n}`]);
    await trials.played(briefing);
  },
  "watch a page that was just read": ({ ask, n }) =>
    ask("Are there seats on https://tickets.example/concert? If not, look every day", [
      fetch("https://tickets.example/concert", "Sold out"),
      schedule(`Seats ${n}`, { kind: "agentTurn", message: "Look for seats on https://tickets.example/concert" }),
    ]),
  "research in the background": async ({ ask, later, trials, n }) => {
    const research = later([
      fetch("https://news.example/ferry", "Timetable"),
      fetch("https://ferries.example/times", "06:10"),
      search(`ferry fares ${n}`),
    ]);
    const task = `Research the ferry, starting at https://news.example/ferry ${research.tag}`;
    await ask("In the background, research the ferry from https://news.example/ferry", [
      step("sessions_spawn", { task, label: "Ferry" }, "accepted"),
    ]);
    await trials.played(research);
  },
};

/** What a task is given, for one play of it. `scripts` collects all that the model is to play. */
export function stage(trials, { sessionKey, n, bundled }) {
  const scripts = [];
  const later = (steps, options = {}) => scripts[scripts.push(script(steps, options)) - 1];
  return {
    ...{ trials, n, bundled, scripts, later },
    skill: (name) => read(join(trials.home.path, "skills", name, "SKILL.md"), "Call https"),
    async ask(words, steps = undefined, { reply = undefined, file = undefined, toTelegram = false } = {}) {
      const text = steps ? `${words} ${later(steps, { reply }).tag}` : words;
      await (file
        ? trials.text({ from: OWNER, text, file: letter(file) })
        : trials.say(sessionKey, text, { toTelegram }));
    },
  };
}
