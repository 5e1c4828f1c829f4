// The page around the panels, and the queue of events. A transport calls `receive`, and gives `post`.

const PATIENCE_MS = 1200;
const CREDIT =
  "The tour follows the figures of Görtler, Kehlbeck and Deussen, “A Visual Exploration of Gaussian Processes” " +
  "(Distill, 2019), and of chapter 4 of Changkun Ou, “Bayesian Optimization: From First Principles to Human Preferences”.";

// One event is in flight at a time. The moves of a gesture that wait behind it collapse to the newest.
class Queue {
  constructor(post) {
    Object.assign(this, { post, waiting: [], flying: null, count: 0, name: Math.random().toString(36).slice(2) });
  }

  get idle() {
    return !this.flying;
  }

  add(event, done) {
    const last = this.waiting.at(-1)?.event;
    if (last?.live && ["id", "type", "key"].every((name) => last[name] === event[name])) this.waiting.pop();
    this.waiting.push({ event: { ...event, serial: `${this.name}-${++this.count}` }, done });
    if (!this.flying) this.next();
  }

  next() {
    this.flying = this.waiting.shift() ?? null;
    this.repeat();
  }

  // Python knows an event by its serial, so one that may have been lost can be sent again.
  repeat() {
    if (this.flying) this.post(this.flying.event);
  }

  // Whether the reply was to this page's event. Python starts on the next one while this one is drawn.
  answered(reply) {
    if (reply.serial !== this.flying?.event.serial) return false;
    this.flying.done?.(reply);
    this.next();
    return true;
  }
}

class App {
  // `onView` hears of each view that is shown, for a transport that gives it an address.
  constructor(parent, post, mostMegabytes, onView = () => {}) {
    this.queue = new Queue(post);
    this.onView = whenChanged(onView);
    const send = this.send.bind(this);
    const host = { mostMegabytes, warn: (text) => this.message.show({ text }) };
    const area = (name, make) => new Children(html("div", name), make);
    this.panels = area("panels", () => new Plot(send));
    this.places = Object.fromEntries(["above", "below", "side"].map((name) => [name, area(name, (spec) => controlGroup(spec, send, host))]));
    [this.halves, this.steps] = [html("nav", "halves"), assign(html("nav", "steps"), { "aria-label": "Tour" })];
    [this.intro, this.outro, this.message] = [html("div", "intro"), html("div", "outro"), messageSlot()];
    [this.statusText, this.cancel] = [html("span"), assign(html("button", "", "Cancel"), { type: "button", hidden: "" })];
    this.cancel.onclick = () => (post({ type: "cancel" }), this.showJob(null)); // ahead of whatever is waiting
    this.status = assign(html("div", "status", this.statusText, this.cancel), { role: "status" });
    const { above, below, side } = this.places;
    const header = html("header", "", html("span", "brand", "ogive"), this.halves, this.status, this.message.node);
    const body = html("div", "body", above.parent, this.panels.parent, below.parent, side.parent);
    this.node = assign(html("div", "ogive", header, this.steps, this.intro, body, this.outro), { tabindex: -1 });
    // Unless the focused element itself says otherwise, JupyterLab reads keys as its own: "d d" would delete the cell.
    this.node.addEventListener("focusin", ({ target }) => assign(target, { "data-lm-suppress-shortcuts": true }));
    this.node.onkeydown = (event) => this.shortcut(event);
    this.node.onpointerdown = ({ target }) => target.closest("button, summary, .toggle") && this.holdStill();
    this.showText = whenChanged((page) => this.text(page));
    parent.append(this.node);
  }

  send(event, done) {
    this.queue.add(event, done);
    this.watch();
  }

  open(view) {
    this.send({ type: "open", view });
  }

  // Leaving a box sends its text. The reply must not move a button from under the press that left the box.
  holdStill() {
    const pressing = (this.pressing = new AbortController());
    const release = () => {
      pressing.abort();
      setTimeout(() => {
        if (this.pressing === pressing) this.pressing = null;
        if (this.withheld) this.show(this.withheld);
      });
    };
    for (const type of ["pointerup", "pointercancel", "contextmenu"]) addEventListener(type, release, { signal: pressing.signal });
  }

