import { SearchError } from "flyball";
import { useSearch, useSnapshot } from "flyball/react";
import { Profiler, useState } from "react";
import { hydrateRoot } from "react-dom/client";
import { renderToString } from "react-dom/server";
import { createRig, equal, lull, until } from "./rig.jsx";

function Box({ text, ...options }) {
  const { data, dataQuery, error, pending, inputProps } = useSearch(text, {
    url: (query) => `/${query}`,
    init: { debounce: 0 },
    ...options,
  });
  const failure = error instanceof SearchError ? error.response.status : error?.name;
  return (
    <p>
      <input value={text} readOnly {...inputProps} />
      {[dataQuery && `${dataQuery}=${data}`, failure, pending && "pending"].filter(Boolean).join(" ")}
    </p>
  );
}

function Status({ governor, select }) {
  return JSON.stringify(useSnapshot(governor, select));
}

const HOUR = 3_600_000;
const bubbles = { bubbles: true };
const enter = (init) => new KeyboardEvent("keydown", { key: "Enter", ...init, ...bubbles });
const composed = (data) => new InputEvent("input", { isComposing: true, data, ...bubbles });

export const cases = {
  async "mounting sends one request, and rendering again sends none"({ governor, render, sent, requests, shows }) {
    let calls = 0;
    governor.trace((event) => event === "called" && calls++);
    render(<Box governor={governor} text="a" />);
    await sent("/a");
    requests[0].answer(1);
    await shows("a=1");
    render(<Box governor={governor} text=" a " />);
    await lull();
    equal(calls, 1);
  },

  async "a result stands until the next, and a late one is dropped"({ governor, render, sent, requests, shows }) {
    render(<Box governor={governor} text="a" />);
    await sent("/a");
    requests[0].answer(1);
    await shows("a=1");
    const slow = Promise.withResolvers();
    let parsing = false;
    const parse = async (response) => {
      await response.json();
      parsing = true;
      return slow.promise;
    };
    render(<Box governor={governor} text="ab" parse={parse} />);
    await sent("/a", "/ab");
    requests[1].answer(2);
    await until(() => parsing, true);
    await shows("a=1 pending");
    render(<Box governor={governor} text="abc" />);
    await sent("/a", "/ab", "/abc");
    requests[2].answer(3);
    await shows("abc=3");
    slow.resolve(2);
    await lull();
    await shows("abc=3");
  },

  async "a key, blank text and unmounting each abort at once"({ governor, render, sent, requests }) {
    const nexts = [
      <Box key="box" governor={governor} text="next" init={{ debounce: HOUR }} />,
      <Box key="box" governor={governor} text=" " />,
      null,
    ];
    for (const [i, next] of nexts.entries()) {
      render(<Box key="box" governor={governor} text="a" />);
      await sent(...Array(i + 1).fill("/a"));
      render(next);
      await until(() => requests[i].signal.aborted, true);
    }
    await until(() => governor.snapshot().queued, 0);
  },

  async "a result does not return after the box was emptied"({ governor, render, sent, requests, shows, container }) {
    render(<Box governor={governor} text="a" />);
    await sent("/a");
    requests[0].answer(1);
    await shows("a=1");
    render(<Box governor={governor} text="" />);
    equal(container.textContent, "");
    render(<Box governor={governor} text="b" />);
    equal(container.textContent, "pending");
  },

  async "a new URL or body for the same text searches again"({ governor, render, sent, requests }) {
    render(<Box governor={governor} text="a" />);
    await sent("/a");
    for (const [i, body] of ["one", "two"].entries()) {
      const init = { method: "POST", readOnly: true, debounce: 0, body };
      render(<Box governor={governor} text="a" url={() => "/query"} init={init} />);
      await until(() => requests[i + 1]?.body, body);
    }
  },

  async "a failure is shown, and Enter tries again at once"({ governor, render, sent, requests, shows, fire }) {
    render(<Box governor={governor} text="a" init={{ debounce: HOUR }} />);
    await until(() => governor.snapshot().queued, 1);
    fire(enter());
    await sent("/a");
    requests[0].answer(null, { status: 500 });
    await shows("500");
    fire(enter());
    await shows("pending");
    await sent("/a", "/a");
    requests[1].answer(1);
    await shows("a=1");
  },

  async "a bad option is an error, and a cancelled key is none"({ governor, render, sent, shows }) {
    render(<Box governor={governor} text="a" init={{ debounce: -1 }} />);
    await shows("TypeError");
    render(<Box governor={governor} text="b" init={{ debounce: 0, latest: "mine" }} />);
    await sent("/b");
    governor.cancel("mine");
    await shows("");
  },

  async "a word is searched for as it is composed, and the Enter that commits it is no submit"(rig) {
    const { governor, render, sent, fire } = rig;
    const box = (text) => <Box governor={governor} text={text} init={{ debounce: HOUR }} />;
    render(box(""));
    fire(new CompositionEvent("compositionstart", bubbles));
    fire(composed("osl"));
    render(box("osl"));
    await until(() => governor.snapshot().queued, 1);
    fire(enter({ isComposing: true }));
    fire(new CompositionEvent("compositionend", bubbles));
    fire(enter({ keyCode: 229 }));
    await lull();
    await sent();
    fire(enter());
    await sent("/osl");
  },

  async "nothing is sent for a reading"({ governor, render, sent, fire }) {
    render(<Box governor={governor} text="" />);
    fire(new CompositionEvent("compositionstart", bubbles));
    for (const text of ["t", "to", "tokyo"]) {
      fire(new KeyboardEvent("keydown", { key: "Process", code: "KeyT", ...bubbles }));
      fire(composed(text));
      render(<Box governor={governor} text={text} />);
      await lull();
    }
    fire(new CompositionEvent("compositionend", bubbles));
    await sent("/tokyo");
  },

  async "emptying the box ends a composition that has no end event"({ governor, render, sent, shows, fire }) {
    render(<Box governor={governor} text="a" />);
    await sent("/a");
    fire(new CompositionEvent("compositionstart", bubbles));
    fire(composed("と"));
    render(<Box governor={governor} text="" />);
    await shows("");
    fire(new InputEvent("input", bubbles));
    render(<Box governor={governor} text="b" />);
    await sent("/a", "/b");
  },

  async "focus asks the warm URL"({ governor, render, sent, fire }) {
    render(<Box governor={governor} text="" warm="/level" />);
    fire(new FocusEvent("focusin", bubbles));
    await sent("/level");
  },

  async "two boxes do not supersede each other"({ governor, render, sent, requests, shows }) {
    render(["a", "b"].map((text) => <Box key={text} governor={governor} text={text} />));
    await sent("/a", "/b");
    for (const request of requests) request.answer(1);
    await shows("a=1b=1");
  },

  async "a selection may be an object"({ governor, render, shows }) {
    render(<Status governor={governor} select={({ inFlight }) => ({ inFlight })} />);
    const task = Promise.withResolvers();
    governor.run(() => task.promise);
    await shows('{"inFlight":1}');
    task.resolve();
    await shows('{"inFlight":0}');
  },

  async "an unchanged selection does not render"({ governor, render }) {
    let renders = 0;
    render(
      <Profiler id="status" onRender={() => renders++}>
        <Status governor={governor} select={({ core }) => core} />
      </Profiler>,
    );
    await lull();
    renders = 0;
    await governor.run(lull);
    await lull();
    equal(renders, 0);
  },

  async "a pause is seen to end with no further call"({ governor, render, sent, requests, container }) {
    const seen = new Set();
    const select = ({ scopes }) => {
      const paused = scopes.some((scope) => scope.pauseMs > 0);
      seen.add(paused);
      return paused;
    };
    render(<Status governor={governor} select={select} />);
    governor.fetch("/a", { retry: false });
    await sent("/a");
    requests[0].answer(null, { status: 429, headers: { "Retry-After": "1.5" } });
    await until(() => [seen.has(true), container.textContent], [true, "false"]);
  },

  async "hydration matches the server, and then catches up"({ governor, sent }) {
    const page = (
      <>
        <Box governor={governor} text="a" />
        <Status governor={governor} select={({ core }) => core} />
      </>
    );
    const container = document.createElement("div");
    container.innerHTML = renderToString(page);
    equal(container.textContent, 'pending"loading"');
    const root = hydrateRoot(container, page);
    await until(() => container.textContent, 'pending"ready"');
    await sent("/a");
    root.unmount();
  },
};

function TypedBox({ governor, asked }) {
  const [text, setText] = useState("");
  const fetch = (url, init) => asked.push(url) && governor.fetch(url, init);
  const [spy] = useState({ ...governor, fetch });
  const { inputProps } = useSearch(text, { governor: spy, url: (query) => query });
  return <input value={text} onChange={(event) => setText(event.target.value)} {...inputProps} />;
}

/** Focuses a box for the test to type in, and returns the list of what it searches for. */
export async function focusBox() {
  const { governor, render, container } = await createRig();
  const asked = [];
  render(<TypedBox governor={governor} asked={asked} />);
  container.querySelector("input").focus();
  return asked;
}

export async function run(name) {
  const rig = await createRig();
  try {
    await cases[name](rig);
  } finally {
    rig.close();
  }
  return true;
}
