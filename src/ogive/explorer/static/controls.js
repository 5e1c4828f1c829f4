// Each kind of control makes its node, and updates it from a spec. `send` reports to Python.

const LONGEST_BESIDE = 16; // characters of a slider's label; a longer one gets a line of its own

// What the user has typed stays until Python has answered. If Python refuses it, it comes back as a mistake.
function textBox(node, send) {
  let [typed, submitted] = [false, false];
  const submit = () => {
    if (!typed || submitted) return;
    const text = node.value;
    submitted = true;
    send({ text }, () => (typed = node.value !== text));
  };
  node.spellcheck = false;
  node.oninput = () => ([typed, submitted] = [true, false]);
  node.onblur = submit;
  node.onkeydown = (event) => {
    if (event.key === "Escape") (typed = false), send({ type: "discard" });
    if (event.key !== "Enter") return;
    event.preventDefault();
    submit();
  };
  return (spec, { mistakes }) => {
    const mistake = mistakes[spec.id];
    const text = mistake?.typed ?? spec.text;
    assign(node, { "aria-invalid": mistake ? true : null });
    if (!typed && node.value !== text) node.value = text;
  };
}

function lockIcon() {
  const shackle = svg("path", { class: "shackle", d: "M4.5 7V4.5a2.5 2.5 0 0 1 5 0V7" });
  return svg("svg", { width: 16, height: 14, "aria-hidden": true }, shackle, svg("rect", { x: 2.5, y: 7, width: 9, height: 6, rx: 1 }));
}

const CONTROLS = {
  note({ look }) {
    const node = html("p", `note ${look}`);
    return { node, update: (spec) => setText(node, spec.label) };
  },

  readout() {
    const [label, value] = [html("span", "label"), html("span", "value")];
    const show = whenChanged((shown) => {
      if (typeof shown === "string") return setText(value, shown);
      value.replaceChildren(html("table", "", ...shown.map((row) => html("tr", "", ...row.map((cell) => html("td", "", cell))))));
    });
    const update = (spec) => {
      setText(label, spec.label);
      show(spec.value);
      value.classList.toggle("coloured", Boolean(spec.color));
      value.style.setProperty("--swatch", spec.color);
    };
    return { node: html("div", "readout", label, value), update };
  },

  together(_, send, host) {
    const controls = controlsIn(html("div", "together"), send, host);
    return { node: controls.parent, update: (spec, state) => controls.update(spec.controls, state) };
  },

  button(_, send) {
    const node = assign(html("button"), { type: "button" });
    node.onclick = () => send({});
    const update = (spec) => {
      setText(node, spec.label);
      // It stays focusable while it does nothing, so that the keyboard keeps its place.
      assign(node, { "aria-disabled": spec.enabled ? null : true, "aria-label": spec.hint || null, title: spec.hint || null });
      assign(node, { class: spec.color ? "swatch" : spec.primary ? "primary" : spec.hint ? "symbol" : null });
      assign(node, { "data-shortcut": spec.shortcut || null });
      node.style.setProperty("--swatch", spec.color);
    };
    return { node, update };
  },

  toggle(_, send) {
    const [box, label] = [assign(html("input"), { type: "checkbox" }), html("span")];
    box.onchange = () => send({ value: box.checked });
    const update = (spec, { idle }) => {
      setText(label, spec.label);
      if (idle) box.checked = spec.value;
    };
    return { node: html("label", "toggle", box, label), update };
  },

  select(first, send) {
    if (first.look === "buttons") return buttonRow(send);
    const [menu, label] = [html("select"), html("span")];
    menu.onchange = () => send({ value: menu.value });
    const fill = whenChanged((options) => menu.replaceChildren(...options.map(([value, text]) => new Option(text, value))));
    const update = (spec, { idle }) => {
      fill(spec.value ? spec.options : [["", spec.label], ...spec.options]);
      setText(label, spec.value && spec.look === "menu" ? spec.label : "");
      assign(menu, { "aria-label": spec.label });
      if (idle && menu.value !== spec.value) menu.value = spec.value;
    };
    return { node: html("label", `choice ${first.value ? first.look : "actions"}`, label, menu), update };
  },

  textfield({ code }, send) {
    const [box, label] = [html(code ? "textarea" : "input"), html("span")];
    const show = textBox(box, send);
    const node = html("label", code ? "entry code" : "entry", label, box);
    const update = (spec, state) => {
      setText(label, spec.label);
      show(spec, state);
      // As if all numbers were equally long, so that the sliders below stay put while one of them moves.
      if (code) box.rows = clamp(Math.ceil(spec.text.replace(/~?[\d.]+(e[+-]\d+)?/g, "~0.000").length / 34), 2, 8);
    };
    return { node, update };
  },

  upload(_, send, host) {
    const [button, picker] = [assign(html("button"), { type: "button" }), assign(html("input"), { type: "file", hidden: "" })];
    button.onclick = () => picker.click();
    picker.onchange = () => {
      const [file, reader] = [picker.files[0], new FileReader()];
      reader.onload = () => send({ name: file.name, contents: reader.result.split(",")[1] ?? "" });
      reader.onerror = () => host.warn(`${file.name} could not be read.`);
      if (file.size <= 1e6 * host.mostMegabytes) reader.readAsDataURL(file);
      else host.warn(`${file.name} is over ${host.mostMegabytes} MB; open it with "ogive explore FILE" instead.`);
      picker.value = "";
    };
    return { node: html("span", "", button, picker), update: (spec) => setText(button, spec.label) };
  },

  slider(_, send) {
    const [label, note, box] = [html("span", "label"), html("p", "note"), html("input", "typed")];
    const [range, lock] = [assign(html("input"), { type: "range" }), assign(html("button", "lock", lockIcon()), { type: "button" })];
    const show = textBox(box, send);
    const inHand = () => range.classList.contains("held");
    range.oninput = () => (range.classList.add("held"), send({ value: range.valueAsNumber, live: true }));
    range.onchange = () => (range.classList.remove("held"), send({ value: range.valueAsNumber }));
    // A slider that is let go where it started reports no change.
    range.onpointerup = () => setTimeout(() => inHand() && range.onchange());
    lock.onclick = () => send({ type: "lock", value: lock.getAttribute("aria-pressed") !== "true" });
    const update = (spec, state) => {
      setText(label, spec.label);
      assign(label, { class: spec.label.length > LONGEST_BESIDE ? "label long" : "label" });
      setText(note, spec.note);
      show(spec, state);
      assign(box, { "aria-label": `${spec.label}, typed` });
      assign(range, { "aria-label": spec.label, "aria-valuetext": spec.text });
      const title = spec.locked ? "Locked: Fit leaves it alone" : "Unlocked: Fit learns it";
      assign(lock, { hidden: spec.locked === null ? "" : null, "aria-pressed": spec.locked, "aria-label": `Lock ${spec.label}`, title });
      if (inHand() || !state.idle) return;
      assign(range, { min: spec.low, max: spec.high, step: spec.step });
      range.value = spec.value;
    };
    return { node: html("div", "slider", label, range, box, lock, note), update };
  },
};

