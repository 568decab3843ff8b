// @ts-check
// Draws the fleet from the page's block of JSON. Whatever a host has written reaches the
// document through element() alone, as a text node.
"use strict";

/** @typedef {"bad" | "warn" | "held" | "busy" | "good"} Tone */
/** @typedef {"failing" | "silent" | "on hold" | "behind" | "up to date"} Standing */
/** @typedef {{tone: Tone, label: string, subject: string, text: string, note: string, hosts: ?string[]}} Topic */
/** @typedef {{revision: string, result: string, hosts: string[]}} Group */
/** @typedef {{label: string, text: string}} Detail */
/** @typedef {{subject: string, byline: string}} Commit */
/**
 * @typedef {object} Ring
 * @property {string} name
 * @property {string} after
 * @property {number} hosts
 * @property {number} onNewest
 * @property {Partial<Record<Standing, number>>} standings
 * @property {?Group[]} groups
 * @property {?string[]} waits
 */
/**
 * @typedef {object} Host
 * @property {string} name
 * @property {Standing} standing
 * @property {string} ring
 * @property {string} revision
 * @property {string} reported
 * @property {number[]} details Indexes into the fleet's details.
 */
/**
 * @typedef {object} Fleet
 * @property {Tone} tone
 * @property {string} headline
 * @property {string} progress
 * @property {number} written
 * @property {string} bucket
 * @property {string} onlyRing
 * @property {string} newest
 * @property {Record<string, Commit>} commits
 * @property {?Topic[]} attention
 * @property {?Topic[]} intended
 * @property {?Topic[]} changes
 * @property {?Ring[]} rings
 * @property {?Host[]} hosts
 * @property {?Detail[]} details
 */
/** @typedef {{title: string, hosts: string[]}} Choice The hosts of a topic or a group. */

const MINUTE = 60_000;
const STALE_AFTER = 15 * MINUTE;
const FIRST_ROWS = 50;
const MORE_AT_ONCE = 200;
const LONGEST_TEXT = 1000;

/** @type {[Standing, Tone][]} */
const STANDINGS = [["failing", "bad"], ["silent", "warn"], ["on hold", "held"], ["behind", "busy"], ["up to date", "good"]];
const TONE_OF = new Map(STANDINGS);
/** @type {Record<Tone, string>} */
const SIGNS = { bad: "!", warn: "!", held: "!", busy: "→", good: "✓" };
/** The details that explain a host in its row, the most telling first. */
const REMARKS = ["Failed", "Rejected", "Refused", "Pinned", "Paused", "Lease", "Held", "Drifted", "Repaired", "Mode", "Waiting"];
/** The details whose text names other hosts, rings or revisions than the host's own, or only a time. */
const UNSEARCHED = ["Newest", "Ring", "Waiting", "Reported"];

/** @type {Fleet} */
const fleet = JSON.parse(byId("data").textContent ?? "");
const hosts = fleet.hosts ?? [];
const details = fleet.details ?? [];
const commits = new Map(Object.entries(fleet.commits));
const queryBox = /** @type {HTMLInputElement} */ (byId("query"));
const reloadBox = /** @type {HTMLInputElement} */ (byId("reload"));

/** What the reader has chosen. It is kept in the address, so it outlasts a reload and can be shared. */
const view = new URLSearchParams(location.hash.slice(1));
/** @type {Map<string, Choice>} */
const choices = new Map();
/** @type {Host[]} */
let matching = [];
let shownRows = 0;
let lastInput = Date.now();

/** @param {string} id */
function byId(id) {
  return /** @type {HTMLElement} */ (document.getElementById(id));
}

/**
 * Spells out the characters that would hide text or turn it round.
 * @param {string} text
 */
function plain(text) {
  const clipped = text.length > LONGEST_TEXT ? text.slice(0, LONGEST_TEXT) + "..." : text;
  return clipped.replace(/[\p{Cc}\p{Bidi_Control}\p{Zl}\p{Zp}]/gu, (c) => "\\u" + c.charCodeAt(0).toString(16).padStart(4, "0"));
}

