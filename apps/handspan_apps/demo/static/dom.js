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
