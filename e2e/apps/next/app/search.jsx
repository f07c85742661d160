"use client";
import { useSearch, useSnapshot } from "flyball/react";
import { useState } from "react";
import { governor, searchUrl } from "../lib/governor.js";

export function Search() {
  const [text, setText] = useState("");
  const { data, error, inputProps } = useSearch(text, { governor, url: searchUrl });
  const core = useSnapshot(governor, (snapshot) => snapshot.core);
  return (
    <main data-core={core}>
      <input aria-label="City" value={text} onChange={(event) => setText(event.target.value)} {...inputProps} />
      <output>{error ? `${error}` : data?.join()}</output>
    </main>
  );
}
