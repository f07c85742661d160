import { searchUpstream } from "../lib/governor.js";
import { Search } from "./search.jsx";

export default async function Page({ searchParams }) {
  const { q } = await searchParams;
  return (
    <>
      <p>{await searchUpstream(q)}</p>
      <Search />
    </>
  );
}
