const REFUSED = 4000;
const ARROWS = { up: "▲", left: "◀", down: "▼", right: "▶" };
const KEY_NAMES = { " ": "space", enter: "return" };

let socket;
let controls = { keys: {}, buttons: {}, commands: {} };
const held = new Map(); // by key or finger: its button

/** It lasts as long as the tab does, so that a reload gets its seat back. */
function token() {
  sessionStorage.token ??= [...crypto.getRandomValues(new Uint32Array(4))].join("-");
  return sessionStorage.token;
}

function connect() {
  const address = new URL(`${location.pathname.replace(/\/$/, "")}/socket${location.search}`, location);
  address.protocol = location.protocol.replace("http", "ws");
  address.searchParams.set("token", token());
  let pending = Promise.resolve(); // messages wait for their sprites, and so for each other
  socket = new WebSocket(address);
  socket.onopen = () => {
    board.sprites = [];
    board.reset();
    panel.reset();
  };
  socket.onmessage = ({ data }) => {
    pending = pending.then(() => receive(JSON.parse(data))).catch(console.error);
  };
  socket.onclose = async ({ code, reason }) => {
    await pending;
    held.clear();
    if (panel.state.card?.code) return; // which must stay in sight
    panel.drawCard(code === REFUSED ? { title: "Sorry", text: reason } : { title: "Connecting", text: "The server is out of reach. This page keeps trying." });
    if (code !== REFUSED) setTimeout(connect, 1000);
  };
}

async function receive(message) {
  await board.load(message.sprites);
  if (message.controls) showControls(message.controls);
  board.update(message);
  panel.update(message);
  panel.draw();
}

function send(...message) {
  if (socket.readyState === WebSocket.OPEN) socket.send(JSON.stringify(message));
}

function press(source, button) {
  held.set(source, button);
  send("press", button);
}

function release(source) {
  if (held.has(source)) send("release", held.get(source));
  held.delete(source);
}

function showControls(given) {
  controls = given;
  byId("hints").replaceChildren(...given.hints.map(([keys, meaning]) => element("li", {}, element("kbd", {}, keys), meaning)));
  const buttons = Object.entries(given.buttons);
  for (const [id, isArrow] of [["arrows", true], ["actions", false]]) {
    byId(id).hidden = !buttons.length;
    byId(id).replaceChildren(...buttons.filter(([name]) => name in ARROWS === isArrow).map(touchButton));
  }
  byId("talk").hidden = !given.talk;
  byId("line").maxLength = given.talk;
}

function touchButton([name, meaning]) {
  const button = element("button", { tabIndex: -1, ariaLabel: name in ARROWS ? name : meaning }, ARROWS[name] ?? meaning);
  button.dataset.button = name;
  if (name in ARROWS) button.style.gridArea = name;
  button.onpointerdown = ({ pointerId }) => {
    button.setPointerCapture(pointerId);
    button.classList.add("down");
    press(pointerId, name);
  };
  button.onlostpointercapture = ({ pointerId }) => {
    button.classList.remove("down");
    release(pointerId);
  };
  button.oncontextmenu = button.onmousedown = (event) => event.preventDefault();
  return button;
}

addEventListener("keydown", (event) => {
  const lower = event.key.toLowerCase().replace("arrow", "");
  const key = KEY_NAMES[lower] ?? lower;
  const isOurs = key.length === 1 || key === "space" || key === "return" || Object.hasOwn(ARROWS, key);
  if (key === "escape") byId("line").blur();
  if (!isOurs || event.target === byId("line") || event.ctrlKey || event.metaKey || event.altKey) return;
  if (panel.state.card) {
    const needsEnter = panel.state.card.firm || byId("card").scrollHeight > byId("card").clientHeight;
    if (panel.state.card.button && !event.repeat && (key === "return" || !needsEnter)) send("begin");
    return;
  }
  event.preventDefault();
  if (event.repeat) return;
  if (Object.hasOwn(controls.keys, key)) press(event.code, controls.keys[key]);
  else if (key === "t" && controls.talk) byId("line").focus();
  else if (Object.hasOwn(controls.commands, key) && !panel.state.asks) send("command", controls.commands[key]);
  else send("ready");
});
addEventListener("keyup", (event) => release(event.code));
for (const target of [window, byId("line")]) {
  target.addEventListener(target === window ? "blur" : "focus", () => [...held.keys()].forEach(release));
}

byId("continue").onclick = () => send("begin");
byId("board").onclick = byId("status").onclick = () => send("ready");
byId("talk").onsubmit = (event) => {
  event.preventDefault();
  if (byId("line").value.trim()) send("say", byId("line").value);
  byId("line").value = "";
  document.activeElement.blur();
};
connect();
