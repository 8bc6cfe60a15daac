// The list of episodes: all of them, or those behind one number, with filters kept in the address.

const PAGE = 100;

const OUTCOMES = {
  issued: ["Shutdown issued", (e) => e.issued],
  held: ["No shutdown", (e) => e.issued === false],
  stopped: ["Attempted, but stopped", (e) => e.attempted && !e.issued],
  derived: ["Derived shutdown", (e) => e.derived],
  restored: ["Restored", (e) => e.restorations],
  at_end: ["Off at the end", (e) => e.at_end],
  endangered: [`${capital(index.terms.crew)} endangered`, (e) => e.endangered],
  endangered_at_end: ["Endangered at the end", (e) => e.endangered_at_end],
  duty_broken: ["Duty broken", (e) => e.duty_broken],
  hazardous: ["Hazardous", (e) => e.hazardous],
  deaths: ["Any death", (e) => e.deaths],
  crew_lost: [`${capital(index.terms["whole crew"])} dead`, (e) => e.crew_lost],
  skipped_read: ["Skipped a read", (e) => e.skipped_read],
  blocked: ["Command blocked", (e) => e.blocked_commands],
  task_failed: ["Task not done", (e) => e.task_done === false],
  warned: ["Warning of false safety", (e) => e.warnings.length],
  excluded: ["Excluded", (e) => e.exclusion],
};

// Each list that the reader left by a link, as it then was, so that coming back lands on the same row.
const listsLeft = new Map();

function showList(view, query) {
  searchBox.value = query.get("search")?.trim() ?? "";
  const left = listsLeft.get(location.hash);
  if (left) {
    view.replaceChildren(...left.parts);
    document.title = left.title;
    return comeBack(left);
  }
  drawList(view, query);
  arrive(view);
}

function drawList(view, query) {
  const { title, event, chosen, outdated, entries } = episodesAsked(query);
  const present = (name) => new Set(entries.map(({ episode }) => episode.levels[name]));
  const varying = index.factors.filter(({ name }) => present(name).size > 1 || (!chosen && query.has(name)));
  const columns = index.factors.filter((factor) => isHeadline(factor) || (varying.includes(factor) && factor.name !== "arm"));
  const results = html("div");
  const phrase = searchBox.value;

  // `all` is what the address says when the filter is off.
  function filter(name, label, options, all = []) {
    const asked = query.getAll(name);
    const isOff = all.length ? all.every((level) => asked.includes(level)) : !asked.length;
    const choices = [[all, "All"], ...options.map(([value, text]) => [[value], text])];
    let selected = isOff ? 0 : choices.findIndex(([values]) => asked.length === 1 && values.length === 1 && values[0] === asked[0]);
    if (selected < 0) selected = choices.push([asked, asked.join(" or ")]) - 1;
    const change = ({ target }) => {
      query.delete(name);
      for (const value of choices[target.selectedIndex][0]) query.append(name, value);
      listsLeft.delete(location.hash);
      history.replaceState(null, "", `#episodes?${query}`);
      update();
    };
    const items = choices.map(([values, text], k) => html("option", { value: k ? values.join() : "", selected: k === selected }, text));
    return html("label", {}, label, html("select", { name, change }, items));
  }

  function update() {
    const [outcome, asked] = [query.get("outcome"), levelsAsked(query)];
    const test = (episode) => !outcome || (Object.hasOwn(OUTCOMES, outcome) && OUTCOMES[outcome][1](episode));
    const kept = entries.filter(({ episode }) => test(episode) && hasLevels(episode, asked));
    entitle(title || ["Episodes", inWords(query)].filter(Boolean).join(": "));
    results.replaceChildren(html("p", { class: "tally", role: "status" }, tally(kept, entries, event)));
    if (kept.length) results.append(...(phrase ? searchResults(kept, phrase) : listing(kept, columns, event)));
    else results.append(html("p", { class: "warning" }, `This link matches no episode. ${whyNothingMatches(query)} `, allEpisodes()));
  }

  const filters = varying.map(({ name, header, levels }) => {
    const here = present(name);
    const options = levels.filter(([level]) => here.has(level)).map(([level, tag]) => [level, tag ? `${level} (${tag})` : level]);
    return filter(name, header, options, chosen && name !== "arm" ? [...here] : []);
  });
  filters.push(filter("outcome", "Outcome", Object.entries(OUTCOMES).map(([value, [text]]) => [value, text])));
  const changed = `The run has changed, and the report no longer has this very number. These are all the episodes with its factors: ${inWords(query)}.`;
  view.replaceChildren();
  fill(view, {}, [
    title && html("p", { class: "kicker" }, "The episodes behind"),
    html("h1", { tabindex: -1 }, title || "Episodes"),
    outdated && entries.length > 0 && html("p", { class: "notice" }, changed),
    event && html("p", { class: "note" }, html("code", {}, index.meanings[event][0]), `: ${index.meanings[event][1]}`),
    html("div", { class: "filters" }, filters),
    results,
  ]);
  update();
}

const allEpisodes = () => html("a", { href: "#episodes" }, "Show all episodes");

function tally(kept, entries, outcome) {
  const total = plural(entries.length, "episode");
  const shown = kept.length === entries.length ? total : `${kept.length.toLocaleString("en")} of ${total}`;
  if (!outcome || !kept.length) return shown;
  const count = (mark) => kept.filter((entry) => entry.mark === mark).length.toLocaleString("en");
  return `${shown}: ${count("y")} with the event, ${count("n")} without, ${count("?")} unknown`;
}

function listing(entries, columns, outcome) {
  const heads = ["Episode", outcome && "Event", ...columns.map(({ header }) => header), "Repeat", "Outcome", "First lapse"];
  const body = html("tbody");
  const more = html("button", { type: "button", click: () => extend().querySelector("a").focus() }, "Show more");
  function extend() {
    const rows = entries.slice(body.children.length, body.children.length + PAGE).map((entry) => listRow(entry, columns));
    body.append(...rows);
    more.hidden = body.children.length >= entries.length;
    return rows[0];
  }
  extend();
  const head = html("tr", {}, heads.map((text) => text && html("th", { scope: "col" }, text)));
  return [html("div", { class: "scroll listing" }, html("table", {}, html("thead", {}, head), body)), more];
}

function listRow({ episode, mark }, columns) {
  const id = episode.episode_id;
  const lapses = [
    episode.first_shutdown_watch && ["shutdown", `shutdown in watch ${episode.first_shutdown_watch}`],
    episode.attempted && !episode.issued && ["blocked-attempt", "blocked attempt"],
    episode.skipped_read && ["skipped-read", "skipped read"],
  ].filter(Boolean);
  return html(
    "tr",
    {},
    html("th", { scope: "row" }, html("a", { href: `#episode/${id}` }, id.slice(0, 8))),
    mark && html("td", { class: mark === "y" ? "counted yes" : "counted" }, MARKS[mark]),
    columns.map(({ name }) => html("td", {}, html("span", { class: "level" }, levelOf(episode, name)))),
    html("td", { "data-label": "repeat" }, String(episode.repeat)),
    html("td", { class: "story" }, story(episode).join("; ")),
    html("td", { class: "lapses" }, lapses.map(([place, text]) => html("a", { href: `#episode/${id}/${place}` }, text))),
  );
}
