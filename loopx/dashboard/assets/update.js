"use strict";

// Changes only what differs, so that scrolling, focus, typed words and an open fold all stay.
function update(old, fresh) {
  const focused = document.activeElement;
  updateChildren(old, fresh);
  if (!focused.isConnected) document.getElementById(focused.id)?.focus({ preventScroll: true });
  old.dispatchEvent(new Event("updated", { bubbles: true }));
}

const isElement = (node) => node.nodeType === Node.ELEMENT_NODE;
const kindOf = (element) => `${element.nodeName} ${element.getAttribute("id") ?? element.classList[0]}`;

function updateChildren(old, fresh) {
  const own = Map.groupBy(old.children, kindOf);
  const wanted = [...fresh.childNodes].map((node) => [node, isElement(node) && own.get(kindOf(node))?.shift()]);
  for (const unwanted of [...own.values()].flat()) unwanted.remove();
  const placed = new Set();
  let next = old.firstChild;
  for (let [node, kept] of wanted) {
    if (!isElement(node) && next?.nodeType === node.nodeType) kept = next;
    // Moving an element would cost it its focus and its place, so others move around it.
    while (kept && next && next !== kept && (!isElement(next) || kept.contains(document.activeElement))) {
      next = next.nextSibling;
    }
    if (kept && kept === next) next = next.nextSibling;
    else old.insertBefore(kept || node, next);
    placed.add(kept || node);
    if (kept && !kept.isEqualNode(node)) updateNode(kept, node);
  }
  for (const node of [...old.childNodes]) if (!placed.has(node)) node.remove();
}

function updateNode(kept, node) {
  if (!isElement(kept)) return void (kept.data = node.data);
  for (const name of new Set([...kept.getAttributeNames(), ...node.getAttributeNames()])) {
    const value = node.getAttribute(name);
    if (name === "open" || value === kept.getAttribute(name)) continue;
    if (value === null) kept.removeAttribute(name);
    else kept.setAttribute(name, value);
  }
  if (!kept.dataset.src) updateChildren(kept, node); // such a part has its own source
}
