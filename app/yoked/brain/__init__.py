"""Sets MEG and EEG recordings against models and twins. MNE loads only when it is used."""
