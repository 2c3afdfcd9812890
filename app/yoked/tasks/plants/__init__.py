"""The plant/season dial task of Holton et al. (2025)."""