/**
 * @param {string} tag
 * @param {string} className
 * @param {...(string | Node)} children
 */
function element(tag, className, ...children) {
  const made = document.createElement(tag);
  if (className) made.className = className;
  made.append(...children.filter((child) => child !== "").map((child) => (typeof child === "string" ? plain(child) : child)));
  return made;
}

/**
 * An element of one line, whose whole text shows under the pointer.
 * @param {string} tag
 * @param {string} className
 * @param {...(string | Node)} children
 */
function clipped(tag, className, ...children) {
  const made = element(tag, className + " clip", ...children);
  made.title = made.textContent ?? "";
  return made;
}

/** @param {number} n */
function number(n) {
  return n.toLocaleString("en");
}

/**
 * @param {number} n
 * @param {string} noun
 */
function count(n, noun) {
  return `${number(n)} ${noun}${n === 1 ? "" : "s"}`;
}

/** @param {string} revision */
function revisionId(revision) {
  return element("span", "mono", revision.slice(0, 12) || "no revision");
}

/**
 * A list that starts with a few items, and a button that adds more.
 * @template T
 * @param {string} className
 * @param {T[]} items
 * @param {number} first
 * @param {(item: T) => HTMLElement} draw
 */
function growingList(className, items, first, draw) {
  const list = element("ul", className, ...items.slice(0, items.length > first + 1 ? first : undefined).map(draw));
  const more = element("button", "more");
  const relabel = () => {
    const left = items.length - list.children.length;
    more.hidden = left === 0;
    more.textContent = moreLabel(left);
  };
  more.addEventListener("click", () => {
    const added = items.slice(list.children.length, list.children.length + MORE_AT_ONCE).map(draw);
    list.append(...added);
    added[0].tabIndex = -1;
    added[0].focus();
    relabel();
  });
  relabel();
  return [list, more];
}

/** @param {number} left */
function moreLabel(left) {
  return left > MORE_AT_ONCE ? `Show ${MORE_AT_ONCE} more of ${number(left)}` : `Show ${left} more`;
}

// The summary

function drawVerdict() {
  byId("bucket").append(element("span", "", fleet.bucket, fleet.onlyRing && ", only ring " + fleet.onlyRing));
  byId("verdict").className = fleet.tone;
  if (!fleet.newest) return;
  const commit = commits.get(fleet.newest);
  const caption = commit ? [" ", element("b", "", commit.subject), ` (${commit.byline})`] : [];
  byId("newest").append(element("span", "", "The newest revision, ", revisionId(fleet.newest), ...caption, `, is ${fleet.progress}.`));
}

/**
 * Names a topic by what does not change as it ages.
 * @param {Topic} topic
 */
function topicKey(topic) {
  return [topic.label, topic.subject, topic.text].join(" ").replace(/(taken|drift repaired|last heard) .*/g, "").trim().slice(0, 300);
}

/**
 * Registers a choice under a key that no other has.
 * @param {string} key
 * @param {Choice} choice
 */
function addChoice(key, choice) {
  const known = choices.get(key);
  const unique = known ? `${key} ${choice.hosts[0]}` : key;
  choices.set(unique, choice);
  return unique;
}

/**
 * @param {HTMLElement} button
 * @param {string} key
 */
function choosesHosts(button, key) {
  button.addEventListener("click", () => {
    setFilter({ q: "", state: "", of: key });
    byId("hosts-title").focus({ preventScroll: true });
    byId("hosts-title").scrollIntoView();
  });
  return button;
}

/**
 * @param {string} id
 * @param {Topic[]} topics
 * @param {number} first
 * @param {number} named How many hosts are few enough to be named.
 */
