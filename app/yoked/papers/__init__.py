"""What is particular to a published paper: its values, figures, simulations and files."""
