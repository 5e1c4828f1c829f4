// Making and updating elements. Text is only ever set as text.

function html(tag, className = "", ...children) {
  const node = document.createElement(tag);
  if (className) node.className = className;
  node.append(...children);
  return node;
}

function svg(tag, attributes = {}, ...children) {
  const node = document.createElementNS("http://www.w3.org/2000/svg", tag);
  node.append(...children);
  return assign(node, attributes);
}

function assign(node, attributes) {
  for (const [name, value] of Object.entries(attributes)) {
    if (value === null || value === undefined) node.removeAttribute(name);
    else if (node.getAttribute(name) !== String(value)) node.setAttribute(name, value);
  }
  return node;
}

function setText(node, text) {
  if (node.textContent !== text) node.textContent = text;
}

// Returns a function that calls `work` only when its argument differs from the last one.
function whenChanged(work) {
  let last;
  return (value) => {
    const now = JSON.stringify(value);
    if (now !== last) work(value);
    last = now;
  };
}

// The children of a node, one for each spec. Those that stay are not moved, so they keep the focus and the pointer.
class Children {
  constructor(parent, make) {
    Object.assign(this, { parent, make, parts: new Map() });
  }

  update(specs, ...rest) {
    const old = this.parts;
    this.parts = new Map();
    for (const spec of specs) {
      const key = `${spec.kind} ${spec.look} ${spec.id}`;
      this.parts.set(key, old.get(key) ?? this.make(spec));
      old.delete(key);
    }
    for (const part of old.values()) {
      part.node.remove();
      part.dispose?.();
    }
    [...this.parts.values()].forEach((part, i) => {
      if (this.parent.children[i] !== part.node) this.parent.insertBefore(part.node, this.parent.children[i] ?? null);
      part.update(specs[i], ...rest);
    });
  }
}

// A place for the message about any of `ids`. `show` says whether it took it.
function messageSlot() {
  const node = assign(html("p", "message"), { role: "alert" });
  return {
    node,
    show(message, ids) {
      const mine = Boolean(message) && (!ids || ids.includes(message.id));
      setText(node, mine ? message.text : "");
    },
  };
}

const clamp = (value, low = 0, high = 1) => Math.min(Math.max(value, low), high);

function bytesOf(base64) {
  const text = atob(base64);
  const bytes = new Uint8Array(text.length);
  for (let i = 0; i < text.length; i++) bytes[i] = text.charCodeAt(i);
  return bytes;
}
