"""The seed grow/die task of Menghi et al. (2025)."""
