"""What the splitter knows about words. `scripts/learn_splitter.py` learns most of it from text."""

import json
from pathlib import Path

_LEARNT = json.loads(Path(__file__).with_name("learnt.json").read_bytes())

# In lower case: words that are seldom capitalised inside a sentence; and those like `vitamin D`.
STARTERS, LETTERED = (frozenset(_LEARNT[name].split()) for name in ("starters", "lettered"))

# Titles stand before a name, so their full stop never ends a sentence.
TITLES = frozenset(
    "Adm Atty Brig Capt Cmdr Col Cpl Det Dr Drs Fr Ft Gen Gov Hon Insp Lt Maj Messrs Mr Mrs Ms Mt "
    "Pres Prof Pvt Rep Reps Rev Sen Sens Sgt St Supt mr mrs dr cf vs viz approx "
    "MR MRS DR GEN GOV PROF SEN ST".split()
)
# Beside the learnt ones, those that are too often written without their full stop to be learnt.
ABBREVIATIONS = TITLES.union(
    _LEARNT["abbreviations"].split(),
    "Mar Jun Jul Mon Tue Tues Thu Thur Thurs Fri Assn Ave Blvd Bros Cos Esq Mfg Rd Univ Conn Kan "
    "Eqs Figs Refs al ca dept eg esp etc ext ft ie inc lbs oz sq v".split(),
    "ABCDEFGHJKLMNOPQRSTUVWXYZ",
)
# The commonest starters, which count even where a capital is usual, as after a line break.
OPENERS = frozenset(
    "A After All Also Although An And Another As At Because Before Both But By Despite During "
    "Each For From He Her Here His How However I If In It Its Many Meanwhile Most My Now On Our "
    "Please She Since So Some That The Their Then There These They This Those Thus To We What "
    "When Where Which While Who Why With Yet You Your".split()
)
