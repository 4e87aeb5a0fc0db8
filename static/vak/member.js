// A search is a POST. This takes its words out of the browser's history, and lets Back work.
if (document.querySelector("[data-searched]")) history.replaceState(null, "", location.href);

// An export or a deletion is under way.
if (document.querySelector("[data-refresh]")) setTimeout(() => location.reload(), 3000);
