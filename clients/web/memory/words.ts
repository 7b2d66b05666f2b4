import { translated } from "../language.ts";

export const words = translated({
  en: {
    intro:
      "Search what your agent has noted, as it does itself. Its notes are plain files, which you can read and correct.",
    search: "Search memory",
    start: "What does it remember?",
    startHint: "Type a few words and press Enter. To add something, say “Remember that…” in the chat.",
    openNotes: "Open MEMORY.md",
    nothing: "No note matches",
    nothingHint: "Try other words. To add something, say “Remember that…” in the chat.",
    unavailable: "Search needs the memory plugin: `claw plugins enable memory-core`.",
    modes: { hybrid: "Found by words and meaning", keyword: "Found by words" },
    lines: (first: number, last: number): string => (first === last ? `line ${first}` : `lines ${first}–${last}`),
    conversation: "From a conversation",
  },
  zh: {
    intro: "像智能体自己那样搜索它记下的内容。它的笔记都是普通文件，你可以阅读和修改。",
    search: "搜索记忆",
    start: "它记得什么？",
    startHint: "输入几个词，然后按 Enter。想添加内容，就在对话里说“请记住……”。",
    openNotes: "打开 MEMORY.md",
    nothing: "没有匹配的笔记",
    nothingHint: "换几个词试试。想添加内容，就在对话里说“请记住……”。",
    unavailable: "搜索需要记忆插件：`claw plugins enable memory-core`。",
    modes: { hybrid: "按关键词和语义查找", keyword: "按关键词查找" },
    lines: (first: number, last: number): string => (first === last ? `第 ${first} 行` : `第 ${first}–${last} 行`),
    conversation: "来自一段对话",
  },
});