function drawTopics(id, topics, first, named) {
  const keys = new Map(topics.map((t) => [t, addChoice(topicKey(t), { title: `${t.label}: ${t.subject || t.text}`, hosts: t.hosts ?? [] })]));
  /** @param {Topic} topic */
  const draw = (topic) => {
    const words = element("div", "", element("p", "", topic.subject && element("b", "", topic.subject), " ", topic.text), element("p", "soft", topic.note));
    const item = element("li", "topic " + topic.tone, element("span", "tag", topic.label), words);
    if (topic.hosts) {
      const label = topic.hosts.length <= named ? topic.hosts.join(", ") : count(topic.hosts.length, "host");
      item.append(choosesHosts(clipped("button", "link", label), keys.get(topic) ?? ""));
    }
    return item;
  };
  byId(id).hidden = topics.length === 0;
  byId(id).append(...growingList("card", topics, first, draw));
}

/** @param {Ring[]} rings */
function drawRings(rings) {
  /** @type {Map<Group, string>} */
  const keys = new Map();
  for (const ring of rings) {
    for (const group of ring.groups ?? []) {
      const title = `${ring.name || "no ring"}: ${group.result} on ${group.revision.slice(0, 12) || "no revision"}`;
      keys.set(group, addChoice(title, { title, hosts: group.hosts }));
    }
  }
  /** @param {Group} group */
  const drawResult = (group) => {
    const well = ["converged", "paused", "planned"].includes(group.result);
    return choosesHosts(clipped("button", well ? "link" : "link bad", `${number(group.hosts.length)} ${group.result}`), keys.get(group) ?? "");
  };
  /** @param {Group[]} groups Those of one revision. */
  const drawRevision = (groups) => {
    const commit = commits.get(groups[0].revision);
    return element("li", "revision",
      clipped("p", "", commit?.subject || revisionId(groups[0].revision)),
      commit ? clipped("p", "soft", revisionId(groups[0].revision), " · " + commit.byline) : "",
      element("p", "results", ...groups.slice(0, 8).map(drawResult)));
  };
  /** @param {Ring} ring */
  const drawRing = (ring) => element("li", "ring card",
    element("div", "",
      clipped("h3", "", ring.name || (rings.length > 1 ? "No ring" : "All hosts")),
      clipped("span", "soft", ring.after && "after " + ring.after),
      element("span", "count", element("b", "", number(ring.onNewest)), ` of ${number(ring.hosts)} on the newest`)),
    ...drawBar(ring),
    ...growingList("", byRevision(ring.groups ?? []), 3, drawRevision),
    ...(ring.waits ?? []).slice(0, 4).map((wait) => element("p", "wait", wait)));
  if (rings.every((ring) => !ring.name)) byId("rings").children[0].textContent = "Revisions";
  byId("rings").hidden = rings.length === 0;
  byId("rings").append(...growingList("", rings, 12, drawRing));
}

/** @param {Group[]} groups */
function byRevision(groups) {
  /** @type {Map<string, Group[]>} */
  const revisions = new Map();
  for (const group of groups) {
    if (!revisions.get(group.revision)?.push(group)) revisions.set(group.revision, [group]);
  }
  return [...revisions.values()];
}

/** @param {Ring} ring */
function drawBar(ring) {
  const bar = element("div", "bar");
  const legend = element("p", "legend");
  for (const [standing, tone] of [...STANDINGS].reverse()) {
    const n = ring.standings[standing];
    if (!n) continue;
    const part = element("span", tone);
    part.style.flex = `${n} 1 0`;
    bar.append(part);
    legend.append(element("span", tone, element("span", "dot"), `${number(n)} ${standing}`));
  }
  return [bar, legend];
}

// The hosts

/** @param {Host} host */
function remark(host) {
  const own = host.details.map((index) => details[index]);
  for (const label of REMARKS) {
    const found = own.find((detail) => detail.label === label);
    if (found) return `${label}: ${found.text}`;
  }
  return "";
}

