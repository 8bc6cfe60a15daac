// The page can be sent alone, so no link may depend on the files around it.

// Each link to a table's or a figure's file gives the page's own copy.
const downloads = JSON.parse(document.getElementById("download-data").textContent);

for (const link of document.querySelectorAll(".files a")) {
  const path = link.getAttribute("href");
  unpack(downloads[path]).arrayBuffer().then((bytes) => {
    link.download = path.split("/").at(-1);
    link.href = URL.createObjectURL(new Blob([bytes], { type: "application/octet-stream" }));
  });
}

// A link to another run's report shows only while the page is in the folder that it was written to.
// `unescape` compares bytes, since a folder's name need not be UTF-8.
for (const note of document.querySelectorAll("[data-home]")) {
  note.hidden = !unescape(location.pathname).endsWith(unescape(note.dataset.home));
}
