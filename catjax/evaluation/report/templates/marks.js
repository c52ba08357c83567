// Builds page elements for text with highlights, called marks. Text is inserted only as text nodes.
// A mark is { start, end, wrap }: two offsets into the text, and a function that puts an element
// around what lies between them. A layer is a list of marks, in order and without overlaps.

function element(tag, className, ...children) {
  const made = document.createElement(tag);
  made.className = className;
  made.append(...children);
  return made;
}

// The mark that puts a span of this class between two offsets.
function spanMark([start, end], className, properties = {}) {
  return { start, end, wrap: (content) => Object.assign(element("span", className, content), properties) };
}

// Nests the layers, the first one outermost. A mark is split where it crosses an outer one's edge.
// All of them stay plain inline elements, so the browser orders and shapes a line as if uncut.
function marked(text, layers) {
  const cursors = layers.map(() => 0);
  function cut(from, to, depth) {
    if (depth === layers.length) return text.slice(from, to);
    const pieces = new DocumentFragment();
    while (from < to) {
      while (layers[depth][cursors[depth]]?.end <= from) cursors[depth]++;
      const mark = layers[depth][cursors[depth]] ?? { start: to };
      const isInside = mark.start <= from;
      const end = Math.min(to, isInside ? mark.end : mark.start);
      const content = cut(from, end, depth + 1);
      pieces.append(isInside ? mark.wrap(content) : content);
      from = end;
    }
    return pieces;
  }
  return cut(0, text.length, 0);
}

// A text that came in parts, of which part 2n + 1 is word n, with the direction of each line.
class Words {
  constructor({ parts, directions }) {
    this.text = parts.join("");
    this.directions = directions;
    this.offsets = [0];
    parts.forEach((part, i) => this.offsets.push(this.offsets[i] + part.length));
  }

  // The mark of `length` words from word `first` on.
  mark(first, length, className, properties = {}) {
    return spanMark([this.offsets[2 * first + 1], this.offsets[2 * (first + length)]], className, properties);
  }

  // Fills `paragraph` with the text, each line in its own direction.
  show(paragraph, layers) {
    let end = 0;
    const lines = this.text.split("\n").map((line, i) => ({
      start: end,
      end: (end += line.length + 1),
      wrap: (content) => Object.assign(element("span", "line", content), { dir: this.directions[i] }),
    }));
    paragraph.dir = this.directions[0];
    paragraph.replaceChildren(marked(this.text, [lines, ...layers]));
  }
}

// Characters that a search treats as one. Tokenized text writes a double quote as `` or ''.
const ALIKE = ["['’‘ʼ`´]", "[\"“”„«»]|``|''", "[-‐‑–—]"].map((kind) => [new RegExp(`^(?:${kind})$`), kind]);
// The start of an ending that tokenized text parts from its word, as in "did n't" and "Jo 's".
const ENDING = /(?<=\S)\s?(?=n['’]t\b|['’](?!t\b))/i;

// Finds `query` whatever its case, spacing and kind of quotes, with accents composed or not. A
// match takes in the combining marks after it, so that none is parted from its letter.
function searchPattern(query) {
  const escaped = (text) => text.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&");
  const forms = (letter) => ALIKE.find(([kind]) => kind.test(letter))?.[1]
    ?? [...new Set([letter, letter.normalize("NFD")])].map(escaped).join("|");
  const patternOf = (part) => part.replace(/\s+|.\p{M}*/gu, (letter) => (letter.trim() ? `(?:${forms(letter)})` : "\\s+"));
  return new RegExp(query.normalize("NFC").split(ENDING).map(patternOf).join("\\s?") + "\\p{M}*", "giu");
}

// The layer of a pattern's matches. It is empty without a pattern.
function matches(text, pattern) {
  return Array.from(pattern ? text.matchAll(pattern) : [], (match) => ({
    start: match.index,
    end: match.index + match[0].length,
    wrap: (content) => element("mark", "", content),
  }));
}
