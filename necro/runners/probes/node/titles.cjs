// Finds the parts of a title that its test file draws anew in each run, as from Math.random().
//
// It goes by the file's text. A value from a table or from the code under test stays in the name,
// so that one case cannot be swapped for another.
"use strict";

const DRAWS = new RegExp(
  [
    /\b(\w*[rR]andom\w*|uuid\w*|nanoid|ulid|cuid|mkdtemp\w*|tmpName\w*|getPort\w*)\s*\(/,
    /\b(faker|chance|uuid)\.\w|\b(Date|performance|DateTime)\.now\b|\bTemporal\.Now\b/,
    /\b(Date|dayjs|moment)\(\s*\)|\bnew Date\b(?!\s*\()|\bprocess\.(pid|hrtime)\b|\.address\(\)/,
  ]
    .map(({ source }) => source)
    .join("|"),
);
const DEFINER = /(?<![\w$])[xf]?(?:it|test|describe|suite|context|specify)((?:\.\w+)*)\s*\(/g;
const DECLARATION =
  /\b(?:const|let|var)\s+([\w$]+|\[[^\]]*\]|\{[^}]*\})(?:\s*:[^=;\n]+)?\s*(=|of\b)/g;
const FUNCTION = /\bfunction\s+([\w$]+)\s*\([^)]*\)[^{]*/g;
const LOOP = /\.(?:forEach|map)\(\s*(?:function\s*)?(\([^)]*\)|[\w$]+)/g;
const NAME = /(?<![\w$]|[^.]\.)[A-Za-z_$][\w$]*/g;
const PLACEHOLDER = /%[sdifjop]|\$[\w.]+/;
const NOT_CODE = /\/\/.*|\/\*[^]*?\*\/|"(?:\\.|[^"\\\n])*"|'(?:\\.|[^'\\\n])*'|[`{}]/g;
const TEMPLATE_TEXT = /(?:\\[^]|[^`\\$]|\$(?!\{))*/y;

// Returns text of the same length, with spaces for comments and for what is inside strings.
function blankOutText(text) {
  let code = "";
  const open = []; // for each brace, whether a template goes on after it
  NOT_CODE.lastIndex = 0;
  for (let match; (match = NOT_CODE.exec(text)); NOT_CODE.lastIndex = code.length) {
    const [token] = match;
    code += text.slice(code.length, match.index);
    if (token.startsWith("/")) code += " ".repeat(token.length);
    else if (token.length > 1) code += `"${" ".repeat(token.length - 2)}"`;
    else code += token;
    if (token === "{") open.push(text[match.index - 1] === "$");
    if (token === "`" || (token === "}" && open.pop())) {
      TEMPLATE_TEXT.lastIndex = code.length;
      code += " ".repeat(TEMPLATE_TEXT.exec(text)[0].length);
      if (text[code.length] === "`") code += "`";
    }
  }
  return code + text.slice(code.length);
}

class TitleReader {
  #bindings = [];

