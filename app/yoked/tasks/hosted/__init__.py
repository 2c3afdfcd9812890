"""An experiment that a lab has uploaded. Its own code decides what is shown, and when it ends."""
