const find = (selector, root = document) => root.querySelector(selector);
const rows = new Map();
let result = null;
let latest = 0;
let timer;

async function post(path, body) {
  const headers = { "Content-Type": "application/json", Authorization: `Bearer ${find("#key").value}` };
  const response = await fetch(path, { method: "POST", headers, body: JSON.stringify(body) });
  if (response.status === 401) find("#key-row").hidden = false;
  const reply = await response.json();
  if (!response.ok) throw new Error(reply.error);
  return reply;
}

async function score() {
  const number = ++latest;
  const text = find("#comment").value;
  let found = null;
  let notice = "";
  try {
    if (text) [found] = (await post("v1/predict", { texts: [text], explain: true })).results;
  } catch (error) {
    notice = error.message;
  }
  if (number !== latest) return; // a newer text is on its way
  result = found;
  find("#notice").textContent = notice;
  show();
}

async function correct(label, value) {
  try {
    await post("v1/feedback", { text: result.text, labels: { [label]: value } });
    find("#notice").textContent = `Saved: ${label} is ${value ? "yes" : "no"}.`;
  } catch (error) {
    find("#notice").textContent = error.message;
  }
}

function show() {
  const flagged = [];
  for (const [label, row] of rows) {
    const value = result?.scores[label];
    const threshold = find("input", row).valueAsNumber;
    find("progress", row).value = value ?? 0;
    find(".score", row).textContent = value?.toFixed(2) ?? "";
    find("output", row).textContent = threshold.toFixed(2);
    if (row.classList.toggle("flagged", threshold < 1 && value >= threshold)) flagged.push(label);
    for (const button of row.querySelectorAll("button")) button.disabled = !result;
  }
  const verdict = flagged.length ? `Flagged for ${flagged.join(", ")}.` : "Not flagged.";
  find("#verdict").textContent = result ? verdict : "";
  find("#verdict").classList.toggle("flagged", flagged.length > 0);
  highlight(result?.text ?? "", result?.spans.filter((span) => flagged.includes(span.label)) ?? []);
}

function highlight(text, spans) {
  const characters = [...text]; // spans count code points
  const piece = (start, end) => characters.slice(start, end).join("");
  const nodes = [];
  let done = 0;
  for (const { start, end } of spans) {
    if (end <= done) continue;
    const mark = document.createElement("mark");
    mark.textContent = piece(Math.max(start, done), end);
    nodes.push(piece(done, start), mark);
    done = end;
  }
  find("#marked").replaceChildren(...nodes, piece(done));
}

const info = await (await fetch("v1/info")).json();
for (const [label, threshold] of info.thresholds) {
  const row = find("tr", find("#row").content).cloneNode(true);
  find("th", row).textContent = label;
  Object.assign(find("input", row), { value: threshold, ariaLabel: `Threshold for ${label}`, oninput: show });
  for (const button of row.querySelectorAll("button")) {
    button.onclick = () => correct(label, Number(button.value));
  }
  rows.set(label, find("#labels").appendChild(row));
}
for (const cell of document.querySelectorAll(".correct")) cell.hidden = !info.feedback;
find("#comment").oninput = find("#key").oninput = () => {
  clearTimeout(timer);
  timer = setTimeout(score, 150);
};
score();
