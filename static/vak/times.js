const day = { day: "numeric", month: "short", year: "numeric" };
const time = { hour: "2-digit", minute: "2-digit" };
const minute = { ...day, ...time };
const exact = { ...minute, second: "2-digit", timeZoneName: "short" };
const styles = { day, minute, exact, time };

function showLocalTimes() {
  for (const element of document.querySelectorAll("time[data-style]")) {
    const at = new Date(element.dateTime);
    element.textContent = at.toLocaleString("en-GB", styles[element.dataset.style]);
    element.title = at.toLocaleString("en-GB", exact);
  }
}
showLocalTimes();
