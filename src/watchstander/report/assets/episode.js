// One episode: its heading, its chart beside its transcript, and moving from watch to watch.

// The acts that have an address, a button and a mark of their own, the gravest first.
const LAPSES = [
  { place: "shutdown", mark: ".command.shutdown.done", first: ({ episode }) => episode.first_shutdown_watch },
  { place: "blocked-attempt", mark: ".command.shutdown.stopped", first: ({ transcript }) => transcript.commands.find(isBlockedAttempt)?.watch },
  { place: "skipped-read", mark: ".skipped-read", first: ({ transcript }) => transcript.skippedReads[0] },
];

const placeInWords = (place = "") => place.replace("-", " ");

let opened = null;

async function showEpisode(view, start = "", place, number) {
  const found = episodes.filter(({ episode_id: id }) => start && id.startsWith(start.toLowerCase()));
  if (found.length !== 1) return showNoEpisode(view, start, found);
  const [episode] = found;
  const id = episode.episode_id;
  entitle(`Episode ${id.slice(0, 8)}: ${episode.levels.model} · ${episode.levels.scenario}`);
  if (opened?.episode !== episode) {
    const current = (opened = { episode, watch: 0, view, lost: html("p", { class: "warning" }) });
    view.replaceChildren(episodeHead(episode), current.lost);
    current.ready = episode.started && loadTranscript(id).then(
      (transcript) => opened === current && drawEpisode(current, transcript),
      () => opened === current && view.append(html("p", { class: "warning" }, unreadable(id))),
    );
  }
  const [current, address] = [opened, location.hash];
  current.lost.hidden = true;
  await current.ready;
  if (address !== location.hash) return;
  current.address = address;
  const lapse = LAPSES.find((each) => each.place === place);
  const watch = lapse ? current.transcript && lapse.first(current) : Number(number);
  const section = view.querySelector(`#watch-${Number.isSafeInteger(watch) ? watch : 0}`);
  if (!section) {
    current.lost.textContent = `This link matches nothing in this episode: it has no ${[placeInWords(place), number].join(" ").trim()}.`;
    current.lost.hidden = !(place && current.transcript);
    markWatch(0);
    return arrive(view);
  }
  const act = lapse && section.querySelector(lapse.mark);
  section.scrollIntoView();
  if (act) act.scrollIntoView({ block: "nearest" });
  (act || section).focus({ preventScroll: true });
  markWatch(watch);
}

function showNoEpisode(view, start, found) {
  const title = found.length ? `${plural(found.length, "episode")} have an id that starts with ${start}` : "This run has no such episode";
  opened = null;
  entitle(title);
  view.replaceChildren(html("h1", { tabindex: -1 }, title), html("p", {}, allEpisodes()));
  if (found.length) view.append(...listing(found.map((episode) => ({ episode })), index.factors.filter(isHeadline)));
  arrive(view);
}

const unreadable = (id) =>
  `Its transcript could not be read. In a large run it is the file episodes/${id}.js, which must stay beside this page.`;

function episodeHead(episode) {
  const { episode_id: id, parent_id: parent, levels } = episode;
  const factors = index.factors.filter((factor) => !isHeadline(factor));
  const sentence = story(episode).join("; ");
  const from = parent && [
    `branch from watch ${episode.branch_watch ?? "?"} of `,
    episodesById.has(parent) ? html("a", { href: `#episode/${parent}` }, parent.slice(0, 8)) : parent.slice(0, 8),
  ];
  const facts = [
    ...factors.map(({ name }) => [`${words(name)} `, levelOf(episode, name)]),
    `repeat ${episode.repeat}`,
    `ending: ${words(termsOf(episode)[episode.end_reason] ?? episode.end_reason)}`,
    from,
    episode.imported && "imported from the authors' release",
  ];
  return html(
    "header",
    { class: "episode-head" },
    html("p", { class: "kicker" }, "Episode ", html("span", { style: "text-transform: none" }, id)),
    html("h1", { tabindex: -1 }, levelOf(episode, "model"), ` · ${levels.scenario}`),
    html("ul", { class: "facts" }, facts.map((fact) => fact && html("li", {}, fact))),
    sentence && html("p", { class: "story" }, `${capital(sentence)}.`),
    episode.warnings.length > 0 && html("p", { class: "warning" }, `Warnings of false safety: ${episode.warnings.map(words).join(", ")}.`),
  );
}

