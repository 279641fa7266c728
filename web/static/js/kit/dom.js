// Building the page. A string only ever becomes a text node or an attribute's value.

const build = (element, attributes, children) => {
  for (const [name, value] of Object.entries(attributes ?? {})) {
    if (typeof value === "function") element.addEventListener(name.slice(2), value);
    else if (name === "style") for (const entry of Object.entries(value)) element.style.setProperty(...entry);
    else if (name.startsWith("aria-") && value != null) element.setAttribute(name, value);
    else if (value != null && value !== false) element.setAttribute(name, value === true ? "" : value);
  }
  element.append(...children.flat(Infinity).filter((child) => child || child === 0));
  return element;
};

/** `h("p.quiet", {title}, "text", child)`. The attributes may be left out; false and null children are. */
export function h(selector, ...rest) {
  const [tag, ...classes] = selector.split(".");
  const element = document.createElement(tag);
  const attributes = rest[0]?.constructor === Object ? rest.shift() : null;
  if (classes.length) element.className = classes.join(" ");
  return build(element, attributes, rest);
}

export const svg = (tag, attributes, ...children) =>
  build(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

/** Someone's own words, kept from turning their neighbours round. */
export const own = (text) => h("bdi", withoutOverrides(text));

/** An override can show a phone number backwards, and a stray closing mark can break out of its isolate. */
export const withoutOverrides = (text) => text.replace(/[\u202a-\u202e\u2066-\u2069]/g, "");

/** A link to another site, or nothing if the address is not HTTP(S). */
export const outside = (url, ...children) =>
  /^https?:\/\//i.test(url ?? "") &&
  h("a", { href: url, target: "_blank", rel: "noopener noreferrer" }, children);

/**
 * Give `parent` these children, changing only what differs, so that focus, a selection and a click under way
 * all survive. Listeners are not carried over: use `data-do`.
 */
export function patch(parent, ...children) {
  patchChildren(parent, h("div", children));
}

function patchChildren(old, fresh) {
  const wanted = [...fresh.childNodes];
  while (old.childNodes.length > wanted.length) old.lastChild.remove();
  wanted.forEach((node, index) => {
    const there = old.childNodes[index];
    if (!there) old.append(node);
    else if (there.nodeName !== node.nodeName) there.replaceWith(node);
    else if (node.nodeType === Node.TEXT_NODE) there.data !== node.data && (there.data = node.data);
    else if (!there.isEqualNode(node)) patchElement(there, node);
  });
}

function patchElement(old, fresh) {
  for (const name of old.getAttributeNames()) if (!fresh.hasAttribute(name)) old.removeAttribute(name);
  for (const { name, value } of fresh.attributes) {
    if (name === "style") old.style.cssText = value;
    else if (old.getAttribute(name) !== value) old.setAttribute(name, value);
  }
  patchChildren(old, fresh);
}

export const onPhone = () => matchMedia("(max-width: 860px)").matches;
