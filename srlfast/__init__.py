"""Fast English semantic role labelling: who did what to whom, as PropBank spans."""

import os

# In a checkout, kernels/, export/ and bench/ stand beside this package. An install has them inside.
if not os.path.isdir(os.path.join(__path__[0], "kernels")):
    __path__.append(os.path.dirname(__path__[0]))

from srlfast.errors import SrlfastError
from srlfast.events import Event
from srlfast.frames import Argument, Document, Frame, Sentence
from srlfast.parser import Parser

__all__ = ["Argument", "Document", "Event", "Frame", "Parser", "Sentence", "SrlfastError"]
__version__ = "0.2.0"
