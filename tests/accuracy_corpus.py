"""Synthetic sentences with model-labelled frames, for the accuracy floor. Never train on them.

Each paragraph is a sentence, with one line for each main verb. Auxiliaries, nouns and adjectives
have no frames here.
"""

# ruff: noqa: E501

from support import labelled

_FRAMES = """
[ARG0 The harbour authority] [V raised] [ARG1 mooring fees] [ARG2 by six percent] [ARGM-TMP in March] .

[ARG0 A retired plumber from Leeds] [V won] [ARG1 the regional chess title] [ARGM-TMP on Sunday] .

[ARG0 The council] [ARGM-MOD will] [ARGM-NEG not] [V close] [ARG1 the library] [ARGM-TMP before the summer] .

[ARG1 Shares in the brewery] [V fell] [ARG2 12 percent] [ARG4 to 40 euros] [ARGM-TMP last week] .

[ARG1 The bridge] was [V built] [ARG0 by Italian engineers] [ARGM-TMP in 1931] .

[ARG0 Nadia] [V gave] [ARG2 her brother] [ARG1 a second - hand bicycle] .

[ARG0 We] [V sent] [ARG1 the signed contract] [ARG2 to your lawyer] [ARGM-TMP this morning] .

[ARG0 The inspector] [V said] [ARG1 that the kitchen lacked a working freezer] .
The inspector said that [ARG0 the kitchen] [V lacked] [ARG1 a working freezer] .

[ARG0 Two farmers] [V decided] [ARG1 to sell their land to a wind company] .
[ARG0 Two farmers] decided to [V sell] [ARG1 their land] [ARG2 to a wind company] .

[ARG0 The nurse] [R-ARG0 who] [V treated] [ARG1 my father] moved to Canada .
[ARG1 The nurse who treated my father] [V moved] [ARG2 to Canada] .

[ARGM-ADV If the river rises again] , [ARG0 the army] [ARGM-MOD may] [V evacuate] [ARG1 the village] .
If [ARG1 the river] [V rises] [ARGM-TMP again] , the army may evacuate the village .

[ARGM-DIS Please] [V put] [ARG1 the wet boots] [ARG2 in the garage] .

[ARGM-CAU Why] did [ARG0 the airline] [V cancel] [ARG1 our flight] ?

[ARG1 What] did [ARG0 you] [V buy] [ARGM-LOC at the market] ?

[ARG0 I] do [ARGM-NEG n't] [V think] [ARG1 the battery will survive the winter] .
I do n't think [ARG0 the battery] [ARGM-MOD will] [V survive] [ARG1 the winter] .

[ARG1 The soup] [V was] [ARG2 cold] , and the waiter ignored us .
The soup was cold , and [ARG0 the waiter] [V ignored] [ARG1 us] .

[ARG0 Researchers] [V measured] [ARG1 the depth of the ice] [ARGM-TMP every morning] .

[ARG0 The judge] [V ordered] [ARG1 the landlord] [ARG2 to return the deposit] .
The judge ordered [ARG0 the landlord] to [V return] [ARG1 the deposit] .

[ARG0 She] [ARGM-MNR carefully] [V removed] [ARG1 the label] [ARG2 from the jar] .

[ARG0 The company] has [V hired] [ARG1 ninety drivers] [ARGM-TMP since January] .

[ARG0 Omar] [V picked up] [ARG1 the children] [ARGM-TMP after lunch] .

[ARG0 They] [V shut] [ARG1 the factory] [ARGM-CAU because orders dropped] .
They shut the factory because [ARG1 orders] [V dropped] .

[ARG0 He] [V borrowed] [ARG1 a ladder] [ARGM-PRP to paint the ceiling] .
[ARG0 He] borrowed a ladder to [V paint] [ARG1 the ceiling] .

[ARG1 The museum] [V is] [ARG2 the oldest building in town] .

[ARG0 My sister] [V told] [ARG2 me] [ARG1 that she needed a new laptop] .
My sister told me that [ARG0 she] [V needed] [ARG1 a new laptop] .

[ARG1 " We expect long delays , "] [ARG0 a spokeswoman] [V said] [ARGM-TMP on Friday] .
" [ARG0 We] [V expect] [ARG1 long delays] , " a spokeswoman said on Friday .

[ARG1 Three climbers] were [V rescued] [ARGM-LOC near the summit] [ARGM-TMP yesterday] .

[ARG0 You] [ARGM-MOD should] [ARGM-NEG never] [V feed] [ARG1 chocolate] [ARG2 to a dog] .

[ARG0 The bank] [V refused] [ARG1 to explain the charge] .
[ARG0 The bank] refused to [V explain] [ARG1 the charge] .

[ARGM-DIS However] , [ARG0 the committee] [V rejected] [ARG1 both designs] .

[ARG0 Our neighbours] [V paid] [ARG1 900 dollars] [ARG3 for the piano] .

[ARG1 The price of copper] has [V doubled] [ARGM-TMP in five years] .

[ARGM-TMP When the alarm rang] , [ARG0 the guard] [V locked] [ARG1 the gate] .
When [ARG1 the alarm] [V rang] , the guard locked the gate .

[ARG0 The students] [V want] [ARG1 to visit the observatory] .
[ARG0 The students] want to [V visit] [ARG1 the observatory] .

[ARG1 The letter] [R-ARG1 that] [ARG0 Priya] [V wrote] arrived on Tuesday .
[ARG1 The letter that Priya wrote] [V arrived] [ARGM-TMP on Tuesday] .

[ARG0 The storm] [V destroyed] [ARG1 forty boats] and flooded the station .
[ARG0 The storm] destroyed forty boats and [V flooded] [ARG1 the station] .

[ARG0 I] [ARGM-MOD would] [ARGM-ADV definitely] [V recommend] [ARG1 this dentist] [ARG2 to anyone] .

[ARGM-MOD Can] [ARG0 you] [V show] [ARG2 me] [ARG1 the latest figures] [ARGM-TMP tomorrow] ?

[ARG0 The union] [V accused] [ARG1 the minister] [ARG2 of hiding the report] .
The union accused [ARG0 the minister] of [V hiding] [ARG1 the report] .

[ARG1 The old cinema] [V became] [ARG2 a supermarket] [ARGM-TMP in 2004] .

[ARG0 Volunteers] are [V planting] [ARG1 oak trees] [ARG2 along the canal] .

[ARG0 The mechanic] [V replaced] [ARG1 the belt] [ARG2 with a stronger one] .

[ARG0 We] [V waited] [ARG1 for the ferry] [ARGM-TMP for three hours] .

[ARG0 Her grandparents] [V live] [ARGM-LOC in a small flat above the bakery] .

[ARG0 The coach] [V asked] [ARG2 the players] [ARG1 to bring their passports] .
The coach asked [ARG0 the players] to [V bring] [ARG1 their passports] .

[ARG1 The meeting] [V ended] [ARGM-MNR abruptly] [ARGM-TMP at noon] .

[ARG0 Nobody] [V knows] [ARG1 who stole the painting] .
Nobody knows [ARG0 who] [V stole] [ARG1 the painting] .

[ARG0 The new software] [V helps] [ARG1 doctors find rare diseases] .
The new software helps [ARG0 doctors] [V find] [ARG1 rare diseases] .

[ARG0 The hotel] [V offered] [ARG3 us] [ARG1 a larger room] .

[ARG0 Police] [V arrested] [ARG1 a man] [ARGM-LOC at the airport] [ARGM-TMP on Monday night] .

[ARG1 These shoes] [V cost] [ARG2 more than my rent] .

[ARG0 The cat] [V jumped] [ARGM-DIR over the fence] and ate the fish .
[ARG0 The cat] jumped over the fence and [V ate] [ARG1 the fish] .

[ARG0 Lars] [V tried] [ARG1 to open the window] , but the handle broke .
[ARG0 Lars] tried to [V open] [ARG1 the window] , but the handle broke .
Lars tried to open the window , but [ARG1 the handle] [V broke] .

[ARG0 The government] [V plans] [ARG1 to reduce the tax on fuel next year] .
[ARG0 The government] plans to [V reduce] [ARG1 the tax on fuel] [ARGM-TMP next year] .

[ARG0 Most customers] [ARGM-TMP still] [V prefer] [ARG1 paper receipts] .

[ARG1 The vaccine] [ARGM-MOD must] be [V stored] [ARGM-LOC in a refrigerator] .

[ARG0 The author] [V describes] [ARG1 the city] [ARG2 as a giant machine] .

[ARG0 She] [V learned] [ARG1 Portuguese] [ARG2 from her aunt] .

[ARG0 The firm] [V received] [ARG1 two hundred complaints] [ARG2 from tenants] [ARGM-TMP in May] .

[ARGM-ADV Although he hates crowds] , [ARG0 Ben] [V attended] [ARG1 the festival] .
Although [ARG0 he] [V hates] [ARG1 crowds] , Ben attended the festival .

[ARG0 A faulty cable] [V caused] [ARG1 the fire] , investigators believe .
[ARG1 A faulty cable caused the fire] , [ARG0 investigators] [V believe] .

[ARG0 They] [V spent] [ARG1 the whole budget] [ARG2 on new chairs] .

[ARG0 We] [V hope] [ARG1 that you enjoy the concert] .
We hope that [ARG0 you] [V enjoy] [ARG1 the concert] .

[ARG0 The pilot] [V warned] [ARG2 the passengers] [ARG1 about the weather] .

[ARG0 The club] [ARGM-DIS also] [V owns] [ARG1 a restaurant and two shops] .

[ARG1 Her uncle] [V died] [ARGM-MNR peacefully] [ARGM-LOC at home] [ARGM-TMP in October] .

[ARG0 The teacher] [V thanked] [ARG1 the parents] [ARG2 for their patience] .

[ARGM-TMP After reading the manual] , [ARG0 I] [V installed] [ARG1 the printer] .
After [V reading] [ARG1 the manual] , [ARG0 I] installed the printer .

[ARG0 The charity] [V provides] [ARG2 refugees] [ARG1 with warm meals] .

[ARG0 The two countries] [V signed] [ARG1 a fishing treaty] [ARGM-LOC in Oslo] [ARGM-TMP last autumn] .
"""

ACCURACY_CORPUS = [labelled(*sentence.splitlines()) for sentence in _FRAMES.strip().split("\n\n")]
