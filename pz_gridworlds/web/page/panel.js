const MOST_LINES = 100;
const EVENTS_AMID_TALK = 3; // so that they do not push it out of sight
const byId = (id) => document.getElementById(id);

/** Texts become text nodes, so nobody's words are ever read as HTML. */
function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

function coloured(made, property, colour) {
  if (colour) made.style[property] = colour;
  return made;
}

/** All the words around the board. It redraws the parts that a message names. */
class Panel {
  constructor(board) {
    this.board = board;
    this.reset();
  }

  reset() {
    this.state = {};
    this.changed = new Set();
    this.lines = [];
    byId("log").replaceChildren();
  }

  update(message) {
    Object.assign(this.state, message);
    for (const name in message) this.changed.add(name);
    for (const [, text, , who] of message.events ?? []) if (who) this.lines.push(["event", who, text]);
    for (const [who, text] of message.talk ?? []) this.lines.push(["said", who, text]);
  }

  draw() {
    const { state } = this;
    const has = (...names) => names.some((name) => this.changed.has(name));
    if (has("game")) {
      document.title = byId("title").textContent = state.game.title;
      byId("aim").textContent = state.game.aim;
    }
    if (has("card", "stage")) this.drawCard(state.card);
    if (has("step", "limit")) {
      byId("step").textContent = `step ${state.step}${state.limit ? ` of ${state.limit}` : ""}`;
      Object.assign(byId("elapsed"), { max: state.limit ?? 1, value: state.limit ? state.step : 0 });
    }
    if (has("round")) byId("round").textContent = state.round;
    if (has("status")) byId("status").textContent = state.status;
    if (has("instructions")) {
      byId("instructions").textContent = state.instructions;
      byId("help").hidden = !byId("instructions").textContent;
    }
    if (has("totals", "seats", "scores", "you", "commands")) this.drawScores(state);
    if (has("notes")) {
      const icon = (sprite) => (sprite === null ? "" : element("img", { src: this.board.sprites[sprite].src, alt: "" }));
      byId("notes").replaceChildren(...state.notes.map(([sprite, text]) => element("li", {}, icon(sprite), text)));
    }
    if (this.lines.length) this.drawLog();
    this.changed.clear();
  }

  drawCard(card) {
    byId("card").hidden = !card;
    byId("play").hidden = Boolean(card);
    if (!card) return;
    byId("card-title").textContent = card.title;
    byId("card-text").textContent = card.text;
    byId("code").textContent = card.code ?? "";
    Object.assign(byId("continue"), { textContent: card.button ?? "", hidden: !card.button });
  }

  drawScores({ totals, seats, scores, you, commands = {} }) {
    byId("totals").replaceChildren(...totals.map(([text, colour]) => coloured(element("p", {}, text), "color", colour)));
    const rows = seats.map(([seat, agent, player, colour], place) =>
      element(
        "li",
        { className: seat === you ? "own" : "" },
        coloured(element("i"), "background", colour),
        element("span", {}, agent),
        element("small", {}, seat in commands ? element("code", {}, commands[seat]) : player),
        element("b", {}, scores[place]),
      ),
    );
    byId("scores").replaceChildren(...rows);
  }

  drawLog() {
    const log = byId("log");
    const lines = this.lines.splice(0).slice(-MOST_LINES);
    log.append(...lines.map(([className, who, text]) => element("li", { className }, element("b", {}, who), " ", text)));
    if (log.querySelector(".said")) [...log.querySelectorAll(".event")].slice(0, -EVENTS_AMID_TALK).forEach((old) => old.remove());
    while (log.children.length > MOST_LINES) log.firstChild.remove();
    log.scrollTop = log.scrollHeight;
  }
}

const board = new Board(byId("board"));
const panel = new Panel(board);
