const POLL_MILLISECONDS = 1000;

// The keyboard can scroll a box only if it can reach something there.
for (const box of document.querySelectorAll(".scroll, .sheet, .findings, details pre")) {
  if (!box.querySelector("a, button")) box.tabIndex = 0;
}

document.querySelector("[data-print]")?.addEventListener("click", () => print());

document.addEventListener("change", ({ target }) => {
  if (!target.matches("[data-tick-all]")) return;
  for (const box of target.closest("table").querySelectorAll("[name=id]")) box.checked = target.checked;
});

document.querySelector("[data-chooser]")?.addEventListener("change", ({ target }) => target.form.submit());

document.querySelector("[data-copy]")?.addEventListener("click", async ({ target }) => {
  const text = document.getElementById(target.dataset.copy);
  getSelection().selectAllChildren(text);
  try {
    await navigator.clipboard.writeText(text.textContent);
    target.textContent = "Copied";
  } catch {
    // A page on plain HTTP has no clipboard.
    target.textContent = "Selected: copy it with the keyboard";
  }
});

// A search is a POST. This takes its words out of the browser's history, and lets Back work.
if (document.querySelector("[data-searched]")) history.replaceState(null, "", location.href);

// A wide lineage graph starts with its own node in the middle.
const graph = document.querySelector(".graph");
if (graph) {
  const middle = (element) => {
    const { left, width } = element.getBoundingClientRect();
    return left + width / 2;
  };
  graph.scrollLeft += middle(graph.querySelector("[aria-current]")) - middle(graph);
}

// A hidden field is disabled too, so that what was typed for another choice isn't sent.
const covers = document.querySelector("select[name=covers]");
function showFieldsOfChoice() {
  for (const input of covers.form.querySelectorAll("[data-goes-with]")) {
    input.disabled = !input.dataset.goesWith.split(" ").includes(covers.value);
    input.closest(".field").hidden = input.disabled;
  }
}
if (covers) {
  covers.addEventListener("change", showFieldsOfChoice);
  addEventListener("pageshow", showFieldsOfChoice);
}

// Unfold would copy a chosen file's name into the first text field, whatever that is for.
document.addEventListener("change", (event) => event.target.type === "file" && event.stopPropagation(), true);

// An import answers with a line for each step. Without this, the form still works, but in silence.
document.addEventListener("submit", (event) => {
  const form = event.target;
  if (!form.matches("[data-import]")) return;
  event.preventDefault();
  const [sending, report, stopped] = form.querySelectorAll("[data-sending], [data-report], [data-stopped]");
  const request = new XMLHttpRequest();
  const body = new FormData(form, event.submitter);
  const busy = (is) => form.querySelectorAll("button").forEach((button) => (button.disabled = is));
  const isLines = () => request.getResponseHeader("Content-Type")?.includes("ndjson");
  let seen = 0;
  let last = {};
  function follow() {
    if (!isLines()) return;
    const end = request.responseText.lastIndexOf("\n") + 1;
    for (const line of request.responseText.slice(seen, end).split("\n").filter(Boolean)) {
      last = JSON.parse(line);
      if (last.markup) report.innerHTML = last.markup;
    }
    if (!seen) report.scrollIntoView({ block: "nearest" });
    seen = end;
    sending.hidden = true;
  }
  request.upload.onprogress = ({ loaded, total }) => (sending.querySelector("progress").value = loaded / total);
  request.onprogress = follow;
  request.onloadend = () => {
    follow();
    busy(false);
    sending.hidden = true;
    if (last.finished || (request.status && !isLines() && showPage(request.responseText))) return;
    report.querySelector(".actions")?.remove();
    const why = last.error ?? (request.status && !isLines() ? "It was refused. Reload this page." : "The connection was lost.");
    const next = last.markup && !last.error ? "If it has stopped, import" : "Import";
    stopped.textContent = `${why} What was stored stays. ${next} the same file again to go on.`;
    stopped.hidden = false;
  };
  busy(true);
  for (const old of form.querySelectorAll(".problem")) old.remove();
  for (const input of form.querySelectorAll("[aria-invalid]")) input.removeAttribute("aria-invalid");
  report.replaceChildren();
  stopped.hidden = true;
  sending.hidden = false;
  request.open("POST", location.href);
  request.setRequestHeader("Accept", "application/x-ndjson");
  request.send(body);
});

async function keepUpToDate() {
  const { pulse, pulseFrom } = document.querySelector("[data-pulse]")?.dataset ?? {};
  if (!pulse) return;
  try {
    const answer = document.hidden ? null : await fetch(pulseFrom, { redirect: "manual" });
    // The sign-in has ended, and the page that says so has to be loaded whole.
    if (answer && !answer.ok && answer.status < 500) return location.reload();
    if (answer?.ok && (await answer.text()) !== pulse) showPage(await (await fetch(location.href)).text());
  } catch {
    // The server may be restarting, and the next poll will tell.
  }
  setTimeout(keepUpToDate, POLL_MILLISECONDS);
}

function showPage(markup) {
  const fresh = new DOMParser().parseFromString(markup, "text/html").querySelector("main.page");
  if (fresh) document.querySelector("main.page").replaceWith(fresh);
  showLocalTimes();
  return Boolean(fresh);
}
setTimeout(keepUpToDate, POLL_MILLISECONDS);
