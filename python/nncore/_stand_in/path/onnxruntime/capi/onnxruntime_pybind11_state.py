from nncore import *  # noqa: F403
from nncore.errors import *  # noqa: F403
