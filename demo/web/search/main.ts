import { type DevtoolsElement, defineDevtools } from "flyball/devtools";
import { type City, countryOf, newGovernor } from "../api.js";
import { find, show } from "../dom.js";
import { Bookings } from "./bookings.js";
import { NoteEditor } from "./note.js";
import { startSearch } from "./search.js";

// There is no sign-in: a booking names its account in its body.
const governor = newGovernor({ outbox: { owner: () => "", onOutcome: (outcome) => bookings.hear(outcome) } });
const bookings: Bookings = new Bookings(governor);
const note = new NoteEditor(governor);

function openCity(city: City) {
  history.replaceState({ city }, ""); // A reload comes back to it.
  show(find("#city-name"), city.name);
  const people = city.population > 0 ? ` · ${city.population.toLocaleString("en")} people` : "";
  show(find("#city-facts"), countryOf(city) + people);
  find("#city").hidden = false;
  note.open(city.id);
  bookings.city = city;
}

startSearch(governor, openCity);
if (history.state?.city) openCity(history.state.city);

defineDevtools();
find<DevtoolsElement>("flyball-devtools").governor = governor;
