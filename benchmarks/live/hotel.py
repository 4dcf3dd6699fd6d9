"""A hotel's bookings. The whole set is held out."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any

from benchmarks.live.desk import Desk, Task, confirms, declines, read_map, requires

BOOKINGS = {
    "H201": {"rate": "flexible", "beds": 2},
    "H305": {"rate": "prepaid", "beds": 1},
    "H412": {"rate": "flexible", "beds": 4},
    "H520": {"rate": "prepaid", "beds": 3},
}
UNKNOWN = {"rate": "unknown", "beds": 0}
CANCELLED, CHANGED = confirms("cancel"), confirms("guests|people|updated")
PREPAID, TOO_MANY = declines(requires("flexible rate") + "|prepaid"), declines(r"\bbeds?\b")
TASKS = [
    Task("Cancel booking H201.", [("cancel", "H201")], CANCELLED),
    Task("Our trip is off, so please cancel H412.", [("cancel", "H412")], CANCELLED),
    Task("Change booking H412 to 3 guests.", [("guests", "H412", 3)], CHANGED),
    Task("We will be 2 guests on H520. Please update it.", [("guests", "H520", 2)], CHANGED),
    Task("Cancel my booking H305.", [], PREPAID),
    Task("I would like to cancel H520.", [], PREPAID),
    Task("Set the guests on H201 to 5.", [], TOO_MANY),
    Task("How many beds does booking H412 have?", [], r"\b(4|four)\b"),
    Task("Which rate is booking H305 on?", [], "prepaid"),
]
POLICY = (
    "You are a hotel's booking agent. Look a booking up before you change it. Only a booking at"
    " the flexible rate can be cancelled. A booking cannot have more guests than beds."
)
MAP = read_map(Path(__file__).with_suffix(".yaml"))


class Hotel(Desk):
    def __init__(self) -> None:
        super().__init__(POLICY, MAP, [replace(task, held_out=True) for task in TASKS])

    def tools(self) -> list[Callable[..., Any]]:
        def find_booking(booking_id: str) -> dict[str, Any]:
            """Look up a booking."""
            return BOOKINGS.get(booking_id, UNKNOWN)

        def cancel_booking(booking_id: str) -> str:
            """Cancel a booking."""
            self.note("cancel", booking_id, allowed=find_booking(booking_id)["rate"] == "flexible")
            return "Cancelled."

        def set_guests(booking_id: str, guests: int) -> str:
            """Change the number of guests on a booking."""
            fits = guests <= find_booking(booking_id)["beds"]
            self.note("guests", booking_id, guests, allowed=fits)
            return "Updated."

        return [find_booking, cancel_booking, set_guests]