  shortcut(event) {
    if (!(event.ctrlKey || event.metaKey) || event.target.matches("textarea, .entry input, .typed")) return;
    const letter = event.shiftKey ? event.key.toUpperCase() : event.key.toLowerCase();
    const button = [...this.node.querySelectorAll("[data-shortcut]")].find((one) => one.dataset.shortcut === letter);
    if (!button) return;
    event.preventDefault();
    button.click();
  }

  watch() {
    assign(this.node, { "aria-busy": !this.queue.idle });
    if (!this.queue.idle) this.slow ??= setTimeout(() => this.job || setText(this.statusText, "Waiting for Python…"), PATIENCE_MS);
    else if (!this.job) setText(this.statusText, "");
  }

  receive(reply) {
    const own = this.queue.answered(reply);
    clearTimeout(this.slow);
    this.slow = null;
    if (reply.view) {
      clearTimeout(this.timer);
      this.show(reply);
    }
    this.watch();
    if (own && reply.download) download(reply.download);
    if (own && reply.again) this.tickIn(reply.again);
  }

  tickIn(delay) {
    const tick = () => (this.queue.idle ? this.send({ type: "tick", live: true }) : this.tickIn(delay));
    this.timer = setTimeout(() => this.node.isConnected && tick(), delay);
  }

  show(page) {
    this.withheld = this.pressing ? page : null;
    if (this.withheld) return;
    const { view, tour, title, text, tries, mistakes } = page;
    const message = page.message?.id in mistakes ? null : page.message;
    if (view !== this.node.dataset.view) for (const area of [this.panels, ...Object.values(this.places)]) area.update([]);
    assign(this.node, { "data-view": view, "data-serial": page.serial });
    this.showText({ view, tour, title, text, tries });
    for (const [name, area] of Object.entries(this.places)) {
      area.update(page.groups.filter((group) => group.place === name), { message, mistakes, idle: this.queue.idle });
    }
    this.panels.update(page.panels, message);
    const parts = [...page.groups, ...page.panels.flatMap((panel) => [panel, ...panel.handles])];
    this.message.show(idsOf(parts).includes(message?.id) ? null : message);
    this.showJob(page.job);
    if (this.queue.idle) this.onView(view);
  }

  showJob(job) {
    this.job = job;
    setText(this.statusText, job ?? "");
    assign(this.cancel, { hidden: job ? null : "" });
  }

  text({ view, tour, title, text, tries }) {
    const step = tour.findIndex(([name]) => name === view);
    this.lastStep = step < 0 ? (this.lastStep ?? 0) : step;
    const link = (name, label, current) => {
      const button = assign(html("button", "", label), { type: "button", "aria-current": current ? "page" : null });
      button.onclick = () => this.open(name);
      return button;
    };
    const hadFocus = [this.halves, this.steps, this.outro].some((part) => part.contains(document.activeElement));
    this.halves.replaceChildren(link("workbench", "Workbench", step < 0), link(tour[this.lastStep][0], "Tour", step >= 0));
    for (const part of [this.steps, this.intro, this.outro]) part.hidden = step < 0;
    if (step < 0) return hadFocus && this.halves.firstChild.focus();
    const menu = assign(html("select", "", ...tour.map(([name, label], i) => new Option(`${i + 1}. ${label}`, name))), { "aria-label": "View" });
    menu.value = view;
    menu.onchange = () => this.open(menu.value);
    this.steps.replaceChildren(...tour.map(([name, label]) => link(name, label, name === view)), menu);
    const restart = assign(html("button", "", "Reset"), { type: "button", "data-id": "restart" });
    restart.onclick = () => this.send({ type: "restart" });
    this.intro.replaceChildren(html("div", "", html("h1", "", title), restart), html("p", "", text));
    const [next, label] = tour[step + 1] ?? ["workbench", "your own data"];
    this.outro.replaceChildren(
      html("div", "", html("h2", "", "Things to try"), html("ul", "", ...tries.map((words) => html("li", "", words)))),
      link(next, `Next: ${label} →`),
      html("p", "note", CREDIT),
    );
    if (hadFocus) (menu.offsetParent ? menu : this.steps.children[step]).focus();
  }
}

function download({ name, contents }) {
  const link = Object.assign(html("a"), { href: URL.createObjectURL(new Blob([bytesOf(contents)])), download: name });
  link.click();
  setTimeout(() => URL.revokeObjectURL(link.href), 60_000);
}
