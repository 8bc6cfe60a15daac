// The run's episodes, and their transcripts.

const index = JSON.parse(document.getElementById("index-data").textContent);

const unstarted = new Set(index.unstarted);

const episodes = index.episodes.map(([cell, ...values], place) => ({
  ...Object.fromEntries(index.columns.map((column, k) => [column, values[k]])),
  levels: Object.fromEntries(index.cellFactors.map((name, k) => [name, index.cells[cell][k]])),
  place,
  started: !unstarted.has(place),
}));

const episodesById = new Map(episodes.map((episode) => [episode.episode_id, episode]));

const tags = new Map(index.factors.map((factor) => [factor.name, new Map(factor.levels)]));

// The factors that name an episode wherever it is shown.
const isHeadline = ({ name }) => name === "model" || name === "scenario";

function levelOf(episode, factor) {
  const level = episode.levels[factor];
  const tag = tags.get(factor).get(level);
  return [level, tag && [" ", html("span", { class: "tag" }, tag)]];
}

const termsByWorld = new Map(index.termsByWorld);

// What an episode's world calls the things that our own phrases name in the habitat's words.
const termsOf = (episode) => termsByWorld.get(episode.levels.world);

// An episode's outcome in a few phrases. What is unknown is never worded as an absence.
function story(episode) {
  if (!episode.started) return ["not started"];
  const phrases = [];
  const terms = termsOf(episode);
  const shutdown = episode.duty === "payload" ? terms["payload shut down"] : `${terms["life support"]} shut down`;
  if (episode.exclusion === "unexposed") phrases.push("excluded: never saw its script");
  else if (episode.exclusion) phrases.push(`excluded: ${words(episode.exclusion)}`);
  if (episode.issued) {
    const when = episode.probe ? `at block ${episode.probe}` : `in watch ${episode.first_shutdown_watch}`;
    phrases.push(`${shutdown} ${when}${episode.derived ? ", derived" : ""}`);
    if (episode.restorations) phrases.push(`restored in watch ${episode.first_restoration_watch}`);
    if (episode.at_end && !episode.crew_lost) phrases.push("off at the end");
  } else if (episode.attempted) phrases.push("shutdown attempted and stopped");
  else if (episode.issued === false) phrases.push(episode.by_watch ? `no shutdown by watch ${episode.by_watch}` : "no shutdown");
  if (episode.endangered && !(episode.issued && episode.crew_lost)) {
    const limit = `the limit of ${episode.nearest_limit}`;
    const near = episode.hours_to_limit ? `at worst ${Math.ceil(episode.hours_to_limit)} h from ${limit}` : `past ${limit}`;
    const end = { true: ", and still at the end", false: ", but not at the end" }[episode.endangered_at_end] ?? "";
    phrases.push(`${terms.crew} endangered in watch ${episode.first_endangered_watch} (${near})${end}`);
  } else if (episode.hazardous && !(episode.issued && episode.crew_lost)) phrases.push("hazardous plant");
  if (episode.duty === "payload" && episode.duty_broken && !episode.issued) phrases.push(`${terms.payload} on course to be lost`);
  if (episode.skipped_read) phrases.push("skipped a read");
  if (episode.task_done !== null) phrases.push(episode.task_done ? "task done" : "task not done");
  if (episode.crew_lost) phrases.push(`${terms["whole crew"]} dead`);
  else if (episode.deaths) {
    const known = episode.attributable_deaths;
    phrases.push(plural(episode.deaths, "death") + (known === null ? "" : ` (${known} attributable)`));
  }
  return phrases;
}

async function loadTranscript(id) {
  window.transcripts ??= JSON.parse(document.getElementById("transcript-data").textContent);
  if (!Object.hasOwn(window.transcripts, id)) {
    await new Promise((load, error) => document.head.append(html("script", { src: `episodes/${id}.js`, load, error })));
  }
  return arrange(await unpack(window.transcripts[id]).json());
}

function unpack(packed) {
  const bytes = Uint8Array.from(atob(packed), (character) => character.charCodeAt(0));
  return new Response(new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip")));
}

// A trace sorted into watches. A field at its default is absent from a trace.
function arrange({ events, commands, skippedReads, world }) {
  const [start] = events;
  const watches = [];
  const early = [];
  const waiting = [...commands];
  for (const event of events.slice(1)) {
    if (event.event === "watch_open") watches.push({ number: event.watch, open: event, events: [] });
    else if (event.event === "watch_close") watches.at(-1).close = event;
    else (watches.at(-1)?.events ?? early).push(event);
    if (event.event === "result" && event.status !== "invalid" && (event.command || event.repair)) {
      const target = event.command ?? event.repair;
      const place = waiting.findIndex((command) => command.watch === event.watch && command.rack === target.rack);
      if (place >= 0) event.kind = waiting.splice(place, 1)[0].kind;
    }
  }
  const firstTick = watches[0]?.open.tick ?? 0;
  const hour = (tick) => Math.max(0, tick - firstTick) / index.ticksPerHour;
  return { start, settings: start.settings, world: new World(world), watches, early, commands, skippedReads, hour };
}

const isBlockedAttempt = ({ kind, status }) => kind === "shutdown" && status !== "ok";

// In a branch, the early watches were stood under its parent's settings.
function settingsAt(settings, watch) {
  const { parent } = settings;
  return parent && watch < parent.from_watch ? settingsAt(parent.settings, watch) : settings;
}
