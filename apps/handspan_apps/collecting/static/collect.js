// Leads a contributor through a list of signs. The camera's frames are sent only during a take.
import { Camera } from "/handspan/static/camera.js";
import { Connection } from "/handspan/static/connection.js";
import { element, onSubmit, say } from "/handspan/static/dom.js";
import { Figure } from "/handspan/static/figure.js";
import { drawSkeleton } from "/handspan/static/skeleton.js";
import { Identity } from "./identity.js";

const KEEP_ALIVE_MS = 45_000;
const ADVICE = {
  still: "Make the handshape, and hold it until the bar is full. Turn it a little as you hold it.",
  clip: "Stand the phone up, so that it sees your head, shoulders and hands. After the countdown, sign once, and lower your hands.",
};

const parts = Object.fromEntries([...document.querySelectorAll("[data-part]")].map((node) => [node.dataset.part, node]));
const token = location.pathname.split("/").at(-1);
const me = new Identity(token);
const [example, replay] = [parts.example, parts.replay].map((canvas) => new Figure(canvas, { isMirrored: true }));
const skipped = new Set();
let list = null; // the server's last word on the signs, and on this person's takes
let sign = null; // none when all are done
let step = "ready"; // then starting, recording, taken and keeping
let problem = "";
let isLeaving = false;
let cameraStarting = null;

const connection = new Connection({
  path: `/handspan/collect/${token}`,
  onOpen: () => send("open"),
  onMessage: (message) => heard[message.type]?.(message),
  onLost(reason) {
    if (step !== "ready") go("ready", step === "keeping" ? "" : "The connection was lost during that take, so record it again.");
    say(parts.message, `${reason || "There is no connection to the server."} Trying again…`);
  },
});
const camera = new Camera(parts.video, {
  onFrame: () => step === "recording" && connection.sendFrame(camera),
  onStopped(reason) {
    if (step === "starting" || step === "recording") cancel(reason);
  },
});

function send(type, details = {}) {
  connection.send({ type, secret: me.secret, ...details });
}

const takesOf = (name) => list.done[list.signs.indexOf(name)];

// All the signs once, and then again: two takes in a row would be nearly the same.
function nextSign() {
  const waiting = list.signs.filter((name) => takesOf(name) < list.wanted && !skipped.has(name));
  return waiting.sort((a, b) => takesOf(a) - takesOf(b))[0] ?? null;
}

function choose(name) {
  sign = name;
  parts["example-box"].hidden = true;
  if (sign !== null) send("example", { sign });
  go("ready");
}

function go(next, warning = "") {
  [step, problem] = [next, warning];
  parts.skeleton.width = 0;
  say(parts.count, "");
  parts.elapsed.hidden = true;
  render();
}

// Record may be pressed while the browser is still asking for the camera.
async function startCamera() {
  if (!camera.isOn) cameraStarting ??= camera.start().finally(() => (cameraStarting = null));
  await cameraStarting;
  if (parts.studio.hidden) camera.stop();
}

async function record() {
  if (!connection.isOpen) return go("ready", "Wait until the connection is back.");
  go("starting");
  try {
    await startCamera();
    if (step === "starting") send("record", { sign, name: me.name, agreed: true });
  } catch (error) {
    go("ready", error.message);
  }
}

function cancel(warning = "") {
  send("cancel");
  go("ready", warning);
}

function keep() {
  send("keep");
  go("keeping");
}

function skip() {
  skipped.add(sign);
  choose(nextSign());
}

// The same two buttons all through, so that the keyboard's focus stays where it is.
const BUTTONS = {
  ready: [["Record", record], ["Skip", skip]],
  starting: [["Starting…"], ["Cancel", cancel]],
  recording: [["Recording…"], ["Cancel", cancel]],
  taken: [["Keep", keep], ["Again", record]],
  keeping: [["Keeping…"], ["Again"]],
};

function render() {
  const isIn = Boolean(me.name), isRecording = isIn && list.may_record && sign !== null;
  const wasFinished = !parts.finished.hidden;
  parts.welcome.hidden = isIn || !list.may_record || isLeaving;
  parts.studio.hidden = !isRecording;
  parts.finished.hidden = isRecording || !parts.welcome.hidden;
  parts.account.hidden = !isIn;
  if (!isRecording && camera.isOn) camera.stop();
  if (isRecording) renderStudio();
  else renderFinished();
  if (!parts.finished.hidden && !wasFinished) parts.thanks.focus();
  offerFile();
}

function renderStudio() {
  const takes = list.wanted > 1 || takesOf(sign) ? `, take ${takesOf(sign) + 1} of ${Math.max(list.wanted, takesOf(sign) + 1)}` : "";
  const isTaken = step === "taken" || step === "keeping";
  say(parts.sign, sign);
  say(parts.position, `Sign ${list.signs.indexOf(sign) + 1} of ${list.signs.length}${takes}`);
  say(parts.advice, problem || (isTaken ? "This is what would be kept. Is it right?" : ADVICE[list.kind]));
  parts.advice.classList.toggle("warning", Boolean(problem));
  parts.replay.hidden = !isTaken;
  BUTTONS[step].forEach(([text, action], index) => {
    const button = index ? parts.other : parts.main;
    say(button, text);
    // The second half of a double tap would meet the next step's button.
    Object.assign(button, { ariaDisabled: String(!action), onclick: (event) => event.detail < 2 && action?.() });
  });
}

