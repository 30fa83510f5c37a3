"""Drop-in surfaces for programs written for AllenNLP, SuPar and spaCy."""
