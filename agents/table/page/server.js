// Talking to the server. Any request may be repeated, so a lost one is sent again.

const RETRY_MS = 1500;
const TIMEOUT_MS = 30000;

export const session = { token: "" };

class Refused extends Error {
  constructor(status, message) {
    super(message);
    this.status = status;
  }
}

export function sleep(milliseconds) {
  return new Promise((resolve) => setTimeout(resolve, milliseconds));
}

export function complain(text) {
  const banner = document.getElementById("trouble");
  banner.textContent = text;
  banner.hidden = !text;
}

/** It is sent until it is answered, or until it is no longer wanted. */
export async function ask(name, body = {}, isWanted = () => true) {
  for (let tries = 0; isWanted(); tries++) {
    const { status, data } = await attempt(name, body);
    if (!isWanted()) break;
    if (data && tries) complain("");
    if (status === 200) return data;
    if (data) throw new Refused(status, data.error);
    complain("The server has not answered yet. Trying again…");
    await sleep(RETRY_MS);
  }
}

/** With `keepalive`, it is sent though the page is closing. */
export async function attempt(name, body = {}, keepalive = false) {
  const timeout = new AbortController();
  const timer = setTimeout(() => timeout.abort(), TIMEOUT_MS);
  try {
    const response = await fetch(`api/${name}`, {
      method: "POST",
      headers: { Authorization: `Bearer ${session.token}`, "Content-Type": "application/json" },
      body: JSON.stringify(body),
      signal: timeout.signal,
      keepalive,
    });
    return { status: response.status, data: await response.json() };
  } catch {
    return {}; // no answer, or a proxy's error page
  } finally {
    clearTimeout(timer);
  }
}
