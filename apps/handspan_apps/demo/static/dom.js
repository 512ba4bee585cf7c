// Labels are the user's text, so they only ever go into the page as textContent.
export function element(tag, text = "", properties = {}) {
  return Object.assign(document.createElement(tag), { textContent: text }, properties);
}

// Most frames change nothing, and a screen reader announces every write.
export function say(node, text) {
  if (node.textContent !== text) node.textContent = text;
}

export function chip(text, onclick, label) {
  const item = element("li");
  item.append(element("button", text, { dir: "auto", onclick, title: label, ariaLabel: label }));
  return item;
}

export function onSubmit(form, action) {
  form.onsubmit = (event) => {
    event.preventDefault();
    action();
  };
}

export function sayOrHide(node, text) {
  say(node, text);
  node.hidden = !text;
}

// The page's named nodes: data-part="cover-text" is parts.coverText.
export function partsOf(root) {
  const name = (node) => node.dataset.part.replace(/-(.)/g, (_, letter) => letter.toUpperCase());
  return Object.fromEntries([...root.querySelectorAll("[data-part]")].map((node) => [name(node), node]));
}

// Unlike `disabled`, this lets a button that was just pressed keep the keyboard's focus.
export function enable(button, isEnabled) {
  button.ariaDisabled = !isEnabled;
}

export function onClick(button, action) {
  button.onclick = () => button.ariaDisabled === "true" || action();
}

// The input is emptied, so that the same file can be chosen again.
export function onFile(input, action) {
  input.onchange = () => {
    const [file] = input.files;
    input.value = "";
    if (file) action(file);
  };
}

export function download(name, text) {
  const href = URL.createObjectURL(new Blob([text], { type: "application/octet-stream" }));
  element("a", "", { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 10000);
}

// Returns whether the browser allowed it.
export async function copy(text, button) {
  const caption = (button.dataset.caption ??= button.textContent);
  try {
    await navigator.clipboard.writeText(text);
  } catch {
    return false;
  }
  say(button, "Copied");
  setTimeout(() => say(button, caption), 1500);
  return true;
}

export const counted = (count, noun) => `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;
