// The program: its consts, and how its newest edit stands.

import { byId, make } from "./dom.js";

const STATES = { current: "running", compiling: "compiling", failed: "error", asking: "waiting for you", declined: "edit not used" };

export function startSource(link) {
  /** Rows are kept, so that a message does not take away what is being typed. */
  let rows = new Map();
  let gpuDefaults = false;

  link.on("scene", (scene) => ({ gpuDefaults } = scene));

  /** A field is narrow, so of a choice by device it shows only what is chosen. */
  function abridge(text) {
    const line = text.replace(/\s+/g, " ");
    return /^if device\.gpu ?\{([^{}]*)\} ?else ?\{([^{}]*)\}$/.exec(line)?.[gpuDefaults ? 1 : 2].trim() ?? line;
  }

  function makeRow(name) {
    const input = make("input", { name, spellcheck: false, autocomplete: "off", maxLength: 256 });
    input.onchange = () => {
      const value = input.value.trim();
      link.send({ type: "const", name, value: value && value !== input.placeholder ? value : null });
      input.blur();
    };
    return make("label", { className: "row" }, make("span", { title: name }, name), input);
  }

  function showConsts(consts) {
    const names = consts.map(({ name }) => name);
    if (names.join() !== [...rows.keys()].join()) {
      rows = new Map(names.map((name) => [name, rows.get(name) ?? makeRow(name)]));
      byId("consts").replaceChildren(...rows.values());
    }
    for (const { name, text, value } of consts) {
      const input = rows.get(name).lastChild;
      input.placeholder = abridge(text);
      input.title = value === null ? text : `Empty this to return to the source's ${text}`;
      input.classList.toggle("replaced", value !== null);
      if (input !== document.activeElement) input.value = value ?? input.placeholder;
    }
  }

  function showProblem({ problem, source }) {
    const [message, ...rest] = problem.split("\n");
    byId("problem-message").textContent = message;
    byId("problem-text").textContent = problem;
    // Two of those lines are the source and its caret.
    Object.assign(byId("problem-more"), { hidden: rest.length <= (source ? 2 : 0), open: !source });
    byId("problem-source").hidden = !source;
    byId("problem-source").replaceChildren(...(source?.lines ?? []).map((text, i) => {
      const value = source.first + i;
      return make("li", { value, className: value === source.line ? "faulty" : "" }, text);
    }));
  }

  link.on("edit", (edit) => {
    byId("source-state").textContent = STATES[edit.phase];
    byId("source-state").dataset.phase = edit.phase;
    byId("watched").replaceChildren(...(edit.watched
      ? ["Save ", make("code", {}, edit.watched), " to recompile."]
      : ["No source file is being watched."]));
    showConsts(edit.consts);
    showProblem(edit);
    byId("problem").hidden = edit.phase !== "failed";
    byId("question").hidden = edit.phase !== "asking";
    byId("lost").textContent = edit.lost.join("\n");
    for (const [id, accept] of [["accept", true], ["decline", false]])
      byId(id).onclick = () => link.send({ type: "answer", edit: edit.number, accept });
  });
}
