import { call, find, highlight, notify, save, serverInfo, showAction } from "./shared.js";

const PAGE = 20; // comments shown at a time; explaining one costs many times its score
const BATCH_TEXTS = 100;
const BATCH_CHARACTERS = 30_000;
const RANKS = { hide: 2, review: 1, allow: 0 };
let info;
// Each comment is a result, with its `card`, whether it was `abusive` before, and its `answers`.
let file = { comments: [], shown: 0, current: 0, history: [], note: "" };
let writes = Promise.resolve(); // one at a time, so that an undo follows its answer

async function open() {
  const [chosen] = find("#file").files;
  if (!chosen) return;
  const own = (file = { comments: [], shown: 0, current: 0, history: [], note: "Reading…" });
  find("#comments").replaceChildren();
  notify("");
  showProgress();
  const query = new URLSearchParams({ name: chosen.name });
  for (const field of document.querySelectorAll("#reading [name]")) query.set(field.name, field.value);
  let texts;
  try {
    ({ texts } = await call(`v1/comments?${query}`, chosen));
  } catch (error) {
    find("#reading").open ||= error.status === 400;
    return fail(own, "Not read.", error, open);
  }
  const written = texts.filter((text) => text.trim());
  const distinct = [...new Set(written)];
  const left = [[texts.length - written.length, "empty"], [written.length - distinct.length, "repeated"]];
  const leftOut = left.filter(([count]) => count).map(([count, why]) => `${count} ${why}`).join(" and ");
  await score(own, distinct, [], leftOut && `Left out: ${leftOut}.`);
}

function fail(own, note, error, retry) {
  if (own !== file) return;
  own.note = note;
  showProgress();
  notify(error.message, retry);
}

// After a failure, it goes on from the `results` that it has.
async function score(own, texts, results, note) {
  notify("");
  while (own === file && results.length < texts.length) {
    own.note = `Scoring: ${results.length} of ${texts.length}…`;
    showProgress();
    try {
      results.push(...(await call("v1/predict", { texts: batch(texts, results.length) })).results);
    } catch (error) {
      return fail(own, "Not all were scored.", error, () => score(own, texts, results, note));
    }
  }
  if (own !== file) return;
  const comments = results.map(asComment).sort((a, b) => RANKS[b.action] - RANKS[a.action] || b.worst - a.worst);
  Object.assign(own, { comments, note: comments.length ? note : "The file has no comments." });
  showMore();
  moveTo(Math.max(comments.findIndex((comment) => answerOf(comment) === undefined), 0));
}

function batch(texts, start) {
  let size = 0;
  const fits = (text, place) => (size += text.length) <= BATCH_CHARACTERS || place === 0;
  return texts.slice(start, start + BATCH_TEXTS).filter(fits);
}

function asComment(result) {
  const [label, worst] = Object.entries(result.scores).reduce((a, b) => (b[1] > a[1] ? b : a));
  const given = result.correction ?? {};
  const abusive = Object.values(given).some((value) => value >= 0.5);
  const action = result.action ?? (result.flagged ? "review" : "allow");
  const reason = result.reason ?? `${label} ${worst.toFixed(2)}`;
  const answers = abusive || info.overall in given ? [abusive] : [];
  return { ...result, action, reason, worst, answers, saving: 0 };
}

const answerOf = (comment) => comment.answers.at(-1);

function showMore() {
  const added = file.comments.slice(file.shown, file.shown + PAGE);
  for (const comment of added) {
    const place = file.shown++;
    const card = (comment.card = find("li", find("#card").content).cloneNode(true));
    showAction(find(".action", card), comment.action);
    find(".reason", card).textContent = comment.reason;
    find(".text", card).textContent = comment.text;
    for (const button of card.querySelectorAll("button")) {
      button.ariaLabel = `${button.textContent}: comment ${place + 1}`;
      button.disabled = !info.feedback;
      button.onclick = () => answer(place, button.value === "1");
    }
    card.addEventListener("focusin", () => select(place));
    find("#comments").append(card);
    showAnswer(comment);
  }
  showProgress();
  explain(file, added.filter((comment) => comment.action !== "allow"));
}

