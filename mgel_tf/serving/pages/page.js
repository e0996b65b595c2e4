import { call, find, highlight, notify, save, serverInfo, showAction } from "./shared.js";

const TYPING_MS = 150;
const rows = new Map();
let info;
let result = null; // always that of the text in the box
let status = "";
let latest = 0;
let timer;

function forget() {
  clearTimeout(timer);
  latest++;
  result = null;
  status = find("#comment").value ? "Scoring…" : "";
  notify("");
  show();
}

async function score() {
  const number = ++latest;
  const text = find("#comment").value;
  if (!text) return;
  try {
    const reply = await call("v1/predict", { texts: [text], explain: true });
    if (reply.version !== info.version) await describeModel();
    if (number === latest) [result] = reply.results;
  } catch (error) {
    if (number !== latest) return;
    [result, status] = [null, "Not scored."];
    notify(error.message, rescore);
  }
  show();
}

function rescore() {
  forget();
  timer = setTimeout(score, TYPING_MS);
}

async function correct(text, label, value) {
  const answer = `${label} is ${value ? "yes" : "no"}`;
  notify("Saving…");
  try {
    await save(text, { [label]: value });
  } catch (error) {
    return notify(`Not saved. ${error.message}`, () => correct(text, label, value));
  }
  if (text !== find("#comment").value) return notify(`Saved for the earlier comment: ${answer}.`);
  notify(`Saved: ${answer}.`);
  if (result) result.correction = { ...result.correction, [label]: value };
  show();
  await score(); // the answer counts at once
}

function show() {
  const flagged = [];
  for (const [label, row] of rows) {
    const value = result?.scores[label];
    const threshold = find("input", row).valueAsNumber;
    const given = result?.correction?.[label];
    find("progress", row).value = value ?? 0;
    find(".score", row).textContent = value?.toFixed(2) ?? "";
    find("output", row).textContent = threshold.toFixed(2);
    if (row.classList.toggle("flagged", threshold < 1 && value >= threshold)) flagged.push(label);
    for (const button of row.querySelectorAll("button")) {
      button.disabled = !result || !info.feedback;
      button.ariaPressed = given !== undefined && given >= 0.5 === (button.value === "1");
    }
  }
  const clean = (result?.action ?? "allow") === "allow" ? "Not flagged." : "No score flags it.";
  const verdict = flagged.length ? `Flagged for ${flagged.join(", ")}.` : clean;
  find("#verdict").textContent = result ? verdict : status;
  find("#verdict").classList.toggle("flagged", flagged.length > 0);
  showAction(find("#action"), result?.action);
  find("#reason").textContent = result?.reason ?? "";
  const spans = result?.spans.filter((span) => flagged.includes(span.label)) ?? [];
  highlight(find("#marked"), result?.text ?? "", spans);
}

async function describeModel() {
  info = await serverInfo();
  rows.clear();
  for (const [label, threshold] of info.thresholds) {
    const row = find("li", find("#row").content).cloneNode(true);
    find(".name", row).textContent = label;
    find("progress", row).ariaLabel = `Score for ${label}`;
    Object.assign(find("input", row), { value: threshold, ariaLabel: `Threshold for ${label}`, oninput: show });
    for (const button of row.querySelectorAll("button")) {
      button.ariaLabel = `${button.textContent} for ${label}`;
      button.onclick = () => correct(result.text, label, Number(button.value));
    }
    rows.set(label, row);
  }
  find("#labels").replaceChildren(...rows.values());
}

await describeModel();
find("#comment").oninput = find("#key").oninput = rescore;
rescore();
