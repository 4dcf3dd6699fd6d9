import { element } from "./dom.js";

const SOON_SECONDS = 15 * 60;
const UNITS = [["d", 86400], ["h", 3600], ["min", 60], ["s", 1]];

let skew = 0; // deadlines go by the server's clock

export function setClock(now) {
  skew = Date.parse(now) - Date.now();
}

export const moment = (time) =>
  new Date(time).toLocaleString(undefined, { dateStyle: "medium", timeStyle: "short" });

export const ago = (time) => ticking(time, "ago");
export const timeLeft = (time) => ticking(time, "left");

function ticking(time, kind) {
  return tick(element("time", { datetime: time, title: moment(time), class: kind }));
}

function tick(node) {
  const ahead = (Date.parse(node.dateTime) - Date.now() - skew) / 1000;
  let text = ahead > -60 ? "just now" : `${span(-ahead, 1)} ago`;
  if (node.classList.contains("left")) {
    text = ahead >= 1 ? `${span(ahead, ahead < 3600 ? 1 : 2)} left` : "No time left";
    node.classList.toggle("soon", ahead < SOON_SECONDS);
  }
  if (node.textContent !== text) node.textContent = text;
  return node;
}

function span(seconds, units) {
  const first = UNITS.findIndex(([, size]) => size <= seconds);
  const parts = UNITS.slice(first, first + units).map(([name, size]) => {
    const count = Math.floor(seconds / size);
    seconds -= count * size;
    return count && `${count} ${name}`;
  });
  return parts.filter(Boolean).join(" ");
}

setInterval(() => document.querySelectorAll("time.ago, time.left").forEach(tick), 1000);
