import { element, onSubmit, say } from "./dom.js";

export class Practice {
  constructor(parts, { send, needCamera }) {
    Object.assign(this, { parts, matches: 0 });
    onSubmit(parts.practiceForm, () => needCamera(() => send("practise", parts.word.value)));
    parts.skip.onclick = () => send("skip");
  }

  show(practice) {
    const { parts } = this;
    parts.exercise.hidden = !practice;
    if (!practice) return;
    const { signs, first_time: results, target, matches, finger } = practice;
    if (matches > this.matches) parts.exercise.animate({ backgroundColor: ["#14b8a655", "transparent"] }, 700);
    this.matches = matches;
    if ("drawing" in practice) parts.drawing.innerHTML = practice.drawing; // the server's own SVG, with no labels in it
    for (const line of parts.drawing.querySelectorAll("[data-finger]")) line.classList.toggle("hs-off", line.dataset.finger === finger);
    const progress = JSON.stringify([signs, results]);
    if (progress !== this.progress) {
      this.progress = progress;
      const state = (index) => (index < results.length ? (results[index] ? "hs-right" : "hs-missed") : index === results.length ? "hs-now" : "");
      parts.signs.replaceChildren(...signs.map((sign, index) => element("li", sign, { className: state(index), dir: "auto" })));
    }
    say(parts.target, target ?? "Done!");
    say(parts.score, `${results.filter(Boolean).length} of ${signs.length} at the first try`);
    say(parts.advice, advice(practice));
    parts.skip.hidden = !target;
  }
}

function advice({ signs, first_time: results, target, mistaken_for, finger }) {
  if (!target) return "Finished. Begin again, or try another word.";
  const isRepeat = results.length === signs.length;
  const isDouble = !isRepeat && signs[results.length - 1] === target;
  return [
    isRepeat ? "Once more, since this one was missed." : isDouble ? "Relax your hand, then make it again." : "",
    mistaken_for ? `That was “${mistaken_for}”.` : "",
    finger ? `Check your ${finger}.` : `Sign “${target}”.`,
  ].join(" ").trim();
}
