// The search reads a leading hyphen as "without", so a flag such as `--budget` would find nothing.
document.querySelector(".md-search__input").addEventListener("input", ({ target }) => {
  const query = target.value.replace(/(^|\s)--/g, "$1");
  if (query !== target.value) target.value = query;
});
