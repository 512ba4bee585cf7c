// Signs as cards, and one sign large.
import { press } from "./controls.js";
import { chip, element, say } from "./dom.js";
import { Figure } from "./figure.js";

const UNDRAWN = "The model knows this sign, but has no two recordings of it that are alike enough to draw.";

export class Viewer {
  constructor(parts) {
    this.parts = parts;
    this.figure = new Figure(parts.viewerFigure, { canZoom: true, onTime: (share) => (parts.moment.value = share) });
    parts.viewerClose.onclick = () => parts.viewer.close();
    parts.viewer.onclick = ({ target }) => target === parts.viewer && parts.viewer.close();
    parts.turn.oninput = () => this.figure.set({ turn: parts.turn.valueAsNumber });
    parts.moment.oninput = () => {
      this.figure.seek(parts.moment.valueAsNumber);
      press("pause", true);
    };
  }

  // A sign is {label, same_sign, variants: [{figure, recordings}]}, and may have a confidence or be the visitor's own.
  card(sign) {
    const { label, same_sign: others, variants, confidence, isOwn } = sign;
    const card = element(variants.length ? "button" : "div", "", { className: "hs-sign" });
    if (variants.length) {
      card.onclick = () => this.open(sign);
      new Figure(card.appendChild(element("canvas", "", { className: "hs-figure", ariaHidden: true }))).show(variants[0].figure);
    } else card.append(element("span", UNDRAWN, { className: "hs-figure hs-blank" }));
    const notes = [
      confidence !== undefined && (confidence < 0.005 ? "under 1%" : `${Math.round(100 * confidence)}%`),
      isOwn && "yours",
      others.length && `also ${others.join(", ")}`,
      variants.length > 1 && `${variants.length} ways`,
    ];
    card.append(element("bdi", label), element("span", notes.filter(Boolean).join(" · "), { className: "hs-hint" }));
    const item = element("li");
    item.append(card);
    return item;
  }

  open(sign) {
    const { parts } = this, { variants } = sign;
    say(parts.viewerTitle, [sign.label, ...sign.same_sign].join(", "));
    const ways = variants.map((_, index) => chip(`Way ${index + 1}`, () => this.play(sign, index), `Way ${index + 1} to sign it`));
    parts.variants.replaceChildren(...(ways.length > 1 ? ways : []));
    parts.viewer.showModal();
    this.play(sign, 0);
  }

  play({ variants, isOwn }, index) {
    const { parts } = this, { figure, recordings } = variants[index];
    parts.variants.querySelectorAll("button").forEach((button, own) => (button.ariaPressed = own === index));
    parts.momentRow.hidden = parts.viewerMotion.hidden = !figure.seconds;
    parts.turnRow.hidden = Boolean(figure.seconds);
    parts.turn.value = 0;
    const average = `${figure.trail ? "A drawn stroke, made with the" : "The"} average of ${recordings} recordings.`;
    const source = isOwn ? "From your own examples." : recordings > 1 ? average : "";
    say(parts.viewerNote, `${source} A right-handed signer, facing you; the thumb is orange.${figure.nose ? " The face's part in a sign is not shown." : ""}`);
    this.figure.show(figure).set({ turn: 0 });
  }
}
