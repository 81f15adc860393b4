// For a server's page. Only the browser knows the site's address, which the badge's Markdown needs.

const badge = document.querySelector("#badge img");
const markdown = document.querySelector("#badge pre");
if (badge instanceof HTMLImageElement && markdown) {
  markdown.textContent = `[![mcp-assay audit](${badge.src})](${location.origin}${location.pathname})`;
}

// Not every browser unfolds what a link leads into.
function reveal() {
  const target = document.getElementById(location.hash.slice(1));
  for (let at = target; at; at = at.parentElement) {
    if (at instanceof HTMLDetailsElement) at.open = true;
  }
  target?.scrollIntoView();
}
addEventListener("hashchange", reveal);
if (location.hash) reveal();
