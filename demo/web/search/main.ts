import { type DevtoolsElement, defineDevtools } from "flyball/devtools";
import { type City, placeOf } from "../api.js";
import { find, show } from "../dom.js";
import { BookingForm } from "./booking-form.js";
import { draftListeners } from "./drafts.js";
import { governor } from "./governor.js";
import { NoteBox } from "./note-box.js";
import { startSearch } from "./search.js";
import { listUnsaved } from "./unsaved.js";

const bookings = new BookingForm();
const note = new NoteBox();
let shown: City | undefined;

function openCity(city: City) {
  shown = city;
  history.replaceState({ city }, ""); // A reload comes back to it.
  show(find("#city-name"), city.name);
  const people = city.population > 0 ? ` · ${city.population.toLocaleString("en")} people` : "";
  show(find("#city-facts"), placeOf(city) + people);
  find("#city").hidden = false;
  note.open(city.id);
  bookings.open(city);
  listUnsaved(city, openCity);
}

/** The first click may have put another button under the pointer: Book, say, which the list of cities had covered. */
function dropSecondClick(event: MouseEvent) {
  if (event.detail < 2 || !(event.target instanceof HTMLButtonElement)) return;
  event.preventDefault();
  event.stopPropagation();
}

addEventListener("click", dropSecondClick, { capture: true });
draftListeners.add(() => listUnsaved(shown, openCity));
startSearch(openCity);
if (history.state?.city) openCity(history.state.city);

defineDevtools();
find<DevtoolsElement>("flyball-devtools").governor = governor;
