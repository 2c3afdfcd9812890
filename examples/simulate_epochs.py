"""Makes up MEG epochs for an export, to try `yoked brain` before there is a recording.

    python examples/simulate_epochs.py EXPORT FOLDER

They are noise, with the first model's distances added over the back of the head from 200 to
400 ms. The files are marked as simulated, and so is any analysis of them.
"""

import sys
from pathlib import Path

from yoked import api
from yoked.brain.synthetic import Effect, meg_info, simulate_epochs

export, folder = sys.argv[1], Path(sys.argv[2])
folder.mkdir(parents=True, exist_ok=True)
dataset, info = api.load(export), meg_info(sfreq=50)
effect = Effect(channel="MEG 2113", start_s=0.2, end_s=0.4)
for session in dataset.sessions:
    if session.complete:
        epochs = simulate_epochs(dataset.task_of(session), session.data, info, effect=effect)
        epochs.save(folder / f"{session.facts.participant}-epo.fif", verbose="error")
