// The text so far. The server may revise its latest signs, but never anything that the visitor has edited.
import { chip, copy, download, element, enable, onClick } from "./dom.js";
import { thisTab } from "./memory.js";
import { ask } from "./requests.js";
import { speak } from "./speech.js";

const SPACE = { label: " " };
// Reaching for Backspace lowers the hand, and that must not split the word that is being corrected.
const JOIN_SECONDS = 4;
const SETTLED_MS = 250;
// A sign that is found this soon after coming back to the text was already being held.
const ALREADY_HELD_SECONDS = 0.5;
// Revising a word may move the start of a letter by this much.
const SHIFT_SECONDS = 0.08;

const isSpace = (sign) => sign?.label === " ";
const textOf = (signs) => signs.map(({ label }) => label).join("");

export class Transcript {
  constructor(app) {
    const { parts } = app;
    // `kept` is final, and `live` is the server's segments since then.
    Object.assign(this, { app, parts, kept: thisTab.get("text", []), live: [], ignoredUntil: -Infinity, joinsUntil: 0 });
    parts.space.onclick = () => this.edit((signs) => this.endWord(signs));
    onClick(parts.backspace, () => this.backspace());
    onClick(parts.clear, () => this.clear());
    onClick(parts.speak, () => speak(this.text, (text) => app.complain(text)));
    onClick(parts.saveText, () => download("handspan.txt", `${this.text}\n`));
    onClick(parts.copy, async () => {
      if (await copy(this.text, parts.copy)) return;
      getSelection().selectAllChildren(parts.text);
      app.complain("The browser would not copy it. The text is selected, so you can copy it yourself.");
    });
    this.render();
  }

  get signs() {
    const signs = [...this.kept];
    this.live.forEach((segment, index) => {
      if (segment.starts_word && (index || !this.isJoined)) this.endWord(signs);
      signs.push(segment);
    });
    return this.hasWordEnded ? this.endWord(signs) : signs;
  }

  get text() {
    return textOf(this.signs).trim();
  }

  get isShown() {
    return ["read", "teach"].includes(this.app.mode) && !this.app.teaching.isCapturing;
  }

  endWord(signs) {
    if (signs.length && !isSpace(signs.at(-1))) signs.push(SPACE);
    return signs;
  }

  show() {
    if (!this.isShown) this.interrupt();
  }

  interrupt() {
    this.edit(() => {});
    this.wasAway = this.app.live.camera.isOn;
  }

  hear(message) {
    if (message.type === "restarted") {
      this.edit(() => {});
      this.ignoredUntil = -Infinity;
    }
    if (message.learned) this.wasAway = false;
    if (message.type !== "frame") return;
    if (!this.isShown) return void (this.wasAway = true);
    if (this.wasAway) {
      if (!this.app.model.moves) this.endWord(this.kept);
      Object.assign(this, { wasAway: false, ignoredUntil: message.time + (this.app.model.moves ? 0 : ALREADY_HELD_SECONDS) });
    }
    const { text, between_words } = message, mayJoin = (this.time = message.time) < this.joinsUntil;
    if (text) {
      const fresh = text.segments.filter(({ start }) => start > this.ignoredUntil);
      if (fresh.length && !this.live.length) Object.assign(this, { isJoined: mayJoin && !this.app.model.moves, joinsUntil: 0 });
      this.live = [...this.live.filter(({ start }) => start < text.since), ...fresh];
    }
    const hasWordEnded = between_words && !mayJoin && !this.app.model.moves;
    if (!text && hasWordEnded === this.hasWordEnded) return;
    this.hasWordEnded = hasWordEnded;
    this.render();
  }

  // Whatever is on the page becomes final, and then `change` alters it.
  edit(change) {
    this.kept = this.signs;
    if (this.live.length) this.ignoredUntil = this.live.at(-1).start + SHIFT_SECONDS;
    Object.assign(this, { live: [], hasWordEnded: false, isJoined: false });
    change(this.kept);
    this.render();
  }

  backspace() {
    this.joinsUntil = this.time + JOIN_SECONDS;
    this.edit((signs) => [...signs.pop().label].length > 1 && isSpace(signs.at(-1)) && signs.pop());
  }

  clear() {
    const cleared = this.endWord(this.signs);
    this.edit((signs) => signs.splice(0));
    this.app.undo.offer("The text was cleared.", () => this.edit((signs) => (this.kept = [...cleared, ...signs])));
  }

  replace(start, end, labels) {
    this.edit((signs) => signs.splice(start, end - start, ...labels));
  }

  takeWord(start, end, word) {
    const spelled = this.signs.slice(start, end), letters = [...word].map((label) => ({ label }));
    this.suggested = { word, words: [] };
    this.replace(start, end, letters);
    this.edit((signs) => this.endWord(signs));
    this.app.undo.offer(`“${textOf(spelled)}” became “${word}”.`, () => {
      if (this.signs[start] === letters[0]) this.replace(start, start + letters.length, spelled);
    });
  }

  render() {
    const { parts, signs } = this;
    const end = signs.length - isSpace(signs.at(-1)), start = signs.slice(0, end).findLastIndex(isSpace) + 1, last = signs[end - 1];
    this.write(signs.slice(0, end));
    parts.text.classList.toggle("hs-spaced", end < signs.length);
    for (const button of [parts.backspace, parts.clear, parts.copy, parts.speak, parts.saveText]) enable(button, end > 0);
    thisTab.set("text", signs.map(({ label, is_doubtful }) => ({ label, is_doubtful })));
    const words = this.app.model.moves ? [] : this.suggestionsFor(textOf(signs.slice(start, end)));
    const others = last?.top?.map(([label]) => label).filter((label) => label !== last.label) ?? [];
    const offered = JSON.stringify([start, end, words, others]);
    if (offered === this.offered) return; // or a chip would vanish under the finger that is pressing it
    this.offered = offered;
    const then = (action) => () => (action(), parts.text.focus());
    parts.suggestions.replaceChildren(...words.map((word) => chip(word, then(() => this.takeWord(start, end, word)), `Change the last word to ${word}`)));
    parts.alternatives.replaceChildren(
      ...others.map((label) => chip(label, then(() => this.replace(end - 1, end, [{ label, top: last.top }])), `Change the last sign to ${label}`)),
    );
  }

  // They are asked for once the word has stood for a moment, and come with a later render.
  suggestionsFor(word) {
    if (word === this.suggested?.word) return this.suggested.words;
    const asked = (this.suggested = { word, words: [] });
    setTimeout(async () => {
      if (asked !== this.suggested || word.length < 2) return;
      asked.words = (await ask("suggestions", { ...this.app.choice, word }).catch(() => asked)).words;
      this.render();
    }, SETTLED_MS);
    return [];
  }

  // A doubt is marked by style alone, so it is not copied or spoken.
  write(signs) {
    const { text } = this.parts, written = JSON.stringify(signs.map(({ label, is_doubtful }) => [label, is_doubtful]));
    if (written === this.written) return; // a screen reader announces every write
    this.written = written;
    const nodes = document.createDocumentFragment();
    for (const { label, is_doubtful } of signs) nodes.append(is_doubtful ? element("span", label, { className: "hs-doubt", title: "Not sure of this one" }) : label);
    text.replaceChildren(nodes);
    text.normalize();
    text.scrollTop = text.scrollHeight;
  }
}
