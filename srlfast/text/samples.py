"""A few varied sentences, written for srlfast, on which fast paths meet the reference."""

SAMPLES = tuple(
    tuple(sentence.split())
    for sentence in (
        "Go",
        "Mia fixed the fence .",
        "Why did n't they give the money back ?",
        "The soup was too cold to eat , so we sent it back and left early .",
        "Their refusal to pay angered the owner , who had repaired the roof himself last winter .",
        "Shares of Norhaven Freight fell 12.5 % on Tuesday after the company said that it would "
        "close two depots and cut about 400 jobs by March .",
        '" We have never seen the river rise this fast , " a spokeswoman told reporters , adding '
        "that crews were still trying to reach several villages which had been cut off overnight "
        "when the only bridge in the valley gave way .",
        "please call me asap if u can make it , thanks !!",
        "Cells that lacked the enzyme divided more slowly ( Fig. 3 ) , suggesting a key role .",
    )
)
