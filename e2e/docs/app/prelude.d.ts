// What an example may use without declaring it.
declare const createGovernor: typeof import("flyball").createGovernor;
declare const bindSearch: typeof import("flyball").bindSearch;
declare const GovernorError: typeof import("flyball").GovernorError;
declare const SearchError: typeof import("flyball").SearchError;
declare const governor: import("flyball").Governor;
declare const input: HTMLInputElement;
declare const url: string;
declare const urls: string[];
declare const body: string;
declare const q: string;
declare const signal: AbortSignal;

declare module "*.wasm" {
  const url: string;
  export default url;
}
