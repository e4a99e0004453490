// Conveniences only: every page works without this script.

function signInFromFragment() {
  const token = new URLSearchParams(location.hash.slice(1)).get("token");
  if (!token) return;
  history.replaceState(null, "", location.pathname + location.search);
  const form = document.getElementById("sign-in");
  if (form) {
    form.elements.token.value = token;
    form.submit();
  }
}

function previewWhileTyping(form) {
  let timer, request;

  async function refresh() {
    request?.abort();
    request = new AbortController();
    const body = new URLSearchParams(new FormData(form));
    body.set("preview", "1");
    const response = await fetch(form.action, { method: "POST", body, signal: request.signal });
    const page = new DOMParser().parseFromString(await response.text(), "text/html");
    const shown = page.getElementById("preview") ?? page.querySelector("main");
    document.getElementById("preview").replaceChildren(...shown.childNodes);
  }

  form.addEventListener("input", () => {
    const { kind, when } = form.elements;
    when.placeholder = kind.selectedOptions[0].dataset.example;
    clearTimeout(timer);
    if (kind.value && !when.value.trim()) return;
    // A request that a later one has replaced is not an error.
    timer = setTimeout(() => refresh().catch(() => {}), 250);
  });
}

function closeWithEscape(menu) {
  menu.addEventListener("toggle", () => menu.open && menu.querySelector("[id]").focus());
  menu.addEventListener("keydown", (event) => {
    if (event.key !== "Escape") return;
    menu.open = false;
    menu.querySelector("summary").focus();
  });
}

// A double click on "Run now" must not ask for two runs.
function submitOnce(form) {
  let sent = false;
  form.addEventListener("submit", (event) => {
    if (sent) event.preventDefault();
    sent = true;
  });
  addEventListener("pageshow", () => (sent = false));
}

signInFromFragment();
addEventListener("hashchange", signInFromFragment);
document.querySelectorAll("#editor").forEach(previewWhileTyping);
document.querySelectorAll(".menu").forEach(closeWithEscape);
document.querySelectorAll("form[method=post]").forEach(submitOnce);
document.querySelector("[aria-invalid]")?.focus();
