import ky from "ky";
import debounce from "lodash.debounce";
import PQueue from "p-queue";
import { visit } from "./visit.js";

const queue = new PQueue({ concurrency: 6 });
const get = (url) => queue.add(() => ky(url).json());
const send = debounce((url, resolve) => resolve(get(url)), 300);
visit({ get, search: (url) => new Promise((resolve) => send(url, resolve)) });