function buttonRow(send) {
  const node = assign(html("div", "buttons"), { role: "group" });
  const buttons = new Children(node, ({ id }) => {
    const button = assign(html("button"), { type: "button", value: id });
    button.onclick = () => send({ value: id });
    return { node: button, update: ({ text }, value) => setText(assign(button, { "aria-pressed": id === value }), text) };
  });
  const update = (spec) => {
    assign(node, { "aria-label": spec.label });
    buttons.update(spec.options.map(([id, text]) => ({ id, text })), spec.value);
  };
  return { node, update };
}

function controlsIn(parent, send, host) {
  return new Children(parent, (spec) => {
    const control = CONTROLS[spec.kind](spec, (event, done) => send({ id: spec.id, ...event }, done), host);
    control.node.dataset.id = spec.id;
    return control;
  });
}

const idsOf = (controls) => controls.flatMap((control) => (control.controls ? idsOf(control.controls) : [control.id]));

function mistakeNote(send, id) {
  const [words, discard] = [html("span"), assign(html("button", "", "Discard"), { type: "button" })];
  discard.onclick = () => send({ id, type: "discard" });
  return { node: assign(html("p", "message", words, discard), { role: "alert" }), update: ({ text }) => setText(words, text) };
}

function controlGroup({ folded }, send, host) {
  const [title, body, message] = [html("h2"), html("div", "controls"), messageSlot()];
  const controls = controlsIn(body, send, host);
  const mistakes = new Children(html("div", "mistakes"), ({ id }) => mistakeNote(send, id));
  const fold = folded === null ? null : html("details", "", html("summary", "", title), body);
  const node = html("section", "", ...(fold ? [fold] : [title, body]), mistakes.parent, message.node);
  const refold = whenChanged((now) => fold && (fold.open = !now));
  const update = (spec, state) => {
    const ids = idsOf(spec.controls);
    assign(node, { "data-group": spec.id });
    node.style.setProperty("--order", 2 * [...node.parentNode.children].indexOf(node) + 1);
    setText(title, spec.title);
    refold(spec.folded);
    controls.update(spec.controls, state);
    mistakes.update(ids.filter((id) => id in state.mistakes).map((id) => ({ id, ...state.mistakes[id] })));
    message.show(state.message, ids);
  };
  return { node, update };
}