async function explain(own, comments) {
  while (own === file && comments.length) {
    const texts = batch(comments.map((comment) => comment.text), 0);
    const asked = comments.splice(0, texts.length);
    try {
      for (const [place, { text, spans }] of (await call("v1/predict", { texts, explain: true })).results.entries()) {
        const { card, scores } = asked[place];
        const highest = Math.max(...spans.map((span) => scores[span.label]));
        highlight(find(".text", card), text, spans.filter((span) => scores[span.label] >= highest / 2));
      }
    } catch (error) {
      if (own === file) notify(`Some have no highlights. ${error.message}`, () => (notify(""), explain(own, asked)));
    }
  }
}

function select(place) {
  file.comments[file.current]?.card?.removeAttribute("aria-current");
  file.current = place;
  file.comments[place].card.ariaCurrent = true;
}

function moveTo(place) {
  if (!file.comments[place]) return;
  while (file.shown <= place) showMore();
  select(place);
  file.comments[place].card.focus({ preventScroll: true });
  file.comments[place].card.scrollIntoView({ block: "nearest" });
}

// The card says "Saving…" until the server has the change, and shows only answers that it has.
function write(comment, change, failed, retry) {
  comment.saving++;
  showAnswer(comment);
  showProgress();
  writes = writes.then(async () => {
    try {
      await change();
      comment.failed = "";
    } catch (error) {
      comment.failed = failed;
      notify(`${failed} ${error.message}`, () => (notify(""), retry()));
    }
    comment.saving--;
    showAnswer(comment);
    showProgress();
  });
}

function answer(place, abusive) {
  const [own, comment] = [file, file.comments[place]];
  if (!comment || !info.feedback) return;
  const labels = abusive ? { [info.overall]: 1 } : Object.fromEntries(info.thresholds.map(([label]) => [label, 0]));
  const step = { comment, place, saved: false };
  own.history.push(step);
  const change = async () => {
    try {
      if (answerOf(comment) === abusive) return;
      await save(comment.text, labels);
      comment.answers.push(abusive);
      step.saved = true;
    } finally {
      if (!step.saved) own.history = own.history.filter((other) => other !== step);
    }
  };
  write(comment, change, "Not saved.", () => own === file && answer(place, abusive));
  moveTo(place + 1);
}

function undo() {
  const [own, step] = [file, file.history.pop()];
  if (!step) return;
  const change = async () => {
    if (!step.saved) return;
    try {
      await call("v1/feedback/undo", { text: step.comment.text });
    } catch (error) {
      own.history.push(step);
      throw error;
    }
    step.comment.answers.pop();
  };
  write(step.comment, change, "Not undone.", undo);
  moveTo(step.place);
}

function showAnswer(comment) {
  const given = answerOf(comment);
  for (const button of comment.card.querySelectorAll("button")) button.ariaPressed = given === (button.value === "1");
  const state = find(".state", comment.card);
  state.textContent = comment.saving ? "Saving…" : comment.failed || (given === undefined ? "" : "Saved");
  state.classList.toggle("flagged", !comment.saving && Boolean(comment.failed));
}

function showProgress() {
  const { comments, shown, history, note } = file;
  const answered = comments.filter((comment) => answerOf(comment) !== undefined).length;
  const count = comments.length ? `${answered} of ${comments.length} answered.` : "";
  find("#progress").textContent = `${count} ${note}`.trim();
  Object.assign(find("#undo"), { hidden: !comments.length, disabled: !history.length });
  find("#more").hidden = shown >= comments.length;
}

const KEYS = {
  y: () => answer(file.current, true),
  n: () => answer(file.current, false),
  j: () => moveTo(file.current + 1),
  k: () => moveTo(file.current - 1),
  u: undo,
};

info = await serverInfo();
document.onkeydown = (event) => {
  const key = event.key.toLowerCase();
  const typing = event.target.matches("input:not([type=file]), select");
  const held = event.repeat && "ynu".includes(key); // it would answer comments that nobody has read
  if (!(typing || held || event.ctrlKey || event.metaKey || event.altKey)) KEYS[key]?.();
};
window.onbeforeunload = (event) => void (file.comments.some((comment) => comment.saving) && event.preventDefault());
find("#file").onchange = find("#reading").onchange = open;
find("#key").onchange = () => find("#retry").onclick?.();
find("#undo").onclick = undo;
find("#more").onclick = showMore;
open();
