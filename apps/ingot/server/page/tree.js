// A description of elements, and the one place where a model's text enters the document: only ever as text nodes and
// as the values of attributes.

/** @typedef {string | {tag: string, children: Tree[], attributes: Record<string, string>}} Tree */

/** @param {string} tag @param {Tree[]} children @param {Record<string, string>} attributes @returns {Tree} */
export const element = (tag, children = [], attributes = {}) => ({ tag, children, attributes });

/** Adds a tree to a list, in which text joins the text before it. @param {Tree[]} trees @param {Tree} tree */
export function append(trees, tree) {
  if (typeof tree === "string" && typeof trees.at(-1) === "string") trees[trees.length - 1] += tree;
  else if (tree) trees.push(tree);
}

/** The tag and attributes that each element was made with. @type {WeakMap<Node, string>} */
const signatures = new WeakMap();

/** Returns the node, brought up to date, or a new one. @param {Node | null} node @param {Tree} tree */
function update(node, tree) {
  if (typeof tree === "string") {
    if (!(node instanceof Text && tree.startsWith(node.data))) return new Text(tree);
    if (tree.length > node.length) node.appendData(tree.slice(node.length));
    return node;
  }
  const signature = tree.tag + JSON.stringify(tree.attributes);
  if (node && signatures.get(node) === signature) return patch(node, tree.children);

  const made = document.createElement(tree.tag);
  for (const [name, value] of Object.entries(tree.attributes)) made.setAttribute(name, value);
  signatures.set(made, signature);
  return patch(made, tree.children);
}

/**
 * Makes the trees the children of `parent`. Nodes that still fit stay, so a growing reply keeps selection and focus.
 * @param {Node} parent @param {Tree[]} trees @returns {Node}
 */
export function patch(parent, trees) {
  /** @type {Node | null} */
  let old = parent.firstChild;
  for (const tree of trees) {
    const node = update(old, tree);
    if (!old) parent.appendChild(node);
    else if (node !== old) parent.replaceChild(node, old);
    old = node.nextSibling;
  }
  while (old?.nextSibling) old.nextSibling.remove();
  if (old) parent.removeChild(old);
  return parent;
}
