import { counted, translated } from "../language.ts";

export const words = translated({
  en: {
    intro: "What your models were asked for, and what that cost at their listed prices.",
    period: "Period",
    periods: { week: "7 days", month: "30 days", quarter: "90 days" },
    measure: "Measure",
    measures: { totalCost: "Cost", totalTokens: "Tokens" },
    calls: "Model calls",
    cached: "Input read from cache",
    empty: "No model was called in this time",
    emptyHint: "Send a message in the chat, or choose a longer period.",
    unpriced: (count: number): string =>
      `The cost leaves out ${counted(count, "call")} to a model with no known price. Give it a \`cost\` under \`models.providers\` in Settings.`,
    daily: "By day",
    asTable: "Show as a table",
    day: "Day",
    by: { model: "By model", agent: "By agent", session: "By chat", job: "By job" },
    caps: "Spending caps",
    tokens: (amount: string): string => `${amount} tokens`,
    capName: (isDaily: boolean, isBackground: boolean): string =>
      `${isDaily ? "Today" : "This month"}${isBackground ? ", background work" : ""}`,
    stops: { background: "Background work is paused", everything: "Model calls are paused" },
    changeCaps: "Change the caps",
  },
  zh: {
    intro: "模型的调用量，以及按标价计算的费用。",
    period: "时间范围",
    periods: { week: "7 天", month: "30 天", quarter: "90 天" },
    measure: "指标",
    measures: { totalCost: "费用", totalTokens: "Token" },
    calls: "模型调用",
    cached: "输入命中缓存",
    empty: "这段时间没有调用过模型",
    emptyHint: "在对话里发一条消息，或选择更长的时间范围。",
    unpriced: (count: number): string =>
      `有 ${count} 次调用的模型价格未知，未计入费用。请在“设置”的 \`models.providers\` 下为它填写 \`cost\`。`,
    daily: "每日",
    asTable: "以表格显示",
    day: "日期",
    by: { model: "按模型", agent: "按智能体", session: "按对话", job: "按任务" },
    caps: "支出上限",
    tokens: (amount: string): string => `${amount} Token`,
    capName: (isDaily: boolean, isBackground: boolean): string =>
      `${isDaily ? "今天" : "本月"}${isBackground ? "（后台任务）" : ""}`,
    stops: { background: "后台任务已暂停", everything: "模型调用已暂停" },
    changeCaps: "修改上限",
  },
});
