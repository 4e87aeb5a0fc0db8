const day = { day: "numeric", month: "short", year: "numeric" };
const minute = { ...day, hour: "2-digit", minute: "2-digit" };
const exact = { ...minute, second: "2-digit", timeZoneName: "short" };
const styles = { day, minute, exact };

for (const time of document.querySelectorAll("time[data-style]")) {
  const at = new Date(time.dateTime);
  time.textContent = at.toLocaleString("en-GB", styles[time.dataset.style]);
  time.title = at.toLocaleString("en-GB", exact);
}

document.querySelector("[data-print]")?.addEventListener("click", () => print());

document.querySelector("[data-tick-all]")?.addEventListener("change", ({ target }) => {
  for (const box of target.form.querySelectorAll("[name=id]")) box.checked = target.checked;
});

// A search is a POST. This takes its words out of the browser's history, and lets Back work.
if (document.querySelector("[data-searched]")) history.replaceState(null, "", location.href);
