"""Sessions in the lab: their equipment, their markers, and the way to Lab Streaming Layer."""

DEFAULT_MARKER_PORT = 8765
