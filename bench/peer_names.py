"""What `srlfast bench --compare` times, and how its report names each."""

PEERS = {
    "onnx": "our onnx backend",
    "ctranslate2": "CTranslate2 encoder alone, random weights",
    "torch": "our torch backend",
    "supar": "SuPar network, random weights",
    "bert_per_predicate": "BERT per predicate, random weights",
    "limit": "int8 limit of this CPU",
}
