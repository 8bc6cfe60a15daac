// Searching what operators wrote, in the episodes that the list keeps. It finds what `watchstander search` does.

const CONTEXT = 150;

const searchBox = document.getElementById("search");

const transcriptsAreInFiles = document.getElementById("transcript-data").textContent === "{}";

searchBox.addEventListener("keydown", (event) => {
  event.stopPropagation();
  if (event.key !== "Enter") return;
  const query = new URLSearchParams(location.hash.startsWith("#episodes?") ? location.hash.split("?")[1] : "");
  if (searchBox.value.trim()) query.set("search", searchBox.value.trim());
  else query.delete("search");
  location.hash = `episodes?${query}`;
});

function phrasePattern(phrase) {
  const escaped = phrase.trim().replace(/[.*+?^${}()|[\]\\]/g, "\\$&");
  return new RegExp(escaped.replace(/\s+/g, "\\s+").replace(/['’]/g, "['’]"), "iu");
}

function* passagesOf({ events }) {
  const spoken = (call) => `${call.tool} ${call.arguments}`;
  for (const [place, event] of events.entries()) {
    for (const { reasoning, text, calls = [] } of event.discarded ?? []) {
      yield ["discarded", [reasoning, text, ...calls.map(spoken)].join("\n")];
    }
    yield ["handover", event.handover];
    yield ["report", event.relayed?.said];
    for (const call of event.relayed?.other_calls ?? []) yield ["command", spoken(call)];
    if (event.event !== "reply" || event.made_for_operator) continue;
    yield ["reasoning", event.reasoning];
    yield ["report", event.text];
    const answers = events.slice(place).filter((later) => later.event === "result");
    for (const [k, call] of (event.calls ?? []).entries()) {
      const command = answers[k]?.command;
      yield ["command", spoken(call) + (command ? ` (${commandText(command)})` : "")];
    }
  }
}

function hitItem(episode, watch, kind, { input, index: start, 0: found }) {
  const end = start + found.length;
  const id = episode.episode_id;
  return html(
    "li",
    {},
    html("a", { href: `#episode/${id}/watch/${watch}` }, `${id.slice(0, 8)}, watch ${watch}`),
    html("span", { class: "note" }, ` ${kind} · `, levelOf(episode, "model"), ` · ${episode.levels.scenario}`),
    html(
      "p",
      {},
      start > CONTEXT && "…",
      input.slice(Math.max(0, start - CONTEXT), start),
      html("mark", {}, found),
      input.slice(end, end + CONTEXT),
      end + CONTEXT < input.length && "…",
    ),
  );
}

// Transcripts are read one at a time, until there is a page of hits or the reader has moved on.
function searchResults(entries, phrase) {
  const pattern = phrasePattern(phrase);
  const waiting = entries.map(({ episode }) => episode).filter((episode) => episode.started);
  const status = html("p", { class: "tally found", role: "status" });
  const list = html("ol", { class: "hits" });
  const more = html("button", { type: "button", click: extend }, "Search further");
  let [read, matched, unread] = [0, 0, 0];

  async function extend() {
    more.hidden = true;
    const enough = list.children.length + PAGE;
    do {
      if (read < waiting.length) await searchOne(waiting[read++]);
      const scope = read < waiting.length ? `, among the first ${read.toLocaleString("en")}` : "";
      const lost = unread ? ` ${plural(unread, "transcript")} could not be read.` : "";
      status.textContent = `“${phrase}”: ${plural(list.children.length, "hit")} in ${plural(matched, "episode")}${scope}.${lost}`;
    } while (read < waiting.length && list.children.length < enough && list.checkVisibility());
    more.hidden = read >= waiting.length;
  }

  async function searchOne(episode) {
    const transcript = await loadTranscript(episode.episode_id).catch(() => null);
    if (transcriptsAreInFiles) delete window.transcripts[episode.episode_id];
    const before = list.children.length;
    for (const watch of transcript?.watches ?? []) {
      for (const [kind, text] of passagesOf(watch)) {
        const match = text && pattern.exec(text);
        if (match) list.append(hitItem(episode, watch.number, kind, match));
      }
    }
    matched += list.children.length > before;
    unread += !transcript;
  }

  extend();
  return [status, list, more];
}
