"""Any model on any task: training, default results, sweeps and plans. It needs no database."""
