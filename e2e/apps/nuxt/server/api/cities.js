import { searchUpstream } from "#shared/governor.js";

export default defineEventHandler((event) => searchUpstream(getQuery(event).q));
