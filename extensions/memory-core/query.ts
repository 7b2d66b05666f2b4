// Turns a query, which may be a whole question, into the things to look for. No character of it is syntax.
import { fillerAmong, isUnspacedFiller } from "./filler.ts";
import { lettersOf, normalized, PIECE, pairsOf, takeApart } from "./terms.ts";

export interface Clue {
  /** A text that has it holds all of these. */
  terms: string[];
  /** In a script without spaces: the very letters. */
  letters?: string | undefined;
  weight: number;
  /** It helps to rank, but alone it answers only a question, never a search for a word or two. */
  isHint: boolean;
}

export interface Query {
  clues: Clue[];
  isQuestion: boolean;
}

interface Word {
  clues: Clue[];
  isFiller: boolean;
}

const MAX_CLUES = 96;
const KOREAN_ENDING =
  /(?<=.)(에서는|에게는|으로는|이라고|인가요|이에요|입니다|했나요|했어요|했는지|에서|에게|한테|으로|부터|까지|이랑|하고|예요|이야|에는|했어|했지|하는|하기|[은는이가을를의에도와과로랑만야들])$/u;

let segmenter: Intl.Segmenter | undefined;

const termClue = (term: string, weight: number, isHint = false): Clue => ({ terms: [term], weight, isHint });

function lettersClue(letters: string[], weight: number, isHint = false): Clue {
  return { terms: letters.length > 1 ? pairsOf(letters) : letters, letters: letters.join(""), weight, isHint };
}

/** A note may have a part of the word only: half of a compound, or another ending. */
function partsOf(letters: string[]): Clue[] {
  const pairs = letters.length > 2 ? letters.slice(1).map((_, at) => letters.slice(at, at + 2)) : [];
  const ideographs = letters.length > 1 ? letters.filter((letter) => /\p{sc=Han}/u.test(letter)) : [];
  return [
    ...pairs.map((pair) => lettersClue(pair, 0.5 / pairs.length, true)),
    ...ideographs.map((letter) => lettersClue([letter], 0.5 / letters.length, true)),
  ];
}

/** Korean has spaces, but joins particles and endings to its words. */
function koreanWord(run: string): Word {
  const letters = lettersOf(run);
  const stem = lettersOf(run.replace(KOREAN_ENDING, ""));
  const isFiller = isUnspacedFiller(run) || isUnspacedFiller(stem.join(""));
  // The second of two syllables may be no particle at all.
  if (letters.length === 2)
    return {
      isFiller,
      clues: [lettersClue(letters, 1), lettersClue(letters.slice(0, 1), stem.length === 1 ? 0.7 : 0.2, true)],
    };
  const start =
    stem.length > 1 ? [lettersClue(stem.slice(0, 2), 0.4, true), lettersClue(stem.slice(0, 1), 0.15, true)] : [];
  return { isFiller, clues: [lettersClue(stem, 1), ...start, ...partsOf(stem)] };
}

function unspacedWords(run: string): Word[] {
  if (/^\p{sc=Hangul}+$/u.test(run)) return [koreanWord(run)];
  const letters = lettersOf(run);
  segmenter ??= new Intl.Segmenter(undefined, { granularity: "word" });
  const segments = [...segmenter.segment(run)].map(({ segment }) => segment);
  // The dictionary knows few names, and takes them for words of one letter.
  const isOneWord = letters.length <= 2 && !segments.some(isUnspacedFiller);
  return (isOneWord ? [run] : segments).map((word, index, words) => {
    const own = lettersOf(word);
    const before = words[index - 1];
    const joint = before && !isUnspacedFiller(before) ? [lettersClue(lettersOf(before + word), 0.5, true)] : [];
    const isEnding = /^\p{sc=Hiragana}{2}$/u.test(word) && words.length > 1;
    const whole = lettersClue(own, isEnding ? 0.3 : own.length > 1 ? 1 : 0.7, isEnding);
    return { isFiller: isUnspacedFiller(word), clues: [whole, ...joint, ...partsOf(own)] };
  });
}

function spacedWord(piece: string, filler: Set<string>): Word {
  const { whole, words } = takeApart(piece);
  const share = 1 / Math.sqrt(words.length);
  const clues = words.flatMap(({ root, exact, prefix }) => [
    termClue(root, 0.7 * share),
    termClue(exact, 0.15 * share),
    ...(prefix ? [termClue(prefix, 0.35 * share, true)] : []),
  ]);
  if (whole) return { isFiller: false, clues: [termClue(whole, 1.5), ...clues] };
  const isAcronym = /^\p{Lu}{2,}$/u.test(piece);
  return { isFiller: !isAcronym && filler.has(words[0]?.word ?? ""), clues };
}

export function parseQuery(text: string): Query {
  const pieces = [...normalized(text).matchAll(PIECE)];
  const filler = fillerAmong(pieces.flatMap(([piece, run]) => (run ? [] : (takeApart(piece).words[0]?.word ?? []))));
  const words = pieces.flatMap(([piece, run]) => (run ? unspacedWords(run) : spacedWord(piece, filler)));
  const telling = words.filter(({ isFiller }) => !isFiller);
  const clues = new Map<string, Clue>();
  for (const clue of (telling.length > 0 ? telling : words).flatMap((word) => word.clues)) {
    const key = clue.letters ?? clue.terms.join(" ");
    const same = clues.get(key) ?? clue;
    clues.set(key, { ...clue, weight: Math.max(clue.weight, same.weight), isHint: clue.isHint && same.isHint });
  }
  const weightiest = [...clues.values()].sort((one, other) => other.weight - one.weight).slice(0, MAX_CLUES);
  return { clues: weightiest, isQuestion: words.length >= 3 };
}
