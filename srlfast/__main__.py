import sys

from srlfast.cli import main

sys.exit(main())
