# The extension is one flat module. Its stub has a file for each file of cpp/bindings.
# ruff: noqa: F403
from .cascade import *
from .clustering import *
from .evaluation import *
from .features import *
from .filters import *
from .image import *
from .network import *
from .opencv import *
from .scan import *
from .scoring import *
from .tracking import *
from .yuv import *

__version__: str
