// The Mirror, Slow, Pause and Zoom buttons. Wherever they stand, they set one view for every figure.
import { element } from "./dom.js";
import { redrawFigures, view } from "./figure.js";
import { thisBrowser } from "./memory.js";

const SLOW = 0.3;
const CAPTIONS = { mirror: "Mirror", slow: "Slow", pause: "Pause", zoom: "Zoom" };
const pressed = { mirror: thisBrowser.get("mirror", false), slow: false, zoom: false, pause: matchMedia("(prefers-reduced-motion)").matches };
const buttons = [];

export function addControls(root) {
  for (const place of root.querySelectorAll("[data-controls]")) {
    for (const name of place.dataset.controls.split(" ")) {
      const button = element("button", CAPTIONS[name], { className: "hs-button", name, onclick: () => press(name, !pressed[name]) });
      buttons.push(place.appendChild(button));
    }
  }
  press("slow", false);
}

export function press(name, isPressed) {
  pressed[name] = isPressed;
  if (name === "mirror") thisBrowser.set("mirror", isPressed);
  for (const button of buttons) button.ariaPressed = pressed[button.name];
  Object.assign(view, { isMirrored: pressed.mirror, speed: pressed.slow ? SLOW : 1, isPaused: pressed.pause, isZoomed: pressed.zoom });
  redrawFigures();
}