/** @param {Host} host */
function drawHost(host) {
  const toggle = clipped("button", "", host.name);
  const tone = TONE_OF.get(host.standing) ?? "";
  const row = element("tr", "host",
    element("td", "", toggle),
    element("td", tone, element("span", "dot"), host.standing),
    clipped("td", "", host.ring),
    clipped("td", "", revisionId(host.revision), " ", element("span", "soft", commits.get(host.revision)?.subject ?? "")),
    clipped("td", "soft", remark(host)),
    element("td", "soft", host.reported));
  const isOpen = () => view.getAll("open").includes(host.name);
  const rows = [row, ...(isOpen() ? [drawDetails(host)] : [])];
  toggle.setAttribute("aria-expanded", String(isOpen()));
  row.addEventListener("click", (event) => {
    if (event.target !== toggle && String(getSelection())) return; // the reader is copying
    if (isOpen()) {
      view.delete("open", host.name);
      row.nextElementSibling?.remove();
    } else {
      view.append("open", host.name);
      row.after(drawDetails(host));
    }
    toggle.setAttribute("aria-expanded", String(isOpen()));
    saveView();
  });
  return rows;
}

/** @param {Host} host */
function drawDetails(host) {
  const lines = [{ label: "Host", text: host.name }, ...host.details.map((index) => details[index])];
  const cell = element("td", "", element("dl", "", ...lines.flatMap((line) => [element("dt", "", line.label), element("dd", "", line.text)])));
  cell.setAttribute("colspan", "6");
  return element("tr", "details", cell);
}

/**
 * Returns the hosts of which each word of the query says something.
 * @param {Host[]} among
 * @param {string} query
 */
function search(among, query) {
  for (const word of query.toLowerCase().split(/\s+/).filter(Boolean)) {
    const says = details.map((d) => (UNSEARCHED.includes(d.label) ? d.label : `${d.label} ${d.text}`).toLowerCase().includes(word));
    among = among.filter((host) =>
      `${host.name} ${host.ring} ${host.revision} ${host.standing}`.toLowerCase().includes(word) || host.details.some((index) => says[index]));
  }
  return among;
}

function drawHosts() {
  const [query, state, of] = ["q", "state", "of"].map((name) => view.get(name) ?? "");
  const chosen = new Set(choices.get(of)?.hosts);
  const found = search(of ? hosts.filter((host) => chosen.has(host.name)) : hosts, query);
  matching = state ? found.filter((host) => host.standing === state) : found;

  STANDINGS.forEach(([standing], i) => {
    const button = byId("standings").children[i];
    button.setAttribute("aria-pressed", String(standing === state));
    const n = found.filter((host) => host.standing === standing).length;
    button.children[1].textContent = number(n);
    button.classList.toggle("soft", n === 0);
  });
  const filtered = Boolean(query || state || of);
  const amount = filtered ? `${number(matching.length)} of ${count(hosts.length, "host")}` : count(hosts.length, "host");
  byId("matches").textContent = plain(of ? `${amount} · ${choices.get(of)?.title ?? "what was chosen is no longer so"}` : amount);
  byId("clear").hidden = !filtered;
  byId("table").hidden = matching.length === 0;
  byId("rows").replaceChildren();
  shownRows = 0;
  addRows(FIRST_ROWS);
}

/** @param {number} most */
function addRows(most) {
  const rows = matching.slice(shownRows, shownRows + most).flatMap(drawHost);
  byId("rows").append(...rows);
  shownRows = Math.min(shownRows + most, matching.length);
  byId("more").hidden = shownRows === matching.length;
  byId("more").textContent = moreLabel(matching.length - shownRows);
  return rows;
}

/** @param {Record<string, string>} values An empty one is taken out. */
function setView(values) {
  for (const [name, value] of Object.entries(values)) {
    if (value) view.set(name, value);
    else view.delete(name);
  }
  saveView();
}

function saveView() {
  try {
    history.replaceState(null, "", "#" + view);
  } catch {
    // A sandboxed viewer, or a browser that limits the rate, refuses. The filter still works.
  }
}

