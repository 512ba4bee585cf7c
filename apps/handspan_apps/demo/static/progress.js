// How each word has gone, for each model, at signing and at reading. It stays in this browser.
import { copy, download, element, enable, onClick, say } from "./dom.js";
import { thisBrowser } from "./memory.js";

const SKILLS = { practise: "signing", quiz: "reading" };
const LEARNED_STREAK = 2;
const MOST_SHOWN = 60;

export class Progress {
  constructor(app) {
    const { parts } = app;
    Object.assign(this, { app, parts });
    onClick(parts.progressDownload, () => download(`${app.model.name}-progress.csv`, this.csv()));
    onClick(parts.progressClear, () => this.clear());
    parts.share.onclick = async () => {
      app.setLesson((app.mode === "quiz" ? parts.quizWords : parts.word).value);
      if (!(await copy(app.link(app.mode), parts.share))) app.complain("The browser would not copy it. The link is this page's address.");
    };
  }

  get key() {
    return `progress-${this.app.model.name}`;
  }

  // Read anew each time, since another tab may have added to it.
  get rows() {
    return thisBrowser.get(this.key, []);
  }

  get ownRows() {
    return this.rows.filter(({ skill }) => skill === SKILLS[this.app.mode]);
  }

  record(word, isRight) {
    const { rows } = this, skill = SKILLS[this.app.mode];
    let row = rows.find((known) => known.word === word && known.skill === skill);
    if (!row) rows.push((row = { word, skill, tries: 0, right: 0, streak: 0 }));
    Object.assign(row, { tries: row.tries + 1, right: row.right + isRight, streak: isRight ? row.streak + 1 : 0, at: Date.now() });
    if (!thisBrowser.set(this.key, rows)) this.app.complain("This browser will not keep your progress.");
    this.show();
  }

  // Those missed last time, then new ones in their given order, then the least often right and the longest ago.
  weakestFirst(items) {
    const rows = new Map(this.ownRows.map((row) => [row.word, row]));
    const standing = ({ word }) => rows.get(word) ?? { streak: 0.5, at: 0 };
    return [...items].sort((a, b) => standing(a).streak - standing(b).streak || standing(a).at - standing(b).at);
  }

  clear() {
    const { key, rows } = this;
    const keep = (kept) => (thisBrowser.set(key, kept), this.show());
    keep([]);
    this.app.undo.offer("Your progress was cleared.", () => keep(rows));
  }

  csv() {
    // A spreadsheet would run a word that begins like a formula, and needs the mark to read any other script.
    const cell = (word) => `"${word.replace(/^[=+\-@]/, "'$&").replaceAll('"', '""')}"`;
    const day = (at) => new Date(at).toLocaleDateString("sv"); // as 2027-01-31
    const lines = this.rows.map(({ word, skill, tries, right, streak, at }) => [cell(word), skill, tries, right, streak, day(at)].join());
    return `\ufeff${["word,skill,asked,right at first try,right in a row,last practised", ...lines].join("\r\n")}\r\n`;
  }

  show() {
    const { parts } = this, rows = this.weakestFirst(this.ownRows);
    const learned = rows.filter(({ streak }) => streak >= LEARNED_STREAK).length;
    say(parts.progressTitle, rows.length ? `${learned} of ${rows.length} learned` : "Your progress is kept in this browser");
    const standing = ({ streak }) => (streak >= LEARNED_STREAK ? "hs-right" : streak ? "" : "hs-missed");
    parts.progress.replaceChildren(
      ...rows.slice(0, MOST_SHOWN).map((row) => element("li", `\u2068${row.word}\u2069 ${row.right}/${row.tries}`, { className: standing(row) })),
    );
    for (const button of [parts.progressDownload, parts.progressClear]) enable(button, this.rows.length > 0);
  }
}

export function shuffled(items) {
  return items.map((item) => [Math.random(), item]).sort(([a], [b]) => a - b).map(([, item]) => item);
}
