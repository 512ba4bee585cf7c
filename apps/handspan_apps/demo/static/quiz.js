// Practising reading: a drawn hand spells or signs a word, and the learner types it.
import { enable, onClick, onSubmit, say } from "./dom.js";
import { Figure } from "./figure.js";
import { thisBrowser } from "./memory.js";
import { shuffled } from "./progress.js";
import { ask, Newest } from "./requests.js";

const ROUND = 10;
const NATURAL_PACE = 3; // where the slider plays a moving sign as it was recorded

const plain = (word) => word.normalize("NFKD").toLowerCase().replace(/[^\p{L}\p{N}]/gu, "") || word.trim();

export class Quiz {
  constructor(app) {
    const { parts } = app;
    const figure = new Figure(parts.quizFigure, { once: true, isPaused: false, isMirrored: false });
    Object.assign(this, { app, parts, figure, newest: new Newest(), queue: [], question: null });
    parts.quizWords.value = app.lesson ?? "";
    parts.pace.value = thisBrowser.get("pace", parts.pace.value);
    parts.pace.oninput = () => this.showPace();
    parts.pace.onchange = () => (thisBrowser.set("pace", parts.pace.value), this.play());
    parts.quizWords.onchange = () => (app.setLesson(parts.quizWords.value), this.show());
    onSubmit(parts.quizForm, () => (this.question && !this.question.isOver ? this.check() : this.next()));
    onClick(parts.again, () => figure.replay());
    onClick(parts.reveal, () => this.settle(false, "It was"));
  }

  show() {
    const subject = JSON.stringify([this.app.choice, this.app.lesson]);
    if (this.app.mode !== "quiz" || subject === this.subject) return;
    Object.assign(this, { subject, queue: [], question: null, asked: 0, right: 0 });
    this.figure.show(null);
    this.showPace();
    this.next();
  }

  showPace() {
    const { parts, app } = this, pace = parts.pace.valueAsNumber;
    say(parts.paceText, app.model.moves ? `${Math.round((100 * pace) / NATURAL_PACE)}% of full speed` : `${pace} letters a second`);
  }

  next() {
    const { app } = this;
    if (this.queue.length) return this.pose();
    const planned = ({ items, problems }) => {
      app.complain(problems);
      this.queue = app.progress.weakestFirst(shuffled(items)).slice(0, ROUND);
      if (items.length) this.pose();
    };
    this.newest.await(ask("lesson", { ...app.choice, words: app.lesson ?? "", to_read: true }), planned, (text) => app.complain(text));
  }

  pose() {
    this.question = { ...this.queue.shift(), isOver: false, isMissed: false };
    this.parts.answer.value = "";
    this.render("Watch, then type the word.");
    this.play();
  }

  play() {
    const { app, question } = this, pace = this.parts.pace.valueAsNumber;
    if (!question) return;
    const signed = ({ figure, same_sign }) => {
      question.answers = [question.word, ...same_sign];
      this.figure.show(figure).set({ speed: app.model.moves ? pace / NATURAL_PACE : 1 });
    };
    this.newest.await(ask("signed", { ...app.choice, signs: question.signs, letters_per_second: pace }), signed, (text) => app.complain(text));
  }

  check() {
    const { question } = this, typed = plain(this.parts.answer.value);
    if (!typed) return this.figure.replay();
    if ((question.answers ?? [question.word]).some((word) => plain(word) === typed)) return this.settle(!question.isMissed, "Right:");
    question.isMissed = true;
    this.parts.answer.select();
    this.render(`It was not “${this.parts.answer.value.trim()}”. Watch it again.`);
    this.figure.replay();
  }

  settle(isRight, verdict) {
    const { question } = this;
    question.isOver = true;
    this.asked++;
    this.right += isRight;
    this.app.progress.record(question.word, isRight);
    this.render(`${verdict} “${(question.answers ?? [question.word]).join("”, or “")}”.`);
    this.parts.answer.focus({ preventScroll: true });
    if (!isRight) this.figure.replay();
  }

  render(verdict) {
    const { parts, question } = this;
    say(parts.verdict, verdict);
    say(parts.check, question.isOver ? "Next" : "Check");
    say(parts.quizScore, this.asked ? `${this.right} of ${this.asked} at the first try` : "");
    enable(parts.reveal, !question.isOver);
  }
}