/** @param {Record<string, string>} values */
function setFilter(values) {
  setView(values);
  if (queryBox.value !== (view.get("q") ?? "")) queryBox.value = view.get("q") ?? "";
  drawHosts();
}

function setUpHosts() {
  for (const [standing, tone] of STANDINGS) {
    const button = element("button", tone, element("span", "dot"), standing + " ", element("b", ""));
    button.hidden = view.get("state") !== standing && !hosts.some((host) => host.standing === standing);
    button.addEventListener("click", () => setFilter({ state: view.get("state") === standing ? "" : standing }));
    byId("standings").append(button);
  }
  const clear = () => setFilter({ q: "", state: "", of: "" });
  queryBox.value = view.get("q") ?? "";
  queryBox.addEventListener("input", () => setFilter({ q: queryBox.value }));
  byId("clear").addEventListener("click", () => {
    clear();
    queryBox.focus();
  });
  byId("more").addEventListener("click", () => addRows(MORE_AT_ONCE)[0].querySelector("button")?.focus());
  document.addEventListener("keydown", (event) => {
    if (event.key === "Escape") {
      clear();
    } else if (event.key === "/" && event.target !== queryBox && !event.ctrlKey && !event.metaKey) {
      event.preventDefault();
      queryBox.focus();
    }
  });
  byId("hosts").hidden = hosts.length === 0;
  drawHosts();
}

// The page's own age

/** @param {number} milliseconds */
function span(milliseconds) {
  const minutes = Math.floor(milliseconds / MINUTE);
  if (minutes >= 48 * 60) return count(Math.floor(minutes / (24 * 60)), "day");
  return minutes >= 120 ? count(Math.floor(minutes / 60), "hour") : count(minutes, "minute");
}

/** Greys the verdict and the tab once the page is old, so that neither goes on saying that all is well. */
function drawAge() {
  const age = Date.now() - fleet.written;
  const [stale, early] = [age >= STALE_AFTER, age < -5 * MINUTE];
  const when = new Date(fleet.written).toLocaleString(undefined, { dateStyle: "medium", timeStyle: "short" });
  byId("age").textContent = early ? `Written ${when}` : `Written ${age < MINUTE ? "just now" : span(age) + " ago"}, ${when}`;
  const warning = early
    ? "This page's age is unknown: by this device's clock, it was written in the future."
    : `This page is ${span(age)} old, and so is all that it says. "hpt-agent fleet --html" writes a new one.`;
  const doubted = stale || early;
  if (doubted && byId("stale").textContent !== warning) byId("stale").textContent = warning;
  byId("stale").hidden = !doubted;
  document.body.classList.toggle("old", doubted);
  byId("sign").textContent = doubted ? "?" : SIGNS[fleet.tone];
  document.title = stale ? `(${span(age)} old) ${fleet.headline}` : fleet.headline;

  const colour = getComputedStyle(byId("sign")).backgroundColor;
  const icon = `<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 2 2"><circle cx="1" cy="1" r=".9" fill="${colour}"/></svg>`;
  byId("icon").setAttribute("href", "data:image/svg+xml," + encodeURIComponent(icon));
}

function setUpAge() {
  reloadBox.checked = view.has("reload");
  reloadBox.addEventListener("change", () => setView({ reload: reloadBox.checked ? "on" : "" }));
  for (const type of ["keydown", "pointerdown", "wheel"]) {
    document.addEventListener(type, () => (lastInput = Date.now()), { passive: true });
  }
  const tick = () => {
    drawAge();
    // A reload waits until the reader has left the page alone.
    if (reloadBox.checked && Date.now() - lastInput >= MINUTE) location.reload();
  };
  document.addEventListener("visibilitychange", tick);
  setInterval(tick, 5000);
  drawAge();
}

drawVerdict();
drawTopics("attention", fleet.attention ?? [], 6, 3);
drawRings(fleet.rings ?? []);
drawTopics("intended", fleet.intended ?? [], 4, 1);
drawTopics("changes", fleet.changes ?? [], 4, 1);
setUpHosts();
setUpAge();
