// What both pages need: calls that fail in plain words, a notice that stays in sight, highlights.
export const find = (selector, root = document) => root.querySelector(selector);
export const ACTIONS = { allow: "Allow", review: "Review", hide: "Hide" };
export const NOT_KEPT =
  "This server keeps no corrections. Start it with --feedback=FILE, or with a policy that names a file.";
const WAIT_SECONDS = 30;

export async function call(path, body) {
  const request = { signal: AbortSignal.timeout(1000 * WAIT_SECONDS) };
  if (body !== undefined) {
    const key = find("#key").value.trim();
    if (/[^ -~]/.test(key)) throw new Error("That API key has a character that no key has.");
    request.method = "POST";
    request.headers = { Authorization: `Bearer ${key}` };
    request.body = body instanceof Blob ? body : JSON.stringify(body);
  }
  let response, text;
  try {
    response = await fetch(path, request);
    text = await response.text();
  } catch (error) {
    const cause = request.signal.aborted ? `did not answer in ${WAIT_SECONDS} seconds` : "cannot be reached";
    throw new Error(`The server ${cause}. Check that it is running.`, { cause: error });
  }
  const reply = parsed(text);
  if (response.ok && reply) return reply;
  throw Object.assign(new Error(refusal(response.status, reply)), { status: response.status });
}

function parsed(text) {
  try {
    return JSON.parse(text);
  } catch {
    return null; // a proxy's own error page, say
  }
}

function refusal(status, reply) {
  if (status === 401) {
    find("#key-row").hidden = false;
    return find("#key").value ? "That API key is not valid." : "This server needs an API key. Enter it at the top.";
  }
  if (status === 429) return "The server is busy.";
  if (typeof reply?.error === "string") return `The server refused: ${reply.error.replace(/\.$/, "")}.`;
  return `The server could not answer (status ${status}).`;
}

export async function save(text, labels) {
  if (!(await call("v1/feedback", { text, labels })).stored) throw new Error(NOT_KEPT);
}

// With `retry`, it is an error, and has a button to try again.
export function notify(message, retry = null) {
  find("#notice").textContent = message;
  find("#notices").className = retry ? "failed" : "";
  find("#notices").hidden = !message;
  Object.assign(find("#retry"), { hidden: !retry, onclick: retry });
}

export async function serverInfo() {
  for (;;) {
    try {
      const info = await call("v1/info");
      notify("");
      find("#model").textContent = `The model is ${info.model}, version ${info.version}.`;
      Object.assign(find("#not-kept"), { hidden: info.feedback, textContent: NOT_KEPT });
      return info;
    } catch (error) {
      await new Promise((resolve) => notify(error.message, resolve));
    }
  }
}

export function highlight(box, text, spans) {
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
  box.replaceChildren(...nodes, piece(done));
  const first = find("mark", box); // a long comment scrolls in its box
  box.scrollTop = first ? first.offsetTop - box.clientHeight / 2 : 0;
}

export function showAction(badge, action) {
  badge.textContent = ACTIONS[action] ?? "";
  badge.className = `action ${action ?? ""}`;
  badge.hidden = !action;
}
