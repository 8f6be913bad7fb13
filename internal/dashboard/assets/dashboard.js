// Fills the shell with the view of its own address, keeps that live, and sends its forms.

const [view, signIn, signOut, link, connection, failure] =
  ["view", "sign-in", "sign-out", "link", "connection", "failure"].map((id) => document.getElementById(id));
const dates = new Intl.DateTimeFormat(undefined, { dateStyle: "medium", timeStyle: "short" });
const unreachable = "The coordinator cannot be reached.";
const nothing = '<div class="card empty"><h1>Nothing to show</h1><p><a href="/">Go to the studies</a></p></div>';

// A Refusal is a reply that is not a success. Its status is 0 if there was no reply.
class Refusal extends Error {
  constructor(status, message) {
    super(message);
    this.status = status;
  }
}

// call makes a request with the session: a POST if there is a form.
async function call(path, form) {
  let response, text;
  try {
    response = await fetch(path, {
      method: form ? "POST" : "GET",
      body: form && new URLSearchParams(form),
      headers: { Authorization: `Bearer ${localStorage.session ?? ""}` },
      credentials: "omit",
    });
    text = await response.text();
  } catch {
    throw new Refusal(0, unreachable);
  }
  if (!response.ok) throw new Refusal(response.status, text.trim());
  return text;
}

// say shows a notice, or hides it. It is rewritten only if it changes, or a screen reader would repeat it.
function say(notice, text = "") {
  if (notice.textContent !== text) notice.textContent = text;
  notice.hidden = !text;
}

// morph makes the children of a node like those of fresh. It keeps the nodes that it can, and
// with them the focus, the selection, the scrolling and what has been typed.
function morph(node, fresh) {
  const children = [...fresh.childNodes];
  children.forEach((child, i) => {
    const old = node.childNodes[i];
    if (!old) node.append(child);
    else if (old.isEqualNode(child)) return;
    else if (old.nodeName !== child.nodeName || !old.attributes) old.replaceWith(child);
    else {
      for (const { name } of [...old.attributes]) if (!child.hasAttribute(name)) old.removeAttribute(name);
      for (const { name, value } of child.attributes) if (old.getAttribute(name) !== value) old.setAttribute(name, value);
      morph(old, child);
    }
  });
  while (node.childNodes[children.length]) node.lastChild.remove();
}

function show(html) {
  const fresh = document.createElement("template");
  fresh.innerHTML = html;
  for (const time of fresh.content.querySelectorAll("time[datetime]")) time.textContent = dates.format(new Date(time.dateTime));
  morph(view, fresh.content);
  document.title = [view.querySelector("h1")?.textContent, "bip"].filter(Boolean).join(" · ");
}

let timer, latest = 0;

// refresh fetches the view, and again in a second, or later if that is slow to make. A report is fetched once.
async function refresh() {
  const turn = ++latest, start = performance.now(), signedIn = Boolean(localStorage.session);
  clearTimeout(timer);
  signIn.hidden = signedIn;
  signOut.hidden = !signedIn;
  if (!signedIn) {
    show("");
    say(connection);
    return link.focus();
  }
  const reply = await call(`/api${location.pathname}${location.search}`).catch((refusal) => refusal);
  if (turn !== latest) return;
  const away = reply.status === 0 || reply.status > 500;
  view.classList.toggle("stale", away);
  if (reply.status === 401) {
    delete localStorage.session;
    say(failure, reply.message);
    return refresh();
  }
  if (!away) show(reply instanceof Refusal ? nothing : reply);
  say(connection, away ? `${unreachable} This page will carry on when it is back.` : reply.message);
  if (!document.hidden && !isStill()) timer = setTimeout(refresh, Math.max(1000, away ? 0 : 9 * (performance.now() - start)));
}

const isStill = () => view.querySelector("[data-still]") !== null;

let acting = false;

// act does one thing at a time for the user, and shows why if it fails.
async function act(action) {
  if (acting) return;
  document.body.ariaBusy = acting = true;
  await action().then(() => say(failure), (error) => say(failure, error.message));
  if (!isStill()) await refresh();
  document.body.ariaBusy = acting = false;
}

// redeem trades the ticket at the end of a link for a session.
function redeem(text) {
  return act(async () => {
    localStorage.session = await call("/api/session", { ticket: text.trim().split("ticket=").pop() });
  });
}

// takeTicket signs in with the ticket in the address, if there is one, and first removes it from there.
function takeTicket() {
  const { hash } = location;
  if (!hash.startsWith("#ticket=")) return false;
  history.replaceState(null, "", location.pathname + location.search);
  return redeem(hash);
}

signIn.addEventListener("submit", (event) => {
  event.preventDefault();
  redeem(link.value);
  signIn.reset();
});

signOut.addEventListener("click", () => {
  delete localStorage.session;
  refresh();
});

view.addEventListener("submit", (event) => {
  const { target: form, submitter } = event;
  if (form.method !== "post") return;
  event.preventDefault();
  act(() => call(form.action, new FormData(form, submitter)));
});

// A link cannot carry the session, so a download is fetched.
view.addEventListener("click", (event) => {
  const { id, href, download } = event.target;
  if (id !== "download") return;
  event.preventDefault();
  act(async () => {
    const file = URL.createObjectURL(new Blob([await call(href)], { type: "application/octet-stream" }));
    Object.assign(document.createElement("a"), { href: file, download }).click();
    URL.revokeObjectURL(file);
  });
});

addEventListener("hashchange", takeTicket);
addEventListener("storage", refresh); // another tab has signed in or out
document.addEventListener("visibilitychange", () => document.hidden || isStill() || refresh());
document.querySelector(`.top a[href="${location.pathname === "/workers" ? "/workers" : "/"}"]`).ariaCurrent = "true";
takeTicket() || refresh();
