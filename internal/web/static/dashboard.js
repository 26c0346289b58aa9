// Keeps a page live. What is marked data-live is replaced when the server's copy
// changes, and what is marked data-log follows that log.
"use strict";

const pageInterval = 1500;
const logInterval = 500;

const pause = (ms) => new Promise((resolve) => setTimeout(resolve, ms));

// get returns the reply and its text, or nothing while the server is away.
async function get(path) {
  try {
    // The origin leaves out a password in the address, which fetch would refuse.
    const reply = await fetch(location.origin + path, { signal: AbortSignal.timeout(30_000) });
    const text = await reply.text();
    document.getElementById("offline").hidden = reply.ok;
    return reply.ok ? { headers: reply.headers, text } : null;
  } catch {
    document.getElementById("offline").hidden = false;
    return null;
  }
}

async function follow(log) {
  for (let after = "0"; log.isConnected; await pause(logInterval)) {
    const reply = document.hidden ? null : await get(`${log.dataset.log}?after=${after}`);
    if (!reply) continue;
    log.classList.add("heard");
    if (reply.text) {
      const atEnd = log.scrollHeight - log.scrollTop - log.clientHeight < 40;
      log.append(reply.text);
      if (atEnd) log.scrollTop = log.scrollHeight;
    }
    if (reply.headers.get("Ralph-Log-Over") === "true") return;
    after = reply.headers.get("Ralph-Log-After");
  }
}

// swap puts fresh in old's place, and keeps the reader's: what is open, and
// what has the focus.
function swap(old, fresh) {
  const focused = old.contains(document.activeElement) && document.activeElement;
  old.replaceWith(fresh);
  for (const { id } of old.querySelectorAll("details[id][open]")) {
    document.getElementById(id)?.setAttribute("open", "");
  }
  const isTwin = (e) => e.tagName === focused.tagName && e.id === focused.id && e.href === focused.href;
  if (focused) [...fresh.querySelectorAll("a, summary, [tabindex]")].find(isTwin)?.focus({ preventScroll: true });
  fresh.querySelectorAll("[data-log]").forEach(follow);
}

async function refresh(served) {
  while (document.querySelector("[data-live]")) {
    await pause(pageInterval);
    const reply = document.hidden ? null : await get(location.pathname + location.search);
    if (!reply) continue;
    const page = new DOMParser().parseFromString(reply.text, "text/html");
    document.title = page.title;
    for (const old of document.querySelectorAll("[data-live]")) {
      const fresh = page.getElementById(old.id);
      const beingCopied = !getSelection().isCollapsed && getSelection().containsNode(old, true);
      if (fresh.outerHTML !== served.get(old.id) && !beingCopied) {
        served.set(old.id, fresh.outerHTML);
        swap(old, fresh);
      }
    }
  }
}

refresh(new Map([...document.querySelectorAll("[data-live]")].map((part) => [part.id, part.outerHTML])));
document.querySelectorAll("[data-log]").forEach(follow);
