/** Text takes the host's colour, and the bars suit light and dark backgrounds alike. */
export const styles = `
:host {
  display: block;
  font-size: 12px;
  line-height: 18px;
  font-variant-numeric: tabular-nums;
  --soft: color-mix(in srgb, currentColor 72%, transparent);
  --rule: color-mix(in srgb, currentColor 9%, transparent);
}
:host([hidden]) { display: none; }
.timeline { min-width: 240px; container-type: inline-size; }
p, ol { margin: 0; padding: 0; }
.calls { position: relative; height: calc(var(--rows) * 28px); list-style: none; }
.calls:not(:empty) { background: linear-gradient(transparent 18px, var(--rule) 0 24px, transparent 0) 0 0 / 100% 28px; }
.calls:empty::before {
  content: "No calls yet";
  position: absolute;
  inset: 0 0 4px;
  display: grid;
  place-items: center;
  border: 1px dashed color-mix(in srgb, currentColor 25%, transparent);
  border-radius: 8px;
  color: var(--soft);
}
li { display: grid; grid-template: 18px 6px / minmax(25%, 1fr) auto; column-gap: 12px; height: 28px; }
.name, .state { overflow: hidden; white-space: nowrap; text-overflow: ellipsis; }
.state, li.cancelled .name, .axis, .legend, .scopes { color: var(--soft); }
li.open .state, li.refused .state, li.failed .state { color: inherit; font-weight: 600; }
.track { position: relative; grid-column: 1 / -1; }
i { min-width: 4px; height: 6px; border-radius: 3px; forced-color-adjust: none; }
.track i { position: absolute; }
i.debouncing { background: #a78bfa; }
i.queued { background: #94a3b8; }
i.in-flight { background: #14a89a; }
i.retrying { background: #f0a820; }
i.refused { background: #ef5350; }
i.cancelled { min-width: 2px; width: 2px; height: 10px; margin-top: -2px; background: currentColor; }
.axis { display: flex; justify-content: space-between; font-size: 11px; }
.legend { display: flex; flex-wrap: wrap; justify-content: space-between; gap: 0 6px; max-width: 420px; margin-top: 4px; font-size: 11px; }
@container (width < 345px) { .legend { display: grid; grid-template-columns: repeat(3, 1fr); } }
.legend span { display: flex; align-items: center; gap: 3px; }
.legend i:not(.cancelled) { width: 6px; }
.waits { margin-top: 8px; padding-top: 8px; border-top: 1px solid var(--rule); font-weight: 600; }
.scopes { overflow-wrap: anywhere; }
.scopes b { font-weight: 600; }
`;
