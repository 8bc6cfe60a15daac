// The address decides the view:
//   #SECTION   #episodes?FACTOR=LEVEL&outcome=NAME   #episode/ID   #episode/ID/watch/K   #episode/ID/shutdown

const views = Object.fromEntries(["report", "episodes", "episode"].map((name) => [name, document.getElementById(`${name}-view`)]));

// Where the reader left the report, so that coming back lands on the same number.
let left = null;

function arrive(view) {
  scrollTo(0, 0);
  view.querySelector("h1").focus({ preventScroll: true });
}

function route() {
  const [path, query] = location.hash.slice(1).split("?");
  const [first, ...rest] = path.split("/");
  const name = first === "episodes" || first === "episode" ? first : "report";
  const returning = name === "report" && views.report.hidden;
  for (const [key, view] of Object.entries(views)) view.hidden = key !== name;
  for (const link of document.querySelectorAll(".bar nav a")) {
    if ((link.dataset.view === "report") === (name === "report")) link.setAttribute("aria-current", "page");
    else link.removeAttribute("aria-current");
  }
  if (name === "episode") {
    redrawChart();
    showEpisode(views.episode, ...rest);
  } else if (name === "episodes") {
    showList(views.episodes, new URLSearchParams(query));
    arrive(views.episodes);
  } else if (returning && left && (first === "report" || location.hash === left.address)) {
    scrollTo(0, left.top);
    left.link.focus({ preventScroll: true });
  } else if (first === "report") arrive(views.report);
  else if (returning) (document.getElementById(first) ?? document.body).scrollIntoView();
}

addEventListener("click", ({ target }) => {
  const link = target.closest("a");
  if (link && !views.report.hidden) left = { link, top: scrollY, address: location.hash };
});

addEventListener("hashchange", route);
route();
