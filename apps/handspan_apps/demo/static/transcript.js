import { chip, element, say } from "./dom.js";

const SCRIPTS = { Arabic: "ar", Hebrew: "he", Cyrillic: "ru", Greek: "el", Devanagari: "hi", Thai: "th", Hangul: "ko", Hiragana: "ja", Katakana: "ja", Han: "zh" };

// The text so far. The server numbers its segments and may revise the latest; the visitor's edits always win.
export class Transcript {
  constructor(parts, complain) {
    Object.assign(this, { parts, complain, entries: [], offset: 0, isBetweenWords: false });
    parts.backspace.onclick = () => this.backspace();
    parts.clear.onclick = () => this.edit(() => this.entries.forEach((entry) => (entry.isDeleted = true)));
    parts.copy.onclick = () => this.copy();
    parts.speak.onclick = () => this.speak();
    this.render();
  }

  get shown() {
    return this.entries.filter((entry) => !entry.isDeleted);
  }

  get text() {
    return this.shown.map(({ label, startsWord }) => (startsWord ? " " : "") + label).join("").trim();
  }

  restart() {
    this.entries = this.shown;
    this.offset = this.entries.length;
  }

  update({ text, between_words }) {
    if (!text && between_words === this.isBetweenWords) return;
    this.isBetweenWords = between_words;
    if (!between_words && !text) this.joinsNext = false;
    if (text) {
      const start = this.offset + text.from;
      const revised = text.segments.map(([label, startsWord, top, isDoubtful], index) => {
        const before = this.entries[start + index];
        if (before?.original === label) return Object.assign(before, { top, isDoubtful });
        const joins = this.joinsNext && [...label].length === 1;
        this.joinsNext = false;
        return { label, original: label, startsWord: (startsWord || this.splitsNext) && !joins, top, isDoubtful };
      });
      if (revised.at(-1) !== this.entries.at(-1)) this.splitsNext = false;
      this.entries.splice(start, Infinity, ...revised);
    }
    this.render();
  }

  // Reaching for the button lowers the hand, and that must not split the word that is being corrected.
  backspace() {
    const last = this.shown.at(-1);
    if (!last) return;
    this.edit(() => {
      last.isDeleted = true;
      this.joinsNext = !last.startsWord;
      this.splitsNext = last.startsWord;
    });
  }

  edit(change) {
    change();
    this.render();
  }

  render() {
    const { parts, text } = this;
    const last = this.shown.at(-1);
    this.write();
    parts.text.classList.toggle("hs-spaced", Boolean(text) && (this.isBetweenWords || this.splitsNext) && !this.joinsNext);
    parts.text.scrollTop = parts.text.scrollHeight;
    for (const button of [parts.backspace, parts.clear, parts.copy, parts.speak]) button.disabled = !text;
    const others = last?.top.map(([label]) => label).filter((label) => label !== last.label) ?? [];
    parts.alternatives.replaceChildren(
      ...others.map((label) => chip(label, () => this.edit(() => (last.label = label)), `Change the last sign to ${label}`)),
    );
  }

  // A doubt is marked by style alone, so it is not copied or spoken. The visitor's own choice is no doubt.
  write() {
    const signs = this.shown.map((entry, index) => [entry.startsWord && index ? " " : "", entry.label, entry.isDoubtful && entry.label === entry.original]);
    const written = JSON.stringify(signs);
    if (written === this.written) return; // a screen reader announces every write
    this.written = written;
    const nodes = signs.flatMap(([space, label, isDoubtful]) => [space, isDoubtful ? element("span", label, { className: "hs-doubt", title: "Not sure of this one" }) : label]);
    this.parts.text.replaceChildren(...nodes.filter(Boolean));
    this.parts.text.normalize();
  }

  async copy() {
    try {
      await navigator.clipboard.writeText(this.text);
      say(this.parts.copy, "Copied");
      setTimeout(() => say(this.parts.copy, "Copy"), 1500);
    } catch {
      getSelection().selectAllChildren(this.parts.text);
      this.complain("The browser would not copy it. The text is selected, so you can copy it yourself.");
    }
  }

  speak() {
    // Lower case, or a name would be spelled out.
    const speech = new SpeechSynthesisUtterance(this.text.toLowerCase());
    const script = Object.keys(SCRIPTS).find((name) => new RegExp(`\\p{Script=${name}}`, "u").test(this.text));
    speech.lang = SCRIPTS[script] ?? "en";
    // Some browsers' voices send the text to a server, so only those on this device are used.
    const voices = speechSynthesis.getVoices();
    speech.voice = voices.find((voice) => voice.localService && voice.lang.startsWith(speech.lang)) ?? null;
    const language = new Intl.DisplayNames("en", { type: "language" }).of(speech.lang);
    speech.onerror = ({ error }) => error === "interrupted" || this.complain(`This device has no ${language} voice of its own.`);
    if (voices.length && !speech.voice) return speech.onerror({});
    speechSynthesis.cancel();
    speechSynthesis.speak(speech);
  }
}

// Browsers load their voices on the first request for them.
globalThis.speechSynthesis?.getVoices();
