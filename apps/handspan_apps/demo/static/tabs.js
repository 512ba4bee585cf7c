export class Tabs {
  constructor({ tabs, panel }, onChoose) {
    this.buttons = [...tabs.children];
    this.panel = panel;
    this.buttons.forEach((button, index) => {
      button.id = `hs-tab-${button.dataset.mode}`;
      button.setAttribute("aria-controls", panel.id);
      button.onclick = () => button.ariaSelected === "true" || onChoose(button.dataset.mode);
      button.onkeydown = (event) => {
        const next = { ArrowLeft: index - 1, ArrowRight: index + 1, Home: 0, End: -1 }[event.key];
        if (next === undefined) return;
        event.preventDefault();
        this.buttons.at(next % this.buttons.length).focus();
      };
    });
  }

  has(mode) {
    return this.buttons.some((button) => button.dataset.mode === mode);
  }

  select(mode) {
    for (const button of this.buttons) {
      const isChosen = button.dataset.mode === mode;
      Object.assign(button, { ariaSelected: isChosen, tabIndex: isChosen ? 0 : -1 });
    }
    this.panel.setAttribute("aria-labelledby", `hs-tab-${mode}`);
  }
}
