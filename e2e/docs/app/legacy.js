// A page that never calls fetch. Each function loads a URL in its own way, and gives "ok" if that worked.
import htmx from "htmx.org";
import $ from "jquery";

export async function control() {
  const taken = new Promise((resolve) => navigator.serviceWorker.addEventListener("controllerchange", resolve));
  await navigator.serviceWorker.register("/service-worker.js", { type: "module" });
  await taken;
}

const settled = (target, read) =>
  new Promise((resolve) => {
    target.onload = () => resolve(read());
    target.onerror = () => resolve("error");
  });

/** Uploads a form with a file, and says whether its progress was reported. */
export function upload(url) {
  const form = new FormData();
  form.set("file", new Blob([new Uint8Array(100_000)]));
  const xhr = new XMLHttpRequest();
  let reported = false;
  xhr.upload.onprogress = () => {
    reported = true;
  };
  xhr.open("POST", url);
  xhr.send(form);
  return settled(xhr, () => reported);
}

export const ways = {
  xhr(url) {
    const xhr = new XMLHttpRequest();
    xhr.open("GET", url);
    xhr.send();
    return settled(xhr, () => xhr.responseText);
  },
  jquery: (url) => $.post(url, { answer: "ok" }).catch(() => "error"),
  async htmx(url) {
    const target = document.body.appendChild(document.createElement("div"));
    await htmx.ajax("GET", url, { source: target, target });
    return target.textContent;
  },
  image: (url) => settled(Object.assign(new Image(), { src: `${url}.svg` }), () => "ok"),
};
