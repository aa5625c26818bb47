// Finding names as the page shows them, which is often shorter than they are.

/** @typedef {(text: string) => boolean} Test */

const isQuoted = (query) => /^".+"$/s.test(query);

/** Namesakes are told apart as `f (a.c)`, and a table's `f` stands for them all. */
const exactTest = (name) => (text) => text === name || text.startsWith(`${name} (`);

/** An ellipsis stands for whatever a shortened name has lost there. */
function plainTest(query) {
  const pieces = query.toLowerCase().split("…");
  return (text) => {
    const lower = text.toLowerCase();
    let from = 0;
    return pieces.every((piece) => {
      const at = lower.indexOf(piece, from);
      from = at + piece.length;
      return at >= 0;
    });
  };
}

function patternTest(query) {
  try {
    const pattern = new RegExp(query, "i");
    return (text) => pattern.test(text);
  } catch {
    return () => false;
  }
}

/**
 * A query in double quotes is a whole name. Any other is a part of one, and only if there is no
 * such name is it a regular expression: `operator()` must not find every operator.
 * @param {(test: Test) => boolean} findsAny
 * @return {Test}
 */
function testOf(query, findsAny) {
  if (isQuoted(query)) return exactTest(query.slice(1, -1));
  const plain = plainTest(query);
  return findsAny(plain) ? plain : patternTest(query);
}

const knownForms = new Map();

/** @param {Name} name */
function formsOf(name) {
  if (!knownForms.has(name)) {
    const forms = [wholeName(name), shortName(name), scopesOf(name).join("::")];
    knownForms.set(name, [...new Set(forms)]);
  }
  return knownForms.get(name);
}

function searchBox(placeholder, onChange) {
  const box = element("input", {type: "search", placeholder, ariaLabel: placeholder});
  box.oninput = () => onChange(box.value);
  return box;
}