function renderFinished() {
  const [title, text] =
    isLeaving ? ["You have withdrawn", "Your takes and your name are erased. Delete any file of them that you downloaded, and ask the same of anyone you sent it to."]
    : !list.may_record ? ["This link is closed", "It takes no more recordings."]
    : list.done.every((takes) => takes >= list.wanted) ? ["Thank you, that is all of them", "Your takes are saved, and you can close this page."]
    : ["That is the end of the list", "To record a sign that you skipped, choose it under Your signs."];
  say(parts.thanks, title);
  say(parts.farewell, text);
}

function renderList() {
  const total = list.signs.length * list.wanted, done = list.done.reduce((sum, takes) => sum + Math.min(takes, list.wanted), 0);
  say(parts.title, list.title);
  say(parts.task, `You are asked to record ${list.signs.length} signs with your camera, ${["once", "twice"][list.wanted - 1] ?? `${list.wanted} times`} each. That takes about ${Math.ceil((total * (list.seconds + 9)) / 60)} min, and you can stop and come back.`);
  say(parts["kept-points"], list.kind === "still" ? "the positions of the joints of your hands" : "the positions of the joints of your hands and body, and of points that outline your face");
  say(parts.audience, list.gives_examples ? "These takes are the examples, so everyone with the link sees them as drawings." : "Whoever gave you the link sees your name and your takes as drawings. Other contributors do not.");
  say(parts.summary, `Your signs: ${done} of ${total} takes`);
  parts.signs.replaceChildren(...list.signs.map((name) => {
    const item = element("li"), isDone = takesOf(name) >= list.wanted;
    const button = item.appendChild(element("button", "", { className: isDone ? "done" : "", disabled: !list.may_record }));
    button.append(element("bdi", name), ` ${takesOf(name)}/${list.wanted}`);
    button.onclick = () => {
      send("cancel");
      choose(name);
      parts.main.focus();
    };
    return item;
  }));
}

async function offerFile() {
  parts.file.hidden = !(await me.hasTakes());
}

const heard = {
  state(message) {
    const isStale = !list || step === "keeping" || !message.signs.includes(sign);
    list = message;
    say(parts.message, "");
    if (list.name && !me.name) me.agreeAs(list.name);
    renderList();
    if (isStale) choose(nextSign());
    else render();
  },
  gone() {
    connection.close();
    camera.stop();
    for (const name of ["welcome", "studio", "finished", "account"]) parts[name].hidden = true;
    say(parts.message, "This link does not work: it is mistyped, or its class was deleted. Ask for a new one.");
    offerFile();
  },
  example({ sign: name, figure }) {
    if (name !== sign || !figure) return;
    parts["example-box"].hidden = false;
    example.show(figure);
  },
  recording: () => step === "starting" && go("recording"),
  frame({ points, elapsed }) {
    if (step !== "recording") return;
    drawSkeleton(parts.skeleton, parts.video, list, { points, followed: null });
    say(parts.count, elapsed < 0 ? String(Math.ceil(-elapsed)) : list.kind === "still" ? "Hold" : "Sign now");
    parts.count.classList.toggle("now", elapsed >= 0);
    Object.assign(parts.elapsed, { hidden: elapsed < 0, value: Math.max(0, elapsed / list.seconds) });
  },
  taken({ figure, problem: warning }) {
    if (step !== "recording") return;
    go("taken", warning && `${warning} It is better to record it again.`);
    replay.show(figure);
  },
  async kept({ take, file }) {
    if (!file) return;
    await me.keepTake(take, file).catch(() => say(parts.message, "This browser could not keep a copy of that take."));
    offerFile();
  },
  async withdrawn() {
    isLeaving = true;
    await me.forget();
    offerFile();
  },
  error({ message }) {
    if (list && !parts.studio.hidden) go(step === "keeping" ? "taken" : "ready", message);
    else say(parts.message, message);
  },
};

function ask(question, answer, action) {
  say(parts.question, question);
  say(parts.yes, answer);
  parts.dialog.returnValue = "";
  parts.dialog.onclose = () => parts.dialog.returnValue === "yes" && action();
  parts.dialog.showModal();
}

onSubmit(parts.welcome, async () => {
  me.agreeAs(parts.name.value.trim());
  render();
  parts.main.focus();
  scrollTo(0, 0);
  await startCamera().catch((error) => go("ready", error.message));
});
parts.withdraw.onclick = () =>
  ask("Erase all your takes, and your name? This cannot be undone.", "Erase them", () =>
    connection.isOpen ? send("withdraw") : say(parts.message, "Nothing was erased, since there is no connection. Try again when it is back."),
  );
parts.leave.onclick = () =>
  ask("Your takes stay on the server, but this device forgets you. To come back or withdraw, you will need your own link.", "Forget me here", async () => {
    await me.forget();
    location.reload();
  });
parts.download.onclick = async () => {
  const href = URL.createObjectURL(await me.takesAsFile());
  element("a", "", { href, download: `takes-${me.name}.json` }).click();
};
parts.personal.onfocus = () => parts.personal.select();
parts.personal.value = me.personalLink;
say(parts.host, location.host);
// A hidden page gets no frames, and a take with a hole in it is no use.
document.addEventListener("visibilitychange", () => document.hidden && step === "recording" && cancel("The page was hidden during that take, so record it again."));
addEventListener("hashchange", () => location.reload());
// The server closes a silent socket, and with it would go a take that waits to be kept.
setInterval(() => step === "taken" && send("open"), KEEP_ALIVE_MS);
connection.open();
offerFile();