  constructor(text) {
    this.text = text;
    this.code = blankOutText(text);
    for (const { 0: head, 1: names, 2: sign, index } of this.code.matchAll(DECLARATION)) {
      this.#bind(names, index, () => {
        const start = index + head.length;
        const end = this.#findEnd(start, /^(;|\n(?!\s*[.?:+]))/, true);
        const to = sign === "of" ? this.#findEnd(end + 1, /^[;\n]/, true) : this.#findEnd(end);
        return { start, end, to };
      });
    }
    for (const { 0: head, 1: name, index } of this.code.matchAll(FUNCTION)) {
      const start = index + head.length + 1;
      this.#bind(name, -1, () => ({ start, end: this.#findEnd(start), to: this.#findEnd(index) }));
    }
    for (const { 1: names, index } of this.code.matchAll(LOOP)) {
      this.#bind(names, index, () => {
        const to = this.#findEnd(this.code.indexOf("(", index) + 1);
        return { start: this.#findStart(index), end: index, to };
      });
    }
    this.#bindings.sort((one, other) => other.from - one.from);
  }

  // Returns each title as a list of parts: fixed text, or { drawn, listed } for a value.
  listTitles() {
    return [...this.code.matchAll(DEFINER)].map(({ 0: head, 1: modifiers, index }) => {
      const start = index + head.length;
      if (!/\.(each|for)$/.test(modifiers)) return this.#readParts(start);
      const tableEnd = this.#findEnd(start);
      const value = this.#readValue(start, tableEnd);
      return this.#readParts(tableEnd + 2).flatMap((part) =>
        part.split
          ? part
              .split(PLACEHOLDER)
              .flatMap((text) => [value, text])
              .slice(1)
          : part,
      );
    });
  }

  // The names are known from `from`. `measure` returns up `to` where, and their value's place.
  #bind(names, from, measure) {
    let extent;
    this.#bindings.push({
      names: names.match(NAME) ?? [],
      from,
      measure: () => (extent ??= measure()),
    });
  }

  // Returns where the enclosing bracket closes, or where `stop` first matches outside any other.
  #findEnd(start, stop, skipsSpace = false) {
    let place = start;
    while (skipsSpace && /\s/.test(this.code[place])) place++;
    for (let depth = 0; place < this.code.length; place++) {
      const character = this.code[place];
      if ("([{".includes(character)) depth++;
      else if (")]}".includes(character) && depth-- === 0) break;
      else if (stop && !depth && stop.test(this.code.slice(place, place + 40))) break;
    }
    return place;
  }

  // Returns where the chain of calls that ends here begins.
  #findStart(end) {
    let place = this.code.slice(0, end).trimEnd().length - 1;
    for (let depth = 0; place >= 0; place--) {
      const character = this.code[place];
      if (")]".includes(character)) depth++;
      else if ("([".includes(character) && depth-- === 0) break;
      else if (!depth && /[^\w$.([]/.test(character)) break;
    }
    return place + 1;
  }

  // Follows an expression's names to a draw. A table on the way may also have `listed` values.
  #readValue(start, end, seen = new Set()) {
    const expression = this.code.slice(start, end);
    const build = (inner) => ({
      drawn: true,
      listed: [...inner, ...this.#listEntries(start, end)],
    });
    if (DRAWS.test(expression)) return build([]);
    for (const name of expression.match(NAME) ?? []) {
      const binding = this.#bindings.find(
        ({ names, from, measure }) => names.includes(name) && from < start && start <= measure().to,
      );
      if (!binding || seen.has(binding)) continue;
      const value = this.#readValue(
        binding.measure().start,
        binding.measure().end,
        seen.add(binding),
      );
      if (value.drawn) return build(value.listed);
    }
    return { drawn: false };
  }

  // Returns the strings, numbers and keys that a table spells out, less the arguments of its calls.
  #listEntries(start, end) {
    const table = this.code.slice(start, end);
    if (!/^\s*[[{]/.test(table)) return [];
    const entries = [];
    let depth = 0;
    for (const { 0: token, index } of table.matchAll(/[()]|" *"|-?[\w.]+/g)) {
      depth += (token === "(") - (token === ")");
      const text = this.text.slice(start + index, start + index + token.length);
      if (!depth && token !== ")") entries.push(token.startsWith('"') ? text.slice(1, -1) : text);
    }
    return entries;
  }

  #readParts(start) {
    const parts = [];
    for (let end = start - 1; end < start || this.code[end] === "+";) {
      const first = end + 1;
      end = this.#findEnd(first, /^[,+]/);
      parts.push(...this.#readTerm(first, end));
    }
    return parts;
  }

  #readTerm(start, end) {
    const quoted = /^(\s*)(?:" *"|`[^]*`)(\s*)$/.exec(this.code.slice(start, end));
    if (!quoted) return [this.#readValue(start, end)];
    const last = end - quoted[2].length - 1;
    const parts = [];
    for (let place = start + quoted[1].length + 1; place <= last;) {
      const hole = place + `${this.code.slice(place, last)}\${`.indexOf("${");
      parts.push(this.text.slice(place, hole).replace(/\\(.)/g, "$1"));
      if (hole === last) break;
      place = this.#findEnd(hole + 2) + 1;
      parts.push(this.#readValue(hole + 2, place - 1));
    }
    return parts;
  }
}

const countFixed = (parts) => parts.filter((part) => typeof part === "string").join("").length;
const hasDrawn = (parts) => parts.some((part) => part.drawn);

// Returns the titles that a file's text declares, the most exact first. Most files draw nothing.
exports.readTitleShapes = function (text) {
  if (!DRAWS.test(text)) return [];
  const titles = new TitleReader(text).listTitles();
  if (!titles.some(hasDrawn)) return [];
  const countValues = (parts) => parts.filter((part) => typeof part !== "string").length;
  return titles.sort(
    (one, other) =>
      countFixed(other) - countFixed(one) ||
      countValues(one) - countValues(other) ||
      hasDrawn(other) - hasDrawn(one),
  );
};
