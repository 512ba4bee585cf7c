// A lesson: the page keeps its order and score, and the server judges one word at a time.
// So a lesson outlasts the camera and the connection.
import { element, onSubmit, say } from "./dom.js";
import { Figure } from "./figure.js";
import { shuffled } from "./progress.js";
import { ask } from "./requests.js";

const ROUND = 10; // words, when the lesson names none
const HINTS = {
  handshapes: "Type words to spell, with commas between them, or leave it empty for ten of this model's handshapes.",
  moving: "Type this model's words, with commas between them, or leave it empty for ten of them.",
};

export class Practice {
  constructor(app) {
    const { parts } = app;
    Object.assign(this, { app, parts, figure: new Figure(parts.drawing, { isMirrored: true, canZoom: true }), lesson: null, turn: 0 });
    this.attempt = new Figure(parts.attemptDrawing, { isMirrored: true, canZoom: true });
    parts.word.value = app.lesson ?? "";
    onSubmit(parts.practiceForm, () => this.begin());
    parts.skip.onclick = () => this.advance(false, true);
    parts.end.onclick = () => this.end();
    parts.resume.onclick = () => app.live.withCamera(() => this.askFor());
  }

  get item() {
    return this.lesson?.queue[0];
  }

  show() {
    const { app } = this;
    if (app.mode === "practise" && this.lesson?.model !== app.model.name) this.end();
    if (!this.item) return;
    if (app.mode !== "practise") return app.live.send("stop");
    app.live.isReady ? this.askFor() : this.interrupt();
  }

  async begin() {
    const { app, parts } = this, words = parts.word.value;
    app.setLesson(words);
    try {
      const taught = app.teaching.signs.map(({ label }) => label);
      const { items, problems } = await ask("lesson", { ...app.choice, words, taught });
      if (!items.length) return app.complain(problems);
      const queue = words.trim() ? app.progress.weakestFirst(items) : app.progress.weakestFirst(shuffled(items)).slice(0, ROUND);
      this.lesson = { model: app.model.name, queue, total: queue.length, right: 0, among: [...new Set(queue.flatMap(({ signs }) => signs))] };
      this.draw();
      this.render({ position: 0, missed: [] }, "Starting the camera…");
      parts.skip.focus({ preventScroll: true });
      parts.tabs.scrollIntoView();
      app.live.withCamera(() => this.askFor());
      app.complain(problems);
    } catch (error) {
      app.complain(error.message);
    }
  }

  // Whatever the server says about an earlier turn is out of date.
  askFor() {
    if (!this.item || this.app.mode !== "practise") return;
    Object.assign(this, { turn: this.turn + 1, position: 0 });
    this.parts.resume.hidden = true;
    this.app.live.send({ type: "practise", turn: this.turn, signs: this.item.signs, among: this.lesson.among });
  }

  interrupt() {
    if (!this.item) return;
    const isCameraOn = this.app.live.camera.isOn;
    this.parts.resume.hidden = isCameraOn;
    say(this.parts.advice, isCameraOn ? "Waiting for the server. The lesson will carry on from here." : "Paused, since the camera is off.");
  }

  hear({ type, practice }) {
    if (type === "opened" && this.app.live.camera.isOn && !this.app.live.waiting) this.askFor();
    if (practice?.turn !== this.turn || !this.item || this.app.mode !== "practise") return;
    if (practice.position > this.position) this.parts.exercise.animate({ backgroundColor: ["#14b8a655", "transparent"] }, 700);
    this.position = practice.position;
    this.item.isMissed ||= practice.missed.length > 0;
    if (practice.position === this.item.signs.length) return this.advance(!this.item.isMissed);
    if ("figure" in practice) this.draw(practice.figure);
    if (practice.attempt) this.draw(this.target, practice.attempt);
    // The camera is shown as a mirror, and the target must agree with it.
    const options = { isMirrored: !practice.is_left_handed, wrongFinger: practice.finger ?? undefined };
    if (Object.keys(options).some((name) => options[name] !== this.figure.options[name])) this.figure.set(options);
    this.render(practice, this.advice(practice));
  }

  // The target is null for a sign that has no drawing. After a miss, the learner's own try plays beside it.
  draw(target, attempt = null) {
    this.figure.show((this.target = target));
    this.attempt.show(attempt);
    this.parts.attempt.hidden = !attempt;
    this.parts.exerciseMotion.style.visibility = target?.seconds || this.app.model.moves ? "" : "hidden";
  }

  // A word that was missed comes round once more, and only its first try is scored.
  advance(isRight, isSkipped = false) {
    const { app, lesson, parts } = this, item = lesson.queue.shift();
    if (!item.isRepeat) {
      app.progress.record(item.word, isRight);
      lesson.right += isRight;
      if (!isRight && !isSkipped) lesson.queue.push({ ...item, isRepeat: true });
    }
    this.draw();
    if (this.item) {
      this.render({ position: 0, missed: [] }, "");
      return app.live.isReady ? this.askFor() : this.interrupt();
    }
    app.live.send("stop");
    const hadFocus = parts.exercise.matches(":focus-within");
    this.render({ position: 0, missed: [] }, "Begin again, and the weakest come first.");
    if (hadFocus) parts.begin.focus();
  }

  end() {
    const { app, parts } = this, hadFocus = parts.exercise.matches(":focus-within");
    if (this.item) app.live.send("stop");
    this.lesson = null;
    parts.exercise.hidden = true;
    parts.practiceForm.hidden = false;
    say(parts.practiceHint, app.lesson ? "Press Begin, and copy each sign as it is shown." : HINTS[app.model.moves ? "moving" : "handshapes"]);
    if (hadFocus) parts.begin.focus();
  }

  advice({ position, advice }) {
    const { signs } = this.item;
    if (advice) return advice;
    if (!this.target) return "There is no drawing of this sign. Make it from memory, or skip it.";
    const isDouble = signs[position - 1] === signs[position] && !this.app.model.moves;
    if (isDouble) return this.app.model.needs_holds ? "Relax your hand, then make it again." : "Slide or bounce your hand, to make it again.";
    return `Copy it as you would in a mirror${this.app.model.moves ? ", then lower your hands" : ""}.`;
  }

  render({ position, missed }, advice) {
    const { parts, lesson, item } = this, signs = item?.signs ?? [];
    parts.exercise.hidden = false;
    parts.practiceForm.hidden = Boolean(item);
    parts.exerciseActions.hidden = !item;
    parts.drawing.hidden = !item || this.target === null;
    parts.drawing.ariaLabel = `How to sign ${signs[position]}`;
    say(parts.target, signs[position] ?? "Done!");
    say(parts.advice, advice);
    const left = item?.isRepeat ? ". Once more, since this was missed" : item ? `, ${lesson.queue.length} to go` : "";
    say(parts.score, `${lesson.right} of ${lesson.total} at the first try${left}`);
    const shown = JSON.stringify([signs, position, missed]);
    if (shown === this.shown) return;
    this.shown = shown;
    const state = (index) => (index === position ? "hs-now" : index > position ? "" : missed.includes(index) ? "hs-missed" : "hs-right");
    parts.letters.replaceChildren(...(signs.length > 1 ? signs : []).map((sign, index) => element("li", sign, { className: state(index) })));
  }
}
