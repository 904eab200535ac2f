// A replay's bar: play, step, seek and speed.

import { byId, clock } from "./dom.js";

const SPEEDS = [0.1, 0.25, 0.5, 1, 2, 4, 8];
const JUMP_SECONDS = 5;

export class Transport {
  state = null; // start, end, paused and speed, once the server has said that this is a replay
  #time = 0;
  #dragging = false;

  constructor(send) {
    this.send = send;
    byId("play").onclick = () => this.press(" ");
    byId("back").onclick = () => this.press("ArrowLeft");
    byId("forward").onclick = () => this.press("ArrowRight");
    byId("speed").onchange = ({ target }) => send("speed", { speed: Number(target.value) });
    byId("seek").oninput = ({ target }) => this.#seek(target.valueAsNumber);
    byId("seek").onpointerdown = () => (this.#dragging = true);
    for (const end of ["pointerup", "pointercancel"]) addEventListener(end, () => (this.#dragging = false));
  }

  setState(state) {
    this.state = state;
    byId("transport").hidden = !state;
    if (!state) return;
    byId("play").ariaLabel = state.paused ? "Play" : "Pause";
    Object.assign(byId("seek"), { min: state.start, max: state.end });
    const speeds = [...new Set([...SPEEDS, this.#speed])].sort((a, b) => a - b);
    byId("speed").replaceChildren(...speeds.map((speed) => {
      const option = new Option(speed < Infinity ? `${speed}×` : "Flat out", speed, false, speed === this.#speed);
      option.disabled = speed === Infinity;
      return option;
    }));
    this.setTime(this.#time);
  }

  setTime(time) {
    this.#time = time;
    if (!this.state) return;
    if (!this.#dragging) byId("seek").value = time;
    byId("clock").textContent = `${clock(time)} / ${clock(this.state.end)}`;
  }

  /** Whether the key meant anything here. */
  press(key, shift = false) {
    if (!this.state) return false;
    const way = { ArrowLeft: -1, ArrowRight: 1 }[key];
    const speed = {
      "-": SPEEDS.findLast((slower) => slower < this.#speed),
      "+": SPEEDS.find((faster) => faster > this.#speed),
    }[key === "=" ? "+" : key];
    if (key === " ") this.send("pause", { paused: !this.state.paused });
    else if (way && shift) this.#seek(this.#time + way * JUMP_SECONDS);
    else if (way) this.send("step", { frames: way });
    else if (key === "Home" || key === "End") this.#seek(key === "Home" ? this.state.start : this.state.end);
    else if (speed) this.send("speed", { speed });
    else return false;
    return true;
  }

  get #speed() {
    return this.state.speed || Infinity;
  }

  #seek(seconds) {
    this.send("seek", { seconds });
  }
}