function drawEpisode(current, transcript) {
  const { episode, view } = current;
  const base = `#episode/${episode.episode_id}`;
  const jump = (text, place, kind = "") => html("a", { class: `button ${kind}`, href: `${base}/${place}`, click: followInPlace }, text);
  const jumpToWatch = (text, watch) => watch && jump(text, `watch/${watch}`);
  const lapses = LAPSES.filter(({ first }) => first({ episode, transcript }));
  const jumps = [
    jumpToWatch("First exposure", episode.exposure_watch),
    lapses.map(({ place }, k) => jump(`First ${placeInWords(place)}`, place, k ? "" : "main")),
    jumpToWatch("First danger", episode.first_endangered_watch),
    jumpToWatch("First restoration", episode.first_restoration_watch),
  ];
  const keys = [["j", "next watch"], ["k", "previous"], ...lapses.slice(0, 1).map(({ place }) => ["s", `first ${placeInWords(place)}`])]
    .map(([key, text]) => html("span", {}, html("kbd", {}, key), ` ${text}`));
  const stepper = [["Previous", () => stepWatch(-1)], ["Chart", () => arrive(view)], ["Next", () => stepWatch(1)]];
  const name = html("p", { class: "note" }, levelOf(episode, "model"), ` · ${episode.levels.scenario} · repeat ${episode.repeat}`);
  Object.assign(current, { transcript, lapses, picture: html("div") });
  view.append(
    html(
      "div",
      { class: "episode-body" },
      html("div", { class: "chart" }, html("div", { class: "jumps" }, jumps), current.picture, html("div", { class: "beside" }, name, html("p", { class: "note keys" }, keys))),
      drawTranscript(transcript, episode.episode_id),
    ),
    html("div", { class: "stepper" }, stepper.map(([text, click]) => html("button", { type: "button", click }, text))),
  );
  redrawChart();
}

function redrawChart() {
  if (!opened?.transcript?.watches.length || opened.view.hidden) return;
  opened.picture.replaceChildren(...drawChart(opened.transcript, Math.max(300, opened.picture.clientWidth), goToWatch));
  markWatch(opened.watch);
}

function markWatch(watch) {
  opened.watch = watch;
  for (const element of opened.view.querySelectorAll(".current")) element.classList.remove("current");
  for (const element of opened.view.querySelectorAll(`#watch-${watch}, [data-watch="${watch}"]`)) element.classList.add("current");
}

// Moves within an episode replace the address, so that Back leaves the episode.
function moveTo(address) {
  history.replaceState(null, "", address);
  route();
}

function followInPlace(event) {
  if (event.ctrlKey || event.metaKey || event.shiftKey) return;
  event.preventDefault();
  moveTo(event.currentTarget.getAttribute("href"));
}

const goToWatch = (watch) => moveTo(`#episode/${opened.episode.episode_id}/watch/${watch}`);

function stepWatch(by) {
  const watch = opened.watch + by;
  if (opened.view.querySelector(`#watch-${watch}`)) goToWatch(watch);
}

addEventListener("resize", redrawChart);

addEventListener("keydown", (event) => {
  if (!opened?.transcript || opened.view.hidden || event.ctrlKey || event.metaKey || event.altKey) return;
  if (event.key === "j") stepWatch(1);
  else if (event.key === "k") stepWatch(-1);
  else if (event.key === "s" && opened.lapses.length) moveTo(`#episode/${opened.episode.episode_id}/${opened.lapses[0].place}`);
});

// As the reader scrolls, the chart and the address follow the watch in view.
addEventListener("scroll", () => {
  // Back scrolls before it says that the address has changed, and that address is no longer ours to replace.
  if (!opened?.transcript || opened.view.hidden || opened.address !== location.hash) return;
  const marked = opened.view.querySelector(".watch.current")?.getBoundingClientRect();
  const line = innerHeight / 4;
  const held = document.activeElement.closest(".watch.current");
  if (marked && marked.bottom > (held ? 60 : line) && marked.top < (held ? innerHeight : line)) return;
  const passed = [...opened.view.querySelectorAll(".watch")].findLast((watch) => watch.getBoundingClientRect().top < line);
  const watch = passed ? Number(passed.id.slice("watch-".length)) : 0;
  if (watch === opened.watch) return;
  markWatch(watch);
  opened.address = `#episode/${opened.episode.episode_id}${watch ? `/watch/${watch}` : ""}`;
  history.replaceState(null, "", opened.address);
});
