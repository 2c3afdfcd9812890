"""Sets MEG and EEG recordings against models and twins. MNE loads only when it is used."""

PERMUTATIONS = 1000
RADIUS_MM = 40.0
