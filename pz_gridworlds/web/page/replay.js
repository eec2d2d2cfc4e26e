const messages = JSON.parse(byId("data").textContent);
const slider = byId("position");
let position = -1;
let timer = null;

/** Each message holds only changes, so the way back leads through the start. */
function seek(wanted) {
  wanted = Math.min(Math.max(wanted, 0), messages.length - 1);
  const isSmooth = wanted === position + 1;
  if (wanted < position) {
    board.reset();
    panel.reset();
    position = -1;
  }
  while (position < wanted) {
    board.update(messages[++position], isSmooth);
    panel.update(messages[position]);
  }
  board.state.pace = messages[0].pace / byId("speed").value;
  slider.value = position;
  panel.draw();
}

function setPlaying(isPlaying) {
  clearInterval(timer);
  const advance = () => (position < messages.length - 1 ? seek(position + 1) : setPlaying(false));
  timer = isPlaying ? setInterval(advance, (1000 * messages[0].pace) / byId("speed").value) : null;
  byId("toggle").textContent = isPlaying ? "Pause" : "Play";
}

function toggle() {
  if (!timer && position === messages.length - 1) seek(0);
  setPlaying(!timer);
}

async function start() {
  await board.load(messages.flatMap((message) => message.sprites ?? []));
  slider.max = messages.length - 1;
  slider.oninput = () => {
    setPlaying(false);
    seek(Number(slider.value));
  };
  byId("toggle").onclick = toggle;
  byId("speed").onchange = () => setPlaying(Boolean(timer));
  addEventListener("keydown", (event) => {
    const jump = { ArrowLeft: -1, ArrowRight: 1, ArrowDown: -50, ArrowUp: 50, Home: -Infinity, End: Infinity }[event.key];
    if (event.target === byId("speed") || !(jump || event.key === " ")) return;
    event.preventDefault();
    if (!jump) return toggle();
    setPlaying(false);
    seek(position + jump);
  });
  byId("transport").hidden = false;
  seek(0);
  setPlaying(true);
}

start();
